"""Guidance: optimise a batch of paths for a high objective and a low planner's cost at once.

The score's unit and shape are unknown. So it acts as a spring toward the best value seen so far, whose
stiffness is set for each path from the score's slope there.
"""

from __future__ import annotations

from statistics import median
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import Hinge
from stride_ros.planning.clock import Clock
from stride_ros.planning.costs.term import BOUND_MARGIN, CostWeights
from stride_ros.planning.costs.total import path_cost
from stride_ros.planning.newton import descend
from stride_ros.planning.objectives.tree.bends import random_bends
from stride_ros.planning.objectives.tree.point_descent import descend_to_points
from stride_ros.planning.objectives.tree.scoring import SAMPLES_PER_CONTROL_POINT, Scorer
from stride_ros.planning.optimiser import (
    ROWS,
    STATE,
    TRIAL,
    copy_best,
    smooth_metric,
    start_descent,
    step_descent,
)
from stride_ros.simd.jit import kernel
from stride_ros.trajectory.limits import minimum_durations
from stride_ros.trajectory.splines import PINNED, Basis, path_basis

PULLS = 1.0, 3.0
"""To converge, the spring is set twice, harder the second time."""
_RAY = np.append(0, np.geomspace(0.04, 1.3, 8))  # rad: the bends to try along the gradient
_FEW, _MANY, _WIDEST = 6, 120, 0.8  # random bends to try besides, and their size [rad]
_NEAR = 0.02  # rad: the spring takes its target to be at least this far
_PATIENCE, _NEWTON_PATIENCE = 0.001, 0.003


class _Spring(NamedTuple):
    """Pulls scores toward a target. They count in spans: a narrow peak's tail is too small to square."""

    target: float
    span: float
    stiffness: Floats


