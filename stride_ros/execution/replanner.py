"""Keep an arm on its way to a goal while the goal and the scene change."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import (
    InvalidInput,
    NotAtStart,
)
from stride_ros.execution.command import Command, Motion, presumed_setpoints
from stride_ros.execution.plan_selector import MOST_POINTS, Constraint, PlanSelector
from stride_ros.execution.pursuit import Pursuit, checked_velocity
from stride_ros.execution.replanning import goal_of
from stride_ros.execution.status import Status
from stride_ros.execution.warm_up import warm_up_cycles
from stride_ros.formats.files import values
from stride_ros.formats.scene.state_message import RESTING_SPEED
from stride_ros.planning.constraints import Line, PathConstraint
from stride_ros.planning.goals import Goal, JointGoal, parts_of
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request, checked_scale
from stride_ros.planning.states import named_joints
from stride_ros.robot.controller import ControllerProfile
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.retiming import TimedWaypoints
from stride_ros.trajectory.trajectory import Trajectory

_HELD = 0.01  # rad from its setpoints, within which an arm under position control counts as at them
_HISTORY = 4  # times the lag of a measurement, for which a command repeats the past
_REMEMBERED = 64  # commands


class _Checkpoint(NamedTuple):
    """How things stood before a command."""

    command: Command
    motion: Motion
    served: Pursuit | None
    on_course: bool
    given: list[Trajectory]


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
        goal_tolerance: How far a joint may rest from the goal [rad].
        state_lag: How much older than its time a measurement may be [s].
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
        goal_tolerance: float = 0.01,
        state_lag: float = 0.0,
    ) -> None:
        [self._planner] = values.instances(planner, (Planner,), "the planner")
        self._robot, max_speed = planner.robot, checked_scale(max_speed, "max_speed")
        self.command_delay = values.number(command_delay, "command_delay")
        """As the argument. It may be changed between cycles."""
        if not 0.002 <= self.command_delay <= 1:
            raise values.wrong("command_delay", "from 0.002 to 1 s", command_delay)
        [controller] = values.instances(
            controller or ControllerProfile.stock(self._robot), (ControllerProfile,), "the controller"
        )
        if len(controller.stiffness) not in (0, len(self._robot.joint_names)):
            raise InvalidInput(f"the controller needs gains for each of {', '.join(self._robot.joint_names)}")
        [scene] = values.instances(scene, (Scene,), "the scene")
        tolerances = (
            values.length(tracking_tolerance, "tracking_tolerance"),
            values.length(goal_tolerance, "goal_tolerance"),
        )
        if not 0 <= (lag := values.number(state_lag, "state_lag")) <= 1:
            raise values.wrong("state_lag", "from 0 to 1 s", state_lag)
        self._selector = PlanSelector(planner, scene, max_speed, controller, tolerances, lag)
        self.supervisor, self._history = self._selector.supervisor, _HISTORY * lag
        self._shapes = bool(controller.stiffness)
        self.status = Status("idle")
        """What it is doing, and why it waits or has failed."""
        self.reset()
        warm_up_cycles(planner, controller, Replanner)

    def reset(self) -> None:
        """Forget the goal, the running command and the time. What has been learned about the arm stays."""
        self.motion: Motion | None = None
        self._measured: tuple[Floats, Floats | None] | None = None
        self._selector.reset()
        self._checkpoints = deque[_Checkpoint](maxlen=_REMEMBERED)
        self._now, self.reshaped, self.status = -np.inf, False, Status("idle")
        self.supervisor.forget_time()

    def set_goal(
        self,
        goal: Goal | Sequence[Goal] | None,
        velocity: ArrayLike | None = None,
        *,
        velocity_scale: float = 1.0,
        acceleration_scale: float = 1.0,
        approach: Line | None = None,
        keep: PathConstraint | None = None,
        group: str = "",
        stamp: float | None = None,
        replan: bool = True,
    ) -> None:
        """Head for a goal from the next `update` on. The other arguments are a `Request`'s.

        Args:
            goal: As in a `Request`. None brakes the arm along its path.
            velocity: Of a target that moves, so that the arm need not trail it: the joints' velocities, or a
                pose's linear and optionally its angular velocity in its frame. It counts for 0.12 s.
            stamp: When such a target is where `goal` says; by default at the next `update`.
            replan: False fails with `PathBlocked`, and brakes, once the first way to the goal is blocked.

        Raises:
            InvalidInput: The goal is malformed. The last one then stands.
        """
        selector = self._selector
        if goal is None:
            selector.pursuit = selector.failure = None
            return
        scales = velocity_scale, acceleration_scale
        request = Request(None, goal, *scales, approach=approach, keep=keep, group=group)
        self._robot.group_tool(group)
        for each in (part for alternative in request.goals for part in parts_of(alternative)):
            if isinstance(each, JointGoal):
                named_joints(self._robot, each.positions, "the goal")
            else:
                selector.cell.mount(each.link)
        if velocity is not None:
            velocity = checked_velocity(
                request, values.array(velocity, "velocity"), len(self._robot.joint_names)
            )
        stamp, last = None if stamp is None else values.number(stamp, "stamp"), selector.pursuit
        still = velocity is None and last and last.velocity is None
        if not (still and last and (last.request, last.replan) == (request, replan) and not last.given):
            selector.pursuit, selector.failure = Pursuit(request, velocity, last), None
            selector.pursuit.stamp, selector.pursuit.replan = stamp, replan

    def set_trajectory(self, trajectory: Trajectory | TimedWaypoints, request: Request | None = None) -> None:
        """Run another planner's trajectory from where the last `update` found the arm at rest.

        It is slowed to the limits if it must be, and certified. A straight move leads to its first point.

        Args:
            request: What it was planned for. With one, the arm finds another way if the trajectory is
                blocked. Without, it fails with `PathBlocked` and brakes.

        Raises:
            NotAtStart: The arm is not at rest.
            InvalidTrajectory: The trajectory cannot be made safe. The last goal then stands.
        """
        selector = self._selector
        points = TimedWaypoints.of(trajectory) if isinstance(trajectory, Trajectory) else trajectory
        if points.joint_names != self._robot.joint_names:
            raise InvalidInput(
                f"the trajectory must have the joints {', '.join(self._robot.joint_names)}, in that order"
            )
        if not self.motion or self._now < self.motion.end:
            raise NotAtStart("a trajectory needs an arm that an update has found at rest")
        pursuit = Pursuit(request or Request(None, goal_of(self._robot, points.positions)), None, None)
        maneuvers = selector.maneuvers(self.motion, self._now, self._now + self.command_delay, pursuit)
        pursuit.adopt(pieces := maneuvers.through(points), self._planner)
        if self.constraint:
            self.constraint(maneuvers.cell, pieces[-1])
        pursuit.replan = request is not None
        selector.pursuit, selector.failure, selector.scene_is_new = pursuit, None, False

    def set_scene(self, scene: Scene, stamp: float, joints: Mapping[str, float] | None = None) -> None:
        """Take the obstacles as they stood at the time `stamp`, from which moving ones are extrapolated.

        Args:
            joints: The positions of unplanned joints, such as fingers, in place of the scene's.

        Raises:
            InvalidInput: The scene names a link or a frame that does not exist. The last one then stands.
        """
        stamp, [scene] = values.number(stamp, "stamp"), values.instances(scene, (Scene,), "the scene")
        if self._measured:
            self._selector.require_other_joints(scene, joints or {})
        self._selector.set_scene(scene, stamp, joints or {})

    def update(
        self, now: float, positions: ArrayLike, velocities: ArrayLike, setpoints: ArrayLike | None = None
    ) -> Command | None:
        """Run one control cycle. Every command that it returns has to reach the controller, or be withdrawn.

        Args:
            now: The time of the measurement, in seconds on any clock that does not run backward.
            positions: The planned joints' measured positions.
            velocities: Their measured velocities.
            setpoints: The positions that the controller is holding, if it tells. Without them a load that
                has made the arm sag before the first command makes it dip once more.

        Returns:
            A command, or None if the running one stands.
        """
        self.observe(self._checked_time(now), positions, velocities, setpoints)
        return self.command(now)

    def observe(
        self,
        stamp: float,
        positions: ArrayLike,
        velocities: ArrayLike,
        setpoints: ArrayLike | None = None,
        uncertainty: float = 0.0,
    ) -> None:
        """The first half of `update`, for a measurement from the time `stamp`, give or take `uncertainty`."""
        selector = self._selector
        stamp = values.number(stamp, "stamp")
        measured = self._joint_rows([positions, velocities], "positions and velocities")
        held = None if setpoints is None else self._joint_rows([setpoints], "setpoints")[0]
        self._measured, self._now = (measured, held), max(self._now, stamp)
        selector.stamp = stamp if selector.stamp is None else selector.stamp
        self.motion = self._running()
        if not uncertainty:
            self.supervisor.learn(self.motion, stamp, measured)
        selector.supervise(self.motion, stamp, measured[0], uncertainty)

    def command(self, now: float) -> Command | None:
        """The second half of `update`. It also brakes an arm of which there is no new measurement."""
        selector = self._selector
        if not self._measured:
            raise InvalidInput("the arm has not been observed yet")
        if selector.pursuit:
            selector.require_other_joints(selector.cell.scene, selector.others)
        self._now, velocities = self._checked_time(now), self._measured[0][1]
        motion = running = self._running()
        served = selector.served
        before = served, bool(served and served.on_course), served.given if served else []
        if selector.pursuit or now < running.arrival:
            splice = running.splice_time(now + self.command_delay)
            scene_changes = selector.scene_is_new or selector.cell.scene.moving
            plan = selector.replacement(running, self._now, splice, velocities)
            self.reshaped = not plan
            if plan := plan or self._reshaping(running, splice, scene_changes):
                model, has_room = self.supervisor.model, partial(selector.has_room, splice)
                motion = running.replaced(now, splice, plan, model, has_room, self._history)
                self._checkpoints.append(_Checkpoint(motion.command, running, *before))
        self.motion, self.status = motion, self._status(motion, velocities)
        return None if motion is running else motion.command

    def withdraw(self, command: Command) -> None:
        """Take back a recent command that came too late or was refused, and any since. The one before stands.

        Raises:
            InvalidInput: It is not one of the last 64.
        """
        selector = self._selector
        if not any(each.command is command for each in self._checkpoints):
            raise InvalidInput("only a recent command can be withdrawn")
        while (checkpoint := self._checkpoints.pop()).command is not command:
            pass
        self.motion, selector.served, selector.scene_is_new = checkpoint.motion, checkpoint.served, True
        if (pursuit := selector.pursuit) and pursuit is selector.served:
            pursuit.on_course, pursuit.given = checkpoint.on_course, checkpoint.given
        elif pursuit:
            pursuit.on_course = False

    @property
    def constraint(self) -> Constraint | None:
        """A further check of each plan but a brake, which raises a `PlanningError` to refuse it."""
        return self._selector.constraint

    @constraint.setter
    def constraint(self, check: Constraint | None) -> None:
        self._selector.constraint = check

    @property
    def searching(self) -> bool:
        """Whether a search from rest needs more cycles, which a new goal would begin again."""
        return bool(self._selector.pursuit and self._selector.pursuit.searching)

    @property
    def cell(self) -> Workcell:
        """The robot in the latest scene."""
        return self._selector.cell

    @property
    def tracking_error(self) -> Floats:
        """The measured positions less the planned ones, at the last `update` that had a goal."""
        return self.supervisor.deviation

    @property
    def remaining_plan(self) -> Trajectory | None:
        """What the arm is to do from the next splice on, without feedforward; None before any `update`."""
        motion = self.motion
        return motion.remainder(motion.splice_time(self._now + self.command_delay)) if motion else None

    def _checked_time(self, now: float) -> float:
        if (now := values.number(now, "now")) < self._now:
            raise InvalidInput(f"the time has gone back from {self._now} to {now}")
        return now

    def _joint_rows(self, rows: list[ArrayLike], what: str) -> Floats:
        array = values.array(rows, what)
        if array.shape[1:] != (len(self._robot.joint_names),):
            raise InvalidInput(f"the {what} need one number for each of {', '.join(self._robot.joint_names)}")
        return array

    def _running(self) -> Motion:
        """The running motion. Once that is over, with no more to come, the arm rests where it is measured."""
        assert self._measured
        motion, pursuit, ((q, _), setpoints) = self.motion, self._selector.pursuit, self._measured
        if motion and (self._now < motion.end or (pursuit and (pursuit.on_course or pursuit.searching))):
            return motion
        if setpoints is None:
            last = motion.command.trajectory.positions[-1] if motion else q
            setpoints = presumed_setpoints(last, q)
        if not self._shapes:  # The plan is the setpoints, so it has to begin at them.
            q = setpoints = setpoints if abs(setpoints - q).max() < _HELD else q
        return Motion.resting(self._robot.joint_names, self._now, q, setpoints)

    def _status(self, motion: Motion, velocities: Floats) -> Status:
        selector = self._selector
        pursuit, over = selector.pursuit, self._now >= motion.arrival
        if not pursuit:
            return Status(
                "braking" if not over else "failed" if selector.failure else "idle", selector.failure
            )
        if not pursuit.on_course:
            return Status("waiting", pursuit.error)
        resting = abs(velocities).max() <= RESTING_SPEED
        return Status("arrived" if over and resting and self.supervisor.is_on_plan else "moving")

    def _reshaping(self, motion: Motion, splice: float, scene_changes: bool) -> Trajectory | None:
        """The running plan, if it is worth sending again: with better feedforward, or with less steering."""
        selector, over = self._selector, splice >= motion.arrival
        if over and not (selector.pursuit and selector.pursuit.on_course):
            return None
        steering = motion.steering if scene_changes and not over else None
        if steering and not steering.fits(partial(selector.has_room, motion.splice), splice - motion.splice):
            return motion.remainder(splice)
        if not self.supervisor.model_has_changed(over):
            return None
        return rest if len((rest := motion.remainder(splice)).times) <= MOST_POINTS else None
