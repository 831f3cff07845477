"""The cost term for obstacles, self-collision and the path constraint."""

from __future__ import annotations

from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import collision_cost
from stride_ros.planning.costs.term import CostWeights, PathSamples, SampleGradient
from stride_ros.simd.jit import inline
from stride_ros.simd.lanes import Lanes, spread, sqrt, stack


@inline
def collision_term(
    space: CollisionSpace, weights: CostWeights, samples: PathSamples, gradient: SampleGradient
) -> tuple[Lanes, Lanes]:
    """The spheres' hinge cost. It depends on the joint positions alone."""
    dof = len(space.arm.joints)
    cost, least = collision_cost(
        space, samples.frames, weights.hinge, gradient.q, stack(spread(0.0), dof + 1)
    )
    scale = 1.0 / sqrt(2.0 * cost + 1e-9)  # Gauss-Newton's, for a cost that is half a square.
    for j in range(dof):
        gradient.contact[j] = gradient.q[j] * scale
    return cost, least
