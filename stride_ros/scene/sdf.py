"""Signed distance [m] from sixteen points to a shape, negative inside, with its gradient."""

from __future__ import annotations

import math
from typing import Any

from stride_ros.arrays import Floats
from stride_ros.scene.packed import BOX, CONE, CYLINDER, SPHERE, World
from stride_ros.simd.frames import read_frame, unrotate
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import (
    Lanes,
    bits,
    copysign,
    highest,
    larger,
    load,
    pick,
    rounded,
    smaller,
    spread,
    sqrt,
    where,
)
from stride_ros.simd.vectors import Vector, dot, read, vector

_TINY = 1e-12


@inline
def into_shape(shape: Any, point: Vector) -> Vector:
    frame = read_frame(shape.frame)
    return unrotate(frame, point - frame[3])


@inline
def box_distance(half: Vector, point: Vector) -> tuple[Lanes, Vector]:
    x, y, z = abs(point.x) - half.x, abs(point.y) - half.y, abs(point.z) - half.z
    depth = smaller(larger(x, larger(y, z)), 0.0)
    # Inside, only the nearest face keeps a share of the normal.
    face = depth - 1e-7
    away = vector(larger(x - face, 0.0), larger(y - face, 0.0), larger(z - face, 0.0))
    length = sqrt(dot(away, away))
    signed = vector(copysign(away.x, point.x), copysign(away.y, point.y), copysign(away.z, point.z))
    return length + face, signed * (1.0 / (length + _TINY))


@inline
def _round_distance(kind: int, half: Vector, point: Vector) -> tuple[Lanes, Vector]:
    """Cylinders and cones, from their section. Beyond a cone's edges this is a lower bound."""
    radial = sqrt(point.x * point.x + point.y * point.y) + _TINY
    if kind == CYLINDER:
        distance, normal = box_distance(vector(half.x, 1e3, half.z), vector(radial, 0.0, point.z))
    else:
        slant = math.sqrt(half.x * half.x + 4 * half.z * half.z) + _TINY
        outward, upward = 2 * half.z / slant, half.x / slant
        side, base = radial * outward + (point.z - half.z) * upward, -half.z - point.z
        distance = larger(side, base)
        normal = vector(where(side > base, outward, 0.0), 0.0, where(side > base, upward, -1.0))
    scale = normal.x / radial
    return distance, vector(point.x * scale, point.y * scale, normal.z)


@inline
def _grid_place(coordinate: Lanes, cell: float, count: float) -> tuple[Lanes, Lanes, Lanes]:
    """The cell, the place in it, and the distance past the grid, along one axis."""
    free = coordinate * (1 / cell) + (count - 1) / 2
    held = smaller(larger(free, 0.001), count - 1.001)
    index = rounded(held - 0.5)
    return index, held - index, (free - held) * cell


@inner
def _grid_distance(shape: Any, cells: Floats, point: Vector) -> tuple[Lanes, Vector]:
    counts = read(shape.grid_counts, 0)
    i, u, past_x = _grid_place(point.x, shape.cell, counts.x)
    j, v, past_y = _grid_place(point.y, shape.cell, counts.y)
    k, w, past_z = _grid_place(point.z, shape.cell, counts.z)
    distance, slope = spread(0.0), point * 0.0
    for corner in range(4):
        di, dj = corner >> 1, corner & 1
        place = ((i + di) * counts.y + (j + dj)) * counts.z + k
        below = pick(cells, shape.first_cell, place)
        rise = pick(cells, shape.first_cell + 1, place) - below
        value, along_x, along_y = below + rise * w, u if di else 1.0 - u, v if dj else 1.0 - v
        distance += value * along_x * along_y
        slope += vector(
            value * along_y * (2 * di - 1), value * along_x * (2 * dj - 1), rise * along_x * along_y
        )
    distance, slope = distance * shape.grid_scale, slope * shape.grid_scale
    # Past the grid, measure to the surface point that is nearest to the grid's border.
    past, away = vector(past_x, past_y, past_z), slope * (abs(distance) / shape.cell)
    whole = sqrt(distance * distance + dot(past, past) + 2.0 * abs(dot(past, away))) + _TINY
    return copysign(whole, distance), (away + past) * (1.0 / whole)


@inline
def signed_distance(shape: Any, cells: Floats, point: Vector) -> tuple[Lanes, Vector]:
    """The point and the gradient are in the shape's frame. For meshes both are approximate."""
    half = read(shape.half, 0)
    if shape.kind == BOX:
        return box_distance(half, point)
    if shape.kind == SPHERE:
        length = sqrt(dot(point, point)) + _TINY
        return length - half.x, point * (1.0 / length)
    if shape.kind == CYLINDER or shape.kind == CONE:
        return _round_distance(shape.kind, half, point)
    return _grid_distance(shape, cells, point)


@inline
def enclosing_box(centre: Vector, radius: Lanes) -> tuple[Vector, Vector]:
    """The low and high corner of an upright box about sixteen spheres."""
    low, high = radius - centre, centre + radius
    return (
        -vector(highest(low.x), highest(low.y), highest(low.z)),
        vector(highest(high.x), highest(high.y), highest(high.z)),
    )


@inline
def overlapping(world: World, block: int, low: Vector, high: Vector) -> int:
    """Which of a block's sixteen shapes may reach into an upright box, as bits."""
    bounds = world.bounds
    along_x = (load(bounds, block, 0) <= high.x) & (load(bounds, block, 3) >= low.x)
    along_y = (load(bounds, block, 1) <= high.y) & (load(bounds, block, 4) >= low.y)
    found: int = bits(
        along_x & along_y & (load(bounds, block, 2) <= high.z) & (load(bounds, block, 5) >= low.z)
    )
    return found


@inline
def moving_shapes(world: World, block: int) -> int:
    """Which of a block's sixteen shapes move, as bits."""
    found: int = bits(load(world.bounds, block, 3) < -1e30)
    return found
