"""What a cost term is given, and what it returns.

A term is a function `term(space, weights, samples, gradient)` of sixteen samples along a path. It fills
its parts of `gradient`, which is zero, and returns its cost and the least clearance that it saw, or infinity.
"""

from __future__ import annotations

from typing import NamedTuple

from stride_ros.collision.spheres import Hinge
from stride_ros.simd.jit import inline
from stride_ros.simd.lanes import Stack, skip, spread

BOUND_MARGIN = 0.005
"""How far inside the joint bounds a path's free control points are kept [rad]."""


class CostWeights(NamedTuple):
    """The weights of the cost terms.

    Attributes:
        hinge: The margins and weights of the collision cost.
        duration: A guess at the motion's time [s], which makes the other weights independent of speed.
    """

    hinge: Hinge
    smoothness: float
    bounds: float
    duration: float


class PathSamples(NamedTuple):
    """Joint positions, their first and second derivatives along the path, and the frames of the chain."""

    q: Stack
    slope: Stack
    bend: Stack
    frames: Stack


class SampleGradient(NamedTuple):
    """A cost's derivatives by the `q`, `slope` and `bend` of each joint, and estimates of its curvature.

    The estimates only shape the optimiser's steps, so rough ones will do.

    Attributes:
        contact: The second derivatives by `q` are this vector's outer product with itself.
        slope_curvature, bend_curvature: The second derivative by each joint's own slope, and bend.
    """

    q: Stack
    slope: Stack
    bend: Stack
    contact: Stack
    slope_curvature: Stack
    bend_curvature: Stack


PARTS = len(SampleGradient._fields)


@inline
def gradient_in(room: Stack, dof: int) -> SampleGradient:
    """A gradient of zeros, in a stack of `PARTS * dof` lanes."""
    for n in range(PARTS * dof):
        room[n] = spread(0.0)
    curvatures = skip(room, 3 * dof), skip(room, 4 * dof), skip(room, 5 * dof)
    return SampleGradient(room, skip(room, dof), skip(room, 2 * dof), *curvatures)
