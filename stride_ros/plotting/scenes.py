"""An arm and its scene as items of the drawing list."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import RobotState, Workcell
from stride_ros.plotting.drawing import Colour, colour
from stride_ros.plotting.surfaces import link_meshes, plane_patch
from stride_ros.scene.shapes import Plane, Shape, moved

FIXTURE, HELD = colour("#cbb894"), colour("#d884f0")
_CODES = "3d8fdb ff7f0e 3cb043 e04040 a57bd6 17becf e377c2 bcbd22 8c564b aec7e8 ffbb78 98df8a ff9896 c5b0d5"
OBJECT_COLOURS = tuple(map(colour, _CODES.split()))
"""Colours that tell objects apart, on white and on a dark ground."""

_PLANE_SIDE = 1.6  # m


def object_colour(number: int) -> Colour:
    return OBJECT_COLOURS[number % len(OBJECT_COLOURS)]


def link_shapes(cell: Workcell, q: Floats, most_triangles: int | None = None) -> Iterator[tuple[str, Shape]]:
    """Each link's name and surface, in the base frame, with the planned joints at `q`."""
    state = RobotState(cell.start.robot, tuple(q), cell.start.others)
    for link, mesh in link_meshes(state.robot, most_triangles).items():
        yield link, moved(mesh, state.frame(cell.scene, link))


def held_shapes(cell: Workcell, q: Floats) -> Iterator[tuple[str, Shape]]:
    """The name and each shape of the held objects, in the base frame, with the planned joints at `q`."""
    state = RobotState(cell.start.robot, tuple(q), cell.start.others)
    for item in cell.held:
        yield from ((item.name, moved(shape, state.frame(cell.scene, item.link))) for shape in item.shapes)


def obstacle_shapes(cell: Workcell) -> Iterator[tuple[str, Shape]]:
    """The name and each shape of the obstacles. A plane is cut to the square nearest to the arm."""
    arm = np.array(cell.start.robot.origins[0, :3, 3])
    for name, shape in zip(cell.shape_names, cell.shapes, strict=True):
        yield name, plane_patch(shape, arm, _PLANE_SIDE) if isinstance(shape, Plane) else shape
