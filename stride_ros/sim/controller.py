"""joint_trajectory_controller on effort interfaces as Franka configures it, or on position interfaces."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.sim import goals
from stride_ros.sim.faults import SHORTFALL, Faults
from stride_ros.sim.goals import GoalRejected, GoalResult, SimulatedGoal
from stride_ros.sim.joints import STEP, SimulatedJoints
from stride_ros.sim.tolerances import ToleranceOverrides, Tolerances
from stride_ros.sim.waypoints import Point, Setpoint, Spline, Waypoints, holding

_SUCCESS = GoalResult("succeeded")


@dataclass
class RunningTrajectory:
    """The trajectory being followed, `elapsed` seconds after its stamp. One from the topic has no goal."""

    goal: SimulatedGoal | None
    spline: Spline
    tolerances: Tolerances
    elapsed: float


class Controller:
    """Follows one goal at a time. With none, it holds its `reference`.

    Args:
        joints: The names of those that it commands, each with its index in the arm.
        gains: (2, len(joints)) stiffness and damping; or (2, 0) under position control.
        humble: Whether to act as Humble's controller, where that differs from Jazzy's.

    Attributes:
        speed_scaling: The rate at which trajectories run. As in the real controller, the reference's
            velocities stay as they are.
    """

    def __init__(self, joints: Mapping[str, int], arm: SimulatedJoints, gains: Floats, humble: bool) -> None:
        self.joints = tuple(joints)
        self.indices: Ints = np.array(list(joints.values()))
        self._arm, self._humble = arm, humble
        self.stiffness, self.damping = gains
        self.reference = holding(self.position)
        self.run: RunningTrajectory | None = None
        self.active, self.faults, self.speed_scaling = True, Faults(), 1.0
        self._late: list[tuple[SimulatedGoal, GoalResult]] = []

    @property
    def position(self) -> Floats:
        return self._arm.position.take(self.indices)

    @property
    def velocity(self) -> Floats:
        return self._arm.velocity.take(self.indices)

    @property
    def command(self) -> Floats:
        """Its joints' torques, or under position control their positions."""
        wanted = self.reference
        if not len(self.stiffness):
            return wanted.position
        spring = self.stiffness * (wanted.position - self.position)
        return np.asarray(spring + self.damping * (self._wanted_velocity - self.velocity) + wanted.effort)

    @property
    def _wanted_velocity(self) -> Floats:
        return self.speed_scaling * self.reference.velocity

    def follow(self, waypoints: Waypoints, age: float | None, overrides: ToleranceOverrides) -> SimulatedGoal:
        """Drop the present goal at once for this one. `age` is the time since its stamp, if it has one."""
        spline, elapsed = self._spline(waypoints, age), age or 0.0
        if self.run and self.run.goal and self._humble:
            # At its worst, Humble answers a displaced goal only when no other is running.
            self._late.append((self.run.goal, GoalResult("canceled", goals.INVALID_GOAL, "A new goal came.")))
        elif self.run:
            self._end(GoalResult("aborted", goals.INVALID_GOAL, "A new goal came."), self.reference)
        goal = SimulatedGoal()
        self.run = RunningTrajectory(goal, spline, overrides.applied(self.joints), elapsed)
        self.reference = spline.sample(elapsed)
        return goal

    def replace(self, waypoints: Waypoints, age: float | None) -> None:
        """Take a trajectory from the topic. An open goal stays open, and is then judged by this one."""
        spline, elapsed, old = self._spline(waypoints, age), age or 0.0, self.run
        tolerances = old.tolerances if old else ToleranceOverrides().applied(self.joints)
        self.run = RunningTrajectory(old.goal if old else None, spline, tolerances, elapsed)
        self.reference = spline.sample(elapsed)

    def cancel(self, goal: SimulatedGoal) -> None:
        if self.active and self.run and self.run.goal is goal:
            self._end(GoalResult("canceled"))

    def restart(self, active: bool) -> None:
        """Abort the goal and hold the measured position, as switching the controller off or on does."""
        self.active = active
        self._end(GoalResult("aborted", goals.INVALID_GOAL, "The controller was deactivated."))

    def update(self) -> None:
        """Move on by one control period, and judge the goal."""
        if not (run := self.run) or not self.active:
            return
        run.elapsed += STEP * self.speed_scaling
        self.reference = wanted = run.spline.sample(run.elapsed)
        errors = abs(np.array((wanted.position - self.position, self._wanted_velocity - self.velocity)))
        if self.faults.stop_short in self.joints and self._near_end(
            run, self.joints.index(self.faults.stop_short)
        ):
            self._end(_SUCCESS)
        elif (late := run.elapsed - run.spline.last_time) < 0:
            if (errors > run.tolerances.path).any():
                self._end(
                    GoalResult("aborted", goals.PATH_TOLERANCE_VIOLATED, "A path tolerance was violated.")
                )
        elif not (errors > run.tolerances.goal).any():
            self._end(_SUCCESS, wanted)
        elif late > run.tolerances.goal_time:
            self._end(
                GoalResult("aborted", goals.GOAL_TOLERANCE_VIOLATED, "The goal was not reached in time.")
            )

    def answer(self) -> None:
        """Give the outcomes that nothing holds back any longer."""
        if not self.faults.withhold_result and not (self.run and self._humble):
            for goal, outcome in self._late:
                goal.outcome = outcome
            self._late.clear()

    def _spline(self, waypoints: Waypoints, age: float | None) -> Spline:
        if not self.active:
            raise GoalRejected("the controller is not running")
        points = waypoints.accepted(self.joints, self._humble)
        if age is not None and points[-1].time < age:
            raise GoalRejected(f"by its stamp, the trajectory ended {age - points[-1].time:.3g} s ago")
        return Spline(points, Point(age or 0.0, self.position, self.velocity))

    def _near_end(self, run: RunningTrajectory, joint: int) -> bool:
        return bool(abs(run.spline.end.position[joint] - self.position[joint]) <= SHORTFALL)

    def _end(self, outcome: GoalResult, reference: Setpoint | None = None) -> None:
        """Unless told what to hold, the reference snaps to the measured position, with no ramp."""
        if self.run and self.run.goal:
            self._late.append((self.run.goal, outcome))
        self.run, self.reference = None, reference or holding(self.position)
        self.answer()
