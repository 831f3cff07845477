"""Descend a path's cost by L-BFGS, in a metric that favours smooth changes."""

from __future__ import annotations

from functools import cache

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import Space
from stride_ros.planning.costs import BOUND_MARGIN, Weights, path_cost
from stride_ros.simd.jit import inner, kernel
from stride_ros.trajectory.splines import PINNED, Basis, path_basis

_MEMORY = 8
_LONGEST_STEP = 0.4  # rad
_FIRST_STEP = 0.05  # rad


@cache
def smooth_metric(count: int, stiffness: float = 0.003, anchoring: float = 30.0) -> Floats:
    """The inverse of the Sobolev metric on the free control points, padded with zeros for the pinned ones."""
    weights = path_basis(count, 16 * count).weights[PINNED:-PINNED].astype(float)
    metric = np.einsum("ios,o,jos->ij", weights, [anchoring, 1.0, stiffness], weights)
    return np.pad(np.linalg.inv(metric), PINNED)


@inner
def _dot(first: Floats, second: Floats) -> float:
    value = 0.0
    for i in range(len(first)):
        value += first[i] * second[i]
    return value


@inner
def _add(target: Floats, base: Floats, scale: float, change: Floats) -> None:
    for i in range(len(target)):
        target[i] = base[i] + scale * change[i]


@inner
def _precondition(metric: Floats, values: Floats, result: Floats) -> None:
    count = len(metric)
    dof = len(values) // count
    for i in range(count):
        for j in range(dof):
            value = 0.0
            for k in range(PINNED, count - PINNED):
                value += metric[i, k] * values[k * dof + j]
            result[i * dof + j] = value


@kernel
def descend(
    space: Space,
    basis: Basis,
    metric: Floats,
    weights: Weights,
    path: Floats,
    evaluations: int,
    patience: float,
) -> tuple[float, float]:
    """Improve a path in place, and return its cost and its spheres' least clearance.

    It stops early once four steps in a row have together gained less than `patience` of the cost.
    """
    trial_path, trial_gradient = np.empty(path.shape), np.empty(path.shape)
    x, trial, new_gradient = path.reshape(-1), trial_path.reshape(-1), trial_gradient.reshape(-1)
    # Of the gradient, its changes and the search direction, [0] is plain and [1] is preconditioned.
    gradient, changes = np.empty((2, len(x))), np.empty((_MEMORY, 2, len(x)))
    moves, direction = np.empty((_MEMORY, len(x))), np.empty((2, len(x)))
    curvatures, shares, history = np.empty(_MEMORY), np.empty(_MEMORY), np.full(4, np.inf)
    cost, clearance, stored, taken, step, slope = np.inf, 0.0, 0, 0, 0.0, 0.0
    _add(direction[1], x, -1.0, x)
    for _ in range(evaluations):
        _add(trial, x, -step, direction[1])
        new_cost, new_clearance = path_cost(space, basis, weights, trial_path, trial_gradient)
        if not new_cost <= cost - 1e-4 * step * slope:
            step *= max(0.1, min(0.5, 0.5 * step * slope / (new_cost - cost + step * slope)))
            continue
        _precondition(metric, new_gradient, direction[0])
        slot = stored % _MEMORY
        if taken and _dot(new_gradient, direction[1]) < 0.99 * slope:
            _add(moves[slot], trial, -1.0, x)
            _add(changes[slot, 0], new_gradient, -1.0, gradient[0])
            _add(changes[slot, 1], direction[0], -1.0, gradient[1])
            curvatures[slot] = _dot(moves[slot], changes[slot, 0])
            stored += 1
        for i in range(len(x)):
            x[i], gradient[0, i], gradient[1, i] = trial[i], new_gradient[i], direction[0, i]
            direction[0, i], direction[1, i] = gradient[0, i], gradient[1, i]
        cost, clearance = new_cost, new_clearance
        if history[taken % 4] - cost < patience * cost:
            break
        history[taken % 4] = cost
        taken += 1
        for age in range(min(stored, _MEMORY)):
            slot = (stored - 1 - age) % _MEMORY
            shares[slot] = _dot(moves[slot], direction[0]) / curvatures[slot]
            _add(direction[0], direction[0], -shares[slot], changes[slot, 0])
            _add(direction[1], direction[1], -shares[slot], changes[slot, 1])
        if stored:
            slot = (stored - 1) % _MEMORY
            _add(
                direction[1],
                direction[1],
                curvatures[slot] / _dot(changes[slot, 0], changes[slot, 1]) - 1,
                direction[1],
            )
        for age in range(min(stored, _MEMORY) - 1, -1, -1):
            slot = (stored - 1 - age) % _MEMORY
            _add(
                direction[1],
                direction[1],
                shares[slot] - _dot(changes[slot, 0], direction[1]) / curvatures[slot],
                moves[slot],
            )
        longest, slope = 1e-30, _dot(gradient[0], direction[1])
        for value in direction[1]:
            longest = max(longest, abs(value))
        step = min(1.0, _LONGEST_STEP / longest) if stored else _FIRST_STEP / longest
    joints = space.arm.joints
    for i in range(PINNED, len(path) - PINNED):
        for j in range(len(joints)):
            path[i, j] = min(
                joints[j].upper - BOUND_MARGIN / 2, max(joints[j].lower + BOUND_MARGIN / 2, path[i, j])
            )
    return cost, clearance
