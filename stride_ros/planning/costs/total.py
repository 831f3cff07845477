"""The sum of the cost terms along a whole path."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from stride_ros.arrays import Floats, Records
from stride_ros.collision.space import CollisionSpace
from stride_ros.planning.costs.collision import collision_term
from stride_ros.planning.costs.duration import duration_term
from stride_ros.planning.costs.term import (
    BOUND_MARGIN,
    PARTS,
    CostWeights,
    PathSamples,
    SampleGradient,
    gradient_in,
)
from stride_ros.robot.kinematics import base_frame, forward
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import WIDTH, Lanes, highest, load, smaller, spread, stack, store, total
from stride_ros.trajectory.splines import PINNED, Basis, sample_path

_Term = Callable[[CollisionSpace, CostWeights, PathSamples, SampleGradient], tuple[Lanes, Lanes]]

TERMS: list[_Term] = [collision_term, duration_term]


def summed(first: _Term, second: _Term) -> _Term:
    """Two terms as one. Numba cannot loop over functions, so the list is folded before it is compiled."""

    @inline
    def both(
        space: CollisionSpace, weights: CostWeights, samples: PathSamples, gradient: SampleGradient
    ) -> tuple[Lanes, Lanes]:
        dof = len(space.arm.joints)
        other = gradient_in(stack(spread(0.0), PARTS * dof), dof)
        cost, clearance = first(space, weights, samples, gradient)
        other_cost, other_clearance = second(space, weights, samples, other)
        for n in range(PARTS * dof):
            gradient.q[n] += other.q[n]  # The parts follow each other in memory.
        return cost + other_cost, smaller(clearance, other_clearance)

    return both


_all_terms = reduce(summed, TERMS)


@inner
def path_cost(
    space: CollisionSpace,
    basis: Basis,
    weights: CostWeights,
    path: Floats,
    gradient: Floats,
    curvatures: Floats | None = None,
) -> tuple[float, float]:
    """Return the cost and the spheres' least clearance, and fill in the gradient by the control points.

    Args:
        curvatures: (3, dof, samples) room for the last three parts of each `SampleGradient`.
    """
    joints, table, zero = space.arm.joints, basis.weights, spread(0.0)
    count, dof, samples = len(path), len(joints), table.shape[2]
    q, slope, bend = stack(zero, dof), stack(zero, dof), stack(zero, dof)
    room = stack(zero, PARTS * dof)
    frames, sums = stack(base_frame(), dof + 1), stack(zero, count * dof)
    for i in range(count * dof):
        sums[i] = zero
    costs, least = zero, spread(weights.hinge.soft)
    for chunk in range(samples // WIDTH):
        sample_path(basis, path, chunk, q, slope, bend)
        forward(joints, q, frames)
        by = gradient_in(room, dof)
        value, clearance = _all_terms(space, weights, PathSamples(q, slope, bend, frames), by)
        costs, least = costs + value, smaller(clearance, least)
        if curvatures is not None:
            for part in range(3):
                for j in range(dof):
                    store(by.contact[part * dof + j], curvatures, part, j, chunk * WIDTH)
        for i in range(basis.bands[chunk, 0], basis.bands[chunk, 1]):
            at = chunk * WIDTH
            on_q, on_slope, on_bend = load(table, i, 0, at), load(table, i, 1, at), load(table, i, 2, at)
            for j in range(dof):
                sums[i * dof + j] += by.q[j] * on_q + by.slope[j] * on_slope + by.bend[j] * on_bend
    scale = weights.duration / samples
    cost = total(costs) * scale
    for i in range(count):
        for j in range(dof):
            gradient[i, j] = 0.0
            if PINNED <= i < count - PINNED and not joints[j].idle:
                lower, upper = joints[j].lower + BOUND_MARGIN, joints[j].upper - BOUND_MARGIN
                past = path[i, j] - min(upper, max(lower, path[i, j]))
                cost += 0.5 * weights.bounds * past * past
                gradient[i, j] = total(sums[i * dof + j]) * scale + weights.bounds * past
    return cost, -float(highest(-least))


@inner
def clip_to_bounds(joints: Records, path: Floats) -> None:
    """Bring the free control points within the joints' bounds, and an idle joint's to its start."""
    for i in range(PINNED, len(path) - PINNED):
        for j in range(len(joints)):
            lower, upper = joints[j].lower + BOUND_MARGIN / 2, joints[j].upper - BOUND_MARGIN / 2
            path[i, j] = path[0, j] if joints[j].idle else min(upper, max(lower, path[i, j]))
