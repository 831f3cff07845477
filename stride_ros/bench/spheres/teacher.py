"""The comparison models' training paths: the straight line or else RRT-Connect's route, optimised."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.clock import Clock
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.seeds.rrt_connect import RRTConnect
from stride_ros.training.workcell import TrainingCell
from stride_ros.trajectory.splines import even_weights, fit_path, straight_path

_EVALUATIONS, _CHECKS = 12, 64
_CLEARANCE = 0.03  # m, which makes the optimiser keep about MPD's margin of 5 cm


def is_clear(cell: Workcell, path: Floats) -> bool:
    """Whether the arm's spheres touch nothing at 64 points along a path."""
    return bool(clearances(cell.space, even_weights(len(path), _CHECKS) @ path, 0.01).min() > 0)


def free_paths(workcell: TrainingCell, random: np.random.Generator) -> Iterator[Floats]:
    """Endless paths between the workcell's random ends. Those whose spheres collide are dropped."""
    while True:
        for cell, start, goal in workcell.problems(random):
            refiner = Refiner(cell, start, goal, Clock(), _CLEARANCE)
            for path in _seeds(cell, start, goal, random):
                refiner.guide(path, _EVALUATIONS)
                if is_clear(cell, path):
                    yield path
                    break


def _seeds(cell: Workcell, start: Floats, goal: Floats, random: np.random.Generator) -> Iterator[Floats]:
    yield straight_path(start, goal, CONTROL_POINTS)
    if found := RRTConnect(cell.space, start, [goal], random).grow():
        yield fit_path(found[0], CONTROL_POINTS)
