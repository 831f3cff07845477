"""One goal, from its arrival to its one outcome."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import NamedTuple, TypeVar

from stride_ros.execution.ports import Code, Outcome, Refusal, Rig

Value = TypeVar("Value")
Steps = Generator[None, None, Value]
"""Work that yields whenever it has to wait, and is resumed at the next tick or event."""

PATIENCE = 1.0
"""How long a goal waits for what it needs in order to begin [s]."""

# A client may plan again after BLOCKED, so any other reason to stop must take its place.
_WEIGHT = {Code.BLOCKED: 0, Code.PREEMPTED: 1}


class Progress(NamedTuple):
    stage: str = "checking"
    progress: float = 0.0
    duration: float = 0.0
    tracking_error: float = 0.0


class Job(ABC):
    """`reason` is the gravest cause to stop so far. Once there is one, the job never goes on."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.reason: Outcome | None = None
        self.progress = Progress()

    @abstractmethod
    def steps(self) -> Steps[Outcome]: ...

    def stop(self, code: Code, message: str) -> None:
        if not self.reason or _WEIGHT.get(code, 2) > _WEIGHT.get(self.reason.code, 2):
            self.reason = Outcome(code, message)

    def ready(self, attempt: Callable[[], Value]) -> Steps[Value]:
        """Try until there is no `Refusal`. Raise the last one when patience runs out, or one for a stop."""
        deadline = self.rig.steady() + PATIENCE
        while not self.reason:
            try:
                return attempt()
            except Refusal:
                if self.rig.steady() > deadline:
                    raise
            yield
        raise Refusal(*self.reason)
