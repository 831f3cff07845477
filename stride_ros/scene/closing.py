"""Close the gaps of a sparsely sampled surface, so that a finger cannot pass between its points.

This is a local alpha shape: a triangle of neighbouring points is filled with more points if a ball of radius
alpha can rest on it. Alpha follows the local spacing, so an opening of several spacings stays open.
"""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.scene.hashing import cell_key, hash_table, is_first
from stride_ros.scene.spacing import DIRECTIONS, LARGEST_CELL, SMALLEST_CELL, measure_spacing, sparse_points
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.vectors import Vector, cross, dot, read

_WIDEST_SPACING = 0.062  # m: scan lines 5 cm apart measure up to this
_LARGEST_IN_VIEW = 0.04  # m: enough for pixels 5 cm apart. A larger ball joins outlines across openings.
_PITCH = 1.4  # radii between added points, at which their balls leave no hole
_SMALLEST_GAP = 1.15  # radii: a triangle with a smaller circumcircle is closed already


def gap_points(
    points: Floats,
    radius: float,
    box: tuple[Floats, Floats],
    new: int | None = None,
    viewpoint: Floats | None = None,
) -> Floats:
    """The (M, 3) points that close the gaps between (N, 3) float32 points, as balls of `radius` [m].

    Args:
        box: The low and the high corner of the part of the cloud to close.
        new: Close only the gaps around this many leading points.
        viewpoint: The (3,) place from which the points were seen, if there is one. Only its side is closed.
    """
    cell = min(max(2 * radius, SMALLEST_CELL), LARGEST_CELL)
    points, sources = sparse_points(points, cell, *box, len(points) if new is None else new)
    if not len(sources):
        return np.zeros((0, 3), np.float32)
    spacings, neighbours = measure_spacing(points, sources)
    eye = np.zeros(0) if viewpoint is None else np.array(viewpoint, float)
    return _rasterise(
        points, _alpha_triangles(points, sources, spacings, neighbours, radius, eye), _PITCH * radius
    )


@inline
def _alpha(points: Floats, source: int, spacings: Floats, neighbours: Ints) -> float:
    """The ball's radius: the spacing of a regular sample, and up to twice that of a random one.

    It goes by the second largest spacing nearby, so that a stray point is not joined to a dense surface.
    """
    own = spacings[source]
    least, second, most = own, 0.0, own
    for other in neighbours:
        if other >= 0 and spacings[other] > 0:
            apart, spacing = read(points, other) - read(points, source), spacings[other]
            if dot(apart, apart) < (3 * own) ** 2:
                least, second, most = min(least, spacing), max(second, min(most, spacing)), max(most, spacing)
    return (
        min(1.05 * second + 1.6 * (second - least), 2.0 * second)
        if second and least < _WIDEST_SPACING
        else 0.0
    )


@inline
def _ball_rests(offsets: Floats, count: int, centre: Vector, up: Vector, alpha: float) -> bool:
    """Whether a ball on the circle about `centre` through the origin, on the side `up`, holds no point.

    Points well under the circle do not count: they are the other face of a board.
    """
    square = dot(centre, centre)
    middle, depth = centre + up * math.sqrt(max(alpha * alpha - square, 0.0)), 0.002 + 0.1 * math.sqrt(square)
    for n in range(count):
        point = read(offsets, n)
        if dot(point - middle, point - middle) < (0.98 * alpha) ** 2 and dot(point, up) > -depth:
            return False
    return True


@kernel
def _alpha_triangles(
    points: Floats, sources: Ints, spacings: Floats, neighbours: Ints, radius: float, eye: Floats
) -> Ints:
    """(T, 3) indices of the triangles about each source on which an empty ball rests."""
    triangles, offsets, numbers = [0][:0], np.empty((DIRECTIONS, 3)), np.empty(DIRECTIONS, np.int64)
    for row, source in enumerate(sources):
        alpha, count = _alpha(points, source, spacings, neighbours[row]), 0
        alpha = min(alpha, _LARGEST_IN_VIEW) if len(eye) else alpha
        for other in neighbours[row]:
            if other >= 0:
                a = read(points, other) - read(points, source)
                offsets[count, 0], offsets[count, 1], offsets[count, 2], numbers[count] = a.x, a.y, a.z, other
                count += dot(a, a) < 4 * alpha * alpha
        for i in range(count):
            for j in range(i):
                a, b = read(offsets, i), read(offsets, j)
                normal = cross(a, b)
                area, sides = dot(normal, normal), dot(a, a) * dot(b, b) * dot(a - b, a - b)
                if not (_SMALLEST_GAP * radius) ** 2 * 4 * area < sides < alpha * alpha * 4 * area:
                    continue
                centre = cross(b * dot(a, a) - a * dot(b, b), normal) * (0.5 / area)
                up = normal * area**-0.5
                if len(eye) and dot(up, read(eye, 0) - read(points, source)) < 0:
                    up = -up
                if _ball_rests(offsets, count, centre, up, alpha) or (
                    not len(eye) and _ball_rests(offsets, count, centre, -up, alpha)
                ):
                    triangles.append(source)
                    triangles.append(numbers[i])
                    triangles.append(numbers[j])
    return np.array(triangles).reshape(-1, 3)


@kernel
def _rasterise(points: Floats, triangles: Ints, pitch: float) -> Floats:
    """Where the lines of one lattice meet the triangles, so that overlapping triangles share points."""
    filled, point = [np.float32(0)][:0], np.empty(3, np.float32)
    keys = hash_table(min(8 * len(triangles), 1 << 20))
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        normal = cross(read(points, b) - read(points, a), read(points, c) - read(points, a))
        w = (
            0
            if abs(normal.x) > max(abs(normal.y), abs(normal.z))
            else 1
            if abs(normal.y) > abs(normal.z)
            else 2
        )
        u, v = (w + 1) % 3, (w + 2) % 3
        au, av = points[a, u] / pitch, points[a, v] / pitch
        bu, bv, cu, cv = (
            points[b, u] / pitch,
            points[b, v] / pitch,
            points[c, u] / pitch,
            points[c, v] / pitch,
        )
        scale = 1 / ((bu - au) * (cv - av) - (cu - au) * (bv - av))
        for i in range(math.ceil(min(au, bu, cu)), math.floor(max(au, bu, cu)) + 1):
            for j in range(math.ceil(min(av, bv, cv)), math.floor(max(av, bv, cv)) + 1):
                to_b = ((i - au) * (cv - av) - (cu - au) * (j - av)) * scale
                to_c = ((bu - au) * (j - av) - (i - au) * (bv - av)) * scale
                if min(to_b, to_c, 1 - to_b - to_c) < -1e-6:
                    continue
                depth = (
                    points[a, w] + to_b * (points[b, w] - points[a, w]) + to_c * (points[c, w] - points[a, w])
                )
                if is_first(keys, 3 * cell_key(i, j, math.floor(depth / pitch + 0.37)) + w):
                    point[u], point[v], point[w] = i * pitch, j * pitch, depth
                    for axis in range(3):
                        filled.append(point[axis])
    return np.array(filled).reshape(-1, 3)
