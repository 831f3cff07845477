"""Refine a path while a spring holds it to its route, which the planner's cost alone would cut short."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.costs.term import CostWeights
from stride_ros.planning.costs.total import path_cost
from stride_ros.planning.optimiser import (
    ROWS,
    STATE,
    TRIAL,
    copy_best,
    smooth_metric,
    start_descent,
    step_descent,
)
from stride_ros.planning.routes.polylines import tool_jacobians
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import stack
from stride_ros.trajectory.splines import PINNED, Basis, path_basis

_STIFFNESS = 70.0  # per rad², for each second of the motion
_YIELD = 0.04  # rad, beyond which the spring pulls no harder, so that an obstacle can bend the path far
_LEVER = 0.08  # m of the tool's travel that count as a radian, so that the elbow gives way before the tool
_PATIENCE = 0.001


class Tether:
    """The optimiser of paths that are to stay near the control points of a route."""

    def __init__(self, cell: Workcell, route: Floats) -> None:
        self._space, self._route = cell.space, route
        self._travel = float(
            (abs(np.diff(route, axis=0)) / cell.space.arm.joints["velocity"]).max(axis=1).sum()
        )
        levers = tool_jacobians(cell, route) / _LEVER
        self._metrics = np.eye(route.shape[1]) + levers.swapaxes(1, 2) @ levers

    def descend(
        self, path: Floats, weights: CostWeights, samples: int, evaluations: int
    ) -> tuple[float, float]:
        """Improve a path in place, and return its cost and its spheres' least clearance."""
        # The refiner's guess is for a motion that goes straight to the goal.
        weights = weights._replace(duration=weights.duration + self._travel)
        basis, metric = path_basis(len(path), samples * len(path)), smooth_metric(len(path))
        spring = _Spring(self._route, self._metrics, _STIFFNESS * weights.duration / len(path))
        return _descend(self._space, basis, metric, weights, spring, path, evaluations)

    def improve(self, path: Floats, weights: CostWeights, samples: int, evaluations: int) -> float:
        """For `Refiner.refine`."""
        return self.descend(path, weights, samples, evaluations)[1]


class _Spring(NamedTuple):
    """Control points, the (dof, dof) metric of the distance from each, and how hard they pull."""

    route: Floats
    metrics: Floats
    stiffness: float


@inner
def _spring_cost(spring: _Spring, path: Floats, gradient: Floats) -> float:
    """The pseudo-Huber cost of the control points' distances from the route. It adds to `gradient`."""
    (route, metrics, stiffness), dof, cost = spring, path.shape[1], 0.0
    pull = stack(0.0, dof)
    for i in range(PINNED, len(path) - PINNED):
        square = 0.0
        for j in range(dof):
            pull[j] = 0.0
            for k in range(dof):
                pull[j] += metrics[i, j, k] * (path[i, k] - route[i, k])
            square += pull[j] * (path[i, j] - route[i, j])
        root = (1 + square / _YIELD**2) ** 0.5
        cost += stiffness * _YIELD**2 * (root - 1)
        for j in range(dof):
            gradient[i, j] += stiffness * pull[j] / root
    return cost


@kernel
def _descend(
    space: CollisionSpace,
    basis: Basis,
    metric: Floats,
    weights: CostWeights,
    spring: _Spring,
    path: Floats,
    evaluations: int,
) -> tuple[float, float]:
    """As `newton.descend`, with the spring and by L-BFGS."""
    vectors, states, gradient = np.empty((ROWS, path.size)), np.empty(1, STATE), np.empty(path.shape)
    trial, clearance = vectors[TRIAL].reshape(path.shape), 0.0
    start_descent(vectors, states[0], path.reshape(-1))
    for _ in range(evaluations):
        cost, gap = path_cost(space, basis, weights, trial, gradient)
        cost += _spring_cost(spring, trial, gradient)
        if step_descent(vectors, states[0], metric, cost, gradient.reshape(-1)):
            clearance = gap
            if states[0].gain < _PATIENCE * cost:
                break
    copy_best(space.arm.joints, vectors, path)
    return states[0].cost, clearance
