"""An arm and its scene as items of the drawing list."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.workcell import RobotState, Workcell
from stride_ros.formats.files.values import Triple
from stride_ros.plotting.drawing import Colour, colour
from stride_ros.plotting.surfaces import link_meshes, plane_patch
from stride_ros.robot.robot import Robot
from stride_ros.scene.shapes import Plane, Shape, moved

FIXTURE, HELD = colour("#cbb894"), colour("#d884f0")
_CODES = "3d8fdb ff7f0e 3cb043 e04040 a57bd6 17becf e377c2 bcbd22 8c564b aec7e8 ffbb78 98df8a ff9896 c5b0d5"
OBJECT_COLOURS = tuple(map(colour, _CODES.split()))
"""Colours that tell objects apart, on white and on a dark ground."""
HEIGHT_COLOURS = tuple(map(colour, ("#cbb894", "#9db85c", "#3fa672", "#23848c", "#3b4a8a")))
"""Loose points have no shading to show their depth, so colour gives their height."""

_PLANE_SIDE = 1.6  # m


def object_colour(number: int) -> Colour:
    return OBJECT_COLOURS[number % len(OBJECT_COLOURS)]


def above_arm(robot: Robot, offset: Triple) -> Triple:
    """A place in the base frame, given from the arm's first joint."""
    x, y, z = robot.origins[0, :3, 3] + offset
    return x, y, z


def height_bands(heights: Floats) -> Ints:
    """The number of the `HEIGHT_COLOURS` for each of a cloud's heights."""
    low, high = np.quantile(heights, (0.02, 0.98)) + 0.01  # A table alone then has one colour.
    return np.searchsorted(np.linspace(low, high, len(HEIGHT_COLOURS) + 1)[1:-1], heights)


def joints_of(state: RobotState) -> dict[str, float]:
    """Every joint's position by name."""
    names = *state.robot.joint_names, *state.robot.other_joints
    return dict(zip(names, (*state.q, *state.others), strict=True))


def by_name(named: Iterable[tuple[str, Shape]]) -> dict[str, list[Shape]]:
    """The shapes that have each name."""
    shapes: dict[str, list[Shape]] = {}
    for name, shape in named:
        shapes.setdefault(name, []).append(shape)
    return shapes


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
