"""The arm's sweep through its scene, as items of the drawing list."""

from __future__ import annotations

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.plotting.drawing import Item, SolidItem, colour, faded
from stride_ros.plotting.scenes import FIXTURE, HELD, held_shapes, link_shapes, obstacle_shapes
from stride_ros.plotting.surfaces import shape_triangles
from stride_ros.scene.shapes import Cloud, Shape
from stride_ros.trajectory.trajectory import Trajectory

_START, _GOAL, _BASE = map(colour, ("#6fb1f2", "#ffab52", "#c5cad1"))
_GHOST, _SMALL = colour("#8fa3bd", 0.33), colour("#86c9a0", 0.85)
_GHOSTS = 5
_SMALL_SIZE = 0.3  # m: a larger obstacle is drawn translucent


def sweep_items(cell: Workcell, trajectory: Trajectory) -> list[Item]:
    """The arm and what it holds: solid at both ends, and as ghosts at equal steps of time between."""
    configurations = trajectory.sample(np.linspace(0, trajectory.duration, _GHOSTS + 2))
    mounts = cell.start.robot.posture(cell.start.others).mounts
    items: list[Item] = []
    ghosts = []
    for places in zip(*([*link_shapes(cell, q), *held_shapes(cell, q)] for q in configurations), strict=True):
        name, (start, *between, goal) = places[0][0], [shape for _, shape in places]
        if name not in mounts:
            styles = (HELD, "held"), (HELD, "held")
        elif mounts[name][0] <= 1 or _coincide(start, goal):  # Two colours in one place would speckle.
            styles = (_BASE, "base"), (_BASE, "base")
        else:
            styles = (_START, "start"), (_GOAL, "goal")
        items += [SolidItem([shape], *style) for shape, style in zip((start, goal), styles, strict=True)]
        ghosts += [ghost for ghost in between if not _coincide(ghost, start)]
    return [*items, SolidItem(ghosts, _GHOST, "on the way")]


def obstacle_items(cell: Workcell) -> list[Item]:
    """The obstacles, the large ones translucent so that the arm shows through them."""
    items: list[Item] = []
    for _, shape in obstacle_shapes(cell):
        if isinstance(shape, Cloud):
            items.append(SolidItem([shape], faded(FIXTURE, 0.7)))
        else:
            small = np.ptp(shape_triangles(shape), axis=(0, 1)).max() < _SMALL_SIZE
            items.append(SolidItem([shape], _SMALL if small else faded(FIXTURE, 0.22)))
    return items


def _coincide(first: Shape, second: Shape) -> bool:
    return np.allclose(first.pose.matrix(), second.pose.matrix(), atol=0.002)
