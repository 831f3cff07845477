"""Planning the arm's and the gripper's moves for one step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from math import hypot

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import LineBlocked, NoPathFound, OutOfBounds, StartInCollision
from stride_ros.formats.files.values import Vector
from stride_ros.planning.constraints import Line
from stride_ros.planning.goals import Goal, JointGoal, PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.queries import solve_pose
from stride_ros.planning.request import Request
from stride_ros.planning.sequences.gripper import OPENING_MARGIN, GripperModel
from stride_ros.planning.sequences.plan import ArmMove, Move, Purpose
from stride_ros.scene.editing import shapes_of
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import moved
from stride_ros.tasks.domain import PICK, PLACE, State, Step, effect
from stride_ros.tasks.task import Task
from stride_ros.trajectory.trajectory import Trajectory

MOTION_TIMEOUT = 2.0
"""The time allowed for planning one motion [s]."""

_LIFT = np.array([0.0, 0.0, 0.008])  # m, off a surface before a shallow line


@dataclass(frozen=True)
class SkillPlanner:
    """Plans a step as a reach that ends in a straight approach, a gripper action, and a straight withdrawal.

    Attributes:
        velocity_scale: As in a `Request`, and `acceleration_scale` likewise.
        check_stop: Called often; it raises in order to stop.
    """

    task: Task
    planner: Planner
    gripper: GripperModel
    seed: int
    velocity_scale: float
    acceleration_scale: float
    check_stop: Callable[[], None]

    def plan(self, scene: Scene, state: State, step: Step) -> list[Move]:
        """The step's moves from the scene's joints. Raises the motion planner's error if there are none."""
        try:
            return self._moves(scene, state, step, mid_range=True)
        except (NoPathFound, OutOfBounds):
            return self._moves(scene, state, step, mid_range=False)

    def _moves(self, scene: Scene, state: State, step: Step, mid_range: bool) -> list[Move]:
        self.check_stop()
        task, gripper, reach = self.task, self.gripper, partial(self._reach, mid_range=mid_range)
        name = task.domain.entities[task.domain.moved_entity(state, step)]
        moves: list[Move] = []

        def add(*new: Move) -> Scene:
            moves.extend(new)
            return moves[-1].after

        is_open = not gripper.load(scene) and gripper.gap(scene) >= gripper.opening - OPENING_MARGIN / 2
        if step.skill != PLACE and not is_open:
            scene = add(gripper.open(scene))
        if step.skill in (PICK, PLACE):
            item, station = task.objects[name], task.stations[task.domain.station(state, step)]
            station_pose, approach = task.station_pose(scene, station.name), station.approach
            if step.skill == PICK:
                shapes = shapes_of(scene, name)
                pose = gripper.tool_pose(item.picking(shapes, station_pose), item.grasp.width, shapes)
                scene = add(reach(scene, pose, approach))
                scene = add(gripper.grasp(scene, name, item.grasp.width, item.grasp.force, item.mass))
            else:
                into_grasp = gripper.grasp_frame(item.grasp.width).inverse()
                shapes = [moved(shape, into_grasp) for shape in gripper.load(scene)[0].shapes]
                pose = item.placing(shapes, station_pose) * into_grasp
                try:
                    scene = add(reach(scene, pose, approach))
                except LineBlocked as error:
                    if not _drags(error, name, approach):
                        raise
                    scene = add(reach(scene, Pose(_LIFT) * pose, approach))
                    scene = add(self._line("reach", "descent", scene, [-_LIFT]))
                scene = add(gripper.open(scene))
        else:
            drawer, shapes = task.drawers[name], shapes_of(scene, name)
            approach, grip = drawer.approach, drawer.handle
            pose = gripper.tool_pose(Pose(drawer.offset(shapes)) * grip.pose, grip.width)
            scene = add(reach(scene, pose, approach))
            # Its rails carry the weight.
            scene = add(gripper.grasp(scene, name, grip.width, grip.force, 0.0, task.contents(state, name)))
            travel = drawer.way_to(shapes, effect(step))
            scene = add(self._line("slide", "slide", scene, [travel], drawer.speed))
            scene = add(gripper.open(scene))
        return [*moves, self._withdraw(scene, name if step.skill == PICK else "", approach)]

    def _withdraw(self, scene: Scene, held: str, approach: Vector) -> ArmMove:
        back = -np.array(approach)
        try:
            return self._line("withdraw", "withdrawal", scene, [back])
        except StartInCollision as error:
            # The planner's own advice is to allow the pair, which would let a load pass through its table.
            text = "before the hand withdraws, {} collides with {}".format(*error.pair)
            raise StartInCollision(text, error.pair) from None
        except LineBlocked as error:
            if not _drags(error, held, approach):
                raise
        return self._line("withdraw", "withdrawal", scene, [_LIFT, back])

    def _reach(self, scene: Scene, pose: Pose, approach: Vector, mid_range: bool) -> ArmMove:
        """With `mid_range`, end near the middle of the joint ranges. The nearest postures wind up."""
        wanted = PoseGoal(pose.position, pose.quat_xyzw)
        goal: Goal = wanted
        if mid_range:
            limits = self.planner.robot.limits
            middle = (np.nan_to_num([limits.lower, limits.upper], posinf=0, neginf=0).mean(axis=0)).tolist()
            goal = JointGoal(solve_pose(self.planner, scene, middle, wanted, timeout=MOTION_TIMEOUT).tolist())
        request = Request(
            None,
            goal,
            self.velocity_scale,
            self.acceleration_scale,
            MOTION_TIMEOUT,
            approach=Line(tuple(approach)),
        )
        trajectory = self.planner.plan(scene, request, self.seed, should_stop=self.stopped).trajectory
        return ArmMove("reach", trajectory, scene, _at_end(scene, trajectory))

    def stopped(self) -> bool:
        """`check_stop` as the motion planner's `should_stop`."""
        self.check_stop()
        return False

    def _line(
        self, purpose: Purpose, name: str, scene: Scene, shifts: Sequence[Floats], speed: float = 1.0
    ) -> ArmMove:
        """Move the tool by each of the shifts [m] in turn. `name` is what an error calls that."""
        start = self.gripper.pose(scene)
        followed = self.planner.follow(
            scene,
            None,
            [Pose(shift) * start for shift in accumulate(shifts)],
            velocity_scale=min(speed, self.velocity_scale),
            acceleration_scale=min(speed, self.acceleration_scale),
        )
        trajectory, share = followed
        if blockage := followed.blockage:
            length, gone = 1e3 * np.linalg.norm(shifts, axis=1).sum(), 1e3 * blockage.distance
            text = f"the {length:.0f} mm {name} is blocked {gone:.0f} mm from the start: {blockage.reason}"
            raise LineBlocked(text, blockage.pair, blockage.reason, share)
        return ArmMove(purpose, trajectory, scene, _at_end(scene, trajectory))


def _drags(error: LineBlocked, held: str, approach: Vector) -> bool:
    """Whether a line may have failed for dragging the held object along what it rests on."""
    return held in (error.pair or ()) and hypot(approach[0], approach[1]) > abs(approach[2])


def _at_end(scene: Scene, trajectory: Trajectory) -> Scene:
    end = zip(trajectory.joint_names, trajectory.positions[-1].tolist(), strict=True)
    return replace(scene, joints={**scene.joints, **dict(end)})
