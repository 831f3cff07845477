"""Planning the arm's and the gripper's moves for one step."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stride_ros.errors import LineBlocked, NoPathFound, OutOfBounds, StartInCollision
from stride_ros.formats.files.values import Vector
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import Line
from stride_ros.planning.goals import Goal, JointGoal, PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.queries import solve_pose
from stride_ros.planning.request import Request
from stride_ros.planning.states import start_cell
from stride_ros.planning.tracks import straight_move
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.tasks.domain import PICK, PLACE, State, Step, effect
from stride_ros.tasks.entities import shapes_of
from stride_ros.tasks.gripper import OPENING_MARGIN, GripperModel
from stride_ros.tasks.plan import ArmMove, Move
from stride_ros.tasks.task import Task
from stride_ros.trajectory.trajectory import Trajectory

MOTION_TIMEOUT = 2.0
"""The time allowed for planning one motion [s]."""


@dataclass(frozen=True)
class SkillPlanner:
    """Plans a step as a reach that ends in a straight approach, a gripper action, and a straight withdrawal.

    Attributes:
        base_request: Gives the shares of the limits to use.
        check_stop: Called often; it raises in order to stop.
    """

    task: Task
    planner: Planner
    gripper: GripperModel
    seed: int
    base_request: Request
    check_stop: Callable[[], None]

    def plan(self, scene: Scene, state: State, step: Step) -> list[Move]:
        """The step's moves from the scene's joints. Raises the motion planner's error if there are none."""
        try:
            return self._moves(scene, state, step, mid_range=True)
        except (NoPathFound, OutOfBounds):
            return self._moves(scene, state, step, mid_range=False)

    def _moves(self, scene: Scene, state: State, step: Step, mid_range: bool) -> list[Move]:
        self.check_stop()
        reach = partial(self._reach, mid_range=mid_range)
        task, gripper, name = (
            self.task,
            self.gripper,
            self.task.domain.entities[self.task.domain.moved_entity(state, step)],
        )
        moves: list[Move] = []

        def add(move: Move) -> Scene:
            moves.append(move)
            return move.after

        if step.skill != PLACE and (
            gripper.load(scene) or gripper.gap(scene) < gripper.opening - OPENING_MARGIN / 2
        ):
            scene = add(gripper.open(scene))
        if step.skill in (PICK, PLACE):
            item, station = task.objects[name], task.stations[task.domain.station(state, step)]
            station_pose, approach = task.station_pose(scene, station.name), station.approach
            if step.skill == PICK:
                scene = add(reach(scene, item.picking(shapes_of(scene, name), station_pose), approach))
                scene = add(gripper.grasp(scene, name, item.grasp, item.mass))
            else:
                scene = add(reach(scene, item.placing(gripper.load(scene)[0].shapes, station_pose), approach))
                scene = add(gripper.open(scene))
        else:
            drawer, shapes = task.drawers[name], shapes_of(scene, name)
            approach = drawer.approach
            scene = add(reach(scene, Pose(drawer.offset(shapes)) * drawer.handle.pose, approach))
            # Its rails carry the weight.
            scene = add(gripper.grasp(scene, name, drawer.handle, 0.0, task.contents(state, name)))
            slide = self._line(scene, drawer.way_to(shapes, effect(step)), "slide", drawer.speed)
            scene = add(ArmMove("slide", slide, scene, _at_end(scene, slide)))
            scene = add(gripper.open(scene))
        try:
            back = self._line(scene, -np.array(approach), "withdrawal")
        except StartInCollision as error:
            # The planner's own advice is to allow the pair, which would let a load pass through its table.
            text = "before the hand withdraws, {} collides with {}".format(*error.pair)
            raise StartInCollision(text, error.pair) from None
        return [*moves, ArmMove("withdraw", back, scene, _at_end(scene, back))]

    def _reach(self, scene: Scene, pose: Pose, approach: Vector, mid_range: bool) -> ArmMove:
        """With `mid_range`, end near the middle of the joint ranges. The nearest postures wind up."""
        wanted = PoseGoal(pose.position, pose.quat_xyzw)
        goal: Goal = wanted
        if mid_range:
            limits = self.planner.robot.limits
            middle = ((limits.lower + limits.upper) / 2).tolist()
            goal = JointGoal(solve_pose(self.planner, scene, middle, wanted, timeout=MOTION_TIMEOUT).tolist())
        request = replace(
            self.base_request, start=None, goal=goal, timeout=MOTION_TIMEOUT, approach=Line(tuple(approach))
        )
        trajectory = self.planner.plan(scene, request, self.seed, should_stop=self._stopped).trajectory
        return ArmMove("reach", trajectory, scene, _at_end(scene, trajectory))

    def _stopped(self) -> bool:
        self.check_stop()
        return False

    def _line(self, scene: Scene, shift: Vector, name: str, speed: float = 1.0) -> Trajectory:
        trajectory, share = self.planner.follow(
            scene,
            None,
            [Pose(shift) * self.gripper.pose(scene)],
            velocity_scale=min(speed, self.base_request.velocity_scale),
            acceleration_scale=min(speed, self.base_request.acceleration_scale),
        )
        if share < 1:
            # Only for the `LineBlocked` that it raises, which gives the cause.
            cell, line = start_cell(self.planner.robot, scene, None, ()), Line(tuple(shift))
            straight_move(cell, np.array(cell.start.q), line, False, self.planner.clearance, Clock(), name)
            raise LineBlocked(f"the {name} is blocked at this speed")
        return trajectory


def _at_end(scene: Scene, trajectory: Trajectory) -> Scene:
    end = zip(trajectory.joint_names, trajectory.positions[-1].tolist(), strict=True)
    return replace(scene, joints={**scene.joints, **dict(end)})
