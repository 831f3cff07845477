"""One plan's deadline, cancellation and stage timings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

from stride_ros.errors import Cancelled, DeadlineExceeded
from stride_ros.planning.result import Stage

_LATE = 0.75  # of the time allowed


class Clock:
    """Times a plan's stages. The planner calls `enter` between kernels, which is when it can be stopped."""

    def __init__(
        self,
        timeout: float = float("inf"),
        should_stop: Callable[[], bool] | None = None,
        on_stage: Callable[[Stage], None] | None = None,
    ) -> None:
        self._timeout, self._should_stop, self._on_stage = timeout, should_stop, on_stage
        self._began = self._entered = perf_counter()
        self._stage: Stage = "checking"
        self._timings: dict[Stage, float] = {}

    def enter(self, stage: Stage, work: int = 1) -> None:
        """Begin or resume a stage. Raises `Cancelled` or `DeadlineExceeded`.

        Args:
            work: What the next step will take, in units of about 0.3 ms.
        """
        if self._on_stage and stage not in self._timings:
            self._on_stage(stage)
        self.timings().setdefault(stage, 0.0)
        self._stage = stage
        if self._should_stop and self._should_stop():
            raise Cancelled("planning was cancelled")
        if self._entered - self._began > self._timeout:
            raise DeadlineExceeded(f"no motion was certified within the {self._timeout:g} s allowed")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time spent within counts towards neither the deadline nor a stage."""
        since = perf_counter()
        yield
        lost = perf_counter() - since
        self._began, self._entered = self._began + lost, self._entered + lost

    @property
    def is_late(self) -> bool:
        """Whether it is time to stop improving, so as to leave time to certify."""
        return self._entered - self._began > _LATE * self._timeout

    @property
    def is_half_gone(self) -> bool:
        """Whether to give up an effort that has a cheaper alternative."""
        return self._entered - self._began > self._timeout / 2

    def timings(self) -> dict[Stage, float]:
        """Seconds in each stage until now."""
        now = perf_counter()
        self._timings[self._stage] = self._timings.get(self._stage, 0.0) + now - self._entered
        self._entered = now
        return self._timings
