"""The order in which one plan tries its sources of paths."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.errors import DeadlineExceeded, NoPathFound
from stride_ros.planning.clock import Clock
from stride_ros.planning.ends import End, Ends
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.result import Source
from stride_ros.planning.search import Search
from stride_ros.planning.tracks import easing_move
from stride_ros.trajectory.certify import find_fault
from stride_ros.trajectory.splines import fit_path, straight_path
from stride_ros.trajectory.trajectory import Trajectory, joined

Attempt = tuple[Trajectory | None, Source, End]

_ROUNDS_BEFORE_EASING = 2
_ROUNDS_BEFORE_SEARCH = 3
_ROUNDS_WITHOUT_SEARCH = 100
_MOST_SHOWN = 16
_SCATTERS = 1.0, 2.5, 0.0  # in turn, in the rounds that stand in for the search
# Round by round: how to sample, how many of the samples to refine, and in how many passes at most.
_ROUNDS = (
    (Sampling(samples=4, levels=(0.9, 0.55), between=0, after=5), 1, 2),
    (Sampling(samples=8, levels=(0.9, 0.65, 0.4), between=0, after=8), 2, 3),
    (Sampling(samples=16, levels=(0.9, 0.55), between=0, after=8), 3, 4),
)
FIRST_BATCH = _ROUNDS[0][0].samples


class Attempts:
    """The order never depends on the time, so a plan repeats unless its deadline cuts in."""

    def __init__(
        self,
        cell: Workcell,
        retreat: Trajectory | None,
        ends: Ends,
        prior: Prior | None,
        frame_angle: float,
        sampling: Sampling | None,
        clearance: float,
        clock: Clock,
        random: np.random.Generator,
    ) -> None:
        self._cell, self._ends, self._prior, self._clearance = cell, ends, prior, clearance
        self._clock, self._random, self.retreat = clock, random, retreat
        self._sampling, self._frame_angle = sampling, frame_angle
        self.start = np.array(retreat.positions[-1] if retreat else cell.start.q)
        self.paths: list[Floats] = []
        """The control points of the first paths that were sampled."""
        self._refiners: dict[End, Refiner] = {}
        self._samplers: dict[End, Sampler] = {}

    def first_success(self, fallback: bool) -> tuple[Trajectory, Source, End]:
        try:
            for trajectory, source, end in self._in_order(fallback):
                if trajectory and (whole := self.with_lines(trajectory, end)):
                    return whole, source, end
        except DeadlineExceeded as error:
            raise DeadlineExceeded(f"{error}{self._nearest_miss()}") from None
        tried = (
            "the straight line and the prior's samples"
            if self._prior
            else "the straight line, without a prior,"
        )
        raise NoPathFound(f"{tried} gave no motion, and the fallback search is off{self._nearest_miss()}")

    def with_lines(self, free: Trajectory, end: End) -> Trajectory | None:
        if not (self.retreat or end.approach):
            return free
        whole = joined([motion for motion in (self.retreat, free, end.approach) if motion])
        self.refiner(end).fault = fault = find_fault(self._cell, whole, self._clearance)
        return None if fault else whole

    def _nearest_miss(self) -> str:
        faults = [refiner.fault for refiner in self._refiners.values() if refiner.fault]
        return f"; on the last try, {faults[-1].text}" if faults else ""

    def _in_order(self, fallback: bool) -> Iterator[Attempt]:
        ends = self._ends
        ends.first()
        rounds = _ROUNDS_BEFORE_SEARCH if fallback else _ROUNDS_WITHOUT_SEARCH
        for number in range(rounds):
            if number:
                self._more_ends(2)
            if number == _ROUNDS_BEFORE_EASING:
                self._ease()
            # An end that has not been tried is likelier than another go at one that has failed.
            fresh = [end for end in ends.found if end not in self._refiners]
            for end in fresh[:2] or [ends.found[number % len(ends.found)]]:
                if end not in self._refiners:
                    yield (
                        self.refiner(end).direct(straight_path(self.start, end.q, CONTROL_POINTS)),
                        "direct",
                        end,
                    )
                yield from self._sampled(end, number)
        if fallback:
            yield from self._searched()

    def _sampled(self, end: End, number: int) -> Iterator[Attempt]:
        if not (sampler := self.sampler(end)):
            return
        refiner = self.refiner(end)
        sampling, kept, passes = _ROUNDS[min(number, len(_ROUNDS) - 1)]
        scatter = _SCATTERS[number % len(_SCATTERS)] if number >= _ROUNDS_BEFORE_SEARCH else 0.0
        paths = sampler.sample(self._sampling or sampling, refiner.guide, self._random, scatter)
        self.paths += paths[: _MOST_SHOWN - len(self.paths)]
        for path in paths[:kept]:
            yield refiner.finish(path, passes), "diffusion", end

    def _searched(self) -> Iterator[Attempt]:
        first = self._ends.found[0]
        yield (
            self.refiner(first).finish(straight_path(self.start, first.q, CONTROL_POINTS)),
            "search",
            first,
        )
        goals: list[End] = []
        for number in count(1):
            if not goals or (self._ends.has_poses and number.bit_count() == 1 and number >= 8):
                self._more_ends(4)
                if self._ends.found[:64] != goals:
                    goals = self._ends.found[:64]
                    search = Search(self._cell.space, self.start, [end.q for end in goals], self._random)
            self._clock.enter("searching")
            if found := search.grow():
                waypoints, end = found[0], goals[found[1]]
                for size in CONTROL_POINTS, 2 * CONTROL_POINTS:
                    yield self.refiner(end).finish(fit_path(waypoints, size)), "search", end

    def _ease(self) -> None:
        """Spheres cannot steer through a gap of a millimetre or two, but a straight move can pass it."""
        move = partial(easing_move, self._cell, clearance=self._clearance, clock=self._clock)
        self._ends.ease(partial(move, into=True))
        if not self.retreat and (retreat := move(self.start, into=False)):
            self.retreat, self.start = retreat, np.array(retreat.positions[-1])
            self._refiners, self._samplers = {}, {}

    def _more_ends(self, keep: int) -> None:
        if self._ends.has_poses:
            self._ends.solve_poses(keep)

    def refiner(self, end: End) -> Refiner:
        if end not in self._refiners:
            self._refiners[end] = Refiner(self._cell, self.start, end.q, self._clock, self._clearance)
        return self._refiners[end]

    def sampler(self, end: End) -> Sampler | None:
        """None without a prior."""
        if not self._prior:
            return None
        self._clock.enter("sampling")
        if end not in self._samplers:
            space = self._cell.space._replace(attitudes=self._cell.space.attitudes[:0])
            room = self.refiner(end).end_room
            self._samplers[end] = Sampler(self._prior, space, self.start, end.q, room, self._frame_angle)
        return self._samplers[end]
