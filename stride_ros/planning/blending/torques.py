"""The cost of nearing the joints' torque limits, at the knots, where the accelerations peak."""

from __future__ import annotations

from stride_ros.arrays import Floats, Records
from stride_ros.planning.blending.costs import BlendProblem
from stride_ros.planning.blending.segments import Segments, add_knot_term
from stride_ros.planning.kinodynamic.banded import NormalEquations
from stride_ros.planning.kinodynamic.costs import Barrier
from stride_ros.planning.kinodynamic.torques import overloads
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import WIDTH, lane, spread, stack, with_lane


@inner
def torque_cost(
    joints: Records,
    problem: BlendProblem,
    barrier: Barrier,
    gaps: Floats,
    segments: Segments,
    system: NormalEquations,
) -> float:
    """A penalty past `problem.torques`."""
    dof, zero, cubics, count, cost = len(joints), spread(0.0), segments.cubics, len(segments.weights), 0.0
    states, most, torque = stack(zero, 3 * dof), stack(zero, dof), stack(zero, dof)
    by_state, slopes = stack(zero, 3 * dof * dof), stack(0.0, 3 * dof)
    for first in range(1, count, WIDTH):
        for j in range(dof):
            q = v = a = limit = zero
            for k in range(WIDTH):
                g = min(first + k, count - 1)
                q, v = with_lane(q, k, cubics[g, 0, 0, j]), with_lane(v, k, cubics[g, 0, 1, j] / gaps[g + 2])
                a = with_lane(a, k, 2 * cubics[g, 0, 2, j] / gaps[g + 2] ** 2)
                limit = with_lane(limit, k, joints[j].torque * (problem.torques[g] - barrier.width))
            states[j], states[dof + j], states[2 * dof + j], most[j] = q, v, a, limit
        past = overloads(joints, states, most, torque, by_state)
        for k in range(min(WIDTH, count - first) if past else 0):
            g = first + k
            for j in range(dof):
                value = float(lane(torque[j], k))
                excess = (abs(value) - lane(most[j], k)) / joints[j].torque
                if excess > 0:
                    stiffness, per_unit = (
                        barrier.stiffness * problem.gaps[g + 2],
                        (1 if value > 0 else -1) / joints[j].torque,
                    )
                    for n in range(3 * dof):
                        slopes[n] = per_unit * lane(by_state[n * dof + j], k)
                    cost += 0.5 * stiffness * excess * excess
                    add_knot_term(system, segments, g, gaps[g + 2], slopes, stiffness * excess, stiffness)
    return cost
