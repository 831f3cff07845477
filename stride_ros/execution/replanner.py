"""Keep an arm on its way to a goal while the goal and the scene change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import (
    CertificationFailed,
    ControlFailed,
    InvalidInput,
    PlanningError,
    Unsupported,
)
from stride_ros.execution.command import Command, Motion
from stride_ros.execution.limits import commanded_limits, cruising_limits
from stride_ros.execution.maneuvers import Maneuvers
from stride_ros.execution.pursuit import Pursuit, checked_velocity
from stride_ros.execution.supervision import Supervisor
from stride_ros.formats.files import values
from stride_ros.formats.scene.state_message import RESTING_SPEED
from stride_ros.planning.constraints import Line, PathConstraint
from stride_ros.planning.goals import Goal, JointGoal, PoseGoal
from stride_ros.planning.path_constraints import with_path_constraint
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request, checked_scale
from stride_ros.planning.states import home_positions, named_joints
from stride_ros.planning.warm_up import warm_up
from stride_ros.robot.controller import ControllerProfile
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory

Phase = Literal["idle", "moving", "waiting", "arrived", "braking", "failed"]

_SETTLING = 0.5  # s
_MOVED = 0.1  # rad from its last setpoints, at which something else must have moved the arm


class Status(str):
    """What a `Replanner` is doing and why, as text.

    Attributes:
        phase: `idle`, `moving`, `waiting`, `arrived`, `braking` or `failed`. After `failed` there is no goal.
        error: Why it is waiting, or has failed.
    """

    phase: Phase
    error: PlanningError | None

    def __new__(cls, phase: Phase, error: PlanningError | None = None) -> Status:
        status = super().__new__(cls, f"{phase}: {error}" if error else phase)
        status.phase, status.error = phase, error
        return status


class Replanner:
    """Commands an arm toward a goal, and replans without stopping when the goal or the scene changes.

    It has no thread and no clock: call `update` once a control cycle, and send each command on.
    Every command continues the last with no jump in acceleration, is certified, and ends at rest.

    Args:
        planner: Gives the robot, the prior and the clearance.
        scene: The obstacles, what the arm holds, and the positions of its fingers, at the first `update`.
        max_speed: The fraction of the arm's velocity and acceleration limits to plan for.
        command_delay: The longest time from `update`'s `now` until the controller has the command [s].
        controller: By default the maker's for a built-in arm, and position control for any other.
        tracking_tolerance: How far a stiff joint may be from the plan before the arm is braked [rad].
    """

    def __init__(
        self,
        planner: Planner,
        scene: Scene,
        max_speed: float = 1.0,
        command_delay: float = 0.02,
        *,
        controller: ControllerProfile | None = None,
        tracking_tolerance: float = 0.03,
    ) -> None:
        [self._planner] = values.instances(planner, (Planner,), "the planner")
        self._robot, self._max_speed = planner.robot, checked_scale(max_speed, "max_speed")
        self._delay = values.number(command_delay, "command_delay")
        if not 0.002 <= self._delay <= 1:
            raise values.wrong("command_delay", "from 0.002 to 1 s", command_delay)
        [controller] = values.instances(
            controller or ControllerProfile.stock(self._robot), (ControllerProfile,), "the controller"
        )
        if len(controller.stiffness) not in (0, len(self._robot.joint_names)):
            raise InvalidInput(f"the controller needs gains for each of {', '.join(self._robot.joint_names)}")
        # Where the arm was when the goal was set. Link frames and path constraints refer to it.
        self._origin = dict.fromkeys(self._robot.joint_names, 0.0)
        self._set_scene(scene, None)
        tolerance = values.length(tracking_tolerance, "tracking_tolerance")
        self._supervisor, self._now = Supervisor(controller, self._cell, tolerance), -np.inf
        self._motion: Motion | None = None
        self._pursuit: Pursuit | None = None
        self._served: Pursuit | None = None  # What the running plan was made for; None for a brake.
        self._failure: PlanningError | None = None
        self.status = Status("idle")
        """What it is doing, and why it waits or has failed."""
        _warm_up(planner, controller)

    def set_goal(
        self,
        goal: Goal | Sequence[Goal] | None,
        velocity: ArrayLike | None = None,
        *,
        velocity_scale: float = 1.0,
        acceleration_scale: float = 1.0,
        approach: Line | None = None,
        keep: PathConstraint | None = None,
    ) -> None:
        """Head for a goal from the next `update` on. The other arguments are a `Request`'s.

        Args:
            goal: As in a `Request`. None brakes the arm along its path.
            velocity: Of a target that moves, so that the arm need not trail it: the joints' velocities, or a
                pose's linear and optionally its angular velocity in its frame. It counts for 0.12 s.

        Raises:
            InvalidInput: The goal is malformed. The last one then stands.
        """
        if goal is None:
            self._pursuit = self._failure = None
            return
        request = Request(None, goal, velocity_scale, acceleration_scale, approach=approach, keep=keep)
        for each in request.goals:
            if isinstance(each, JointGoal):
                named_joints(self._robot, each.positions, "the goal")
            else:
                self._cell.mount(each.link)
        if velocity is not None:
            velocity = checked_velocity(request, values.array(velocity, "velocity"), len(self._origin))
        elif self._pursuit and self._pursuit.velocity is None and self._pursuit.request == request:
            return
        self._pursuit, self._failure = Pursuit(request, velocity, self._pursuit), None

    def set_scene(self, scene: Scene, stamp: float) -> None:
        """Take the obstacles as they stood at the time `stamp`, from which moving ones are extrapolated.

        Raises:
            InvalidInput: The scene names a link or a frame that does not exist. The last one then stands.
        """
        self._set_scene(scene, values.number(stamp, "stamp"))

    def update(
        self, now: float, positions: ArrayLike, velocities: ArrayLike, setpoints: ArrayLike | None = None
    ) -> Command | None:
        """Run one control cycle. Every command that it returns has to reach the controller, in order.

        Args:
            now: The time of the measurement, in seconds on any clock that does not run backward.
            positions: The planned joints' measured positions.
            velocities: Their measured velocities.
            setpoints: The positions that the controller is holding, if it tells. Without them a load that
                has made the arm sag before the first command makes it dip once more.

        Returns:
            A command, or None if the running one stands.
        """
        now = values.number(now, "now")
        measured = self._joint_rows([positions, velocities], "positions and velocities")
        held = None if setpoints is None else self._joint_rows([setpoints], "setpoints")[0]
        if now < self._now:
            raise InvalidInput(f"the time has gone back from {self._now} to {now}")
        self._now, self._stamp = now, now if self._stamp is None else self._stamp
        motion = running = self._running(measured[0], held)
        self._supervisor.learn(running, now, measured)
        self._supervise(running, measured[0])
        if self._pursuit or now < running.arrival:
            splice = running.splice_time(now + self._delay)
            if plan := self._replacement(running, splice, measured[1]):
                motion = running.replaced(now, splice, plan, self._supervisor.model)
        self._motion, self.status = motion, self._status(motion, measured[1])
        return None if motion is running else motion.command

    @property
    def tracking_error(self) -> Floats:
        """The measured positions less the planned ones, at the last `update` that had a goal."""
        return self._supervisor.deviation

    @property
    def remaining_plan(self) -> Trajectory | None:
        """What the arm is to do from the next splice on, without feedforward; None before any `update`."""
        return self._motion and self._motion.remainder(self._motion.splice_time(self._now + self._delay))

    def _joint_rows(self, rows: list[ArrayLike], what: str) -> Floats:
        array = values.array(rows, what)
        if array.shape[1:] != (len(self._origin),):
            raise InvalidInput(f"the {what} need one number for each of {', '.join(self._origin)}")
        return array

    def _set_scene(self, scene: Scene, stamp: float | None) -> None:
        [scene] = values.instances(scene, (Scene,), "the scene")
        self._cell = build_workcell(self._robot, scene, {**scene.joints, **self._origin})
        self._stamp, self._scene_is_new = stamp, True

    def _running(self, q: Floats, setpoints: Floats | None) -> Motion:
        """The running motion. Once that is over, with no more to come, the arm rests where it is measured."""
        motion, pursuit = self._motion, self._pursuit
        if motion and (self._now < motion.end or (pursuit and (pursuit.on_course or pursuit.searching))):
            return motion
        if setpoints is None:
            last = motion.command.trajectory.positions[-1] if motion else q
            setpoints = last if abs(last - q).max() < _MOVED else q
        return Motion.resting(self._robot.joint_names, self._now, q, setpoints)

    def _supervise(self, motion: Motion, q: Floats) -> None:
        if not (pursuit := self._pursuit):
            return
        try:
            if self._supervisor.check(motion, self._now, q):
                pursuit.start_over()
            if pursuit.on_course and self._now > motion.end + _SETTLING:
                self._supervisor.check_arrival()
        except ControlFailed as error:
            self._pursuit, self._failure = None, error.with_traceback(None)

    def _status(self, motion: Motion, velocities: Floats) -> Status:
        pursuit, over = self._pursuit, self._now >= motion.arrival
        if not pursuit:
            return Status("braking" if not over else "failed" if self._failure else "idle", self._failure)
        if not pursuit.on_course:
            return Status("waiting", pursuit.error)
        resting = abs(velocities).max() <= RESTING_SPEED
        return Status("arrived" if over and resting and self._supervisor.is_on_plan else "moving")

    def _replacement(self, motion: Motion, splice: float, velocities: Floats) -> Trajectory | None:
        """The plan to run from the splice on, or None to leave the running command."""
        if self._pursuit and self._pursuit.is_outdated(self._now):
            self._pursuit = Pursuit(self._pursuit.request, None, self._pursuit)
        pursuit, resting, plan = self._pursuit, self._now >= motion.end, None
        if not pursuit:
            plan = self._stop(self._maneuvers(motion, splice), None) if self._served else None
        elif not pursuit.on_course and resting and abs(velocities).max() > RESTING_SPEED:
            pursuit.error = ControlFailed("the arm is moving by itself")
        elif not pursuit.on_course or self._scene_is_new or self._cell.scene.moving:
            plan = self._pursue(pursuit, self._maneuvers(motion, splice), resting)
            self._scene_is_new = False
        over = splice >= motion.arrival
        if (
            not plan
            and (not over or (pursuit and pursuit.on_course))
            and self._supervisor.model_has_changed(over)
        ):
            return motion.remainder(splice)  # The same plan, with better feedforward.
        return plan

    def _maneuvers(self, motion: Motion, splice: float) -> Maneuvers:
        running, pursuit, scales = motion.remainder(splice), self._pursuit, (1.0, 1.0)
        if pursuit and pursuit.stamp is None:
            pursuit.stamp = self._now
            self._origin = dict(zip(self._origin, running.positions[0].tolist(), strict=True))
            self._set_scene(self._cell.scene, self._stamp)
        cell, joints = self._cell, self._cell.space.arm.joints
        if pursuit:
            cell = with_path_constraint(cell, pursuit.request.keep)
            scales = pursuit.request.velocity_scale, pursuit.request.acceleration_scale
        self._supervisor.carry(cell)
        assert self._stamp is not None
        cell = cell.with_limits(commanded_limits(joints)).after(splice - self._stamp)
        cruising = cruising_limits(joints, *(self._supervisor.pace * min(self._max_speed, s) for s in scales))
        return Maneuvers(cell, splice, running, cruising, self._planner.clearance)

    def _pursue(self, pursuit: Pursuit, maneuvers: Maneuvers, resting: bool) -> Trajectory | None:
        conflict = maneuvers.conflict(maneuvers.running) if self._served is pursuit else None
        if pursuit.on_course:
            if not conflict:
                return pursuit.quicker(maneuvers)
            pursuit.start_over(conflict)
        try:
            plan = pursuit.search(self._planner, maneuvers, resting, self._scene_is_new)
        except (InvalidInput, Unsupported) as error:
            self._pursuit, self._failure, plan = None, error.with_traceback(None), None
        if not plan:
            return self._stop(maneuvers, conflict if self._pursuit else None)
        if resting:
            self._supervisor.begin()
        self._served = pursuit
        return plan

    def _stop(self, maneuvers: Maneuvers, conflict: CertificationFailed | None) -> Trajectory | None:
        """With no way to a goal: brake, and while there is a goal, step aside from what would hit the arm."""
        running, pursuit = maneuvers.running, self._pursuit
        if conflict:
            plan = maneuvers.brake_before(conflict.time or 0.0)  # Go on meanwhile, in case a way is found.
        elif self._served and (self._served is not pursuit or self._supervisor.has_just_slowed(self._now)):
            plan, self._served = maneuvers.brake(), None
        else:
            plan = running
        if pursuit and (aside := pursuit.evasion(maneuvers, plan)):
            plan, self._served = aside, pursuit
        return None if plan is running else plan


_warm: WeakKeyDictionary[Planner, set[bool]] = WeakKeyDictionary()


def _warm_up(planner: Planner, controller: ControllerProfile) -> None:
    """Compile or load the kernels of every kind of cycle, once, by running a few."""
    if (shaped := bool(controller.stiffness)) in (done := _warm.setdefault(planner, set())):
        return
    done.add(shaped)
    robot = planner.robot
    q, rest = (
        np.array([home_positions(robot)[name] for name in robot.joint_names]),
        np.zeros(len(robot.joint_names)),
    )
    warm_up(robot, planner.prior, ["holding", "moving"])
    scene = Scene(joints=dict.fromkeys(robot.carrying_joints, 0.0))
    replanner = Replanner(planner, scene, controller=controller)
    tool = robot.link_pose(robot.tool_link, q, robot.other_positions({}))[:3, 3]
    goals = (JointGoal(q + 0.05), None), (PoseGoal(tool), (0.01, 0, 0)), (None, None)
    for cycle, (goal, velocity) in enumerate(goals * 2):
        replanner.set_goal(goal, velocity)
        replanner.update(0.01 * cycle, q, rest)
