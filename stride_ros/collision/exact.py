"""Exact distances from a convex part of the arm to an obstacle's shape or to another part.

One index, `other`, covers both: the world's shapes come first, then the arm's parts.
"""

from __future__ import annotations

import math
from typing import Any

from stride_ros.arrays import Floats
from stride_ros.collision.gjk import HULL, TRIANGLE, ConvexShape, farthest_point, gjk_distance
from stride_ros.collision.space import CollisionSpace
from stride_ros.scene.packed import BOX, CUBES, MESH, SPHERE
from stride_ros.scene.sdf import box_distance
from stride_ros.simd.frames import Frame, place, read_frame, relative
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import Lanes, Stack, sqrt, stack
from stride_ros.simd.vectors import Vector, dot, read, vector

_ADJACENT = 0.0005  # m: what is this near a resting part counts as its support surface
_ROUGHNESS = 0.004  # m: and so does what rises no more than this above the part's lowest point


@inline
def carrier(space: CollisionSpace, other: int) -> int:
    """The frame of the chain that `other` is fixed in."""
    shapes = len(space.world.shapes)
    return 0 if other < shapes else int(space.arm.parts[other - shapes].frame)


@inline
def seen_from(space: CollisionSpace, other: int, frames: Stack, frame: int) -> Frame:
    """A frame of the chain, expressed in the frame of `other`."""
    if other < len(space.world.shapes):
        return relative(read_frame(space.world.shapes[other].frame), frames[frame])
    return relative(frames[carrier(space, other)], frames[frame])


@inline
def rough_distance(space: CollisionSpace, other: int, point: Vector) -> Lanes:
    """A quick lower bound on the distance from points in the frame of `other`."""
    shapes = space.world.shapes
    if other < len(shapes):
        return box_distance(read(shapes[other].half, 0), point)[0]
    part = space.arm.parts[other - len(shapes)]
    apart = point - read(part.centre, 0)
    return sqrt(dot(apart, apart)) - part.radius


@inline
def _walk_on(
    part: Any, piece: Any, is_settled: bool, gap: float, least: float, too_close: float
) -> tuple[float, int]:
    """A step through a part's tree of pieces: the least gap so far, and the next piece, or -1 at the end.

    A piece that is settled counts with its own gap. Otherwise the pieces below it come next.
    """
    following = piece.first_piece
    if is_settled:
        least, following = min(gap, least), piece.last_piece
    return least, following if following < part.last_piece and least >= too_close and least > 0 else -1


@inner
def distance(
    space: CollisionSpace, other: int, part: Any, early: Frame, late: Frame, too_close: float, enough: float
) -> float:
    """`gjk_distance` between `other` and a part at two poses, both in the frame of `other`.

    Where the part's hull is nearer than `enough`, the tighter pieces below it count in its place.
    """
    shapes, piece, least = len(space.world.shapes), part, math.inf
    still = space.arm.parts[max(other - shapes, 0)]
    margin = float(part.margin if other < shapes else still.padding + part.padding)
    while True:
        wanted, is_leaf = min(least, enough), piece.first_piece == piece.last_piece
        bounds = (too_close if is_leaf else wanted) + margin, wanted + margin
        if other < shapes:
            gap = shape_distance(space, other, piece, early, late, bounds[0], bounds[1], -1, 0) - margin
        else:
            gap = _part_distance(space, still, piece, early, late, bounds[0], bounds[1]) - margin
        least, following = _walk_on(part, piece, is_leaf or gap >= wanted, gap, least, too_close)
        if following < 0:
            return least
        piece = space.arm.pieces[following]


