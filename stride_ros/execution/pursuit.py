"""One goal of a `Replanner`, and the search for a trajectory to it, spread over many control cycles."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import (
    CertificationFailed,
    GoalInCollision,
    GoalOutOfBounds,
    InvalidInput,
    NoPathFound,
    PlanningError,
    Unsupported,
)
from stride_ros.execution.maneuvers import EXTRAPOLATION, Maneuvers
from stride_ros.execution.search import SLICE, Search
from stride_ros.planning.combined_sampler import goal_sampler
from stride_ros.planning.goals import CombinedGoal, JointGoal, PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.pose_sampler import PoseSampler
from stride_ros.planning.request import Request
from stride_ros.planning.states import check_torques, joint_goal_positions, validate_state, with_idle_locked
from stride_ros.trajectory.trajectory import Trajectory, joined

_FIRST_WORK, _MOST_WORK = 60, 6000  # in one search from rest
_ADAPT_EVERY = 3
_RETRY = 0.1, 0.03  # s between attempts from rest: in the same scene, and in a new one
_REVIEW, _WORTHWHILE = 0.2, 0.06  # s between looks for a quicker motion, and what one must gain
_NEARBY = 0.6  # rad, within which the running trajectory is a better seed than a new route
_CATCHING_UP = 0.45  # s from a moving target, within which the arm tracks it
_DIFFERENCE = 0.05  # s


class Pursuit:
    """A goal, and what has been found out about it.

    Attributes:
        velocity: A moving target's twist, or its joints' velocities.
        stamp: When the target was where the request says. None until the first cycle, unless it is given.
        first_cell: The workcell as it was in that first cycle; None until then.
        replan: Whether to look for another way once the first is blocked.
        given: The pieces of a trajectory that was planned elsewhere, for as long as the arm keeps to it.
        on_course: Whether the running trajectory leads to the goal.
        error: Why it does not.
    """

    def __init__(self, request: Request, velocity: Floats | None, before: Pursuit | None) -> None:
        self.replan, self.given = True, list[Trajectory]()
        self.first_cell: Workcell | None = None
        self.request, self.velocity, self.on_course = request, velocity, False
        self.stamp: float | None = None
        self.error: PlanningError | None = None
        self._search: Search | None = None
        self._outdated = False  # Whether the scene has changed since the last search began.
        self._end: Floats | None = before._end if before else None  # The joint positions last aimed at,
        self._end_is_own = False  # for this goal or for the one before.
        self._random: np.random.Generator = before._random if before else np.random.default_rng(0)
        self._on_route = False  # Whether the plan takes a recorded route, which optimising would cut short.
        self._tried_at, self._searches, self._failures = -inf, 0, 0
        self._evasions: int = before._evasions if before else 0

    @property
    def searching(self) -> bool:
        """Whether a search from rest is under way, so that its start has to stay as it is."""
        return self._search is not None or (bool(self.given) and not self.on_course)

    def adopt(self, pieces: list[Trajectory], planner: Planner) -> None:
        """Take a trajectory from rest as the way to the goal. It may be on one of the planner's routes."""
        self._on_route = bool(planner.prior and planner.prior.routes)
        self.given, self._end, self._end_is_own = pieces, pieces[-1].positions[-1], True

    def set_out(self) -> Trajectory:
        """The given trajectory, which is then the course."""
        self.on_course = True
        return joined(self.given)

    def conflict(self, maneuvers: Maneuvers) -> CertificationFailed | None:
        """Why the running trajectory is not clear."""
        running, moving = maneuvers.running, maneuvers.cell.scene.moving
        if not (self.replan or running.duration):
            return None
        conflict = maneuvers.conflict(running, stay=self.replan)
        # The whole may be clear where its remainder is not, since a motion may leave a tight start slowly.
        if conflict and self.given and not moving and not any(map(maneuvers.conflict, self.given)):
            conflict = None
        return conflict or self.crowding(maneuvers, running)

    def crowding(self, maneuvers: Maneuvers, plan: Trajectory) -> CertificationFailed | None:
        """Whether something has come so near a plan's end that tracking error could make them touch.

        A goal may be almost in contact, but only with what was there when it was set.
        """
        first = self.first_cell
        if not (first and plan.duration) or first.scene is maneuvers.cell.scene:
            return None
        return maneuvers.crowding(plan, first)

    def reject(self, cause: PlanningError) -> None:
        """The trajectory that was just found may not be run."""
        self.start_over(cause)
        self._end, self._end_is_own, self._failures = None, False, 1

    def start_over(self, cause: PlanningError | None = None) -> None:
        """The running trajectory will not do."""
        self.on_course, self.error, self._search, self.given = False, cause, None, []
        self._searches = self._failures = 0

    def search(
        self, planner: Planner, maneuvers: Maneuvers, resting: bool, new_scene: bool
    ) -> Trajectory | None:
        """A trajectory to the goal, if this cycle's slice of planning finds one.

        A moving arm gets a new search in each cycle. From rest, one search goes on over many.

        Raises:
            InvalidInput, Unsupported: No later cycle could find one.
        """
        search, self._search, self._outdated = self._search, None, self._outdated or new_scene
        if not (search and resting and search.work < self._patience()):
            if (
                resting
                and self._failures
                and not search
                and maneuvers.splice < self._tried_at + _RETRY[self._outdated]
            ):
                return None
            self._failures += bool(search)
            search, self._outdated = Search(partial(self._plan, planner, maneuvers)), False
        resumed, self._tried_at = bool(search.work), maneuvers.splice
        try:
            plan = search.advance()
            if plan and resumed and maneuvers.conflict(plan):
                again = partial(maneuvers.adjusted, plan, plan.positions[-1])
                plan = None if self.request.approach else Search(again).advance(SLICE // 2)
        except (InvalidInput, Unsupported):
            raise
        except PlanningError as error:
            self.error, self._failures = error.with_traceback(None), 1
            return None
        if plan:
            self.on_course, self.error = True, None
        else:
            self.error = self.error or NoPathFound("no motion to the goal has been found yet")
            self._search = search if resting and not search.dead else None
        return plan

    def evasion(self, maneuvers: Maneuvers, stop: Trajectory) -> Trajectory | None:
        """A trajectory that keeps clear for longer than `stop`, if that would be hit and one is found."""
        if not ((threat := maneuvers.conflict(stop)) and threat.time):
            return None
        maneuvers.optimiser.dodge(threat)
        aside, self._evasions = maneuvers.evasion(stop, self._evasions), self._evasions + 1
        later = aside and maneuvers.conflict(aside)
        return aside if not later or (later.time or 0) > threat.time + _REVIEW else None

    def _patience(self) -> int:
        """The work after which a search begins again: soon in a changed scene, but later each time."""
        return min(_FIRST_WORK << min(self._failures, 8), _MOST_WORK // 4) if self._outdated else _MOST_WORK

    def quicker(self, maneuvers: Maneuvers) -> Trajectory | None:
        """The running trajectory optimised again, if the scene has changed so that this gains enough."""
        running = maneuvers.running
        if (
            maneuvers.splice < self._tried_at + _REVIEW
            or self.velocity is not None
            or self.given
            or self._on_route
        ):
            return None
        self._tried_at = maneuvers.splice
        if running.duration < maneuvers.time_to(running.positions[-1]) + 2 * _WORTHWHILE:
            return None
        with suppress(PlanningError):
            plan = Search(partial(self._adapted, maneuvers)).advance(SLICE // 2)
            if plan and plan.duration < running.duration - _WORTHWHILE:
                return plan
        return None

    def _plan(self, planner: Planner, maneuvers: Maneuvers) -> Trajectory:
        # A local search that has failed once would mostly use up the slice in vain.
        adapt = not (self._failures or self._on_route) and self._searches % _ADAPT_EVERY == 0
        self._searches += 1
        return (self._adapted(maneuvers) if adapt else None) or self._new_route(planner, maneuvers)

    def _adapted(self, maneuvers: Maneuvers) -> Trajectory | None:
        """The running trajectory, adapted to the goal and the scene if that is a small change."""
        cell, running = maneuvers.cell, maneuvers.running
        if self.request.approach or (end := self._nearest_end(cell, maneuvers.state)) is None:
            return None
        try:
            validate_state(cell.static(), end, "goal")
        except (GoalInCollision, GoalOutOfBounds) as error:
            self.error = error.with_traceback(None)
            return None
        near = maneuvers.time_to(end) < _CATCHING_UP
        velocity = self._joint_velocity(cell, end) if near and self.velocity is not None else None
        # A plan bows away from what is near. Replaced in each cycle, it would never bow back.
        for direct in (True, False) if near else (False,):
            if velocity is not None:
                assert self.stamp is not None
                with suppress(CertificationFailed):
                    plan = maneuvers.tracking(
                        end + (maneuvers.splice - self.stamp) * velocity, velocity, direct
                    )
                    self._end = end
                    return plan
            if abs(end - running.positions[-1]).max() < _NEARBY:
                with suppress(CertificationFailed, GoalInCollision):
                    maneuvers.ease_for(end)
                    plan = maneuvers.adjusted(running, end, direct)
                    self._end, self._end_is_own = end, True
                    return plan
        return None

    def _new_route(self, planner: Planner, maneuvers: Maneuvers) -> Trajectory:
        if not maneuvers.state[1:].any():
            check_torques(maneuvers.cell.with_limits(maneuvers.optimiser.joints), maneuvers.state[0], "start")
        if self._end_is_own and self._end is not None:
            maneuvers.ease_for(self._end)
        solution = planner.solve(maneuvers.optimiser, self.request, self._random)
        self._end, self._end_is_own = solution.goal.final, True
        if maneuvers.ease_for(self._end):
            solution = planner.solve(maneuvers.optimiser, self.request, self._random)
            self._end = solution.goal.final
        self._on_route = bool(solution.problem.recording)
        return solution.trajectory

    def _nearest_end(self, cell: Workcell, state: Floats) -> Floats | None:
        """Joint positions that meet the goal, if they are known or a local search finds them."""
        joints, (q, v, _) = cell.space.arm.joints, state
        # Only a new route finds where an arm that this goal leaves out can stop.
        if self._end_is_own or len(self.request.goals) > 1 or v[idle := joints["idle"]].any():
            return self._end if self._end_is_own else None
        [goal] = self.request.goals
        if isinstance(goal, JointGoal):
            return np.where(idle, q, joint_goal_positions(cell, goal))
        seed = q if self._end is None else np.where(idle, q, self._end)
        return goal_sampler(cell, goal).nearest(with_idle_locked(joints, q), seed)

    def _joint_velocity(self, cell: Workcell, end: Floats) -> Floats | None:
        [goal], velocity = self.request.goals, self.velocity
        assert velocity is not None
        if isinstance(goal, JointGoal):
            return velocity
        assert isinstance(goal, PoseGoal)
        joints = with_idle_locked(cell.space.arm.joints, end)
        later = PoseSampler(cell, advanced(goal, velocity * _DIFFERENCE)).nearest(joints, end)
        return None if later is None else (later - end) / _DIFFERENCE

    def is_outdated(self, now: float) -> bool:
        """Whether it has a velocity that counts no longer."""
        return self.velocity is not None and self.stamp is not None and now > self.stamp + EXTRAPOLATION


def checked_velocity(request: Request, velocity: Floats, dof: int) -> Floats | None:
    """A target's velocity as joint velocities or as a twist of six numbers; None if it is zero."""
    if len(request.goals) > 1 or request.approach:
        raise InvalidInput("a goal with a velocity can have neither alternatives nor an approach")
    if isinstance(request.goals[0], CombinedGoal):
        raise InvalidInput("a combined goal cannot have a velocity")
    joints = isinstance(request.goals[0], JointGoal)
    if velocity.shape not in ([(dof,)] if joints else [(3,), (6,)]):
        wanted = f"{dof} numbers, one for each joint" if joints else "3 numbers, or 6 with the angular ones"
        raise InvalidInput(f"the goal's velocity must be {wanted}, not of shape {velocity.shape}")
    if not velocity.any():
        return None
    return velocity if joints or len(velocity) == 6 else np.append(velocity, np.zeros(3))


def advanced(goal: PoseGoal, step: Floats) -> PoseGoal:
    """The goal, shifted and turned along the axes of its frame."""
    position, quaternion = goal.position and np.add(goal.position, step[:3]).tolist(), goal.quat_xyzw
    if quaternion and step[3:].any():
        quaternion = (pin.Quaternion(pin.exp3(step[3:])) * pin.Quaternion(np.array(quaternion))).coeffs()
    return replace(goal, position=position, quat_xyzw=quaternion)
