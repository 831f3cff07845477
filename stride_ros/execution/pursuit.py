"""One goal of a `Replanner`, and the search for a trajectory to it, spread over many control cycles."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from math import inf

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import (
    Cancelled,
    CertificationFailed,
    GoalInCollision,
    GoalOutOfBounds,
    InvalidInput,
    NoPathFound,
    PlanningError,
    Unsupported,
)
from stride_ros.execution.maneuvers import EXTRAPOLATION, Maneuvers
from stride_ros.planning.goals import JointGoal, PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.pose_sampler import PoseSampler
from stride_ros.planning.request import Request
from stride_ros.planning.states import joint_goal_positions, validate_state
from stride_ros.trajectory.trajectory import Trajectory

_CYCLE_STEPS, _MOST_STEPS = 24, 768  # of the planner: in a cycle that may send a command, and at rest
_RETRY = 0.1, 0.03  # s between attempts from rest: in the same scene, and in a new one
_REVIEW, _WORTHWHILE = 0.2, 0.06  # s between looks for a quicker motion, and what one must gain
_NEARBY = 0.6  # rad, within which the running trajectory is a better seed than a new route
_CATCHING_UP = 0.45  # s from a moving target, within which the arm tracks it
_DIFFERENCE = 0.05  # s


class Pursuit:
    """A goal, and what has been found out about it.

    Attributes:
        velocity: A moving target's twist, or its joints' velocities.
        stamp: When the target was where the request says. None until the first cycle.
        on_course: Whether the running trajectory leads to the goal.
        error: Why it does not.
        deferred: A trajectory from rest that took too long to find to be sent in the same cycle.
    """

    def __init__(self, request: Request, velocity: Floats | None, before: Pursuit | None) -> None:
        self.request, self.velocity, self.on_course = request, velocity, False
        self.stamp: float | None = None
        self.error: PlanningError | None = None
        self.deferred: Trajectory | None = None
        self._end: Floats | None = before._end if before else None  # The joint positions last aimed at,
        self._end_is_own = False  # for this goal or for the one before.
        self._random: np.random.Generator = before._random if before else np.random.default_rng(0)
        self._tried_at, self._attempts = -inf, 0

    def start_over(self, cause: PlanningError | None = None) -> None:
        """The running trajectory will not do."""
        self.on_course, self.error, self._attempts = False, cause, 0

    def search(
        self, planner: Planner, maneuvers: Maneuvers, resting: bool, new_scene: bool
    ) -> Trajectory | None:
        """A trajectory to the goal, if this cycle's effort finds one.

        Raises:
            InvalidInput, Unsupported: No later cycle could find one.
        """
        plan, self.deferred, splice = self.deferred, None, maneuvers.splice
        if not plan or maneuvers.conflict(plan):
            waiting = resting and self._attempts and splice < self._tried_at + _RETRY[new_scene]
            plan = None if waiting else self._attempt(planner, maneuvers, resting)
        if plan:
            self.on_course, self.error, self._tried_at = True, None, splice
        return plan

    def quicker(self, maneuvers: Maneuvers) -> Trajectory | None:
        """The running trajectory optimised again, if the scene has changed so that this gains enough."""
        running = maneuvers.running
        if maneuvers.splice < self._tried_at + _REVIEW or self.velocity is not None:
            return None
        self._tried_at = maneuvers.splice
        if running.duration < maneuvers.time_to(running.positions[-1]) + 2 * _WORTHWHILE:
            return None
        with suppress(PlanningError):
            if (plan := self._adapted(maneuvers)) and plan.duration < running.duration - _WORTHWHILE:
                return plan
        return None

    def _attempt(self, planner: Planner, maneuvers: Maneuvers, resting: bool) -> Trajectory | None:
        steps = min(_CYCLE_STEPS << min(self._attempts, 8), _MOST_STEPS) if resting else _CYCLE_STEPS
        local = not (resting and self._attempts)
        self._tried_at, self._attempts = maneuvers.splice, self._attempts + (resting or not self._attempts)
        try:
            with maneuvers.effort.limited(steps):
                plan = (self._adapted(maneuvers) if local else None) or self._new_route(planner, maneuvers)
        except Cancelled:
            self.error = self.error or NoPathFound("no motion to the goal has been found yet")
            if steps < _MOST_STEPS:
                self._tried_at = -inf
        except (InvalidInput, Unsupported):
            raise
        except PlanningError as error:
            self.error, self._attempts = error.with_traceback(None), 1
        else:
            if maneuvers.effort.spent <= _CYCLE_STEPS:
                return plan
            self.deferred = plan
        return None

    def _adapted(self, maneuvers: Maneuvers) -> Trajectory | None:
        """The running trajectory, adapted to the goal and the scene if that is a small change."""
        cell, running = maneuvers.cell, maneuvers.running
        if self.request.approach or (end := self._nearest_end(cell, running.positions[0])) is None:
            return None
        with suppress(CertificationFailed, GoalInCollision, GoalOutOfBounds):
            tracking = self.velocity is not None and maneuvers.time_to(end) < _CATCHING_UP
            if tracking and (velocity := self._joint_velocity(cell, end)) is not None:
                assert self.stamp is not None
                plan = maneuvers.tracking(end + (maneuvers.splice - self.stamp) * velocity, velocity)
                self._end = end
                return plan
            if abs(end - running.positions[-1]).max() < _NEARBY:
                validate_state(cell.static(), end, "goal")
                maneuvers.ease_for(end)
                plan = maneuvers.adjusted(end)
                self._end, self._end_is_own = end, True
                return plan
        return None

    def _new_route(self, planner: Planner, maneuvers: Maneuvers) -> Trajectory:
        if self._end_is_own and self._end is not None:
            maneuvers.ease_for(self._end)
        solution = planner.solve(maneuvers.optimiser, self.request, self._random)
        self._end, self._end_is_own = solution.goal.final, True
        if maneuvers.ease_for(self._end):
            solution = planner.solve(maneuvers.optimiser, self.request, self._random)
            self._end = solution.goal.final
        return solution.trajectory

    def _nearest_end(self, cell: Workcell, q: Floats) -> Floats | None:
        """Joint positions that meet the goal, if they are known or a local search finds them."""
        if self._end_is_own or len(self.request.goals) > 1:
            return self._end if self._end_is_own else None
        [goal] = self.request.goals
        if isinstance(goal, JointGoal):
            return joint_goal_positions(cell, goal)
        return PoseSampler(cell, goal).nearest(cell.space.arm.joints, q if self._end is None else self._end)

    def _joint_velocity(self, cell: Workcell, end: Floats) -> Floats | None:
        [goal], velocity = self.request.goals, self.velocity
        assert velocity is not None
        if isinstance(goal, JointGoal):
            return velocity
        later = PoseSampler(cell, _advanced(goal, velocity * _DIFFERENCE)).nearest(cell.space.arm.joints, end)
        return None if later is None else (later - end) / _DIFFERENCE

    def is_outdated(self, now: float) -> bool:
        """Whether it has a velocity that counts no longer."""
        return self.velocity is not None and self.stamp is not None and now > self.stamp + EXTRAPOLATION


def checked_velocity(request: Request, velocity: Floats, dof: int) -> Floats | None:
    """A target's velocity as joint velocities or as a twist of six numbers; None if it is zero."""
    if len(request.goals) > 1 or request.approach:
        raise InvalidInput("a goal with a velocity can have neither alternatives nor an approach")
    joints = isinstance(request.goals[0], JointGoal)
    if velocity.shape not in ([(dof,)] if joints else [(3,), (6,)]):
        wanted = f"{dof} numbers, one for each joint" if joints else "3 numbers, or 6 with the angular ones"
        raise InvalidInput(f"the goal's velocity must be {wanted}, not of shape {velocity.shape}")
    if not velocity.any():
        return None
    return velocity if joints or len(velocity) == 6 else np.append(velocity, np.zeros(3))


def _advanced(goal: PoseGoal, step: Floats) -> PoseGoal:
    """The goal, shifted and turned along the axes of its frame."""
    position, quaternion = goal.position and np.add(goal.position, step[:3]).tolist(), goal.quat_xyzw
    if quaternion and step[3:].any():
        quaternion = (pin.Quaternion(pin.exp3(step[3:])) * pin.Quaternion(np.array(quaternion))).coeffs()
    return replace(goal, position=position, quat_xyzw=quaternion)
