"""A quick collision check of a step that needs no arm posture: it sweeps the hand and its load alone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.arm import shape_hulls
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.robot.coal_hulls import coal_hull
from stride_ros.scene.editing import shapes_of
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Cloud, Mesh, Plane, Shape, moved
from stride_ros.tasks.domain import PICK, PLACE, State, Step
from stride_ros.tasks.entities import HAND, OPEN
from stride_ros.tasks.task import Task

_SPACING = 0.015  # m between the places that are tested along a line


class _Solid(NamedTuple):
    name: str
    convex: Any
    pose: Floats
    low: Floats
    high: Floats


class ObstructionCheck:
    """Finds what is in the way of a step. It only finds true overlaps, so it rules out no feasible step.

    Objects are taken to stand as `scene` has them at their stations in `start`, and exactly on any other.
    """

    def __init__(self, task: Task, gripper: GripperModel, scene: Scene, start: State) -> None:
        self._task, self._gripper, self._scene, self._start = task, gripper, scene, task.named(start)
        self._standing, self._entering = cache(self._standing_solids), cache(self._entering_solids)
        self._blocks, self._jams = cache(self._is_blocked), cache(self._jammed_by)

    def find(self, state: State, step: Step) -> str:
        """What is in the way, in words, or "". The step must meet the domain's rules in this state."""
        task, domain = self._task, self._task.domain
        if step.skill in (PICK, PLACE):
            name, station = domain.entities[domain.moved_entity(state, step)], domain.station(state, step)
            for other, place in zip(task.objects, state, strict=False):
                present = other != name and place in task.stations and domain.is_accessible(state, place)
                if present and self._blocks(name, station, other, place):
                    return f"{other} is in the way"
        elif step.skill != OPEN:
            for name in task.contents(state, step.target):
                if fixture := self._jams(name, state[domain.index[name]]):
                    return f"{name} would hit {fixture}"
        return ""

    def _shapes(self, name: str, station: str) -> list[Shape]:
        """An object's shapes as it stands at a station, with any drawer open."""
        task, spot = self._task, self._task.stations[station]
        if self._start[name] == HAND:
            return task.objects[name].standing(self._gripper.load(self._scene)[0].shapes, spot.pose)
        shapes = shapes_of(self._scene, name)
        if self._start[name] != station:
            return task.objects[name].standing(shapes, spot.pose)
        by = spot.pose * task.station_pose(self._scene, station).inverse()
        return [moved(shape, by) for shape in shapes]

    def _standing_solids(self, name: str, station: str) -> list[_Solid]:
        return _solids(name, self._shapes(name, station))

    def _entering_solids(self, name: str, station: str) -> list[_Solid]:
        """An object at a station, and the open hand at its grasp."""
        gripper, robot = self._gripper, self._gripper.robot
        item, shapes = self._task.objects[name], self._shapes(name, station)
        grasp = item.picking(shapes, self._task.stations[station].pose)
        tool = gripper.tool_pose(grasp, item.grasp.width, shapes)
        mounts = robot.posture(robot.other_positions(gripper.fingers(gripper.opening))).mounts
        frame = tool.matrix() @ np.linalg.inv(mounts[robot.tool_link][1])
        hulls = [(link, hull) for link in gripper.links for hull in robot.geometry[link].hulls]
        return [
            *(_solid(link, hull, frame @ mounts[link][1]) for link, hull in hulls),
            *self._standing(name, station),
        ]

    def _is_blocked(self, name: str, station: str, other: str, place: str) -> bool:
        out = -np.array(self._task.stations[station].approach)
        return bool(self._first_hit(self._entering(name, station), out, self._standing(other, place)))

    def _jammed_by(self, name: str, station: str) -> str:
        """The fixed obstacle that an object in a drawer would hit as the drawer closes, or ""."""
        task, scene = self._task, self._scene
        still = self._gripper.robot.base_aliases.union(scene.frames)
        fixed = [x.name for x in scene.obstacles if x.frame in still and x.name not in task.domain.index]
        solids = [solid for each in fixed for solid in _solids(each, shapes_of(scene, each))]
        inwards = -np.array(task.drawers[task.stations[station].drawer].travel)
        return self._first_hit(self._standing(name, station), inwards, solids)

    def _first_hit(self, moving: Sequence[_Solid], shift: Floats, still: Sequence[_Solid]) -> str:
        import coal

        shifts = np.linspace(0, 1, int(np.linalg.norm(shift) / _SPACING) + 2)[:, None] * shift
        request = coal.CollisionRequest()
        for one, other in product(moving, still):
            near = shifts[((one.low + shifts < other.high) & (one.high + shifts > other.low)).all(axis=1)]
            if len(near) and not self._scene.allows(one.name, other.name):
                there = coal.Transform3s(other.pose[:3, :3], other.pose[:3, 3])
                for by in near:
                    here = coal.Transform3s(one.pose[:3, :3], one.pose[:3, 3] + by)
                    if coal.collide(one.convex, here, other.convex, there, request, coal.CollisionResult()):
                        return other.name
        return ""


def _solids(name: str, shapes: Sequence[Shape]) -> list[_Solid]:
    """A mesh's convex parts could overstate it, so meshes are left to the planner."""
    plain = [shape for shape in shapes if not isinstance(shape, Mesh | Plane | Cloud)]
    return [_solid(name, hull, shape.pose.matrix()) for shape in plain for hull in shape_hulls(shape)]


def _solid(name: str, hull: Floats, pose: Floats) -> _Solid:
    corners = hull @ pose[:3, :3].T + pose[:3, 3]
    return _Solid(name, coal_hull(hull), pose, corners.min(axis=0), corners.max(axis=0))
