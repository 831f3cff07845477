"""The order in which one plan tries its sources of paths."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count, cycle, islice

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.sampler import Sampler
from stride_ros.errors import CertificationFailed, DeadlineExceeded, NoPathFound
from stride_ros.planning.clock import Clock
from stride_ros.planning.easing import easing_move, lifting_move, nudging_move
from stride_ros.planning.ends import End, Ends
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.relays import relay_pose, spliced
from stride_ros.planning.result import Source
from stride_ros.planning.rounds import BEFORE_SEARCH, Draw, Rounds
from stride_ros.planning.search import Search
from stride_ros.trajectory.certify import certify
from stride_ros.trajectory.splines import fit_path, straight_path
from stride_ros.trajectory.trajectory import Trajectory, joined

Attempt = tuple[Trajectory | None, Source, End]
Success = tuple[Trajectory, Source, End]

_ROUNDS_BEFORE_EASING, _ROUNDS_BEFORE_NUDGING, _ROUNDS_WITHOUT_SEARCH = 2, 5, 100
_GROWTHS_BEFORE_NUDGING, _GROWTHS_PER_ROUTE = 96, 32  # A nudge adds a stop, so it comes late.
_GROWTHS_BEFORE_HULLS, _GROWTHS_PER_HULL_GROWTH, _HULL_SAMPLES = 16, 4, 50
_MOST_SHOWN = 16
_LEG_EVALUATIONS = 15


class Attempts:
    """The order never depends on the time, so a plan repeats unless its deadline cuts in.

    Attributes:
        cell: Where the free motion is planned. It may be replaced by a stricter one before the first attempt.
    """

    def __init__(
        self,
        cell: Workcell,
        retreat: Trajectory | None,
        ends: Ends,
        prior: Prior | None,
        frame_angle: float,
        rounds: Rounds,
        fallback: bool,
        clearance: float,
        clock: Clock,
        random: np.random.Generator,
    ) -> None:
        self.cell, self.ends, self.prior, self._clearance = cell, ends, prior, clearance
        self._clock, self._random, self.retreat = clock, random, retreat
        self._rounds, self._frame_angle = rounds, frame_angle
        self._fallback, self._permitted = fallback, cell
        self.start = np.array(retreat.positions[-1] if retreat else cell.start.q)
        self.paths: list[Floats] = []
        """The control points of the first paths that were sampled."""
        self._refiners: dict[End, Refiner] = {}
        self._samplers: dict[Refiner, Sampler] = {}

    def first_success(self, growths: int | None = None) -> Success:
        """With a limit on the search's `growths`, it also gives up once half of the time has gone."""
        try:
            for trajectory, source, end in self._in_order(self._fallback, growths):
                if trajectory and (whole := self.with_lines(trajectory, end)):
                    return whole, source, end
                if growths and self._clock.is_half_gone:
                    break
        except DeadlineExceeded as error:
            raise self._explained(error) from None
        tried = (
            "the straight line and the prior's samples"
            if self.prior
            else "the straight line, without a prior,"
        )
        raise self._explained(NoPathFound(f"{tried} gave no motion, and the fallback search is off"))

    def with_lines(self, free: Trajectory, end: End) -> Trajectory | None:
        if not (self.retreat or end.approach):
            return free
        whole = joined([motion for motion in (self.retreat, free, end.approach) if motion])
        try:
            certify(self._permitted, whole, self._clearance)
        except CertificationFailed as failure:
            self.refiner(end).failure = failure.with_traceback(None)
            return None
        return whole

    def _explained(self, error: NoPathFound) -> NoPathFound:
        if failures := [refiner.failure for refiner in self._refiners.values() if refiner.failure]:
            error.note(f"on the last try, {failures[-1]}")
            error.pair = failures[-1].pair
        return error

    def _in_order(self, fallback: bool, growths: int | None) -> Iterator[Attempt]:
        ends, rounds = self.ends, self._rounds
        end = ends.first()
        if self.cell.held:
            if len(self.cell.supports_at(self.start)) or len(self.cell.supports_at(end.q)):
                yield self._direct(end)
            self._ease(lifting_move)
        later = () if fallback else islice(cycle(rounds[BEFORE_SEARCH:] or [()]), _ROUNDS_WITHOUT_SEARCH)
        for number, draws in enumerate(chain(rounds[:BEFORE_SEARCH], later)):
            if number:
                self._more_ends(2)
            if number == _ROUNDS_BEFORE_EASING:
                self._ease(easing_move)
            if number == _ROUNDS_BEFORE_NUDGING:
                self._ease(partial(nudging_move, random=self._random))
            # An end that has not been tried is likelier than another go at one that has failed.
            for end in [end for end in ends.found if end not in self._refiners][:2]:
                yield self._direct(end)
                yield from self._drawn(end, rounds[0], fallback)
                line = straight_path(self.start, end.q, CONTROL_POINTS)
                yield self.refiner(end).unrefined(line), "direct", end
            if number:
                yield from self._drawn(ends.found[(number - 1) % len(ends.found)], draws, fallback)
        if fallback:
            yield from self._searched(growths)

    def _direct(self, end: End) -> Attempt:
        refiner, line = self.refiner(end), straight_path(self.start, end.q, CONTROL_POINTS)
        trajectory = refiner.direct(line)
        if (
            not trajectory and self.cell.start.robot.prismatic.any()
        ):  # It stays as near its rail as it starts.
            trajectory = refiner.direct_by_hulls(line)
        return trajectory, "direct", end

    def _drawn(self, end: End, draws: tuple[Draw, ...], fallback: bool) -> Iterator[Attempt]:
        for draw in draws:
            if draw.sampling or fallback:
                paths = self._paths(end, draw)
                if draw.sampling:
                    self.paths += paths[: _MOST_SHOWN - len(self.paths)]
                for path in paths[: draw.kept]:
                    trajectory = self.refiner(end).finish(path, draw.passes)
                    yield trajectory, "diffusion" if draw.sampling else "search", end

    def _paths(self, end: End, draw: Draw) -> list[Floats]:
        if draw.relay is None:
            return self._proposed(self.refiner(end), draw)
        if (relay := relay_pose(self.cell, self.start, end.q, draw.relay, self._random)) is None:
            return self._proposed(self.refiner(end), draw) if draw.sampling else []
        legs = []
        for start, goal in (self.start, relay), (relay, end.q):
            refiner = Refiner(self.cell, start, goal, self._clock, self._clearance)
            legs.append(self._proposed(refiner, draw)[0])
            refiner.guide(legs[-1], _LEG_EVALUATIONS)
        return [spliced(legs)]

    def _proposed(self, refiner: Refiner, draw: Draw) -> list[Floats]:
        if draw.sampling and (sampler := self._sampler(refiner)):
            return sampler.sample(draw.sampling, refiner.guide, self._random, draw.scatter)
        return [straight_path(refiner.start, refiner.goal, CONTROL_POINTS)]

    def _searched(self, growths: int | None) -> Iterator[Attempt]:
        goals: list[End] = []
        patience: float = _GROWTHS_BEFORE_NUDGING
        for number in count(1):
            if growths and (number > growths or self._clock.is_half_gone):
                return
            if number > patience:
                patience = np.inf
                if self._ease(partial(nudging_move, random=self._random)) | self.ends.add_long_ways():
                    goals = []
            if not goals or (self.ends.has_poses and number.bit_count() == 1 and number >= 8):
                self._more_ends(4)
                if self.ends.found[:64] != goals:
                    goals = self.ends.found[:64]
                    new_search = partial(
                        Search, self.cell.space, self.start, [end.q for end in goals], self._random
                    )
                    search, on_hulls = new_search(), None
            self._clock.enter("searching")
            if found := search.grow():
                waypoints, end = found[0], goals[found[1]]
                patience -= _GROWTHS_PER_ROUTE
                for size in CONTROL_POINTS, 2 * CONTROL_POINTS:
                    yield self.refiner(end).finish(fit_path(waypoints, size)), "search", end
            if number >= _GROWTHS_BEFORE_HULLS and number % _GROWTHS_PER_HULL_GROWTH == 0:
                self._clock.enter("searching")
                on_hulls = on_hulls or new_search(hull_clearance=self._clearance)
                if found := on_hulls.grow(_HULL_SAMPLES):
                    waypoints, end = found[0], goals[found[1]]
                    yield self.refiner(end).finish(fit_path(waypoints, CONTROL_POINTS)), "search", end
                    for size in 1, 2, 3:
                        yield (
                            self.refiner(end).unrefined(fit_path(waypoints, size * CONTROL_POINTS)),
                            "search",
                            end,
                        )

    def _ease(self, way: Callable[..., Trajectory | None]) -> bool:
        return self.add_end_moves(partial(way, self.cell, clearance=self._clearance, clock=self._clock))

    def add_end_moves(self, move: Callable[..., Trajectory | None]) -> bool:
        """Leave the start and reach each end by what `move(q, into=)` offers. Return whether any changed."""
        before = self.ends.found
        self.ends.ease(partial(move, into=True))
        if retreat := move(self.start, into=False):
            self.retreat = joined([self.retreat, retreat]) if self.retreat else retreat
            self.start, self._refiners = np.array(retreat.positions[-1]), {}
            return True
        return self.ends.found != before

    def _more_ends(self, keep: int) -> None:
        if self.ends.has_poses:
            self.ends.solve_poses(keep)

    def refiner(self, end: End) -> Refiner:
        if end not in self._refiners:
            self._refiners[end] = Refiner(self.cell, self.start, end.q, self._clock, self._clearance)
        return self._refiners[end]

    def sampler(self, end: End) -> Sampler | None:
        """None without a prior."""
        return self._sampler(self.refiner(end))

    def sampler_from(self, end: End, start: Floats) -> Sampler | None:
        """For paths that begin elsewhere. It is used once, so it is not kept."""
        return self._sampler(Refiner(self.cell, start, end.q, self._clock, self._clearance), keep=False)

    def _sampler(self, refiner: Refiner, keep: bool = True) -> Sampler | None:
        if not self.prior:
            return None
        self._clock.enter("sampling")
        if refiner not in self._samplers:
            space = self.cell.space
            joints = space.arm.joints.copy()  # The prior has only ever seen the arm at full speed.
            joints["velocity"] = self.cell.start.robot.limits.velocity
            space = space._replace(arm=space.arm._replace(joints=joints), attitudes=space.attitudes[:0])
            self._samplers[refiner] = Sampler(
                self.prior, space, refiner.start, refiner.goal, refiner.end_room, self._frame_angle
            )
        return self._samplers[refiner] if keep else self._samplers.pop(refiner)
