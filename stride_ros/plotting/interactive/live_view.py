"""What a live viewer shows of the scene, the goal and the preview, as items of the drawing list."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.plotting.drawing import Colour, Item, LineItem, SolidItem, TextItem, colour, faded
from stride_ros.plotting.interactive.ghost import Ghost
from stride_ros.plotting.interactive.session import StatusLine
from stride_ros.plotting.scenes import (
    FIXTURE,
    HELD,
    above_arm,
    held_shapes,
    link_shapes,
    object_colour,
    obstacle_shapes,
)
from stride_ros.plotting.surfaces import bounding_box, contour_lines, decimated, shape_triangles
from stride_ros.robot.robot import Robot
from stride_ros.scene.shapes import Mesh, Shape, moved

RED, WHITE = colour("#ff261f"), colour("#ffffff")
PREVIEW, TRACE = colour("#5999ff", 0.6), colour("#ffd91a")

_VALID, _INVALID = colour("#33d959", 0.5), faded(RED, 0.6)
_LINK_TRIANGLES, _CAGE_TRIANGLES = 200, 500
_SMALL = 0.2  # m: the handle stands out of a smaller shape
_FURNITURE = 1.2  # m: a larger one is a table or a wall
_BAR, _BAR_SPACING, _MOST_BARS = 0.002, 0.05, 16  # m, m, planes across each axis
_MOST_DETAILED = 40  # With more objects there are no names, and with more cages only their edges.


def status_item(robot: Robot, status: StatusLine) -> Item:
    return TextItem(status.text, above_arm(robot, (0.2, 0, 0.95)), RED if status.failed else WHITE)


def arm_item(cell: Workcell, q: Floats, shade: Colour, triangles: int | None = _LINK_TRIANGLES) -> Item:
    """The moving links and what they hold, at the joints `q`. A fixed link would flicker in the real one."""
    mounts = cell.start.robot.posture(cell.start.others).mounts
    links = [shape for link, shape in link_shapes(cell, q, triangles) if mounts[link][0]]
    return SolidItem([*links, *(shape for _, shape in held_shapes(cell, q))], shade)


def ghost_items(cell: Workcell, ghost: Ghost) -> Iterator[Item]:
    """The arm at the goal: green, or red with the reason."""
    robot = cell.start.robot
    yield arm_item(
        cell,
        np.array([ghost.joints[name] for name in robot.joint_names]),
        _INVALID if ghost.problem else _VALID,
    )
    if ghost.problem:
        yield TextItem(f"Goal: {ghost.problem}", above_arm(robot, (0.2, 0, 0.8)), RED)


def detailed_ghost_items(cell: Workcell, ghost: Ghost) -> list[Item]:
    """The arm at the goal, as its exact hulls: green, or red, and solid where it collides."""
    q = np.array([ghost.joints[name] for name in cell.start.robot.joint_names])
    arm = arm_item(cell, q, faded(_INVALID if ghost.problem else _VALID, 0.35), None)
    bodies = [*link_shapes(cell, q), *held_shapes(cell, q)] if ghost.pair else []
    return [arm, *(SolidItem([shape], RED, name) for name, shape in bodies if name in ghost.pair)]


class SceneView:
    """Draws the scene so that the goal's handle can be reached, with a lasting colour for each object.

    In RViz even a translucent face takes the clicks for what is behind it. So a large shape that rises
    as high as the handle, and can therefore hide it from a viewer above, is drawn as a cage of lines.
    """

    def __init__(self) -> None:
        self._colours: dict[str, Colour] = {}
        self._cell: Workcell | None = None
        self._shapes: list[tuple[str, Shape, Floats]] = []
        self._cages: list[bool] = []

    def update(self, cell: Workcell, handle_height: float) -> list[Item] | None:
        """The items, with the goal's handle at this height [m]; None if they are as they were."""
        is_new = self._cell is None or cell.scene is not self._cell.scene
        if is_new:
            self._cell, self._shapes = (
                cell,
                [(n, s, bounding_box([s])) for n, s in obstacle_shapes(cell)],
            )
        cages = [
            np.ptp(box, axis=0).max() > _SMALL and box[1, 2] > handle_height - 0.03
            for *_, box in self._shapes
        ]
        if not is_new and cages == self._cages:
            return None
        self._cages = cages
        return list(self._items(cell))

    def _items(self, cell: Workcell) -> Iterator[Item]:
        corners: dict[str, list[Floats]] = {}
        for name, _, box in self._shapes:
            corners.setdefault(name, []).extend(box)
        sizes = {name: np.ptp(points, axis=0).max() for name, points in corners.items()}
        bars = _MOST_BARS if sum(self._cages) <= _MOST_DETAILED else 2
        for (name, shape, _), is_cage in zip(self._shapes, self._cages, strict=True):
            shade = FIXTURE if sizes[name] > _FURNITURE else self._colour(name)
            if is_cage:
                yield LineItem(_cage(shape, bars), _BAR, shade, name, shape.pose)
            else:
                yield SolidItem([shape], shade, name)
        for name, points in corners.items():
            if sizes[name] <= _FURNITURE and len(corners) <= _MOST_DETAILED:
                x, y, _ = np.mean(points, axis=0)
                yield TextItem(name, (x, y, np.max(points, axis=0)[2] + 0.03), WHITE, "names")
        for item in cell.held:
            yield SolidItem(item.shapes, self._colours.get(item.name, HELD), item.name, item.link)

    def _colour(self, name: str) -> Colour:
        return self._colours.setdefault(name, object_colour(len(self._colours)))


@lru_cache(maxsize=256)
def _cage(shape: Shape, bars: int) -> Floats:
    """The lines in the shape's own frame."""
    coarse = decimated(shape, _CAGE_TRIANGLES) if isinstance(shape, Mesh) else shape
    return contour_lines(shape_triangles(moved(coarse, shape.pose.inverse())), _BAR_SPACING, bars)
