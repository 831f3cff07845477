"""L-BFGS on a path's control points, in a metric that favours smooth changes.

Its caller evaluates the cost, so it serves those that add a pull of their own to the planner's.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.planning.costs.total import clip_to_bounds
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import WIDTH, lane, load, spread, stack
from stride_ros.trajectory.splines import PINNED, path_basis

_MEMORY = 8
_LONGEST_STEP = 0.4  # rad
_FIRST_STEP = 0.05  # rad

# The rows of a descent's vectors. The gradient and the direction each have a plain and a preconditioned row,
# and each past step has three: the move, and the change of those two gradients.
BEST, TRIAL, _GRADIENT, _DIRECTION, _PAST = 0, 1, 2, 4, 6
ROWS = _PAST + 3 * _MEMORY
STATE = np.dtype(
    [
        *((name, "f8") for name in ("cost", "step", "slope")),
        ("gain", "f8"),  # Of the last four steps together.
        ("history", "f8", 4),
        ("curvatures", "f8", _MEMORY),
        ("stored", "i8"),
        ("taken", "i8"),
    ]
)


@cache
def smooth_metric(count: int, stiffness: float = 0.003, anchoring: float = 30.0) -> Floats:
    """The inverse of the Sobolev metric on the free control points, padded with zeros for the pinned ones."""
    weights = path_basis(count, 16 * count).weights[PINNED:-PINNED].astype(float)
    metric = np.einsum("ios,o,jos->ij", weights, [anchoring, 1.0, stiffness], weights)
    return np.pad(np.linalg.inv(metric), PINNED).astype(np.float32)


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
def _add_in_place(target: Floats, scale: float, change: Floats) -> None:
    """As `_add`, which is only vectorised where its arrays do not overlap."""
    for i in range(len(target)):
        target[i] += scale * change[i]


@inner
def _precondition(metric: Floats, values: Floats, result: Floats) -> None:
    """Multiply by the symmetric metric. Lanes past the end of a row read the next rows, and go unused."""
    count = len(metric)
    dof = len(values) // count
    for first in range(0, count, WIDTH):
        for j in range(dof):
            column = spread(0.0)
            for k in range(PINNED, count - PINNED):
                column += load(metric, k, first) * values[k * dof + j]
            for i in range(min(WIDTH, count - first)):
                result[(first + i) * dof + j] = lane(column, i)


@inner
def start_descent(vectors: Floats, state: Any, path: Floats) -> None:
    """Start a descent from a flat path. Its `vectors` are (ROWS, len(path)), and its `state` a `STATE`."""
    state.cost, state.stored, state.taken, state.step, state.slope = np.inf, 0, 0, 0.0, 0.0
    for i in range(len(path)):
        vectors[BEST, i] = vectors[TRIAL, i] = path[i]
    for i in range(len(state.history)):
        state.history[i] = np.inf


@inner
def _next_direction(vectors: Floats, state: Any) -> None:
    """L-BFGS's two-loop recursion: the search direction from the gradient, and the first step along it."""
    plain, direction, stored = vectors[_DIRECTION], vectors[_DIRECTION + 1], state.stored
    shares, curvatures = stack(0.0, _MEMORY), state.curvatures
    for i in range(len(plain)):
        plain[i], direction[i] = vectors[_GRADIENT, i], vectors[_GRADIENT + 1, i]
    for age in range(min(stored, _MEMORY)):
        slot = (stored - 1 - age) % _MEMORY
        row = _PAST + 3 * slot
        shares[slot] = _dot(vectors[row], plain) / curvatures[slot]
        _add_in_place(plain, -shares[slot], vectors[row + 1])
        _add_in_place(direction, -shares[slot], vectors[row + 2])
    for age in range(min(stored, _MEMORY) - 1, -1, -1):
        slot = (stored - 1 - age) % _MEMORY
        row = _PAST + 3 * slot
        if age == min(stored, _MEMORY) - 1:
            newest = (stored - 1) % _MEMORY
            size = _dot(vectors[_PAST + 3 * newest + 1], vectors[_PAST + 3 * newest + 2])
            scale = curvatures[newest] / size
            for i in range(len(direction)):
                direction[i] *= scale
        _add_in_place(
            direction, shares[slot] - _dot(vectors[row + 1], direction) / curvatures[slot], vectors[row]
        )
    longest, state.slope = 1e-30, _dot(vectors[_GRADIENT], direction)
    for value in direction:
        longest = max(longest, abs(value))
    state.step = min(1.0, _LONGEST_STEP / longest) if stored else _FIRST_STEP / longest


@inner
def step_descent(vectors: Floats, state: Any, metric: Floats, cost: float, gradient: Floats) -> bool:
    """Take the trial path's cost and gradient, and set the next trial. Return whether it was the best yet."""
    direction, scratch, gain = vectors[_DIRECTION + 1], vectors[_DIRECTION], state.step * state.slope
    better: bool = cost <= state.cost - 1e-4 * gain
    if better:
        _precondition(metric, gradient, scratch)
        if state.taken and _dot(gradient, direction) < 0.99 * state.slope:
            slot = state.stored % _MEMORY
            row = _PAST + 3 * slot
            _add(vectors[row], vectors[TRIAL], -1.0, vectors[BEST])
            _add(vectors[row + 1], gradient, -1.0, vectors[_GRADIENT])
            _add(vectors[row + 2], scratch, -1.0, vectors[_GRADIENT + 1])
            state.curvatures[slot] = _dot(vectors[row], vectors[row + 1])
            state.stored += 1
        for i in range(len(gradient)):
            vectors[BEST, i] = vectors[TRIAL, i]
            vectors[_GRADIENT, i], vectors[_GRADIENT + 1, i] = gradient[i], scratch[i]
        slot = state.taken % len(state.history)
        state.gain, state.history[slot], state.cost = state.history[slot] - cost, cost, cost
        state.taken += 1
        _next_direction(vectors, state)
    else:
        state.step *= max(0.1, min(0.5, 0.5 * gain / (cost - state.cost + gain)))
    if state.taken:
        _add(vectors[TRIAL], vectors[BEST], -state.step, direction)
    return better


@inner
def copy_best(joints: Records, vectors: Floats, path: Floats) -> None:
    """Copy out the best path, within the joints' bounds."""
    for i in range(PINNED, len(path) - PINNED):
        for j in range(len(joints)):
            path[i, j] = vectors[BEST, i * len(joints) + j]
    clip_to_bounds(joints, path)
