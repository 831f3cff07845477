"""Helpers for the suites that rotate a workcell about the base of the arm."""

from __future__ import annotations

import math
from collections.abc import Iterable

from stride_ros.locations import DATA
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Shape, moved


def shapes_of(scene: Scene) -> list[Shape]:
    return [shape for obstacle in scene.obstacles for shape in obstacle.shapes]


def panda_spheres() -> tuple[list[Shape], list[Shape]]:
    """The Panda Spheres scene: its ten training spheres, and the four that only tests add."""
    folder = DATA / "examples" / "panda_spheres"
    return shapes_of(Scene.load(folder / "scene.yaml")), shapes_of(Scene.load(folder / "extra.yaml"))


def turned(shapes: Iterable[Shape], angle: float) -> list[Shape]:
    turn = Pose(quat_xyzw=(0, 0, math.sin(angle / 2), math.cos(angle / 2)))
    return [moved(shape, turn) for shape in shapes]


def scene_of(shapes: Iterable[Shape]) -> Scene:
    return Scene([Obstacle("workcell", shapes)])
