"""The cost term for obstacles, self-collision and the path constraint."""

from __future__ import annotations

from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import collision_cost
from stride_ros.planning.costs.term import CostWeights, PathSamples, SampleGradient
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import Lanes, spread, stack


@inner
def collision_term(
    space: CollisionSpace, weights: CostWeights, samples: PathSamples, gradient: SampleGradient
) -> tuple[Lanes, Lanes]:
    """The spheres' hinge cost. It depends on the joint positions alone."""
    dof = len(space.arm.joints)
    for j in range(dof):
        gradient.slope[j] = gradient.bend[j] = spread(0.0)
    return collision_cost(space, samples.frames, weights.hinge, gradient.q, stack(spread(0.0), dof + 1))
