"""What a cost term is given, and what it returns.

A term is a function `term(space, weights, samples, gradient)` of sixteen samples along a path. It fills
all of `gradient`, and returns its cost and the least clearance that it saw, or infinity.
"""

from __future__ import annotations

from typing import NamedTuple

from stride_ros.collision.spheres import Hinge
from stride_ros.simd.lanes import Stack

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
    """A cost's derivatives by the `q`, `slope` and `bend` of each joint."""

    q: Stack
    slope: Stack
    bend: Stack
