"""The cost of nearing the joints' torque limits, at the knots, where the accelerations peak."""

from __future__ import annotations

from stride_ros.arrays import Floats, Records
from stride_ros.planning.kinodynamic.banded import NormalEquations, add_square
from stride_ros.planning.kinodynamic.costs import Table, weighted_sum
from stride_ros.planning.kinodynamic.spline import ORDERS
from stride_ros.robot.dynamics import GRAVITY, inverse_dynamics
from stride_ros.robot.kinematics import base_frame, forward
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import WIDTH, Stack, bits, lane, skip, spread, stack, with_lane

_NUDGES = 0.002, 0.01, 1.0  # of a position, a velocity and an acceleration, for single precision


@inner
def _torques(joints: Records, states: Stack, torque: Stack) -> None:
    dof = len(joints)
    frames = stack(base_frame(), dof + 1)
    forward(joints, states, frames)
    inverse_dynamics(joints, frames, skip(states, dof), skip(states, 2 * dof), GRAVITY, torque)


@inner
def overloads(joints: Records, states: Stack, most: Stack, torque: Stack, slopes: Stack) -> bool:
    """Fill `torque` for sixteen states, and tell whether any is past `most`.

    Args:
        states: The positions, then the velocities, then the accelerations.
        slopes: Filled only on an overload, with every torque's derivative by each of the `states` in turn.
            Few motions get there, so these are finite differences.
    """
    dof, past = len(joints), 0
    _torques(joints, states, torque)
    for j in range(dof):
        past |= bits(abs(torque[j]) > most[j])
    for n in range(3 * dof if past else 0):
        kept, nudge = states[n], _NUDGES[n // dof]
        states[n] = kept + nudge
        _torques(joints, states, skip(slopes, n * dof))
        states[n] = kept
        for j in range(dof):
            slopes[n * dof + j] = (slopes[n * dof + j] - torque[j]) * (1 / nudge)
    return past != 0


@inner
def torque_cost(
    joints: Records,
    aim: float,
    stiffness: float,
    table: Table,
    control: Floats,
    system: NormalEquations,
    scratch: Floats,
    linearise: bool,
) -> float:
    """A penalty past the share `aim` of each limit, at the knots that the table has rows for."""
    dof, zero, gaps, cost = len(joints), spread(0.0), len(control) - 1, 0.0
    states, most, torque = stack(zero, 3 * dof), stack(zero, dof), stack(zero, dof)
    slopes, begin = stack(zero, 3 * dof * dof), ORDERS * gaps + 2 * len(table.times)
    count = (len(table.rows) - begin) // 2
    for chunk in range(0, count, WIDTH):
        for n in range(3 * dof):
            states[n], most[n % dof] = zero, spread(aim * joints[n % dof].torque)
            for k in range(WIDTH):
                row = _knot_row(begin, min(chunk + k, count - 1), n // dof)
                states[n] = with_lane(
                    states[n], k, weighted_sum(table.rows, row, control, table.firsts[row], n % dof)
                )
        if not overloads(joints, states, most, torque, slopes):
            continue
        for k in range(min(WIDTH, count - chunk)):
            first = table.firsts[ORDERS * (chunk + k)]
            for j in range(dof):
                value = float(lane(torque[j], k)) / joints[j].torque
                excess = max(abs(value) - aim, 0.0)
                cost += 0.5 * stiffness * excess * excess
                if linearise and excess:
                    scratch.fill(0.0)
                    pull = (stiffness if value > 0 else -stiffness) * excess / joints[j].torque
                    for n in range(3 * dof):
                        row, slope = (
                            _knot_row(begin, chunk + k, n // dof),
                            pull * lane(slopes[n * dof + j], k),
                        )
                        for i in range(4):
                            scratch[i * dof + n % dof] += slope * table.rows[row, i]
                        scratch[-1] += slope * weighted_sum(table.rows_by_scale, row, control, first, n % dof)
                    add_square(system, first * dof, scratch, 0.5 * stiffness * excess * excess)
    return cost


@inner
def _knot_row(begin: int, gap: int, order: int) -> int:
    """The table's row for a derivative at the end of a gap. The acceleration's bound is its value there."""
    return ORDERS * gap + 2 if order == 2 else begin + 2 * gap + order
