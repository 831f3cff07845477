"""The Franka Hand behind franka_gripper's GripperCommand action."""

from __future__ import annotations

from stride_ros.sim.goals import GoalResult, SimulatedGoal

_SAME = 1e-4  # [m]


class Gripper:
    """Starts open. Widths are the whole gap between the fingers [m].

    Attributes:
        object_width: Of what lies between the open fingers; 0 for nothing.
        misses: Whether the fingers pass that object by.
        closing: Whether the last command was a grasp.
    """

    def __init__(self, max_width: float, speed: float, epsilon: float) -> None:
        self.max_width, self._speed, self._epsilon = max_width, speed, epsilon
        self.width = self._wanted = max_width
        self.object_width, self.misses = 0.0, False
        self.goal: SimulatedGoal | None = None
        self.closing = False

    @property
    def holding(self) -> bool:
        """Whether the fingers have closed on the object."""
        return self.closing and not self.misses and 0 < self.width == self.object_width

    def command(self, half_width: float) -> SimulatedGoal:
        """Open to twice `half_width`, or else grasp.

        A grasp closes until something stops it, and succeeds if that is within epsilon of the width.
        """
        wanted = 2 * half_width
        if not 0 <= wanted <= self.max_width:
            return SimulatedGoal(
                GoalResult("aborted", message=f"a width of {wanted:g} is not in 0 to {self.max_width:g}")
            )
        self._end(GoalResult("aborted", message="a new goal came"))
        if abs(wanted - self.width) < _SAME:
            return SimulatedGoal(GoalResult("succeeded"))
        self.goal, self._wanted, self.closing = SimulatedGoal(), wanted, wanted < self.width
        return self.goal

    def snap_shut(self) -> None:
        """A grasp keeps squeezing, so the fingers shut when the object leaves them."""
        self.object_width, self.goal = 0.0, self.goal or SimulatedGoal()

    def cancel(self, goal: SimulatedGoal) -> None:
        if goal is self.goal:
            self._end(GoalResult("canceled"))

    def advance(self, seconds: float) -> None:
        if not self.goal:
            return
        stop, travel = self._wanted, self._speed * seconds
        if self.closing:
            stop = 0.0 if self.misses or self.object_width > self.width else self.object_width
        if abs(stop - self.width) > travel:
            self.width += -travel if self.closing else travel
            return
        self.width = stop
        if abs(stop - self._wanted) < self._epsilon:
            self._end(GoalResult("succeeded"))
        else:
            self._end(GoalResult("aborted", message=f"the fingers stopped at {stop:g}, not {self._wanted:g}"))

    def _end(self, outcome: GoalResult) -> None:
        if self.goal:
            self.goal.outcome, self.goal = outcome, None
