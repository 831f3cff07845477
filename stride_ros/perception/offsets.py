"""How points stand off the nearest surface among some shapes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.perception.range_image import load_points
from stride_ros.scene.packed import MESH, World
from stride_ros.scene.sdf import enclosing_box, into_shape, overlapping, signed_distance
from stride_ros.simd.frames import read_frame, rotate, vector_lane
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, Stack, bits, first_bit, lane, spread, stack
from stride_ros.simd.vectors import Vector, cross, dot, read, vector


@inline
def _from_edge(point: Vector, a: Vector, b: Vector) -> Vector:
    along = dot(point - a, b - a) / (dot(b - a, b - a) + 1e-30)
    return point - a - (b - a) * min(1.0, max(0.0, along))


@inline
def _shorter(first: Vector, second: Vector) -> Vector:
    return first if dot(first, first) < dot(second, second) else second


@inline
def _from_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> Vector:
    normal, p, q, r = cross(b - a, c - a), a - point, b - point, c - point
    if min(dot(cross(p, q), normal), dot(cross(q, r), normal), dot(cross(r, p), normal)) > 0:
        return normal * (-dot(p, normal) / dot(normal, normal))
    return _shorter(_from_edge(point, a, b), _shorter(_from_edge(point, b, c), _from_edge(point, c, a)))


@inline
def _from_mesh(world: World, shape: Any, point: Vector, reach: float, waiting: Stack) -> Vector:
    """The exact offset from a mesh, for which its grid is too coarse; or one longer than `reach`."""
    nearest, count, waiting[0] = vector(1.001 * reach, 0.0, 0.0), 1, 1
    while count:
        count -= 1
        node = waiting[count]
        if node >= shape.triangle_count:
            corners = world.triangles[shape.first_triangle + node - shape.triangle_count]
            nearest = _shorter(
                nearest, _from_triangle(point, read(corners, 0), read(corners, 1), read(corners, 2))
            )
            continue
        apart = point - read(world.nodes, shape.first_triangle + node, 0)
        half = read(world.nodes, shape.first_triangle + node, 1)
        outside = vector(
            max(abs(apart.x) - half.x, 0.0), max(abs(apart.y) - half.y, 0.0), max(abs(apart.z) - half.z, 0.0)
        )
        if dot(outside, outside) < dot(nearest, nearest):
            waiting[count], waiting[count + 1], count = 2 * node, 2 * node + 1, count + 2
    return nearest


@kernel
def surface_offsets(points: Floats, world: World, reach: float) -> tuple[Floats, Floats]:
    """Each point's (N, 3) offset from the nearest surface, and its (N,) distance, negative inside [m].

    The distance is infinite past `reach`.
    """
    offsets, distances = np.zeros((len(points), 3), np.float32), np.full(len(points), np.inf, np.float32)
    flat, waiting = points.reshape(-1), stack(0, 64)
    for first in range(0, len(points), WIDTH):
        point, valid = load_points(flat, first), (1 << min(WIDTH, len(points) - first)) - 1
        low, high = enclosing_box(point, spread(reach))
        for block in range(len(world.bounds)):
            near = overlapping(world, block, low, high)
            while near:
                shape = world.shapes[block * WIDTH + first_bit(near)]
                near &= near - 1
                local = into_shape(shape, point)
                rough, normal = signed_distance(shape, world.cells, local)
                close = bits(rough < reach + shape.cell) & valid
                while close:
                    k = first_bit(close)
                    close &= close - 1
                    distance = float(lane(rough, k))
                    offset = vector_lane(normal, k) * distance
                    if shape.kind == MESH and distance > -reach:
                        offset = _from_mesh(world, shape, vector_lane(local, k), reach, waiting)
                        distance = math.copysign(math.sqrt(dot(offset, offset)), distance)
                    if distance < min(distances[first + k], reach):
                        offset, n = rotate(read_frame(shape.frame), offset), first + k
                        offsets[n, 0], offsets[n, 1], offsets[n, 2], distances[n] = (
                            offset.x,
                            offset.y,
                            offset.z,
                            distance,
                        )
    return offsets, distances
