"""The path optimiser: damped Gauss-Newton steps on the control points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.space import CollisionSpace
from stride_ros.planning.costs.term import BOUND_MARGIN, CostWeights
from stride_ros.planning.costs.total import clip_to_bounds, path_cost
from stride_ros.planning.normal_equations import SPAN, add_contacts, add_joint_terms, solve_band
from stride_ros.simd.jit import inner, kernel, shared
from stride_ros.simd.lanes import WIDTH
from stride_ros.trajectory.splines import PINNED, Basis

_LONGEST_STEP = 0.6  # rad
_GROWTH = 4.0  # from one step's length to the next one's


class Model(NamedTuple):
    """The cost's derivatives at a path, and room to solve for the `direction` of the next step."""

    gradient: Floats
    curvatures: Floats
    band: Floats
    row: Floats
    direction: Floats


class Descent(NamedTuple):
    """The least cost so far and the one before it, and the slope and the step along the direction."""

    best: float
    before: float
    slope: float
    step: float


@inner
def _find_direction(
    joints: Records, basis: Basis, weights: CostWeights, path: Floats, model: Model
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


@shared
def new_model(basis: Basis, path: Floats) -> Model:
    """Room for the descent of a path."""
    count, dof = path.shape
    size, padded = (count - 2 * PINNED) * dof, (SPAN * dof // WIDTH + 2) * WIDTH
    return Model(
        np.empty(path.shape),
        np.empty((3, dof, basis.weights.shape[2]), np.float32),
        np.empty((size, padded), np.float32),
        np.empty(padded, np.float32),
        np.zeros(size + padded, np.float32),
    )


@inner
def advance(
    joints: Records,
    basis: Basis,
    weights: CostWeights,
    paths: tuple[Floats, Floats],
    model: Model,
    state: Descent,
    cost: float,
    patience: float,
) -> Descent:
    """Given a trial's cost, update the best path and the trial. The step is 0 once there is no more to gain.

    If the trial is the best so far, the model's band has to hold any curvature beyond the planner's own.
    """
    (path, trial), (best, before, slope, step) = paths, state
    if cost < best:
        _move(path, step, model.direction, path)
        if before - cost < patience * cost or patience == np.inf:
            return Descent(cost, best, slope, 0.0)
        before, best = best, cost
        slope, longest = _find_direction(joints, basis, weights, path, model)
        step = min(_GROWTH * step if step else 1.0, 1.0, _LONGEST_STEP / longest)
        goes_on = patience * best <= slope < np.inf
    else:  # To the least of the parabola through both costs.
        step *= max(0.1, min(0.5, 0.5 * step * slope / (cost - best + step * slope)))
        goes_on = step * slope >= 0.1 * patience * best
    _move(path, step, model.direction, trial)
    return Descent(best, before, slope, step if goes_on else 0.0)


@kernel
def descend(
    space: CollisionSpace, basis: Basis, weights: CostWeights, path: Floats, evaluations: int, patience: float
) -> tuple[float, float]:
    """Improve a path in place, and return its cost and its spheres' least clearance.

    It stops early once two steps in a row have gained less than `patience` of the cost, or no step can.
    """
    joints, trial, model = space.arm.joints, path.copy(), new_model(basis, path)
    state, clearance = Descent(np.inf, np.inf, 0.0, 0.0), 0.0
    for left in range(evaluations, 0, -1):
        cost, gap = path_cost(space, basis, weights, trial, model.gradient, model.curvatures)
        if cost < state.best:
            clearance = gap
            model.band.fill(0.0)
        state = advance(
            joints, basis, weights, (path, trial), model, state, cost, patience if left > 1 else np.inf
        )
        if not state.step:
            break
    clip_to_bounds(joints, path)
    return state.best, clearance
