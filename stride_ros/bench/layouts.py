"""The scenes that the suites with turned workcells share."""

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
    """The ten spheres that are trained on, and the four that are added afterwards."""
    folder = DATA / "examples" / "panda_spheres"
    return shapes_of(Scene.load(folder / "scene.yaml")), shapes_of(Scene.load(folder / "extra.yaml"))


def turned(shapes: Iterable[Shape], angle: float) -> list[Shape]:
    turn = Pose(quat_xyzw=(0, 0, math.sin(angle / 2), math.cos(angle / 2)))
    return [moved(shape, turn) for shape in shapes]


def scene_of(shapes: Iterable[Shape]) -> Scene:
    return Scene([Obstacle("workcell", shapes)])
