"""Turn one step into certified moves."""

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
from stride_ros.tasks.hand import SPARE, Hand
from stride_ros.tasks.parts import shapes_of
from stride_ros.tasks.plan import ArmMove, Move
from stride_ros.tasks.skills import PICK, PLACE, State, Step, outcome
from stride_ros.tasks.task import Task
from stride_ros.trajectory.trajectory import Trajectory

PATIENCE = 2.0
"""The time allowed for planning one motion [s]."""


@dataclass(frozen=True)
class Mover:
    """Every step is a reach that ends in a line, a use of the gripper, and that line backwards.

    Attributes:
        pace: Gives the shares of the limits to use.
        look_up: Called often; it raises in order to stop.
    """

    task: Task
    planner: Planner
    hand: Hand
    seed: int
    pace: Request
    look_up: Callable[[], None]

    def moves(self, scene: Scene, state: State, step: Step) -> list[Move]:
        """Raises the planner's error if the arm cannot do it from the scene's joints."""
        try:
            return self._moves(scene, state, step, relaxed=True)
        except (NoPathFound, OutOfBounds):
            return self._moves(scene, state, step, relaxed=False)

    def _moves(self, scene: Scene, state: State, step: Step, relaxed: bool) -> list[Move]:
        self.look_up()
        reach = partial(self._reach, relaxed=relaxed)
        task, hand, name = self.task, self.hand, self.task.rules.things[self.task.rules.moved(state, step)]
        moves: list[Move] = []

        def then(move: Move) -> Scene:
            moves.append(move)
            return move.after

        if step.skill != PLACE and (hand.load(scene) or hand.gap(scene) < hand.opening - SPARE / 2):
            scene = then(hand.open(scene))
        if step.skill in (PICK, PLACE):
            item, station = task.objects[name], task.stations[task.rules.station(state, step)]
            spot, approach = task.station_pose(scene, station.name), station.approach
            if step.skill == PICK:
                scene = then(reach(scene, item.picking(shapes_of(scene, name), spot), approach))
                scene = then(hand.grasp(scene, name, item.grasp, item.mass))
            else:
                scene = then(reach(scene, item.placing(hand.load(scene)[0].shapes, spot), approach))
                scene = then(hand.open(scene))
        else:
            drawer, shapes = task.drawers[name], shapes_of(scene, name)
            approach = drawer.approach
            scene = then(reach(scene, Pose(drawer.offset(shapes)) * drawer.handle.pose, approach))
            # Its rails carry the weight.
            scene = then(hand.grasp(scene, name, drawer.handle, 0.0, task.contents(state, name)))
            slide = self._line(scene, drawer.way_to(shapes, outcome(step)), "slide", drawer.speed)
            scene = then(ArmMove("slide", slide, scene, _arrived(scene, slide)))
            scene = then(hand.open(scene))
        try:
            back = self._line(scene, -np.array(approach), "withdrawal")
        except StartInCollision as error:
            # The planner's own advice is to allow the pair, which would let a load pass through its table.
            cause = str(error).partition(";")[0].replace("at the start", "before the hand withdraws")
            raise StartInCollision(f"{cause}; leave a few millimetres between them") from None
        return [*moves, ArmMove("withdraw", back, scene, _arrived(scene, back))]

    def _reach(self, scene: Scene, pose: Pose, approach: Vector, relaxed: bool) -> ArmMove:
        """A `relaxed` arm ends near the middle of its ranges; the quickest postures would wind it up."""
        wanted = PoseGoal(pose.position, pose.quat_xyzw)
        goal: Goal = wanted
        if relaxed:
            limits = self.planner.robot.limits
            middle = ((limits.lower + limits.upper) / 2).tolist()
            goal = JointGoal(solve_pose(self.planner, scene, middle, wanted, timeout=PATIENCE).tolist())
        request = replace(self.pace, start=None, goal=goal, timeout=PATIENCE, approach=Line(tuple(approach)))
        trajectory = self.planner.plan(scene, request, self.seed, should_stop=self._stopped).trajectory
        return ArmMove("reach", trajectory, scene, _arrived(scene, trajectory))

    def _stopped(self) -> bool:
        self.look_up()
        return False

    def _line(self, scene: Scene, shift: Vector, name: str, speed: float = 1.0) -> Trajectory:
        trajectory, share = self.planner.follow(
            scene,
            None,
            [Pose(shift) * self.hand.pose(scene)],
            velocity_scale=min(speed, self.pace.velocity_scale),
            acceleration_scale=min(speed, self.pace.acceleration_scale),
        )
        if share < 1:
            cell, line = start_cell(self.planner.robot, scene, None, ()), Line(tuple(shift))
            try:  # Only for its account of the cause.
                straight_move(cell, np.array(cell.start.q), line, False, self.planner.clearance, Clock())
            except LineBlocked as error:
                raise LineBlocked(str(error).replace("retreat", name, 1)) from None
            raise LineBlocked(f"the {name} is blocked at this pace")
        return trajectory


def _arrived(scene: Scene, trajectory: Trajectory) -> Scene:
    end = zip(trajectory.joint_names, trajectory.positions[-1].tolist(), strict=True)
    return replace(scene, joints={**scene.joints, **dict(end)})
