"""Gauss-Newton steps on a path that is pulled to known points.

The spring on such a score is a sum of squared distances, so its curvature is known, and fits the band.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.space import CollisionSpace
from stride_ros.planning.costs.term import CostWeights
from stride_ros.planning.costs.total import clip_to_bounds, path_cost
from stride_ros.planning.newton import Descent, advance, new_model
from stride_ros.planning.normal_equations import SPAN
from stride_ros.planning.objectives.motions import joint_loads
from stride_ros.planning.objectives.point_targets import PointTargets, misses
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.trajectory.splines import PINNED, Basis


class PointPull(NamedTuple):
    """A term's points and its weight, and the motions of some paths.

    Attributes:
        motions: (B, T, dof) points. A descent overwrites its path's share, which begins at `first`.
        spread: (samples, count) the weights of the control points in that share.
    """

    targets: PointTargets
    weight: float
    motions: Floats
    first: int
    spread: Floats


@inline
def _first_point(spread: Floats, sample: int) -> int:
    """The first of the four control points that a sample depends on."""
    pieces = spread.shape[1] - SPAN + 1
    return int(min(sample * pieces // (len(spread) - 1), pieces - 1))


@inner
def _sample(spread: Floats, path: Floats, motion: Floats) -> None:
    for t in range(len(spread)):
        first = _first_point(spread, t)
        for j in range(path.shape[1]):
            value = 0.0
            for i in range(first, first + SPAN):
                value += spread[t, i] * path[i, j]
            motion[t, j] = value


@inner
def _add_gradient(
    joints: Records, spread: Floats, scale: float, by_samples: Floats, gradient: Floats
) -> None:
    for t in range(len(spread)):
        first = _first_point(spread, t)
        for i in range(max(first, PINNED), min(first + SPAN, len(gradient) - PINNED)):
            for j in range(len(joints)):
                gradient[i, j] += 0.0 if joints[j].idle else scale * spread[t, i] * by_samples[t, j]


@inner
def _add_curvature(
    joints: Records, spread: Floats, sample: int, scale: float, jacobians: Floats, point: int, band: Floats
) -> None:
    """Add that of a point's squared distance. `jacobians` has a column for each axis of each point."""
    first, dof = _first_point(spread, sample), len(joints)
    last = min(first + SPAN, spread.shape[1] - PINNED)
    for j in range(dof):
        for m in range(dof):
            value = 0.0
            for axis in range(3 * point, 3 * point + 3 * (not (joints[j].idle or joints[m].idle))):
                value += scale * jacobians[j, axis] * jacobians[m, axis]
            for i in range(max(first, PINNED), last):
                for k in range(i + (m < j), last):
                    row, column = (i - PINNED) * dof + j, (k - i) * dof + m - j
                    band[row, column] += value * spread[sample, i] * spread[sample, k]


@kernel
def descend_to_points(
    space: CollisionSpace,
    basis: Basis,
    weights: CostWeights,
    path: Floats,
    evaluations: int,
    patience: float,
    pull: PointPull,
    number: int,
    stiffness: float,
) -> tuple[float, float, float]:
    """As `newton.descend`, with a spring on the score of the motion that has this number in `pull`.

    Returns:
        The cost without the spring's, the spheres' least clearance, and the score.
    """
    joints, trial, model = space.arm.joints, path.copy(), new_model(basis, path)
    (targets, weight, motions, first, spread), count = pull, len(pull.targets.points)
    motion, firm, per_sample = (
        motions[number : number + 1],
        stiffness * weight**2,
        basis.weights.shape[2] / weights.duration,
    )
    there, axes = np.empty((3 * count, len(joints))), np.zeros((3 * count, 3))
    for row in range(len(axes)):
        axes[row, row % 3] = 1.0
    state, found = Descent(np.inf, np.inf, 0.0, 0.0), (np.inf, 0.0, -np.inf)
    for left in range(evaluations, 0, -1):
        own, gap = path_cost(space, basis, weights, trial, model.gradient, model.curvatures)
        _sample(spread, trial, motion[0, first:])
        scores, slopes, visits, firmness = misses(targets, motion, left > 0)
        cost = own + 0.5 * firm * scores[0] ** 2
        if cost < state.best:
            found = own, gap, weight * scores[0]
            _add_gradient(joints, spread, firm * scores[0], slopes[0, first:], model.gradient)
            for row in range(len(there)):
                for j in range(len(joints)):
                    there[row, j] = motion[0, visits[0, row // 3], j]
            jacobians = joint_loads(targets.joints, targets.carrier, targets.link, there, axes)
            model.band.fill(0.0)
            for k in range(count):
                if 0 <= visits[0, k] - first < len(spread):
                    scale = firm * firmness[0, k] * per_sample
                    _add_curvature(joints, spread, visits[0, k] - first, scale, jacobians, k, model.band)
        state = advance(
            joints, basis, weights, (path, trial), model, state, cost, patience if left > 1 else np.inf
        )
        if not state.step:
            break
    clip_to_bounds(joints, path)
    return found
