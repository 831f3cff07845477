"""The table's eight ways of proposing paths. All get as many samples, and the same guidance and check."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.spheres.lessons import Lessons
from stride_ros.bench.spheres.models import Euclidean, Wrapped
from stride_ros.bench.spheres.queries import Query
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.diffusion.torus import exponential, sine_modes
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.search import Search
from stride_ros.trajectory.splines import fit_path, straight_path

SAMPLES = 8
ROUND = 5
"""Guidance comes in rounds of this many steps, as MPD's does."""

_LEVELS = 0.9, 0.65, 0.4  # the planner's own, for eight samples
_GROWTHS = 50  # of the trees, for all of a query's routes
_BEND = 1.5  # the size of the first sine mode's random weight, which bends a path by about 0.6 rad


@dataclass(frozen=True)
class Trial:
    """One row's go at one query. `frame_angle` is the predicted turn, or 0 for a row that uses none."""

    query: Query
    refiner: Refiner
    frame_angle: float
    rounds: int
    random: np.random.Generator

    @property
    def line(self) -> Floats:
        return straight_path(self.query.start, self.query.goal, CONTROL_POINTS)

    def guide(self, path: Floats) -> None:
        self.refiner.guide(path, ROUND + 1)  # The first evaluation makes no step.

    def guided(self, paths: list[Floats]) -> list[Floats]:
        for path in paths * self.rounds:
            self.guide(path)
        return paths


@dataclass(frozen=True)
class Row:
    """`against` names the row that this one's paired differences are taken from."""

    name: str
    propose: Callable[[Trial], list[Floats]]
    framed: bool
    against: str | None


def table_rows(lessons: Lessons, prior: Prior) -> list[Row]:
    mpd, slides = lessons.trained(Euclidean, False), lessons.trained(Wrapped, True)
    positive, as_given = lessons.trained(Wrapped, False), "StRiDE as on the slides"
    return [
        Row("MPD-style", partial(_denoised, mpd, True), False, None),
        Row("MPD-style with the frame", partial(_denoised, mpd, True), True, "MPD-style"),
        Row("guidance only after sampling", partial(_denoised, slides, False), True, as_given),
        Row(as_given, partial(_denoised, slides, True), True, "MPD-style with the frame"),
        Row("StRiDE without negatives", partial(_denoised, positive, True), True, as_given),
        Row("StRiDE", partial(_shipped, prior), True, as_given),
        Row("optimiser, no prior", _bent_lines, False, "StRiDE"),
        Row("RRT-Connect", _routes, False, "StRiDE"),
    ]


def _denoised(model: Euclidean, between: bool, trial: Trial) -> list[Floats]:
    shift = trial.query.canonical_shift(trial.frame_angle)

    def guide(path: Floats) -> None:
        path += shift
        trial.guide(path)
        path -= shift

    paths = model.sample(trial.line - shift, SAMPLES, trial.rounds * between, guide, trial.random)
    real: list[Floats] = [path + shift for path in paths]
    return real if between else trial.guided(real)


def _shipped(prior: Prior, trial: Trial) -> list[Floats]:
    query = trial.query
    sampler = Sampler(
        prior, query.cell.space, query.start, query.goal, trial.refiner.end_room, trial.frame_angle
    )
    return trial.guided(sampler.sample(Sampling(SAMPLES, _LEVELS, 0, 1), lambda *_: 0.0, trial.random))


def _bent_lines(trial: Trial) -> list[Floats]:
    """The straight line, and smooth random bends of it."""
    modes = sine_modes(CONTROL_POINTS)
    bends = trial.random.standard_normal((SAMPLES, modes.shape[1], len(trial.query.start)))
    bends[0] = 0
    return trial.guided(
        list(exponential(trial.line, bends, modes * _BEND / np.arange(1, modes.shape[1] + 1) ** 2))
    )


def _routes(trial: Trial) -> list[Floats]:
    search, paths = Search(trial.query.cell.space, trial.query.start, [trial.query.goal], trial.random), []
    for _ in range(_GROWTHS):
        if found := search.grow():
            paths.append(fit_path(found[0], CONTROL_POINTS))
        if len(paths) == SAMPLES:
            break
    return trial.guided(paths)
