"""A task's objects and drawers as they really are, whatever the planner believes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.arm import shape_hulls
from stride_ros.collision.workcell import RobotState
from stride_ros.planning.sequences.grasp_checks import distance_beyond
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.robot.hulls import solid_hull
from stride_ros.robot.robot import Robot
from stride_ros.scene.editing import shapes_of, with_shapes
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Shape, moved
from stride_ros.sim.faults import Faults
from stride_ros.sim.goals import SimulatedGoal
from stride_ros.sim.gripper import SimulatedGripper
from stride_ros.tasks.entities import HAND
from stride_ros.tasks.execution.prismatic_constraint import riders_of
from stride_ros.tasks.task import Task

_SLIP = 0.02  # m that the tool may move on a handle before that leaves the fingers
_SUCTION = 0.005  # m from which a cup draws an object in
_NUDGE = 0.001  # m: a drawer moves in steps of this


class TaskObjects:
    """The fingers meet what lies on the line between their tips, and a cup what is at its face."""

    def __init__(self, task: Task, robot: Robot) -> None:
        self._task, self._robot = task, robot
        self._shapes = {name: shapes_of(task.scene, name) for name in task.domain.entities}
        self._faces = {name: [*map(_faces, shapes)] for name, shapes in self._shapes.items()}
        self._held, self._riders, self._grasp, self._tool = "", list[str](), SimulatedGoal(), Pose()

    @property
    def held_mass(self) -> float:
        """Of the object in the fingers [kg]. A drawer's runners bear its weight."""
        item = self._task.objects.get(self._held)
        return item.mass if item else 0.0

    def places(self) -> dict[str, str]:
        """Each drawer's state, and each object's station, or "hand", or "elsewhere"."""
        task, shapes = self._task, self._shapes
        found = {name: drawer.state(shapes[name]) for name, drawer in task.drawers.items()}
        scene = with_shapes(task.scene, shapes)
        spots = {name: task.station_pose(scene, name) for name in task.stations}
        for name, item in task.objects.items():
            under = (
                spot for spot, pose in spots.items() if shapes[name] and item.stands_at(shapes[name], pose)
            )
            found[name] = HAND if name == self._held else next(under, "elsewhere")
        return found

    def update(self, q: Floats, gripper: SimulatedGripper, faults: Faults) -> None:
        """Call it before the gripper advances."""
        if gripper.goal and gripper.goal is not self._grasp:
            if self._held in self._task.objects:
                self._move([self._held], self._pose(q) * self._tool.inverse())
            self._grasp, self._tool, self._held = gripper.goal, self._pose(q), ""
            widths = {name: self._met(name, gripper) for name in self._shapes}
            gripper.object_width = max(widths.values(), default=0.0)
            if gripper.closing and gripper.object_width and not gripper.misses:
                self._held = max(widths, key=lambda name: widths[name])
                self._riders = riders_of(self._task, with_shapes(self._task.scene, self._shapes), self._held)
        if not self._held or gripper.width > gripper.object_width:
            return
        if faults.lost_grasp or (
            self._held in self._task.drawers and not self._slide(q, faults.stuck_drawer)
        ):
            if self._held in self._task.objects:
                self._shapes[self._held] = []  # It has fallen.
            self._held = ""
            gripper.snap_shut()

    def _met(self, name: str, gripper: SimulatedGripper) -> float:
        """The width at which the fingers would meet an object; for a cup, how deep that is in its reach."""
        shapes, hand = self._shapes[name], GripperModel(self._robot)
        if not hand.widest:
            face = np.array((self._tool * hand.grasp_frame(0.0)).position)
            return max(_SUCTION - distance_beyond(shapes, face), 0.0) if shapes else 0.0
        width = _width(shapes, self._faces[name], self._tool * hand.grasp_frame(0.0), gripper.width)
        # A linkage's pads come forward as they close, so look again where they would be.
        return _width(shapes, self._faces[name], self._tool * hand.grasp_frame(width), gripper.width)

    def _slide(self, q: Floats, stuck: bool) -> bool:
        """Take the drawer along, as far as its line and its ends allow. Return whether it is still held."""
        drawer = self._task.drawers[self._held]
        travel, pull = np.array(drawer.travel), np.subtract(self._pose(q).position, self._tool.position)
        share = drawer.share(drawer.offset(self._shapes[drawer.name]))
        shift = travel * (0.0 if stuck else np.clip(share + drawer.share(pull), 0, 1) - share)
        if abs(shift).max() > _NUDGE:
            self._move([drawer.name, *self._riders], Pose(shift))
            self._tool, pull = Pose(shift) * self._tool, pull - shift
        return bool(np.linalg.norm(pull) < _SLIP)

    def _move(self, names: Iterable[str], by: Pose) -> None:
        self._shapes |= {name: [moved(shape, by) for shape in self._shapes[name]] for name in names}

    def _pose(self, q: Floats) -> Pose:
        state = RobotState(self._robot, tuple(q), self._robot.other_positions({}))
        return state.frame(self._task.scene, self._robot.tool_link)


def _faces(shape: Shape) -> list[Floats]:
    return [solid_hull(hull).equations for hull in shape_hulls(shape)]


def _width(shapes: Sequence[Shape], hulls: Sequence[Sequence[Floats]], tool: Pose, gap: float) -> float:
    """How much of the tool's y axis, between fingers `gap` apart, the shapes span."""
    ends: list[float] = []
    for shape, parts in zip(shapes, hulls, strict=False):
        frame = (shape.pose.inverse() * tool).matrix()
        for faces in parts:
            rates, heights = faces[:, :3] @ frame[:3, 1], faces @ frame[:, 3]
            with np.errstate(divide="ignore", invalid="ignore"):
                crossings = -heights / rates
            low, high = crossings[rates < 0].max(), crossings[rates > 0].min()
            if -gap / 2 - 0.001 < low < high < gap / 2 + 0.001 and (heights[rates == 0] < 0).all():
                ends += low, high
    return min(max(ends) - min(ends), gap) if ends else 0.0