class Guidance:
    """Guides paths. It tracks the best score so far and its `span`, its lead over a low one.

    Attributes:
        pace: The seconds that a slowed arm takes for a radian, or 1. The search counts time in this unit.
        keeps_apart: Whether to do without Gauss-Newton steps, which take paths to the same few optima.
    """

    def __init__(
        self,
        space: CollisionSpace,
        scorer: Scorer,
        strength: float,
        clock: Clock,
        random: np.random.Generator,
    ) -> None:
        joints, radian = space.arm.joints.copy(), np.ones((1, len(space.arm.joints)))
        self.pace = max(float(minimum_durations(joints, 0 * radian[0], radian)[0]), 1.0)
        for limit, power in ("velocity", 1), ("flange_speed", 1), ("acceleration", 2):
            joints[limit] *= self.pace**power
        self._space = space._replace(arm=space.arm._replace(joints=joints))
        self._scorer, self._clock, self._random = scorer, clock, random
        self._strength, self.keeps_apart = strength * scorer.steers, False
        self._best, self._before, self._span = -np.inf, -np.inf, 0.0

    def bounded(self, paths: Floats) -> Floats:
        """Clip paths' free control points to the joint limits, and keep idle joints still, in place."""
        joints, free = self._space.arm.joints, paths[..., PINNED:-PINNED, :]
        np.clip(free, joints["lower"] + BOUND_MARGIN, joints["upper"] - BOUND_MARGIN, out=free)
        np.copyto(free, paths[..., :1, :], where=joints["idle"])
        return paths

    def scattered(self, path: Floats, number: int) -> Floats:
        """So many copies of a path: the first as it is, and the others bent ever more at random."""
        sizes = np.linspace(0, _WIDEST, number)[:, None, None]
        return self.bounded(path + sizes * random_bends(self._random, number, *path.shape))

    def bend(self, paths: Floats, tails: Floats, freedom: Floats | None = None) -> Floats:
        """Give each path the best of some large bends, which `freedom` (B, count, 1) scales.

        Some go along its gradient, and the rest are random in the joints that the objective depends on. A
        score without a known ceiling gets many of those, as it may have a higher peak far away.
        """
        paths = self.bounded(paths)
        if not self._strength:
            return paths
        scorer, (number, count, dof) = self._scorer, paths.shape
        freedom = np.ones((number, count, 1)) if freedom is None else freedom
        found, gradients = scorer.slopes(paths, tails)
        flat = np.asarray(~gradients.any((1, 2)))
        if flat.any():
            gradients[flat] = scorer.slopes(paths[flat], tails[flat], coarse=True)[1]
        rays = _RAY[:, None, None] * _steepest(gradients * freedom)[0][:, None]
        tries = _FEW if scorer.ceiling < np.inf else _MANY
        trials = random_bends(self._random, number * tries, count, dof).reshape(number, tries, count, dof)
        trials *= _WIDEST * self._random.random((number, tries, 1, 1)) * scorer.observed
        bent = np.concatenate([rays, trials], 1)
        bent *= freedom[:, None]
        bent += paths[:, None]
        self.bounded(bent)
        values = scorer.smooth_paths(bent.reshape(-1, count, dof), tails.repeat(bent.shape[1], 0))
        values = values.reshape(number, -1)
        known = max(self._best, float(values[:, : len(_RAY)].max()))
        self._before, self._best = max(self._before, median(found.tolist())), max(known, float(values.max()))
        self._span = self._best - float(values.min()) or self._span
        if scorer.ceiling == np.inf:  # A random bend is costly to straighten, so it must beat the best.
            values[:, len(_RAY) :][(values[:, len(_RAY) :] <= known) & ~flat[:, None]] = -np.inf
        leapt: Floats = bent[np.arange(number), values.argmax(1)]
        return leapt

    def idealise(self, paths: Floats, tails: Floats, weights: CostWeights, steps: int) -> None:
        """Take paths, in place, where the objective would lead them if nothing could collide."""
        for pull in PULLS * bool(self._strength):
            self.descend(paths, tails, weights._replace(hinge=Hinge(0.0, 0.0, 0.0, 0.0)), steps, pull=pull)

    def descend(
        self,
        paths: Floats,
        tails: Floats,
        weights: CostWeights,
        steps: int,
        samples: int = SAMPLES_PER_CONTROL_POINT,
        pull: float = 1.0,
    ) -> tuple[Floats, Floats]:
        """Optimise paths in place. Return their estimated durations, with penalties, and their clearances."""
        travel = (abs(np.diff(paths, axis=1)) / self._space.arm.joints["velocity"]).max(2).sum(1)
        duration = max(weights.duration / self.pace, median(travel.tolist()))
        weights = weights._replace(duration=duration)
        basis = path_basis(paths.shape[1], samples * paths.shape[1])
        is_pulled = self._strength and self._span and not self.keeps_apart
        if is_pulled and (points := self._scorer.point_pull(paths, tails)):
            spring = self._spring(*self._scorer.slopes(paths, tails), pull)
            costs, gaps, scores = np.array(
                [
                    descend_to_points(
                        self._space,
                        basis,
                        weights,
                        path,
                        self._allowed(steps),
                        _NEWTON_PATIENCE,
                        points,
                        n,
                        stiffness,
                    )
                    for n, (path, stiffness) in enumerate(
                        zip(paths, spring.stiffness / spring.span**2, strict=True)
                    )
                ]
            ).T
            self._best = max(self._best, scores.max())
        elif self._scorer.only_places:  # Paths to different places stay apart anyway.
            costs, gaps = np.array(
                [
                    descend(self._space, basis, weights, path, self._allowed(steps), _NEWTON_PATIENCE)
                    for path in paths
                ]
            ).T
        else:
            costs, gaps = self._descend_by_slopes(paths, tails, basis, weights, steps, pull)
        return np.sqrt(2 * weights.duration * costs), gaps

    def _allowed(self, steps: int) -> int:
        """The evaluations that the clock allows a path."""
        self._clock.enter("refining", steps // 8)
        return 1 if self._clock.is_late else steps

    def _descend_by_slopes(
        self, paths: Floats, tails: Floats, basis: Basis, weights: CostWeights, steps: int, pull: float
    ) -> Floats:
        """L-BFGS, for a score whose curvature is unknown. Return the (2, B) costs and clearances."""
        number, fixed = len(paths), (self._space, basis, smooth_metric(paths.shape[1]), weights)
        vectors, states = np.empty((number, ROWS, paths[0].size)), np.zeros(number, STATE)
        found, trials = np.empty((2, number)), paths.copy()
        values: Floats = np.zeros(number)
        gradients: Floats = np.zeros(paths.shape)
        spring = _Spring(0.0, 1.0, values)
        for step in range(steps):
            if self._strength and self._span:
                values, gradients = self._scorer.slopes(trials, tails)
                self._best = max(self._best, *values.tolist())
                spring = spring if step else self._spring(values, gradients, pull)
            self._clock.enter("refining")
            gain = _step(*fixed, vectors, states, spring, values, gradients, trials, paths, found)
            if gain < _PATIENCE or self._clock.is_late:
                break
        return found

    def _target(self) -> float:
        """The score to pull toward: the ceiling, or else the best so far plus its recent rise."""
        hope, self._before = self._best + (self._best - self._before), self._best
        return self._scorer.ceiling if self._scorer.ceiling < np.inf else hope

    def _spring(self, values: Floats, gradients: Floats, pull: float) -> _Spring:
        """The spring that pulls with `pull` times `strength` where each path is now."""
        target, span = float(self._target()), float(self._span)
        gaps = np.maximum(target - values, 0) / span
        slopes = np.maximum(_steepest(gradients / span)[1], gaps / _RAY[-1]) + 1e-12
        return _Spring(target, span, pull * self._strength / (slopes * np.maximum(gaps, _NEAR * slopes)))


def _steepest(gradients: Floats) -> tuple[Floats, Floats]:
    """The smooth bends of one radian that gain the most, and what they gain."""
    bends = smooth_metric(gradients.shape[1]) @ gradients
    bends /= abs(bends).max((1, 2), keepdims=True) + 1e-300
    return bends, (bends * gradients).sum((1, 2))


@kernel
def _step(
    space: CollisionSpace,
    basis: Basis,
    metric: Floats,
    weights: CostWeights,
    vectors: Floats,
    states: Records,
    spring: _Spring,
    scores: Floats,
    slopes: Floats,
    trials: Floats,
    paths: Floats,
    found: Floats,
) -> float:
    """One L-BFGS step for each path, given its trial's score. Return the most that any has lately gained.

    `trials` get the next to score, `paths` the best so far, and `found` its cost and clearance.
    """
    gradient, gain, dof = np.empty(paths.shape[1:]), 0.0, paths.shape[2]
    for n in range(len(paths)):
        if not states[n].taken:
            start_descent(vectors[n], states[n], paths[n].reshape(-1))
        cost, gap = path_cost(space, basis, weights, vectors[n, TRIAL].reshape(gradient.shape), gradient)
        short = max(spring.target - scores[n], 0.0) / spring.span
        pull = spring.stiffness[n] * short
        for i in range(len(gradient)):
            for j in range(dof):
                gradient[i, j] -= pull * (slopes[n, i, j] / spring.span)
        if step_descent(vectors[n], states[n], metric, cost + pull * short / 2, gradient.reshape(-1)):
            found[0, n], found[1, n] = cost, gap
            copy_best(space.arm.joints, vectors[n], paths[n])
        for i in range(gradient.size):
            trials[n, i // dof, i % dof] = vectors[n, TRIAL, i]
        gain = max(gain, states[n].gain / found[0, n])
    return gain
