"""The expert's search for the quickest distinct routes between two ends.

Seeds come in rounds from three sources: an earlier prior, RRT-Connect, and the routes already found in the
scene, whose ways out of one end and into the other are spliced.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.planning.clock import Clock
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.seeds.rrt_connect import RRTConnect
from stride_ros.planning.seeds.shortcut import evenly_spaced
from stride_ros.trajectory.splines import even_weights, fit_path, straight_path

_GOOD_ENOUGH = 1.09  # times the floor: no other route could gain much
_AS_GOOD, _GAIN = 1.06, 0.98  # times the quickest: a route that is kept too, and one that replaces it
_DISTINCT = 0.45  # rad between two paths' control points, as a root mean square
_MOST_ROUTES, _ROUNDS, _REFINED, _GROWTHS, _GUIDANCE = 3, 5, 2, 3, 5
_SAMPLES = Sampling(samples=6, levels=(0.95, 0.6), between=0, after=1)
_HOPELESS = 2  # problems failed by an end that none has led out of


class Route(NamedTuple):
    duration: float
    path: Floats


class RouteFinder:
    """Solves problems in one scene, each with the help of those before it, and of a `helper` prior."""

    def __init__(self, helper: Prior | None, random: np.random.Generator) -> None:
        self._helper, self._random = helper, random
        self._exits: dict[bytes, list[Floats]] = defaultdict(list)
        self._failures: Counter[bytes] = Counter()

    def routes(self, cell: Workcell, start: Floats, goal: Floats) -> tuple[list[Floats], bool]:
        """The quickest path, and others nearly as quick; and whether the straight line led to it at once."""
        keys = start.tobytes(), goal.tobytes()
        if any(self._failures[key] >= _HOPELESS and not self._exits[key] for key in keys):
            return [], False
        search = _Search(cell, start, goal, self._helper, self._random)
        search.refine_line()
        easy = search.is_done
        for number in range(0 if easy else _ROUNDS):
            before = search.shortest
            seeds = [*search.samples(number), *self._splices(*(self._exits[key] for key in keys))]
            search.refine_best([*seeds, *(search.searched() if number or not seeds else ())])
            if search.is_done or (number and search.shortest > _GAIN * before and before < np.inf):
                break
        paths = search.kept()
        for key, order in zip(keys, (1, -1), strict=True):
            self._exits[key] += [even_weights(CONTROL_POINTS, 32) @ path[::order] for path in paths]
            self._failures[key] += not paths
        return paths, easy

    def _splices(self, out_of_start: list[Floats], out_of_goal: list[Floats]) -> list[Floats]:
        """Paths that follow a known way out of the start, and then cut across to one into the goal."""
        seeds = []
        for _ in range(3 if out_of_start and out_of_goal else 0):
            first, second = (
                ways[self._random.integers(len(ways))][: self._random.integers(10, 28)]
                for ways in (out_of_start, out_of_goal)
            )
            seeds.append(fit_path(evenly_spaced(np.vstack([first, second[::-1]])), CONTROL_POINTS))
        return seeds


class _Search:
    """The certified routes of one problem so far, in the order in which they were found."""

    def __init__(
        self, cell: Workcell, start: Floats, goal: Floats, helper: Prior | None, random: np.random.Generator
    ) -> None:
        self._space, self._random, self._refiner = cell.space, random, Refiner(cell, start, goal, Clock())
        self._helper, self._routes, self.shortest = helper, list[Route](), np.inf

    @property
    def is_done(self) -> bool:
        return self.shortest < _GOOD_ENOUGH * self._refiner.floor

    @cached_property
    def _sampler(self) -> Sampler | None:
        ends = self._refiner
        if not self._helper:
            return None
        return Sampler(self._helper, self._space, ends.start, ends.goal, ends.end_clearances)

    @cached_property
    def _trees(self) -> RRTConnect:
        return RRTConnect(self._space, self._refiner.start, [self._refiner.goal], self._random)

    def samples(self, number: int) -> list[Floats]:
        """The helper's, which stray further in each round."""
        if not self._sampler or number > 2:
            return []
        return self._sampler.sample(_SAMPLES, self._refiner.guide, self._random, 0.7 * number)[:4]

    def searched(self) -> list[Floats]:
        grown = (self._trees.grow() for _ in range(_GROWTHS * (1 if self._routes else 2)))
        return [fit_path(waypoints, CONTROL_POINTS) for waypoints, _ in islice(filter(None, grown), 2)]

    def refine_line(self) -> None:
        line = straight_path(self._refiner.start, self._refiner.goal, CONTROL_POINTS)
        if self._refiner.is_promising(line):
            self._refine(line, passes=2)

    def refine_best(self, seeds: list[Floats]) -> None:
        """Optimise each seed briefly, and in full the cheapest few that are unlike the known routes."""
        costs, tried = [self._refiner.guide(seed, _GUIDANCE) for seed in seeds], 0
        for n in np.argsort(costs):
            if tried < _REFINED and all(_differ(seeds[n], route.path) for route in self._routes):
                self._refine(seeds[n], passes=3)
                tried += 1

    def _refine(self, path: Floats, passes: int) -> None:
        if trajectory := self._refiner.refine(path, passes, rough=True):
            self._routes.append(Route(trajectory.duration, path))
            self.shortest = min(self.shortest, trajectory.duration)

    def kept(self) -> list[Floats]:
        """Near ties go to the route found first, so that like problems get like answers."""
        paths: list[Floats] = []
        for duration, path in sorted(
            self._routes, key=lambda route: max(route.duration * _GAIN, self.shortest)
        ):
            if duration <= _AS_GOOD * self.shortest and all(_differ(path, other) for other in paths):
                paths.append(path)
        return paths[:_MOST_ROUTES]


def _differ(first: Floats, second: Floats) -> bool:
    return bool(((first - second) ** 2).sum() > _DISTINCT**2 * len(first))
