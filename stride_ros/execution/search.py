"""Planning in slices, one for each control cycle.

A slice is an amount of the planner's work rather than a time, so the same inputs give the same commands.
"""

from __future__ import annotations

from collections.abc import Callable

from greenlet import greenlet

from stride_ros.errors import Cancelled
from stride_ros.planning.clock import Clock
from stride_ros.planning.result import Stage
from stride_ros.trajectory.trajectory import Trajectory

SLICE = 22
"""The work of one cycle, in `Clock.enter`'s units."""


class Search(greenlet):
    """A call to the planner that pauses whenever its slice is used up. It runs on the caller's thread.

    Attributes:
        work: How much it has done in all.
    """

    def __init__(self, plan: Callable[[], Trajectory | None]) -> None:
        super().__init__(plan)
        self.work = self._allowed = 0

    def advance(self, work: int = SLICE) -> Trajectory | None:
        """Run one more slice, and return the trajectory once there is one. Raises what the planner does."""
        self._allowed = self.work + work
        try:
            self.parent = greenlet.getcurrent()
        except ValueError:
            raise Cancelled("the search was begun on another thread") from None
        trajectory: Trajectory | None = self.switch()
        return trajectory

    def spend(self, work: int) -> None:
        """From within: wait for the next slice if this one has no room for so much work."""
        if self.work + work > self._allowed and self.parent is not None:
            self.parent.switch(None)
        self.work += work


class SlicedClock(Clock):
    """A clock with no deadline, which charges the planner's work to the `Search` that it runs in."""

    def enter(self, stage: Stage, work: int = 1) -> None:
        if isinstance(search := greenlet.getcurrent(), Search):
            search.spend(work)