@inner
def _part_distance(
    space: CollisionSpace, still: Any, piece: Any, early: Frame, late: Frame, too_close: float, enough: float
) -> float:
    """`distance` to another part. Its own pieces are tried only against a `piece` that has none left."""
    zero, other, least = vector(0, 0, 0), still, math.inf
    while True:
        wanted = min(least, enough)
        is_leaf = other.first_piece == other.last_piece or piece.first_piece != piece.last_piece
        hull = ConvexShape(HULL, read(other.centre, 0), zero, zero, other.first, other.last)
        gap = gjk_distance(
            hull, piece, space.arm.vertices, early, late, too_close if is_leaf else wanted, wanted
        )
        least, following = _walk_on(still, other, is_leaf or gap >= wanted, gap, least, too_close)
        if following < 0:
            return least
        other = space.arm.pieces[following]


@inner
def _is_support_surface(support: Any, leaf: ConvexShape, part: Any, vertices: Floats) -> bool:
    """Whether a triangle or a point lies under the resting part, or touches it."""
    normal, rest = read(support.normal, 0), read_frame(support.pose)
    if dot(farthest_point(leaf, vertices, normal), normal) <= support.level + _ROUGHNESS:
        return True
    return gjk_distance(leaf, part, vertices, rest, rest, _ADJACENT, _ADJACENT) < _ADJACENT


@inner
def shape_distance(
    space: CollisionSpace,
    other: int,
    part: Any,
    early: Frame,
    late: Frame,
    too_close: float,
    enough: float,
    support: int,
    surface: int,
) -> float:
    """`distance` to one of the world's shapes.

    With a row of `space.supports` in place of -1, only its support surface counts if `surface` is 1, and only
    the rest of the shape if it is 0. A primitive is all support surface.
    """
    world, vertices, zero = space.world, space.arm.vertices, vector(0, 0, 0)
    shape = world.shapes[other]
    if shape.kind < MESH:
        if support >= 0 and not surface:
            return enough
        primitive = ConvexShape(int(shape.kind), zero, read(shape.half, 0), zero, 0, 0)
        return gjk_distance(primitive, part, vertices, early, late, too_close, enough)
    waiting, count, least = stack(0, 64), 1, math.inf
    waiting[0] = 1
    one, another = place(early, read(part.centre, 0)), place(late, read(part.centre, 0))
    middle, radius = (one + another) * 0.5, part.radius + 0.5 * dot(one - another, one - another) ** 0.5
    while count and least > 0 and least >= too_close:
        count -= 1
        node, wanted = waiting[count], min(least, enough)
        if node >= shape.triangle_count:
            corners = world.triangles[shape.first_triangle + node - shape.triangle_count]
            for corner in range(1 if shape.kind == MESH else 3):
                a, size = read(corners, corner), vector(shape.radius, shape.radius, shape.radius)
                if shape.kind == MESH:
                    leaf = ConvexShape(TRIANGLE, a, read(corners, 1), read(corners, 2), 0, 0)
                else:
                    leaf = ConvexShape(BOX if shape.kind == CUBES else SPHERE, a, size, zero, 0, 0)
                if (
                    support < 0
                    or _is_support_surface(space.supports[support], leaf, part, vertices) == surface
                ):
                    least = min(least, gjk_distance(leaf, part, vertices, early, late, too_close, wanted))
            continue
        row = shape.first_triangle + node
        centre, half = read(world.nodes, row, 0), read(world.nodes, row, 1)
        apart = middle - centre
        x, y, z = (
            max(abs(apart.x) - half.x, 0.0),
            max(abs(apart.y) - half.y, 0.0),
            max(abs(apart.z) - half.z, 0.0),
        )
        if x * x + y * y + z * z >= (radius + wanted) ** 2:
            continue
        # A box that is large beside the part would seldom be ruled out, and its children are cheaper to try.
        box, large = ConvexShape(BOX, centre, half, zero, 0, 0), min(half.x, half.y, half.z) > radius
        if large or gjk_distance(box, part, vertices, early, late, wanted, wanted) < wanted:
            waiting[count], waiting[count + 1] = 2 * node, 2 * node + 1
            count += 2
    return min(least, enough)
