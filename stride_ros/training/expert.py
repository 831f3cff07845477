"""The expert whose paths the prior learns: the quickest certified one of several RRT-Connect runs."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.conditioning import condition_vector, probe_points
from stride_ros.diffusion.torus import is_reversed
from stride_ros.errors import NoPathFound
from stride_ros.planning.clock import Clock
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.seeds.rrt_connect import RRTConnect
from stride_ros.planning.seeds.shortcut import evenly_spaced
from stride_ros.robot.robot import Robot
from stride_ros.training.problems import Problem, collision_free, reach
from stride_ros.trajectory.splines import evaluate, fit_path, path_knots, straight_path

_GOOD_ENOUGH = 1.12  # times the floor: no other route could gain much
_EASY_SHARE = 0.3  # of the problems that need no search are kept
_SEARCHES, _GROWTHS, _NEIGHBOURS = 3, 8, 2
_MOST_UNSOLVED_SCENES = 500
_FEWEST = 300  # examples, however little time there is

Problems = Callable[[np.random.Generator], Iterator[Problem]]
"""Draws a scene, and a few problems in it."""


def expert_examples(
    robot: Robot, problems: Problems, seed: Sequence[int], count: int, seconds: float = np.inf
) -> dict[str, Floats]:
    """Solve new problems for arms of this one's build. Returns their "conditions" and their "paths".

    There are fewer than `count` if `seconds` run out.
    """
    random, probes = np.random.default_rng(seed), probe_points(reach(robot))
    conditions: list[Floats] = []
    paths: list[Floats] = []
    scenes, deadline = 0, time.monotonic() + seconds
    while len(paths) < (count if time.monotonic() < deadline else min(count, _FEWEST)):
        if (scenes := scenes + 1) > _MOST_UNSOLVED_SCENES and not paths:
            raise NoPathFound(f"{robot.name} found no motion to learn from in {_MOST_UNSOLVED_SCENES} tries")
        for cell, start, goal in problems(random):
            for refiner, path in _solutions(cell, start, goal, random):
                seen = path[::-1] if is_reversed(refiner.end_clearances) else path
                conditions.append(condition_vector(cell.space, probes, seen[0].copy(), seen[-1].copy()))
                paths.append(seen)
    return {
        "conditions": np.array(conditions[:count], np.float16),
        "paths": np.array(paths[:count], np.float32),
    }


def _solutions(
    cell: Workcell, start: Floats, goal: Floats, random: np.random.Generator
) -> Iterator[tuple[Refiner, Floats]]:
    refiner, best = Refiner(cell, start, goal, Clock()), straight_path(start, goal, CONTROL_POINTS)
    shortest = _duration(refiner, best)
    if shortest < _GOOD_ENOUGH * refiner.floor:
        if random.random() < _EASY_SHARE:
            yield refiner, best
        return
    search, routes = RRTConnect(cell.space, start, [goal], random), 0
    for growth in range(_GROWTHS):
        if found := search.grow():
            path, routes = fit_path(found[0], CONTROL_POINTS), routes + 1
            # The straight path wins near ties, so that like problems get like answers.
            if (duration := _duration(refiner, path)) < 0.98 * shortest:
                best, shortest = path, duration
        if routes == _SEARCHES or shortest < _GOOD_ENOUGH * refiner.floor or (growth == 4 and not routes):
            break
    if shortest < np.inf:
        yield refiner, best
        yield from _neighbours(cell, best, random)


def _duration(refiner: Refiner, path: Floats) -> float:
    trajectory = refiner.refine(path, passes=2)
    return trajectory.duration if trajectory else np.inf


def _neighbours(
    cell: Workcell, path: Floats, random: np.random.Generator
) -> Iterator[tuple[Refiner, Floats]]:
    """Problems with ends near the path's, whose answers cost no search."""
    joints = cell.space.arm.joints
    for _ in range(_NEIGHBOURS):
        cuts = random.random(2) ** 3 * 0.25
        waypoints = evaluate(path_knots(len(path)), path, np.linspace(cuts[0], 1 - cuts[1], 64))[0]
        ends = []
        for end in waypoints[0], waypoints[-1]:
            near = end + random.normal(size=(16, len(end))) * np.geomspace(0.35, 0.01, 16)[:, None]
            ends.append([*collision_free(cell, np.clip(near, joints["lower"], joints["upper"])), end][0])
        fade = np.linspace(1, 0, 64)[:, None] ** 2
        waypoints += fade * (ends[0] - waypoints[0]) + fade[::-1] * (ends[1] - waypoints[-1])
        moved = fit_path(evenly_spaced(waypoints), CONTROL_POINTS)
        refiner = Refiner(cell, moved[0], moved[-1], Clock())
        if refiner.refine(moved, passes=1):
            yield refiner, moved
