"""Optimise a spline's control points and its duration together, by the Gauss-Newton method."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import Hinge
from stride_ros.planning.kinodynamic.banded import NormalEquations, clear, solve
from stride_ros.planning.kinodynamic.costs import Barrier, Table, limit_cost, sampled_cost
from stride_ros.planning.kinodynamic.spline import FIXED, ORDERS, pin_start, place_knots, tabulate
from stride_ros.planning.kinodynamic.torques import torque_cost
from stride_ros.simd.jit import inner, kernel

# The barrier hardens in stages. Each is its stiffness for a motion of a second, and its width.
_STAGES = (3.0, 0.05), (15.0, 0.011), (150.0, 0.0014)
_CONVERGED = 0.01, 0.004, 0.001  # The gain that a step must promise, as a fraction of the duration.
_LONGEST_STEP = 0.5  # rad
_LARGEST_RESCALING = 0.3
_NUDGE = 1e-6


class SplineProblem(NamedTuple):
    """What to optimise.

    Attributes:
        state: (3, dof) the positions, velocities and accelerations at time 0.
        bounds: (2, 4, dof) the middles and half widths of the ranges of position and its three derivatives.
        reference, pull: (points, dof) positions that attract the control points, and how hard [s/rad²].
        shortest: The least duration [s].
        free_end: Whether the end may move, in which case the duration stays as it is.
        firmness: A factor on the penalties for passing a limit.
        torque: The share of the torque limits to keep within; infinite to leave them out.
    """

    gaps: Floats
    state: Floats
    bounds: Floats
    reference: Floats
    pull: Floats
    shortest: float
    free_end: bool
    still: Hinge
    moving: Hinge
    firmness: float
    torque: float


class _Workspace(NamedTuple):
    knots: Floats
    table: Table
    system: NormalEquations
    scratch: Floats


@inner
def _cost(
    space: CollisionSpace,
    problem: SplineProblem,
    barrier: Barrier,
    control: Floats,
    log_scale: float,
    work: _Workspace,
    linearise: bool,
) -> tuple[float, float]:
    """The cost and the spheres' clearance. With `linearise`, it also fills the normal equations."""
    gaps, (knots, table, system, scratch), dof = problem.gaps, work, control.shape[1]
    if linearise:
        clear(system)
        place_knots(gaps, log_scale + _NUDGE, knots)
        tabulate(knots, table.rows_by_scale, table.firsts, table.times_by_scale)
    place_knots(gaps, log_scale, knots)
    tabulate(knots, table.rows, table.firsts, table.times)
    scaled, early = knots[-1] - gaps[0] - gaps[1], max(problem.shortest - knots[-1], 0.0)
    haste = 100 * barrier.stiffness / problem.shortest
    cost = knots[-1] + 0.5 * haste * early * early
    if linearise:
        for row in range(len(table.rows)):
            for k in range(4):
                table.rows_by_scale[row, k] = (table.rows_by_scale[row, k] - table.rows[row, k]) / _NUDGE
        for n in range(len(table.times)):
            table.times_by_scale[n] = (table.times_by_scale[n] - table.times[n]) / _NUDGE
        system.gradient[-1] = scaled * (1 - haste * early)
        system.border[-1] = scaled * (1 + haste * scaled if early else 1)
    for i in range(len(control)):
        for j in range(dof):
            away = control[i, j] - problem.reference[i, j]
            cost += 0.5 * problem.pull[i] * away * away
            if linearise:
                system.gradient[i * dof + j] += problem.pull[i] * away
                system.band[i * dof + j, 0] += problem.pull[i]
    cost += limit_cost(problem.bounds, barrier, gaps, table, control, system, linearise)
    joints, hinges = space.arm.joints, (problem.still, problem.moving)
    cost += torque_cost(joints, problem.torque, barrier.stiffness, table, control, system, scratch, linearise)
    sampled, clearance = sampled_cost(
        space, hinges, problem.firmness, gaps, table, control, system, scratch, linearise
    )
    return cost + sampled, clearance


@kernel
def optimise_spline(
    space: CollisionSpace, problem: SplineProblem, control: Floats, samples: int, first_stage: int, steps: int
) -> tuple[float, float]:
    """Improve the control points in place. Return the log of the time scale, and the spheres' clearance."""
    gaps, dof, size = problem.gaps, control.shape[1], control.size
    rows = ORDERS * len(gaps) + 2 * samples + (2 * len(gaps) - 2 if math.isfinite(problem.torque) else 0)
    table = Table(
        np.empty((rows, 4)),
        np.empty(rows, np.int64),
        np.empty(samples),
        np.empty((rows, 4)),
        np.empty(samples),
    )
    system = NormalEquations(np.empty((size, 4 * dof)), np.empty(size + 1), np.empty(size + 1))
    work, trial = (
        _Workspace(np.empty(len(gaps) + 7), table, system, np.empty(4 * dof + 1)),
        np.empty(control.shape),
    )
    step, log_scale, clearance, duration = system.gradient, 0.0, 0.0, 0.0
    for gap in gaps:
        duration += gap
    pin_start(gaps, problem.state, control)
    for stage in range(first_stage, len(_STAGES)):
        # A firmer barrier is narrower too, or it would slow down what is within the limits.
        stiffness, width = _STAGES[stage]
        barrier = Barrier(stiffness * duration * problem.firmness, width / math.sqrt(problem.firmness))
        for _ in range(steps):
            cost, clearance = _cost(space, problem, barrier, control, log_scale, work, True)
            decrement = solve(
                system, FIXED * dof, size if problem.free_end else size - dof, not problem.free_end
            )
            length = min(1.0, _LARGEST_RESCALING / (abs(step[-1]) + 1e-12))
            for r in range(size):
                length = min(length, _LONGEST_STEP / (abs(step[r]) + 1e-12))
            accepted = False
            while not accepted and length * decrement > 1e-5 * duration:
                for r in range(size):
                    trial[r // dof, r % dof] = control[r // dof, r % dof] - length * step[r]
                value, room = _cost(
                    space, problem, barrier, trial, log_scale - length * step[-1], work, False
                )
                accepted = value < cost - 0.01 * length * decrement
                if not accepted:
                    length *= max(
                        0.15, min(0.6, 0.5 * length * decrement / (value - cost + length * decrement))
                    )
            if not accepted:
                break
            log_scale, clearance = log_scale - length * step[-1], room
            for r in range(size):
                control[r // dof, r % dof] = trial[r // dof, r % dof]
            if decrement < _CONVERGED[stage] * duration or not math.isfinite(decrement):
                break
    return log_scale, clearance
