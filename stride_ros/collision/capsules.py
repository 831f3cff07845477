"""The distance between two capsules of the arm's self-collision model, for sixteen configurations at once."""

from __future__ import annotations

from typing import Any

from stride_ros.arrays import Floats
from stride_ros.simd.frames import Frame, place
from stride_ros.simd.jit import inline
from stride_ros.simd.lanes import Lanes, larger, smaller
from stride_ros.simd.vectors import Vector, dot, vector


@inline
def _axis(capsule: Any, vertices: Floats, frame: Frame) -> tuple[Vector, Vector]:
    """One end of a capsule's axis in the base frame, and the step to the other end."""
    n = capsule.first
    start = place(frame, vector(vertices[n, 0, 0], vertices[n, 1, 0], vertices[n, 2, 0]))
    return start, place(frame, vector(vertices[n, 0, 1], vertices[n, 1, 1], vertices[n, 2, 1])) - start


@inline
def _share(numerator: Lanes, denominator: Lanes) -> Lanes:
    return smaller(larger(numerator / larger(denominator, 1e-12), 0.0), 1.0)


@inline
def closest_points(
    first: Any, second: Any, vertices: Floats, first_frame: Frame, second_frame: Frame
) -> tuple[Vector, Vector]:
    """The points, in the base frame, at which the axes of two capsules come nearest to each other."""
    p, u = _axis(first, vertices, first_frame)
    q, v = _axis(second, vertices, second_frame)
    uu, uv, vv, up, vp = dot(u, u), dot(u, v), dot(v, v), dot(u, p - q), dot(v, p - q)
    t = _share(uv * _share(uv * vp - vv * up, uu * vv - uv * uv) + vp, vv)
    return p + u * _share(uv * t - up, uu), q + v * t
