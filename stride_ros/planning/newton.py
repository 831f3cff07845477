"""The path optimiser: damped Gauss-Newton steps on the control points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.space import CollisionSpace
from stride_ros.planning.costs.term import BOUND_MARGIN, CostWeights
from stride_ros.planning.costs.total import clip_to_bounds, path_cost
from stride_ros.planning.normal_equations import SPAN, add_contacts, add_joint_terms, solve_band
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import WIDTH
from stride_ros.trajectory.splines import PINNED, Basis

_LONGEST_STEP = 0.6  # rad
_GROWTH = 4.0  # from one step's length to the next one's


class _Model(NamedTuple):
    """The cost's derivatives at a path, and room to solve for the `direction` of the next step."""

    gradient: Floats
    curvatures: Floats
    band: Floats
    row: Floats
    direction: Floats


@inner
def _find_direction(
    joints: Records, basis: Basis, weights: CostWeights, path: Floats, model: _Model
) -> tuple[float, float]:
    """Solve for the step to subtract. Return the cost's slope along it, and its largest move."""
    gradient, curvatures, band, row, direction = model
    dof, scale = len(joints), curvatures.shape[2] / weights.duration
    add_joint_terms(joints, basis, weights.duration, curvatures, band)
    add_contacts(joints, basis, curvatures[0], row, band)
    for i in range(PINNED, len(path) - PINNED):
        for j in range(dof):
            direction[(i - PINNED) * dof + j] = gradient[i, j] * scale
            if not joints[j].lower + BOUND_MARGIN <= path[i, j] <= joints[j].upper - BOUND_MARGIN:
                band[(i - PINNED) * dof + j, 0] += weights.bounds * scale
    solve_band(band, SPAN * dof, direction)
    slope, longest = 0.0, 1e-30
    for i in range(PINNED, len(path) - PINNED):
        for j in range(dof):
            move = direction[(i - PINNED) * dof + j]
            slope, longest = slope + move * gradient[i, j], max(longest, abs(move))
    return slope, longest


@inner
def _move(path: Floats, step: float, direction: Floats, moved: Floats) -> None:
    dof = path.shape[1]
    for i in range(PINNED, len(path) - PINNED):
        for j in range(dof):
            moved[i, j] = path[i, j] - step * direction[(i - PINNED) * dof + j]


@kernel
def descend(
    space: CollisionSpace, basis: Basis, weights: CostWeights, path: Floats, evaluations: int, patience: float
) -> tuple[float, float]:
    """Improve a path in place, and return its cost and its spheres' least clearance.

    It stops early once two steps in a row have gained less than `patience` of the cost, or no step can.
    """
    joints, (count, dof), trial = space.arm.joints, path.shape, path.copy()
    size, padded = (count - 2 * PINNED) * dof, (SPAN * dof // WIDTH + 2) * WIDTH
    model = _Model(
        np.empty(path.shape),
        np.empty((3, dof, basis.weights.shape[2]), np.float32),
        np.empty((size, padded), np.float32),
        np.empty(padded, np.float32),
        np.zeros(size + padded, np.float32),
    )
    best, before, clearance, slope, step = np.inf, np.inf, 0.0, 0.0, 0.0
    for left in range(evaluations, 0, -1):
        cost, gap = path_cost(space, basis, weights, trial, model.gradient, model.curvatures)
        if cost < best:
            _move(path, step, model.direction, path)
            is_done = left == 1 or before - cost < patience * cost
            before, best, clearance = best, cost, gap
            if is_done:
                break
            model.band.fill(0.0)
            slope, longest = _find_direction(joints, basis, weights, path, model)
            step = min(_GROWTH * step if step else 1.0, 1.0, _LONGEST_STEP / longest)
            if not patience * best <= slope < np.inf:
                break
        else:  # To the least of the parabola through both costs.
            step *= max(0.1, min(0.5, 0.5 * step * slope / (cost - best + step * slope)))
            if not step * slope >= 0.1 * patience * best:
                break
        _move(path, step, model.direction, trial)
    clip_to_bounds(joints, path)
    return best, clearance
