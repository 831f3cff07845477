"""Decide, in each cycle of a `Replanner`, which plan takes over from the running one."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.errors import (
    CertificationFailed,
    ControlFailed,
    InvalidInput,
    PathBlocked,
    PlanningError,
    Unsupported,
)
from stride_ros.execution.command import Motion
from stride_ros.execution.limits import commanded_limits, cruising_limits, gentleness_in_doubt
from stride_ros.execution.maneuvers import Maneuvers
from stride_ros.execution.pursuit import Pursuit
from stride_ros.execution.supervision import Supervisor
from stride_ros.formats.scene.state_message import RESTING_SPEED
from stride_ros.planning.active_arms import for_goals
from stride_ros.planning.path_constraints import with_path_constraint
from stride_ros.planning.planner import Planner
from stride_ros.robot.controller import ControllerProfile
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.quintics import interpolate
from stride_ros.trajectory.sweep import first_contact
from stride_ros.trajectory.trajectory import Trajectory

MOST_POINTS = 400
"""In a plan that is sent again. A longer one would hold up a brake."""

Constraint = Callable[[Workcell, Trajectory], None]

_SETTLING = 0.5  # s


class PlanSelector:
    """Keeps the goal and the scene, and chooses between going on, a new way, a brake and a step aside.

    Attributes:
        pursuit: The goal, if there is one.
        served: The goal that the running plan was made for; None for a brake.
        failure: Why the last goal was given up.
        cell: The robot in the latest scene, with the unplanned joints at `others`.
        stamp: When the obstacles stood as that scene has them.
        scene_is_new: Whether the running plan has yet to be checked against it.
        constraint: A further check of each plan but a brake.
    """

    def __init__(
        self,
        planner: Planner,
        scene: Scene,
        max_speed: float,
        controller: ControllerProfile,
        tolerances: tuple[float, float],
        state_lag: float,
    ) -> None:
        self._planner, self._max_speed = planner, max_speed
        # Where the arm was when the goal was set. Link frames and path constraints refer to it.
        self._origin = dict.fromkeys(planner.robot.joint_names, 0.0)
        self.constraint: Constraint | None = None
        self.set_scene(scene, None, {})
        self.supervisor = Supervisor(controller, self.cell, tolerances, state_lag)
        self.reset()

    def reset(self) -> None:
        """Forget the goal and the running plan."""
        self.pursuit: Pursuit | None = None
        self.served: Pursuit | None = None
        self.failure: PlanningError | None = None
        self._must_slow = False

    def set_scene(self, scene: Scene, stamp: float | None, others: Mapping[str, float]) -> None:
        self.cell = build_workcell(self._planner.robot, scene, {**scene.joints, **others, **self._origin})
        self.stamp, self.others, self.scene_is_new = stamp, others, True

    def require_other_joints(self, scene: Scene, others: Mapping[str, float]) -> None:
        """Raises `InvalidInput` if the position of a torso or of another arm is not given."""
        for name in self._planner.robot.required_joints:
            if name not in others and name not in scene.joints:
                raise InvalidInput(f"the scene's joints give no position for {name}, which is not planned")

    def supervise(self, motion: Motion, stamp: float, q: Floats, uncertainty: float) -> None:
        """Compare measured positions with the plan, and slow down or give the goal up if they stray."""
        if not (pursuit := self.pursuit):
            return
        try:
            if self.supervisor.check(motion, stamp, q, uncertainty):
                self._must_slow = True
                if not pursuit.given:
                    pursuit.start_over()
            if pursuit.on_course and stamp > motion.end + _SETTLING:
                self.supervisor.check_arrival()
        except ControlFailed as error:
            self._fail(error)

    def replacement(self, motion: Motion, now: float, splice: float, velocities: Floats) -> Trajectory | None:
        """The plan to run from the splice on, or None to leave the running one."""
        if self.pursuit and self.pursuit.is_outdated(now):
            self.pursuit = Pursuit(self.pursuit.request, None, self.pursuit)
        pursuit, resting, plan = self.pursuit, now >= motion.end, None
        if not pursuit:
            plan = self._stop(self.maneuvers(motion, now, splice, None), None) if self.served else None
        elif not pursuit.on_course and resting and abs(velocities).max() > RESTING_SPEED:
            pursuit.error = ControlFailed("the arm is moving by itself")
        elif not pursuit.on_course or self.scene_is_new or self.cell.scene.moving or self._must_slow:
            try:
                maneuvers = self.maneuvers(motion, now, splice, pursuit)
            except InvalidInput as error:  # The request does not fit its group, or a frame of it has gone.
                self._fail(error)
                plan = self._stop(self.maneuvers(motion, now, splice, None), None)
            else:
                plan = self._pursue(pursuit, maneuvers, resting)
            self.scene_is_new = False
        self._must_slow = False
        return plan

    def maneuvers(self, motion: Motion, now: float, splice: float, pursuit: Pursuit | None) -> Maneuvers:
        """What could take over from a motion at the splice, within the limits of this goal or of a brake."""
        running, scales = motion.remainder(splice), (1.0, 1.0)
        if pursuit and not pursuit.first_cell:
            pursuit.stamp = now if pursuit.stamp is None else pursuit.stamp
            self._origin = dict(zip(self._origin, running.positions[0].tolist(), strict=True))
            self.require_other_joints(self.cell.scene, self.others)
            self.set_scene(self.cell.scene, self.stamp, self.others)
            pursuit.first_cell = self.cell
        cell = self.cell
        if request := pursuit and pursuit.request:
            cell = with_path_constraint(for_goals(cell, request.goals, request.group), request.keep)
            scales = request.velocity_scale, request.acceleration_scale
        joints = cell.space.arm.joints
        self.supervisor.carry(cell)
        assert self.stamp is not None
        cell = cell.with_limits(commanded_limits(joints)).after(splice - self.stamp)
        cruising = cruising_limits(joints, *(self.supervisor.pace * min(self._max_speed, s) for s in scales))
        if cell.held and not running.duration:
            q = running.positions[0]
            share = gentleness_in_doubt(joints, q, self.supervisor.doubtful_torques(q))
            cruising["acceleration"] = np.minimum(cruising["acceleration"], share * joints["acceleration"])
        return Maneuvers(cell, splice, running, cruising, self._planner.clearance)

    def has_room(self, splice: float, times: Floats, states: Floats) -> bool:
        """Whether (3, N, dof) states, at these times after a splice, keep half the clearance."""
        assert self.stamp is not None
        cell = self.cell.after(splice + times[0] - self.stamp).resting_at(states[0, 0], states[0, -1])
        return first_contact(cell.space, interpolate(times, *states), self._planner.clearance / 2)[0] < 0

    def _pursue(self, pursuit: Pursuit, maneuvers: Maneuvers, resting: bool) -> Trajectory | None:
        conflict = pursuit.conflict(maneuvers) if self.served is pursuit else None
        if pursuit.given and not pursuit.on_course:
            if self.scene_is_new or self.cell.scene.moving:
                conflict = maneuvers.conflict(pursuit.given[-1], stay=pursuit.replan)
            if not conflict:
                return self._serve(pursuit, pursuit.set_out(), resting)
        elif pursuit.on_course and not conflict:
            if self._must_slow:
                slower = maneuvers.slower() if len(maneuvers.running.times) <= MOST_POINTS else None
                return slower if slower and not maneuvers.conflict(slower, stay=False) else None
            quicker = pursuit.quicker(maneuvers)
            return None if not quicker or self._refusal(maneuvers, quicker) else quicker
        if conflict and not pursuit.replan:
            self._fail(PathBlocked(f"the scene changed: {conflict}"))
            return self._stop(maneuvers, None)
        if pursuit.on_course or pursuit.given:
            pursuit.start_over(conflict)
        try:
            plan = pursuit.search(self._planner, maneuvers, resting, self.scene_is_new)
        except (InvalidInput, Unsupported) as error:
            self._fail(error)
            return self._stop(maneuvers, None)
        if plan and (refusal := self._refusal(maneuvers, plan)):
            pursuit.reject(refusal)
        elif plan:
            return self._serve(pursuit, plan, resting)
        return self._stop(maneuvers, conflict if self.served is pursuit else None)

    def _serve(self, pursuit: Pursuit, plan: Trajectory, resting: bool) -> Trajectory:
        if resting:
            self.supervisor.begin()
        self.served = pursuit
        return plan

    def _refusal(self, maneuvers: Maneuvers, plan: Trajectory) -> PlanningError | None:
        try:
            if self.constraint:
                self.constraint(maneuvers.cell, plan)
        except PlanningError as error:
            return error.with_traceback(None)
        return self.pursuit.crowding(maneuvers, plan) if self.pursuit else None

    def _stop(self, maneuvers: Maneuvers, conflict: CertificationFailed | None) -> Trajectory | None:
        """With no way to a goal: brake, and while there is a goal, step aside from what would hit the arm."""
        running, pursuit = maneuvers.running, self.pursuit
        if conflict:
            plan = maneuvers.brake_before(conflict.time or 0.0)  # Go on meanwhile, in case a way is found.
        elif self.served and (self.served is not pursuit or self._must_slow):
            plan, self.served = maneuvers.brake(), None
        else:
            plan = running
        aside = pursuit.evasion(maneuvers, plan) if pursuit else None
        if aside and not self._refusal(maneuvers, aside):
            plan, self.served = aside, pursuit
        return None if plan is running else plan

    def _fail(self, error: PlanningError) -> None:
        self.pursuit, self.failure = None, error.with_traceback(None)
