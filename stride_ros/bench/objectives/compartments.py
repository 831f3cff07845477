"""Tasks that are like a maze: the best point or place lies in another compartment, or behind a wall."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.objectives.workspace import TIME_FACTOR, ObjectiveCell, ObjectiveProblem
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.objectives.placing import Peaks, Place
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Box

_BOARD, _DEPTH = 0.02, 0.3  # m
_COLUMNS, _ROWS = 3, 2
_INWARD, _TILT = (0.0, 0.5**0.5, 0.0, 0.5**0.5), (0.5, 0.5, np.pi)  # The tool points into the shelf.
_PEAK_WIDTH = 0.05  # m


class Shelf(ObjectiveCell):
    """A shelf of six compartments in front of the arm, with `points` 10 to 22 cm deep in them, shuffled."""

    def __init__(self, planner: Planner, random: np.random.Generator) -> None:
        front, side, floor, width, height = random.uniform(
            (0.45, -0.15, 0.1, 0.28, 0.26), (0.55, 0.15, 0.25, 0.36, 0.34)
        )
        self.size = size = np.array([_DEPTH, _COLUMNS * width, _ROWS * height])
        corner = np.array([front, side - size[1] / 2, floor])
        self.middle, boards = corner + size / 2, []
        for axis, shares in enumerate(
            (np.ones(1), np.linspace(0, 1, _COLUMNS + 1), np.linspace(0, 1, _ROWS + 1))
        ):
            across = np.arange(3) == axis
            places = [np.where(across, corner + share * size, self.middle) for share in shares]
            boards += [Box(np.where(across, _BOARD, size), Pose(place)) for place in places]
        super().__init__(planner, random, boards)
        cells = random.permutation(list(np.ndindex(1, _COLUMNS, _ROWS)))
        within = random.uniform((0.1 / _DEPTH, 0.35, 0.35), (0.22 / _DEPTH, 0.65, 0.65), cells.shape)
        self.points: Floats = corner + (cells + within) * (_DEPTH, width, height)


def compartment(planner: Planner, random: np.random.Generator, black_box: bool) -> ObjectiveProblem:
    """From one compartment to a second, by a point in a third."""
    shelf = Shelf(planner, random)
    return shelf.gold(_visited(shelf, shelf.points[:3])[1:], black_box)


def compartment_tour(planner: Planner, random: np.random.Generator) -> ObjectiveProblem:
    """From outside the shelf into a compartment, by three others in turn."""
    shelf = Shelf(planner, random)
    return shelf.tour(_visited(shelf, shelf.points[:4]))


def compartment_place(planner: Planner, random: np.random.Generator) -> ObjectiveProblem:
    """End anywhere in the shelf. A wide peak is in the start's compartment, and a higher one in another."""
    shelf = Shelf(planner, random)
    near, best = (PoseGoal(point, _INWARD, orientation_tolerance=_TILT) for point in shelf.points[:2])
    start = shelf.plan_directly(np.array(shelf.cell.start.q), near).positions[-1]
    region = PoseGoal(shelf.middle, _INWARD, "", "", shelf.size / 2, _TILT)
    return ObjectiveProblem(
        shelf.scene,
        Request(start.tolist(), region),
        Place(Peaks(shelf.points[:2], (0.5, 1), (0.3, _PEAK_WIDTH))),
        lambda tool: {"success": float(np.linalg.norm(tool[-1] - shelf.points[1]) <= _PEAK_WIDTH)},
        2 * TIME_FACTOR * shelf.plan_directly(start, best).duration,
    )


def wall(planner: Planner, random: np.random.Generator) -> ObjectiveProblem:
    """Along the near side of a wall, by a point behind it that is 10 to 20 cm below its top."""
    away, height, behind, below, side = random.uniform(
        (0.45, 0.3, 0.06, 0.1, -0.25), (0.55, 0.45, 0.15, 0.2, 0.25)
    )
    space = ObjectiveCell(planner, random, [Box((_BOARD, 1.2, height), Pose((away, 0, height / 2)))])
    start, goal = random.uniform((0.25, 0.15, 0.05), (0.35, 0.45, 0.2), (2, 3)) * [(1, 1, 1), (1, -1, 1)]
    return space.gold(
        _visited(space, [start, np.array([away + behind, side, height - below]), goal])[1:], False
    )


def _visited(space: ObjectiveCell, points: Iterable[Floats]) -> Floats:
    """The arm's named state, and then the configurations in which it has its tool at each point in turn."""
    stops = [np.array(space.cell.start.q)]
    for point in points:
        stops.append(space.plan_directly(stops[-1], PoseGoal(point.tolist())).positions[-1])
    return np.array(stops)
