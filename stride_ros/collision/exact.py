"""Exact distances from a moving part of the arm to a shape or to another part.

`other` numbers both: the world's shapes come first, then the arm's parts.
"""

from __future__ import annotations

import math
from typing import Any

from stride_ros.collision.gjk import HULL, TRIANGLE, Solid, gap
from stride_ros.collision.space import Space
from stride_ros.scene.packed import BOX, MESH
from stride_ros.scene.sdf import box_distance
from stride_ros.simd.frames import Frame, read_frame, relative
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import Lanes, Stack, sqrt, stack
from stride_ros.simd.vectors import Vector, dot, read, vector


@inline
def carrier(space: Space, other: int) -> int:
    """The frame of the chain that `other` rides on."""
    shapes = len(space.world.shapes)
    return 0 if other < shapes else int(space.arm.parts[other - shapes].frame)


@inline
def seen_from(space: Space, other: int, frames: Stack, frame: int) -> Frame:
    """A frame of the chain, in the frame in which `other` is at rest."""
    if other < len(space.world.shapes):
        return relative(read_frame(space.world.shapes[other].frame), frames[frame])
    return relative(frames[carrier(space, other)], frames[frame])


@inline
def rough_distance(space: Space, other: int, point: Vector) -> Lanes:
    """A quick lower bound on the distance from points in the frame of `other`."""
    shapes = space.world.shapes
    if other < len(shapes):
        return box_distance(read(shapes[other].half, 0), point)[0]
    part = space.arm.parts[other - len(shapes)]
    apart = point - read(part.centre, 0)
    return sqrt(dot(apart, apart)) - part.radius


@inner
def distance(
    space: Space, other: int, part: Any, early: Frame, late: Frame, too_close: float, enough: float
) -> float:
    """As `gjk.gap`, with both poses in the frame of `other`."""
    world, vertices, zero = space.world, space.arm.vertices, vector(0, 0, 0)
    if other >= len(world.shapes):
        still = space.arm.parts[other - len(world.shapes)]
        hull = Solid(HULL, read(still.centre, 0), zero, zero, still.first, still.last)
        return gap(hull, part, vertices, early, late, too_close, enough)
    shape = world.shapes[other]
    if shape.kind != MESH:
        primitive = Solid(int(shape.kind) + 0, zero, read(shape.half, 0), zero, 0, 0)
        return gap(primitive, part, vertices, early, late, too_close, enough)
    waiting, count, least = stack(0, 64), 1, math.inf
    waiting[0] = 1
    while count and least > 0 and least >= too_close:
        count -= 1
        node, wanted = waiting[count], min(least, enough)
        if node >= shape.triangle_count:
            corners = world.triangles[shape.first_triangle + node - shape.triangle_count]
            triangle = Solid(TRIANGLE, read(corners, 0), read(corners, 1), read(corners, 2), 0, 0)
            least = min(least, gap(triangle, part, vertices, early, late, too_close, wanted))
            continue
        box = world.nodes[shape.first_triangle + node]
        if (
            gap(
                Solid(BOX, read(box, 0), read(box, 1), zero, 0, 0),
                part,
                vertices,
                early,
                late,
                wanted,
                wanted,
            )
            < wanted
        ):
            waiting[count], waiting[count + 1] = 2 * node, 2 * node + 1
            count += 2
    return min(least, enough)
