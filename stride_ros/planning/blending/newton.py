"""Optimise a spline's control points and each of its knot gaps together, by the Gauss-Newton method."""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import CollisionSpace
from stride_ros.planning.blending.costs import BlendProblem, layout_cost, rate_cost
from stride_ros.planning.blending.sampled_costs import CostBuffers, sampled_cost
from stride_ros.planning.blending.segments import NEIGHBOURS, Segments, fill_segments
from stride_ros.planning.blending.torques import torque_cost
from stride_ros.planning.kinodynamic.banded import NormalEquations, clear, solve
from stride_ros.planning.kinodynamic.costs import Barrier
from stride_ros.planning.kinodynamic.spline import pin_start
from stride_ros.simd.jit import inner, kernel

_LONGEST_STEP = 0.5  # rad, or as a fraction of a gap
_TRIALS = 6


@inner
def _linearise(
    space: CollisionSpace,
    problem: BlendProblem,
    stage: Floats,
    gaps: Floats,
    control: Floats,
    work: CostBuffers,
) -> float:
    """Return the cost, and fill the normal equations."""
    segments, system, barrier = work.segments, work.system, Barrier(stage[0], stage[1])
    clear(system)
    fill_segments(gaps, control, segments)
    return (
        layout_cost(problem, gaps, control, system)
        + rate_cost(problem, barrier, gaps, segments, system)
        + torque_cost(space.arm.joints, problem, barrier, gaps, segments, system)
        + sampled_cost(space, problem, barrier, stage[2], gaps, work)
    )


@inner
def _newton_step(problem: BlendProblem, system: NormalEquations, step: Floats) -> tuple[float, float]:
    """Fill in the step. Return the gain that it promises, and the fraction of it that is safe to try."""
    for r in range(len(step)):
        system.band[r, 0] += min(problem.damping[r], 1e30)
    system.border[-1] = 1.0
    decrement, longest = solve(system, 0, len(step), False), _LONGEST_STEP
    for r in range(len(step)):
        step[r] = system.gradient[r] if math.isfinite(problem.damping[r]) else 0.0
        longest = max(longest, abs(step[r]))
    return decrement, _LONGEST_STEP / longest


@inner
def _move(gaps: Floats, control: Floats, origin: tuple[Floats, Floats], step: Floats, length: float) -> None:
    block = control.shape[1] + 1
    for k in range(len(gaps)):
        gaps[k] = origin[0][k] * (1 - length * step[k * block])
    for k in range(len(control)):
        for j in range(block - 1):
            control[k, j] = origin[1][k, j] - length * step[k * block + 1 + j]


@kernel
def optimise_blend(
    space: CollisionSpace, problem: BlendProblem, stages: Floats, state: Floats, gaps: Floats, control: Floats
) -> int:
    """Improve the padded gaps and the control points in place, and return how often the cost was evaluated.

    Each row of `stages` has the barrier's stiffness and width, the guides' firmness, the gain that a step
    must promise [s], and the most steps to take. The (3, dof) `state` is the start; if it is empty, the
    first control points stay as they are.
    """
    count, dof, size = len(gaps) - 4, control.shape[1], len(problem.damping)
    system = NormalEquations(np.empty((size, 4 * dof + 5)), np.empty(size + 1), np.empty(size + 1))
    segments = Segments(np.empty((count, 4, 4)), np.empty((count, NEIGHBOURS + 1, 4, dof)))
    work, step, evaluations = (
        CostBuffers(segments, system, np.empty(dof), np.empty((dof, dof))),
        np.zeros(size),
        0,
    )
    origin = np.empty(len(gaps)), np.empty(control.shape)
    if len(state):
        pin_start(gaps[2:], state, control)
    for stage in stages:
        cost, evaluations = _linearise(space, problem, stage, gaps, control, work), evaluations + 1
        for _ in range(int(stage[4])):
            decrement, length = _newton_step(problem, system, step)
            if not 0 < decrement < math.inf:
                break
            _move(origin[0], origin[1], (gaps, control), step, 0.0)
            for _ in range(_TRIALS):
                _move(gaps, control, origin, step, length)
                value, evaluations = _linearise(space, problem, stage, gaps, control, work), evaluations + 1
                if value < cost:
                    break
                length *= max(0.15, min(0.6, 0.5 * length * decrement / (value - cost + length * decrement)))
            if not value < cost:
                _move(gaps, control, origin, step, 0.0)
                break
            cost = value
            if decrement < stage[3]:
                break
    return evaluations
