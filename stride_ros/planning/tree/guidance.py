"""Move a batch of paths up the objective and down the planner's own cost at once.

The score's unit and shape are unknown. So its pull is a spring toward the best value seen so far, whose
stiffness is set anew, for each path, from the slope there.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.space import Space
from stride_ros.planning.costs import BOUND_MARGIN, Weights, path_cost
from stride_ros.planning.optimiser import ROWS, STATE, TRIAL, advance, begin, end, smooth_metric
from stride_ros.planning.tree.scoring import SAMPLES_PER_CONTROL_POINT, Scorer
from stride_ros.simd.jit import kernel
from stride_ros.trajectory.splines import PINNED, Basis, path_basis

_RAY = np.geomspace(0.04, 1.3, 6)  # rad: the bends to try along the gradient
_TRIALS, _WIDEST = 16, 0.8  # random bends to try besides, and their size [rad]
_THRIFT = 0.25  # of the best gain, which a bend must add for each radian
_NEAR, _FAR = 0.02, 1.0  # rad: the spring takes its target to be between these distances
_LEAST_SLOPE = 0.02  # of the score's span, a radian
_HOPE = 1.0
_DETOUR = 1.25  # a path's duration over its time at full speed


@cache
def _waves(count: int) -> Floats:
    """(count, 4) bends that are ever finer and weaker."""
    orders = np.arange(1, 5)
    along = np.arange(1, count - 2 * PINNED + 1) / (count - 2 * PINNED + 1)
    return np.pad(np.sin(np.pi * np.outer(along, orders)) / orders**1.5, ((PINNED, PINNED), (0, 0)))


def random_bends(random: np.random.Generator, number: int, count: int, dof: int) -> Floats:
    """(number, count, dof) smooth offsets, of about a radian in each joint, that leave the ends alone."""
    return _waves(count) @ random.standard_normal((number, 4, dof))


class Guidance:
    """`span` is how much better than a plain motion's the best value seen is, or failing that how much worse."""

    def __init__(self, space: Space, scorer: Scorer, strength: float, random: np.random.Generator) -> None:
        self._space, self._scorer, self._strength, self._random = space, scorer, strength, random
        self._best, self._before, self._span = -np.inf, -np.inf, 0.0

    def bounded(self, paths: Floats) -> Floats:
        joints, free = self._space.arm.joints, paths[..., PINNED:-PINNED, :]
        np.clip(free, joints["lower"] + BOUND_MARGIN, joints["upper"] - BOUND_MARGIN, out=free)
        return paths

    def leap(self, paths: Floats, tails: Floats, freedom: Floats, reach: float) -> Floats:
        """The best of some long steps from each path: along its gradient, and at random in the observed joints.

        `freedom` (B, count, 1) scales them, and `reach` the random ones again.
        """
        if not self._strength:
            return paths
        scorer, (number, count, dof) = self._scorer, paths.shape
        found, gradients = scorer.slopes(scorer.joints(paths, tails))
        rays = _RAY[:, None, None] * _steepest(gradients * freedom)[0][:, None]
        sizes = reach * _WIDEST * self._random.random((number, _TRIALS, 1, 1)) * scorer.observed
        trials = sizes * random_bends(self._random, number * _TRIALS, count, dof).reshape(
            number, -1, count, dof
        )
        bends = np.concatenate([np.zeros_like(rays[:, :1]), rays, trials], 1) * freedom[:, None]
        bent = self.bounded(paths[:, None] + bends)
        values = scorer.smooth(scorer.joints(bent.reshape(-1, count, dof), tails.repeat(bends.shape[1], 0)))
        self._before, self._best = max(self._before, np.median(found)), max(self._best, values.max())
        self._span = self._best - np.quantile(values, 0.6) or self._best - values.min() or self._span
        gains = values.reshape(number, -1) - found[:, None]
        worth = gains - _THRIFT * gains.max(1, keepdims=True) * abs(bends).max((2, 3))
        return bent[np.arange(number), worth.argmax(1)]

    def descend(
        self,
        paths: Floats,
        tails: Floats,
        weights: Weights,
        steps: int,
        samples: int = SAMPLES_PER_CONTROL_POINT,
    ) -> tuple[Floats, Floats]:
        """Improve paths in place. Return about how long each takes, penalties included, and its clearance."""
        number, count, _ = paths.shape
        travel = (abs(np.diff(paths, axis=1)) / self._space.arm.joints["velocity"]).max(2).sum(1)
        weights = weights._replace(duration=max(weights.duration, _DETOUR * float(np.median(travel))))
        fixed = self._space, path_basis(count, samples * count), smooth_metric(count), weights
        vectors, states, found = (
            np.empty((number, ROWS, paths[0].size)),
            np.zeros(number, STATE),
            np.empty((2, number)),
        )
        trials, values, gradients, stiffness = paths, np.zeros(number), np.zeros_like(paths), np.zeros(number)
        target = 0.0
        for step in range(steps):
            if self._strength and self._span:
                values, gradients = self._scorer.slopes(self._scorer.joints(trials, tails))
                self._best = max(self._best, values.max())
                if not step:
                    target = self._target()
                    stiffness = self._stiffness(target - values, gradients)
            gaps = np.maximum(target - values, 0)
            _step(*fixed, vectors, states, stiffness, gaps, gradients, paths, found)
            trials = vectors[:, TRIAL].reshape(paths.shape)
        return np.sqrt(2 * weights.duration * found[0]), found[1]

    def _target(self) -> float:
        """Where no ceiling is known, hope to better the best by as much as it has lately risen."""
        hope, self._before = self._best + _HOPE * (self._best - self._before), self._best
        return self._scorer.ceiling if self._scorer.ceiling < np.inf else hope

    def _stiffness(self, gaps: Floats, gradients: Floats) -> Floats:
        """So that the spring pulls with `strength` where each path is now."""
        slopes = np.maximum(np.maximum(_steepest(gradients)[1], gaps / _FAR), _LEAST_SLOPE * self._span)
        stiffness: Floats = self._strength / (slopes * np.maximum(gaps, _NEAR * slopes))
        return stiffness


def _steepest(gradients: Floats) -> tuple[Floats, Floats]:
    """The smooth bends of one radian that gain the most, and what they gain."""
    bends = smooth_metric(gradients.shape[1]) @ gradients
    bends /= abs(bends).max((1, 2), keepdims=True) + 1e-300
    return bends, (bends * gradients).sum((1, 2))


@kernel
def _step(
    space: Space,
    basis: Basis,
    metric: Floats,
    weights: Weights,
    vectors: Floats,
    states: Records,
    stiffness: Floats,
    gaps: Floats,
    slopes: Floats,
    paths: Floats,
    found: Floats,
) -> None:
    """One evaluation of each descent. `paths` follow the best so far, and `found` their cost and clearance."""
    gradient = np.empty(paths.shape[1:])
    for n in range(len(paths)):
        if not states[n].taken:
            begin(vectors[n], states[n], paths[n].reshape(-1))
        cost, room = path_cost(space, basis, weights, vectors[n, TRIAL].reshape(gradient.shape), gradient)
        pull = stiffness[n] * gaps[n]
        for i in range(len(gradient)):
            for j in range(gradient.shape[1]):
                gradient[i, j] -= pull * slopes[n, i, j]
        if advance(vectors[n], states[n], metric, cost + pull * gaps[n] / 2, gradient.reshape(-1)):
            found[0, n], found[1, n] = cost, room
            end(space.arm.joints, vectors[n], paths[n])
