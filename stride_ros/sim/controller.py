"""joint_trajectory_controller on effort interfaces, as Franka configures it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.sim import goals
from stride_ros.sim.arm import STEP, Arm
from stride_ros.sim.faults import SHORTFALL, Faults
from stride_ros.sim.goals import Goal, Outcome, Rejected
from stride_ros.sim.tolerances import Overrides, Tolerances
from stride_ros.sim.waypoints import Point, Setpoint, Spline, Waypoints, holding

_SUCCESS = Outcome("succeeded")


@dataclass
class Run:
    """The goal being followed, `elapsed` seconds after its stamp."""

    goal: Goal
    spline: Spline
    tolerances: Tolerances
    elapsed: float


class Controller:
    """Follows one goal at a time. With none, it holds its `reference`.

    Args:
        gains: (2, dof) stiffness and damping.
        humble: Whether to act as Humble's controller, where that differs from Jazzy's.
    """

    def __init__(self, joints: Sequence[str], arm: Arm, gains: Floats, humble: bool) -> None:
        self._joints, self._arm, self._humble = joints, arm, humble
        self._stiffness, self._damping = gains
        self.reference = holding(arm.position)
        self.run: Run | None = None
        self.active, self.faults = True, Faults()
        self._late: list[tuple[Goal, Outcome]] = []

    @property
    def torque(self) -> Floats:
        wanted, arm = self.reference, self._arm
        spring = self._stiffness * (wanted.position - arm.position)
        return np.asarray(spring + self._damping * (wanted.velocity - arm.velocity) + wanted.effort)

    @property
    def commanded(self) -> Setpoint | None:
        """The reference, while it lies between the points that the client sent."""
        run = self.run
        return self.reference if run and run.spline.first_time <= run.elapsed else None

    def follow(self, waypoints: Waypoints, age: float | None, overrides: Overrides) -> Goal:
        """Drop the present goal at once for this one. `age` is the time since its stamp, if it has one."""
        if not self.active:
            raise Rejected("the controller is not running")
        points, elapsed = waypoints.accepted(self._joints, self._humble), age or 0.0
        if age is not None and points[-1].time < age:
            raise Rejected(f"by its stamp, the trajectory ended {age - points[-1].time:.3g} s ago")
        spline = Spline(points, Point(elapsed, self._arm.position, self._arm.velocity))
        if self.run and self._humble:
            # At its worst, Humble answers a displaced goal only when no other is running.
            self._late.append((self.run.goal, Outcome("canceled", goals.INVALID_GOAL, "A new goal came.")))
        elif self.run:
            self._end(Outcome("aborted", goals.INVALID_GOAL, "A new goal came."), self.reference)
        self.run = run = Run(Goal(), spline, overrides.applied(self._joints), elapsed)
        self.reference = spline.sample(elapsed)
        return run.goal

    def cancel(self, goal: Goal) -> None:
        if self.active and self.run and self.run.goal is goal:
            self._end(Outcome("canceled"))

    def restart(self, active: bool) -> None:
        """Abort the goal and hold the measured position, as switching the controller off or on does."""
        self.active = active
        self._end(Outcome("aborted", goals.INVALID_GOAL, "The controller was deactivated."))

    def update(self) -> None:
        """Move on by one control period, and judge the goal."""
        if not (run := self.run) or not self.active:
            return
        run.elapsed += STEP
        self.reference = wanted = run.spline.sample(run.elapsed)
        errors = abs(np.array((wanted.position - self._arm.position, wanted.velocity - self._arm.velocity)))
        if self.faults.stop_short and self._near_end(run, self._joints.index(self.faults.stop_short)):
            self._end(_SUCCESS)
        elif (late := run.elapsed - run.spline.last_time) < 0:
            if (errors > run.tolerances.path).any():
                self._end(Outcome("aborted", goals.PATH_TOLERANCE_VIOLATED, "A path tolerance was violated."))
        elif not (errors > run.tolerances.goal).any():
            self._end(_SUCCESS, wanted)
        elif late > run.tolerances.goal_time:
            self._end(Outcome("aborted", goals.GOAL_TOLERANCE_VIOLATED, "The goal was not reached in time."))

    def answer(self) -> None:
        """Give the outcomes that nothing holds back any longer."""
        if not self.faults.withhold_result and not (self.run and self._humble):
            for goal, outcome in self._late:
                goal.outcome = outcome
            self._late.clear()

    def _near_end(self, run: Run, joint: int) -> bool:
        return bool(abs(run.spline.end.position[joint] - self._arm.position[joint]) <= SHORTFALL)

    def _end(self, outcome: Outcome, reference: Setpoint | None = None) -> None:
        """Unless told what to hold, the reference snaps to the measured position, with no ramp."""
        if self.run:
            self._late.append((self.run.goal, outcome))
        self.run, self.reference = None, reference or holding(self._arm.position)
        self.answer()
