"""A robot and its scene as they look in an animation, which may be seen from any side."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import RobotState, Workcell, build_workcell
from stride_ros.plotting.drawing import Colour, Item, SolidItem, TextItem, colour, faded
from stride_ros.plotting.scenes import FIXTURE, HELD, by_name, held_shapes, joints_of, obstacle_shapes
from stride_ros.plotting.surfaces import bounding_box
from stride_ros.plotting.visuals import link_looks
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Shape, moved

COLLIDING, INK = colour("#f0261f"), colour("#222222")
MOST_OBJECTS = 300
"""So many obstacles are told apart. Any more are drawn as one item, without a name."""

# No red, green or orange, which are for collisions, the ghost and the goal.
_CODES = "3d8fdb 8d7bd6 17becf e377c2 8c6d5b 5f7d95 bcbd22 2b5cb8 b05fb0 7fc4e8"
_PALETTE = tuple(map(colour, _CODES.split()))
_SMALL, _FURNITURE = 0.3, 1.0  # m: a larger obstacle is translucent, and a larger one yet a table or a wall


def robot_items(cell: Workcell, q: Floats, colliding: Collection[str] = ()) -> list[Item]:
    """The robot at the joints `q`. Each link is a group, and is red if it is `colliding`."""
    state, items = RobotState(cell.start.robot, tuple(q), cell.start.others), list[Item]()
    for link, parts in link_looks(state.robot).items():
        pose = state.frame(cell.scene, link)
        items += [
            SolidItem([moved(mesh, pose)], COLLIDING if link in colliding else shade, link)
            for mesh, shade in parts
        ]
    return items


def frozen_at(cell: Workcell, seconds: float) -> Workcell:
    """The cell with each moving obstacle standing where it is after so many seconds."""
    if not cell.scene.moving:
        return cell
    shifts = {
        item.name: Pose(np.multiply(item.velocity, item.age + seconds)) for item in cell.scene.obstacles
    }
    changes = {
        name: [moved(shape, shifts[name]) for shape in shapes]
        for name, shapes in by_name(zip(cell.shape_names, cell.shapes, strict=True)).items()
    }
    scene = replace(cell.scene, obstacles=[Obstacle(*change) for change in changes.items()], held=())
    return build_workcell(cell.start.robot, scene, joints_of(cell.start), cell.held)


def name_item(name: str, shapes: Sequence[Shape]) -> Item:
    """An object's name, just above it."""
    low, high = bounding_box(shapes)
    x, y, _ = (low + high) / 2
    return TextItem(name, (x, y, high[2] + 0.04), INK, "names")


class SceneLook:
    """Draws scenes with a lasting colour for each object, so that it is known again after a change."""

    def __init__(self) -> None:
        self._colours: dict[str, Colour] = {}
        self._last: tuple[Sequence[Shape], Collection[str], list[Item]] | None = None

    def obstacles(self, cell: Workcell, seconds: float = 0.0, colliding: Collection[str] = ()) -> list[Item]:
        """The obstacles after so many seconds, each as a group. An unchanged scene gives the same list."""
        last = self._last
        if last and last[0] is cell.shapes and last[1] == colliding and not cell.scene.moving:
            return last[2]
        objects = by_name(obstacle_shapes(frozen_at(cell, seconds)))
        items = list[Item]()
        crowd = list[Shape]()
        for number, (name, shapes) in enumerate(objects.items()):
            if name in colliding:
                items += [SolidItem(shapes, faded(COLLIDING, 0.7), name), name_item(name, shapes)]
            elif number < MOST_OBJECTS:
                items.append(SolidItem(shapes, self._obstacle_colour(name, bounding_box(shapes)), name))
            else:
                crowd += shapes
        items += [SolidItem(crowd, FIXTURE)] * bool(crowd)
        self._last = cell.shapes, colliding, items
        return items

    def held(self, cell: Workcell, q: Floats, colliding: Collection[str] = ()) -> list[Item]:
        """What the robot holds, at the joints `q`."""
        return [
            SolidItem([shape], COLLIDING if name in colliding else self._colours.get(name, HELD), name)
            for name, shape in held_shapes(cell, q)
        ]

    def _obstacle_colour(self, name: str, box: Floats) -> Colour:
        """What could hide the arm from above is translucent."""
        size, is_low = np.ptp(box, axis=0).max(), box[1, 2] < 0.02
        if size > _FURNITURE:
            return FIXTURE if is_low else faded(FIXTURE, 0.35)
        shade = self._colours.setdefault(name, _PALETTE[len(self._colours) % len(_PALETTE)])
        return shade if size < _SMALL or is_low else faded(shade, 0.45)
