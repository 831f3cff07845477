"""A quick proof that a part is clear of something in fifteen intervals at once, by a separating plane each.

It tries one direction for each interval, which mostly serves. Where it does not, GJK looks for a better one.
"""

from __future__ import annotations

import math
from typing import Any

from stride_ros.arrays import Floats
from stride_ros.collision.space import CollisionSpace
from stride_ros.scene.sdf import box_distance
from stride_ros.simd.frames import Frame, unrotate
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import WIDTH, Lanes, following, smaller, spread, sqrt
from stride_ros.simd.vectors import Vector, dot, read, vector

_ROUNDING = 0.001  # m: ten times what float32 loses on the largest shape


@inline
def next_instant(value: Vector) -> Vector:
    """Each lane's right-hand neighbour."""
    return vector(following(value.x), following(value.y), following(value.z))


@inner
def _lowest(vertices: Floats, part: Any, direction: Vector) -> Lanes:
    """How far along each direction a part's hull begins."""
    even = odd = spread(math.inf)
    x, y, z = direction.x, direction.y, direction.z
    for n in range(part.first, part.last):
        for k in range(0, WIDTH, 2):
            even = smaller(even, x * vertices[n, 0, k] + y * vertices[n, 1, k] + z * vertices[n, 2, k])
            odd = smaller(
                odd, x * vertices[n, 0, k + 1] + y * vertices[n, 1, k + 1] + z * vertices[n, 2, k + 1]
            )
    return smaller(even, odd)


@inner
def separation(space: CollisionSpace, other: int, part: Any, poses: Frame, centre: Vector) -> Lanes:
    """A lower bound on the distance from `other` to the hull of a part at each two successive poses.

    The poses, and a point amid the part in each interval, are in the frame of `other`.
    """
    shapes, vertices = space.world.shapes, space.arm.vertices
    if other < len(shapes):
        half = read(shapes[other].half, 0)
        away = box_distance(half, centre)[1]
        level = abs(away.x) * half.x + abs(away.y) * half.y + abs(away.z) * half.z + part.margin
    else:
        still = space.arm.parts[other - len(shapes)]
        away = centre - read(still.centre, 0)
        away *= 1.0 / (sqrt(dot(away, away)) + 1e-9)
        level = (still.padding + part.padding) - _lowest(vertices, still, -away)
    later = next_instant(poses[0]), next_instant(poses[1]), next_instant(poses[2]), next_instant(poses[3])
    early = dot(poses[3], away) + _lowest(vertices, part, unrotate(poses, away))
    late = dot(later[3], away) + _lowest(vertices, part, unrotate(later, away))
    return smaller(early, late) - level - _ROUNDING
