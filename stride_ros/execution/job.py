"""One goal of the executor, as a state machine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from stride_ros.errors import Cancelled, NotReady, PathBlocked, PlanningError
from stride_ros.execution.monitor import ArmMonitor

Value = TypeVar("Value")
Step = Callable[[], "str | None"]
"""One state of a job. It returns None to be called again, or a summary once the job has succeeded."""

SETTLING_TIME = 2.0
"""How long the arm may take to come to rest once its setpoint has [s]."""

# A client may plan again after `PathBlocked`, so any other cause must take its place.
_SEVERITY: dict[type, int] = {PathBlocked: 0, Cancelled: 1}


class Progress(NamedTuple):
    """The feedback of `run_trajectory` and `follow_target`."""

    stage: str = "checking"
    progress: float = 0.0
    duration: float = 0.0
    tracking_error: float = 0.0
    reason: str = ""


class Job(ABC):
    """Work that advances by one `update` at a time and never blocks. It fails by raising a `PlanningError`.

    Attributes:
        stop_cause: The gravest cause to stop so far. Once there is one, the job never goes on.
        in_control: Whether the controller is running this job's trajectory, so that the job can stop the arm.
    """

    def __init__(self, monitor: ArmMonitor) -> None:
        self.monitor, self.interface = monitor, monitor.interface
        self.robot, self.settings = monitor.robot, monitor.settings
        self.stop_cause: PlanningError | None = None
        self.progress, self.in_control = Progress(), False
        self._step: Step = lambda: self.enter(self.begin)
        self._entered = 0.0

    @abstractmethod
    def begin(self) -> str | None:
        """The first state."""

    def update(self) -> str | None:
        return self._step()

    def take_over(self, other: Job) -> bool:
        """Go on from another job's motion without a stop, if that is possible. The other must then end."""
        return False

    def stop(self, cause: PlanningError) -> None:
        if not self.stop_cause or _SEVERITY.get(type(cause), 2) > _SEVERITY.get(type(self.stop_cause), 2):
            self.stop_cause = cause

    def enter(self, step: Step) -> str | None:
        """Change to another state, and run it at once."""
        self._step, self._entered = step, self.interface.steady()
        return step()

    @property
    def waited(self) -> float:
        """Seconds in the present state."""
        return self.interface.steady() - self._entered

    def when_ready(self, read: Callable[[], Value]) -> Value | None:
        """What `read` returns, or None while its `NotReady` is worth waiting out. Raises any `stop_cause`."""
        if self.stop_cause:
            raise self.stop_cause
        try:
            return read()
        except NotReady as error:
            if self.waited > error.patience:
                raise
            return None
