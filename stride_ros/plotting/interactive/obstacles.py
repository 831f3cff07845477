"""Obstacles as things to add and drag."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import compress, count, repeat

from stride_ros.collision.workcell import Workcell
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Plane, Shape, moved

NEW_SHAPES = {"box": (0.15, 0.15, 0.15), "sphere": (0.08,), "cylinder": (0.25, 0.05)}
"""What the menu adds, with a SolidPrimitive's dimensions."""

_ASIDE = 0.3  # [m] Far enough from the tool to touch neither the hand nor the goal's handles.


@dataclass(frozen=True)
class MovableObstacle:
    """An obstacle's pose in the base frame, and its shapes within that pose."""

    pose: Pose
    shapes: tuple[Shape, ...]


def movable_names(cell: Workcell) -> set[str]:
    """Every obstacle but those with a plane: the surface that the arm stands on is not for dragging."""
    planes = compress(cell.shape_names, map(isinstance, cell.shapes, repeat(Plane)))
    return ({*cell.scene.frames, *cell.scene.anchored_frames} & {*cell.shape_names}).difference(planes)


def movable_obstacle(cell: Workcell, name: str) -> MovableObstacle:
    """One of the `movable_names`."""
    pose, parts = (
        cell.start.frame(cell.scene, name),
        compress(cell.shapes, map(name.__eq__, cell.shape_names)),
    )
    return MovableObstacle(pose, tuple(moved(part, pose.inverse()) for part in parts))


def new_name(kind: str, scene: Scene, taken: set[str]) -> str:
    """A name that replaces nothing, neither in the scene nor among those `taken` but not yet in it."""
    used = taken | {item.name for items in (scene.obstacles, scene.held) for item in items}
    return next(name for number in count(1) if (name := f"{kind}_{number}") not in used)


def pose_beside(goal: Pose, robot: Robot) -> Pose:
    """Where a new obstacle appears: level with the goal, to its left as seen from the arm's first joint."""
    x, y, z = goal.position
    heading = math.atan2(y - robot.origins[0, 1, 3], x - robot.origins[0, 0, 3])
    return Pose((x - _ASIDE * math.sin(heading), y + _ASIDE * math.cos(heading), z))
