"""The eight methods of proposing paths. All get as many samples, the same guidance and the same check."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.spheres.models import EuclideanDiffusion, WrappedDiffusion
from stride_ros.bench.spheres.queries import SpheresQuery
from stride_ros.bench.spheres.training import BaselineTrainer
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.diffusion.torus import exp_map, sine_modes
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.seeds.rrt_connect import RRTConnect
from stride_ros.trajectory.splines import fit_path, straight_path

SAMPLES = 8
ROUND = 5
"""Guidance comes in rounds of this many steps, as MPD's does."""

_LEVELS = 0.9, 0.65, 0.4  # the planner's own, for eight samples
_SEARCH_BATCHES = 50  # of the trees, for all of a query's routes
_BEND = 1.5  # the size of the first sine mode's random weight, which bends a path by about 0.6 rad


@dataclass(frozen=True)
class SamplingContext:
    """What a method needs to propose paths for one query.

    Attributes:
        frame_angle: The scene's predicted rotation about the base [rad], or 0 if the method uses none.
        rounds: How many rounds of guidance each sample gets.
    """

    query: SpheresQuery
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
class Method:
    """One row of the table. Its paired differences are taken from the method named by `baseline`."""

    name: str
    propose: Callable[[SamplingContext], list[Floats]]
    uses_frame: bool
    baseline: str | None


def all_methods(trainer: BaselineTrainer, prior: Prior) -> list[Method]:
    mpd, wrapped = trainer.trained(EuclideanDiffusion, False), trainer.trained(WrappedDiffusion, True)
    positive, published = trainer.trained(WrappedDiffusion, False), "wrapped diffusion"
    return [
        Method("MPD-style", partial(_denoised, mpd, True), False, None),
        Method("MPD-style with the frame", partial(_denoised, mpd, True), True, "MPD-style"),
        Method("guidance only after sampling", partial(_denoised, wrapped, False), True, published),
        Method(published, partial(_denoised, wrapped, True), True, "MPD-style with the frame"),
        Method("wrapped, without negatives", partial(_denoised, positive, True), True, published),
        Method("StRiDE", partial(_bundled_prior, prior), True, published),
        Method("optimiser, no prior", _perturbed_lines, False, "StRiDE"),
        Method("RRT-Connect", _rrt_connect, False, "StRiDE"),
    ]


def _denoised(model: EuclideanDiffusion, between: bool, context: SamplingContext) -> list[Floats]:
    shift = context.query.canonical_shift(context.frame_angle)

    def guide(path: Floats) -> None:
        path += shift
        context.guide(path)
        path -= shift

    paths = model.sample(context.line - shift, SAMPLES, context.rounds * between, guide, context.random)
    real: list[Floats] = [path + shift for path in paths]
    return real if between else context.guided(real)


def _bundled_prior(prior: Prior, context: SamplingContext) -> list[Floats]:
    query = context.query
    sampler = Sampler(
        prior, query.cell.space, query.start, query.goal, context.refiner.end_clearances, context.frame_angle
    )
    return context.guided(sampler.sample(Sampling(SAMPLES, _LEVELS, 0, 1), lambda *_: 0.0, context.random))


def _perturbed_lines(context: SamplingContext) -> list[Floats]:
    """The straight line, and smooth random bends of it."""
    modes = sine_modes(CONTROL_POINTS)
    bends = context.random.standard_normal((SAMPLES, modes.shape[1], len(context.query.start)))
    bends[0] = 0
    return context.guided(
        list(exp_map(context.line, bends, modes * _BEND / np.arange(1, modes.shape[1] + 1) ** 2))
    )


def _rrt_connect(context: SamplingContext) -> list[Floats]:
    search, paths = (
        RRTConnect(context.query.cell.space, context.query.start, [context.query.goal], context.random),
        [],
    )
    for _ in range(_SEARCH_BATCHES):
        if found := search.grow():
            paths.append(fit_path(found[0], CONTROL_POINTS))
        if len(paths) == SAMPLES:
            break
    return context.guided(paths)
