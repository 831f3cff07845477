"""The expert whose paths the prior learns: the quickest routes of each problem, and of problems near it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.viewpoints import Viewpoints
from stride_ros.errors import NoPathFound
from stride_ros.planning.clock import Clock
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.seeds.shortcut import evenly_spaced
from stride_ros.robot.robot import Robot
from stride_ros.training.examples import examples_of
from stride_ros.training.problems import Problem, nearby
from stride_ros.training.routes import RouteFinder
from stride_ros.trajectory.splines import evaluate, fit_path, path_knots

_EASY_SHARE = 0.5  # of the problems that need no search are kept
_NEIGHBOURS = 4, 2, 1  # of the quickest route, and of each further one
_SPREAD = 0.35  # rad
_MOST_UNSOLVED_SCENES = 500
_FEWEST = 300  # examples, however little time there is

Problems = Callable[[np.random.Generator], Iterator[Problem]]
"""Draws a scene, and a few problems in it."""


def expert_examples(
    robot: Robot,
    problems: Problems,
    seed: Sequence[int],
    count: int,
    seconds: float = np.inf,
    viewpoints: Viewpoints | None = None,
    helper: Prior | None = None,
) -> dict[str, Floats]:
    """Solve new problems for arms of this one's build. Returns their "conditions" and their "paths".

    There are fewer than `count` if `seconds` run out.

    Args:
        viewpoints: Those of the prior that is to learn them; by default the robot's own.
        helper: A general prior whose samples join the search's seeds.
    """
    random, viewpoints = np.random.default_rng(seed), viewpoints or Viewpoints.of(robot)
    rows: list[tuple[Floats, Floats]] = []
    scenes, deadline = 0, time.monotonic() + seconds
    while len(rows) < (count if time.monotonic() < deadline else min(count, _FEWEST)):
        if (scenes := scenes + 1) > _MOST_UNSOLVED_SCENES and not rows:
            raise NoPathFound(f"{robot.name} found no motion to learn from in {_MOST_UNSOLVED_SCENES} tries")
        finder = RouteFinder(helper, random)
        for cell, start, goal in problems(random):
            paths, easy = finder.routes(cell, start, robot.nearest_turns(goal, start))
            if not easy:
                paths += [
                    near
                    for path, most in zip(paths, _NEIGHBOURS, strict=False)
                    for near in _neighbours(cell, path, most, random)
                ]
            if not easy or random.random() < _EASY_SHARE:
                rows += [row for path in paths for row in examples_of(viewpoints, cell.space, path)]
    conditions, seen = zip(*rows[:count], strict=True)
    return {"conditions": np.array(conditions), "paths": np.array(seen, np.float32)}


def _neighbours(cell: Workcell, path: Floats, count: int, random: np.random.Generator) -> Iterator[Floats]:
    """The paths of problems with ends near this path's, which cost no search."""
    fade = np.linspace(1, 0, 64)[:, None] ** 2
    for _ in range(count):
        cuts = random.random(2) ** 3 * 0.25
        waypoints = evaluate(path_knots(len(path)), path, np.linspace(cuts[0], 1 - cuts[1], 64))[0]
        ends = [[*nearby(cell, end, _SPREAD, random)[:1], end][0] for end in (waypoints[0], waypoints[-1])]
        waypoints += fade * (ends[0] - waypoints[0]) + fade[::-1] * (ends[1] - waypoints[-1])
        moved = fit_path(evenly_spaced(waypoints), CONTROL_POINTS)
        if Refiner(cell, moved[0], moved[-1], Clock()).refine(moved, passes=1):
            yield moved
