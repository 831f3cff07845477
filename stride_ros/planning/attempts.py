"""The order in which one plan tries its sources of paths."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.sampler import Sampler
from stride_ros.errors import DeadlineExceeded, NoPathFound
from stride_ros.planning.clock import Clock
from stride_ros.planning.ends import End, Ends
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.result import Source
from stride_ros.planning.search import Search, fit_path
from stride_ros.trajectory.splines import straight_path
from stride_ros.trajectory.trajectory import Trajectory

Attempt = tuple[Trajectory | None, Source, End]

_IK_ROUNDS = 40
_ROUNDS_BEFORE_SEARCH = 3
_ROUNDS_WITHOUT_SEARCH = 100


class Attempts:
    """The order depends on the seed alone, never on the time, so a plan repeats unless its deadline cuts in."""

    def __init__(
        self, cell: Workcell, ends: Ends, prior: Prior | None, clearance: float, clock: Clock, random: np.random.Generator
    ) -> None:
        self._cell, self._ends, self._prior, self._clearance = cell, ends, prior, clearance
        self._clock, self._random, self._start = clock, random, np.array(cell.start.q)
        self._refiners: dict[End, Refiner] = {}
        self._samplers: dict[End, Sampler] = {}

    def first_success(self, fallback: bool) -> tuple[Trajectory, Source, End]:
        try:
            for trajectory, source, end in self._in_order(fallback):
                if trajectory:
                    return trajectory, source, end
        except DeadlineExceeded as error:
            raise DeadlineExceeded(f"{error}{self._nearest_miss()}") from None
        tried = "the straight line and the prior's samples" if self._prior else "the straight line, without a prior,"
        raise NoPathFound(f"{tried} gave no motion, and the fallback search is off{self._nearest_miss()}")

    def _nearest_miss(self) -> str:
        faults = [refiner.fault for refiner in self._refiners.values() if refiner.fault]
        return f"; on the last try, {faults[-1].text}" if faults else ""

    def _in_order(self, fallback: bool) -> Iterator[Attempt]:
        ends = self._ends
        for _ in range(_IK_ROUNDS * ends.has_poses):
            self._more_ends(1)
            if ends.found:
                break
        if not ends.found:
            raise ends.error()
        rounds = _ROUNDS_BEFORE_SEARCH if fallback else _ROUNDS_WITHOUT_SEARCH
        for number in range(rounds):
            if number:
                self._more_ends(2)
            # An end that has not been tried is likelier than another go at one that has failed.
            fresh = [end for end in ends.found if end not in self._refiners]
            for end in fresh[:2] or [ends.found[number % len(ends.found)]]:
                if end not in self._refiners:
                    yield self._refiner(end).direct(straight_path(self._start, end.q, CONTROL_POINTS)), "direct", end
                if self._prior:
                    yield from self._sampled(self._prior, end, number)
        if fallback:
            yield from self._searched()

    def _sampled(self, prior: Prior, end: End, number: int) -> Iterator[Attempt]:
        self._clock.enter("sampling")
        refiner = self._refiner(end)
        if end not in self._samplers:
            self._samplers[end] = Sampler(prior, self._cell.space, self._start, end.q, refiner.end_room)
        for path in self._samplers[end].best_paths(number, refiner.guide, self._random):
            yield refiner.finish(path, 2 + min(number, 2)), "diffusion", end

    def _searched(self) -> Iterator[Attempt]:
        first = self._ends.found[0]
        yield self._refiner(first).finish(straight_path(self._start, first.q, CONTROL_POINTS)), "search", first
        goals: list[End] = []
        for number in count(1):
            if not goals or (self._ends.has_poses and number.bit_count() == 1 and number >= 8):
                self._more_ends(4)
                if self._ends.found[:64] != goals:
                    goals = self._ends.found[:64]
                    search = Search(self._cell.space, self._start, [end.q for end in goals], self._random)
            self._clock.enter("searching")
            if found := search.grow():
                waypoints, end = found[0], goals[found[1]]
                for size in CONTROL_POINTS, 2 * CONTROL_POINTS:
                    yield self._refiner(end).finish(fit_path(waypoints, size)), "search", end

    def _more_ends(self, keep: int) -> None:
        if self._ends.has_poses:
            self._ends.solve_poses(keep, lambda: self._clock.enter("checking"))

    def _refiner(self, end: End) -> Refiner:
        if end not in self._refiners:
            self._refiners[end] = Refiner(self._cell, self._start, end.q, self._clock, self._clearance)
        return self._refiners[end]
