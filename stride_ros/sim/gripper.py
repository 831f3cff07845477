"""A gripper behind its driver's GripperCommand action: a built-in hand's, or else ros2_control's."""

from __future__ import annotations

from stride_ros.robot.gripper import Gripper
from stride_ros.sim.goals import GoalResult, SimulatedGoal

_SAME = 1e-4  # [m]


class SimulatedGripper:
    """Starts open, or with its cup off. Widths are the whole gap between the fingers [m].

    Args:
        speed: At which the gap changes [m/s].
        epsilon: By how much a built-in hand may miss the width that it was given [m].

    Attributes:
        object_width: Of what lies between the open fingers, or at the cup; 0 for nothing.
        misses: Whether the gripper fails to meet that object.
        closing: Whether the last command was a grasp.
        stalled: Whether that object has stopped the fingers of a hand that is not built in.
    """

    def __init__(self, hand: Gripper, speed: float, epsilon: float) -> None:
        self.hand, self.max_width, self._speed, self._epsilon = hand, hand.widest, speed, epsilon
        self.width = self._wanted = hand.widest
        self.object_width, self.misses = 0.0, False
        self.goal: SimulatedGoal | None = None
        self.closing = self.stalled = False

    @property
    def holding(self) -> bool:
        """Whether the fingers have closed on the object, or the cup has drawn it in."""
        met = self.width == self.object_width or not self.hand.joints
        return self.closing and not self.misses and self.object_width > 0 and met

    @property
    def positions(self) -> dict[str, float]:
        """Those of the fingers' joints."""
        return self.hand.positions(self.width)

    @property
    def reported(self) -> float:
        """The `position` in the driver's feedback and results."""
        if not self.hand.joints:
            return float(self.closing)
        return self.width if self.hand.built_in else self.hand.command(self.width)

    def command(self, position: float) -> SimulatedGoal:
        """Take a position as `Gripper.command` gives it.

        A built-in hand that is to close does so until something stops it, and succeeds if that is within
        epsilon of the width. Any other stops at the width, or stalls before.
        """
        wanted = self.hand.commanded_gap(position)
        if not self.hand.built_in:  # Its joint stops at its bounds.
            wanted = min(max(wanted, self.hand.narrowest), self.max_width)
        if not 0 <= wanted <= self.max_width:
            return SimulatedGoal(
                GoalResult("aborted", message=f"a width of {wanted:g} is not in 0 to {self.max_width:g}")
            )
        self._end(GoalResult("aborted", message="a new goal came"))
        self.stalled = False
        if self.hand.joints and abs(wanted - self.width) < _SAME:
            return SimulatedGoal(GoalResult("succeeded"))
        self.goal, self._wanted = SimulatedGoal(), wanted
        self.closing = wanted < self.width if self.hand.joints else position >= 0.5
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
        stop, travel, built_in = self._wanted, self._speed * seconds, self.hand.built_in
        if self.closing:
            met = 0.0 if self.misses or self.object_width > self.width else self.object_width
            stop = met if built_in else max(met, stop)
        if abs(stop - self.width) > travel:
            self.width += -travel if self.closing else travel
            return
        self.width, self.stalled = stop, not built_in and stop != self._wanted
        if self.stalled or abs(stop - self._wanted) < self._epsilon:
            self._end(GoalResult("succeeded"))
        else:
            self._end(GoalResult("aborted", message=f"the fingers stopped at {stop:g}, not {self._wanted:g}"))

    def _end(self, outcome: GoalResult) -> None:
        if self.goal:
            self.goal.outcome, self.goal = outcome, None
