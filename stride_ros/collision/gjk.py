"""The distance between two convex solids, by Gilbert, Johnson and Keerthi's method.

Every figure returned is the width of a gap measured along some direction, so it is a true lower bound
however the iteration fares.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from stride_ros.arrays import Floats
from stride_ros.scene.packed import BOX, CONE, CYLINDER, SPHERE
from stride_ros.simd.frames import Frame, place, unrotate
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import bits, first_bit, highest, lane, larger, load, spread, where
from stride_ros.simd.vectors import Vector, cross, dot, read, vector

TRIANGLE, HULL = -1, -2
_PRECISION = 2e-6  # m


class ConvexShape(NamedTuple):
    """A convex shape at rest: a triangle, a primitive or a hull.

    A triangle has the corners a, b and c. A primitive has its centre at a and the half sides b. A hull has a
    range of blocks of vertices, and a is a point in it.
    """

    kind: int
    a: Vector
    b: Vector
    c: Vector
    first: int
    last: int


@inline
def hull_support(vertices: Floats, first: int, last: int, direction: Vector) -> Vector:
    """The vertex farthest along a direction, from (blocks, 3, 16) vertices."""
    best, blocks = spread(-math.inf), spread(first)
    for block in range(first, last):
        reach = dot(
            vector(load(vertices, block, 0), load(vertices, block, 1), load(vertices, block, 2)), direction
        )
        blocks, best = where(reach > best, block, blocks), larger(reach, best)
    k = first_bit(bits(best >= highest(best))) & 15
    block = int(lane(blocks, k))
    return vector(vertices[block, 0, k], vertices[block, 1, k], vertices[block, 2, k])


@inline
def farthest_point(shape: ConvexShape, vertices: Floats, unit: Vector) -> Vector:
    """The support function: a shape's farthest point along a unit direction."""
    kind, a, b, c, first, last = shape
    if kind == HULL:
        return hull_support(vertices, first, last, unit)
    if kind == TRIANGLE:
        better = a if dot(a, unit) > dot(b, unit) else b
        return better if dot(better, unit) > dot(c, unit) else c
    if kind == BOX:
        return a + vector(math.copysign(b.x, unit.x), math.copysign(b.y, unit.y), math.copysign(b.z, unit.z))
    if kind == SPHERE:
        return a + unit * b.x
    scale = b.x / (math.sqrt(unit.x * unit.x + unit.y * unit.y) + 1e-30)
    rim = vector(unit.x * scale, unit.y * scale, math.copysign(b.z, unit.z) if kind == CYLINDER else -b.z)
    return a + (vector(0, 0, b.z) if kind == CONE and b.z * unit.z > dot(rim, unit) else rim)


@inline
def _nearest_on_edge(w: Vector, p: Vector) -> Vector:
    edge = p - w
    return w + edge * min(1.0, max(0.0, -dot(w, edge) / (dot(edge, edge) + 1e-300)))


@inline
def _nearest_on_face(w: Vector, p: Vector, q: Vector) -> Vector:
    """The origin's projection onto a triangle, or w if that falls outside it."""
    normal = cross(p - w, q - w)
    if dot(cross(w, p), normal) > 0 and dot(cross(p, q), normal) > 0 and dot(cross(q, w), normal) > 0:
        return normal * (dot(w, normal) / dot(normal, normal))
    return w


@inner
def gjk_distance(
    shape: ConvexShape,
    part: Any,
    vertices: Floats,
    early: Frame,
    late: Frame,
    too_close: float,
    enough: float,
) -> float:
    """A lower bound on the distance from a shape to the convex hull of a part at two poses.

    It is the distance itself, unless that lies below `too_close` or above `enough`. Overlap gives at most 0.
    """
    nearest = place(early, read(part.centre, 0)) - shape.a
    if shape.kind >= 0:  # From the nearest point of the bounding box: the centre of a table is a poor start.
        half = shape.b * 0.99
        x, y, z = nearest.x, nearest.y, nearest.z
        nearest -= vector(
            min(half.x, max(-half.x, x)), min(half.y, max(-half.y, y)), min(half.z, max(-half.z, z))
        )
    if dot(nearest, nearest) < 1e-18:
        nearest = vector(0, 0, 1)
    simplex, size, bound, reach = (nearest, nearest, nearest), 0, -math.inf, math.sqrt(dot(nearest, nearest))
    for _ in range(48):
        unit = nearest * (1 / reach)
        one = place(early, hull_support(vertices, part.first, part.last, -unrotate(early, unit)))
        other = place(late, hull_support(vertices, part.first, part.last, -unrotate(late, unit)))
        w = (one if dot(one, unit) < dot(other, unit) else other) - farthest_point(shape, vertices, unit)
        bound = max(bound, dot(w, unit))
        if bound >= enough or (size > 0 and reach - bound < _PRECISION):
            break
        # The point of the new simplex nearest the origin lies on a vertex, edge or face that includes w.
        nearest, kept, kept_size = w, (w, w, w), 1
        for i in range(size):
            candidate = _nearest_on_edge(w, simplex[i])
            if dot(candidate, candidate) < dot(nearest, nearest):
                nearest, kept, kept_size = candidate, (w, simplex[i], w), 2
            for j in range(i):
                candidate = _nearest_on_face(w, simplex[i], simplex[j])
                if dot(candidate, candidate) < dot(nearest, nearest):
                    nearest, kept, kept_size = candidate, (w, simplex[i], simplex[j]), 3
        before, reach = reach, math.sqrt(dot(nearest, nearest))
        if reach < max(too_close, _PRECISION) or (size > 0 and reach >= before):
            break
        simplex, size = kept, kept_size
    return bound
