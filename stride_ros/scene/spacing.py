"""Find the parts of a cloud that are sparsely sampled, and measure how far apart their points are."""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.scene.hashing import bucket, cell_key, cell_of, hash_table
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.vectors import Vector, cross, dot, read

DIRECTIONS = 54
"""A point has one neighbour in each of this many directions: three by three on each face of a cube."""

SMALLEST_CELL, LARGEST_CELL = 0.007, 0.01
"""A surface with a point in nearly every cube of such a size is dense [m]."""

_SEARCHES = (0.06, 0.016), (0.13, 0.033), (0.2, 0.2)
"""Each radius that is searched, and the largest spacing for which that is far enough [m]."""
_DENSE = 7  # of the nine columns about a cell
_NEAREST = 0.0075  # m: the direction of a nearer point is mostly noise
_LINE_WIDTH = 0.0055  # m: points within a strip this narrow lie on one line
_BETWEEN_LINES = 0.056  # m


@inline
def _coverage(occupied: Ints, i: int, j: int, k: int) -> int:
    """How many of nine columns through the 3 x 3 x 3 cells about a cell hold a point, along the best axis."""
    along_x, along_y, along_z = 0, 0, 0
    for di in range(3):
        for dj in range(3):
            byte = (k - 1) >> 3
            pair = (
                int(occupied[i + di - 1, j + dj - 1, byte])
                | int(occupied[i + di - 1, j + dj - 1, byte + 1]) << 8
            )
            column = pair >> ((k - 1) & 7) & 7
            along_x, along_y, along_z = (
                along_x | column << 3 * dj,
                along_y | column << 3 * di,
                along_z + (column > 0),
            )
    x_count, y_count = 0, 0
    for bit in range(9):
        x_count, y_count = x_count + (along_x >> bit & 1), y_count + (along_y >> bit & 1)
    return max(x_count, y_count, along_z)


@inline
def _is_dense(occupied: Ints, crowded: Ints, i: int, j: int, k: int) -> bool:
    """Whether a cell is in a dense surface, or on the rim of one. `crowded` cells hold two points or more."""
    own = _coverage(occupied, i, j, k)
    if own >= _DENSE or own < 2:
        return own >= _DENSE
    for near in range(27):
        a, b, c = i + near // 9 - 1, j + near // 3 % 3 - 1, k + near % 3 - 1
        if occupied[a, b, c >> 3] >> (c & 7) & 1:
            coverage = _coverage(occupied, a, b, c)
            if coverage == 9 or (coverage == 8 and _coverage(crowded, a, b, c) >= 4):
                return True
    return False


@kernel
def sparse_points(points: Floats, cell: float, low: Floats, high: Floats, new: int) -> tuple[Floats, Ints]:
    """Keep one of the points in each cell [m] of a box. Return those, and the indices of the sparse ones.

    Only the first `new` of the points can count as sparse.
    """
    corner, far = read(low, 0), read(high, 0)
    rows, columns, depth = cell_of(far - corner, cell)
    shape = rows + 5, columns + 5, (depth + 4) // 8 + 2
    occupied, crowded = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    kept, count, eligible = np.empty((len(points) + 1, 3), np.float32), 0, 0
    for n in range(len(points)):
        inside, left = read(points, n) - corner, far - read(points, n)
        if min(inside.x, inside.y, inside.z, left.x, left.y, left.z) >= 0:
            i, j, k = cell_of(inside, cell)
            place, bit = (i + 2, j + 2, (k + 2) >> 3), 1 << ((k + 2) & 7)
            kept[count, 0], kept[count, 1], kept[count, 2] = points[n, 0], points[n, 1], points[n, 2]
            count += not occupied[place] & bit
            eligible = count if n < new else eligible
            crowded[place] |= occupied[place] & bit
            occupied[place] |= bit
    sparse, found = np.empty(eligible, np.int64), 0
    for n in range(eligible):
        i, j, k = cell_of(read(kept, n) - corner, cell)
        if not _is_dense(occupied, crowded, i + 2, j + 2, k + 2):
            sparse[found], found = n, found + 1
    return kept[:count], sparse[:found]


def measure_spacing(points: Floats, sources: Ints) -> tuple[Floats, Ints]:
    """Each source's spacing [m], at its index among the points, and its neighbour in each direction, or -1.

    The spacing is the distance within which the neighbours span a surface rather than a line. For scan lines,
    it is the distance between the lines. It is 0 for the other points, and where there is no such surface.
    """
    spacings = np.zeros(len(points), np.float32)
    neighbours = np.empty((len(sources), DIRECTIONS), np.int32)
    rows = np.arange(len(sources))
    for radius, largest in _SEARCHES:
        if len(rows):
            _search(points, sources, rows, radius, spacings, neighbours)
            found = spacings[sources[rows]]
            rows = rows[(found == 0) | (found > largest)]
    return spacings, neighbours


@inline
def _direction(way: Vector) -> int:
    x, y, z = abs(way.x), abs(way.y), abs(way.z)
    if x >= max(y, z):
        face, u, v = 0 + (way.x < 0), way.y / x, way.z / x
    elif y >= z:
        face, u, v = 2 + (way.y < 0), way.x / y, way.z / y
    else:
        face, u, v = 4 + (way.z < 0), way.x / z, way.y / z
    return int(9 * face + 3 * ((u > -0.27) + (u > 0.27)) + (v > -0.27) + (v > 0.27))


@inner
def _spacing(points: Floats, source: int, neighbours: Ints, squares: Floats) -> float:
    point, least, normal = read(points, source), math.inf, read(points, source)
    for i in range(DIRECTIONS):
        if neighbours[i] >= 0 and squares[i] < least:
            for j in range(DIRECTIONS):
                if neighbours[j] >= 0 and j != i and squares[j] <= squares[i]:
                    a, b = read(points, neighbours[i]) - point, read(points, neighbours[j]) - point
                    across = cross(a, b)
                    if dot(across, across) > _LINE_WIDTH**2 * max(squares[i], dot(a - b, a - b)):
                        least, normal = squares[i], across * dot(across, across) ** -0.5
                        break
    if least == math.inf:
        return 0.0
    # Scan lines on both faces of a board span a surface across it. The next ones then lie to either side.
    above, below = math.inf, math.inf
    for i in range(DIRECTIONS):
        if neighbours[i] >= 0:
            height = dot(read(points, neighbours[i]) - point, normal)
            if height * height > 0.9 * squares[i]:
                above, below = (
                    (min(above, squares[i]), below) if height > 0 else (above, min(below, squares[i]))
                )
    return math.sqrt(max(least, above, below) if max(above, below) < _BETWEEN_LINES**2 else least)


@inline
def _near_bucket(cell: tuple[int, int, int], near: int, size: int) -> int:
    """The bucket of one of the 27 cells about a cell."""
    return bucket(
        cell_key(cell[0] + near // 9 - 1, cell[1] + near // 3 % 3 - 1, cell[2] + near % 3 - 1), size
    )


@kernel
def _buckets(points: Floats, sources: Ints, side: float) -> tuple[Ints, Ints]:
    """Sort the points near the sources into buckets. Return the starts and the order."""
    size = len(hash_table(16 * min(len(sources), 10_000)))
    wanted, starts = np.zeros(size, np.bool_), np.zeros(size + 2, np.int64)
    for source in sources:
        for near in range(27):
            wanted[_near_bucket(cell_of(read(points, source), side), near, size)] = True
    kept, count = np.empty((len(points), 2), np.int32), 0
    for n in range(len(points)):
        here = _near_bucket(cell_of(read(points, n), side), 13, size)
        if wanted[here]:
            kept[count, 0], kept[count, 1], count = n, here, count + 1
            starts[here + 2] += 1
    starts, order = np.cumsum(starts), np.empty(count, np.int64)
    for n in range(count):
        order[starts[kept[n, 1] + 1]] = kept[n, 0]
        starts[kept[n, 1] + 1] += 1
    return starts, order


@kernel
def _search(
    points: Floats, sources: Ints, rows: Ints, radius: float, spacings: Floats, neighbours: Ints
) -> None:
    """Fill in those rows' neighbours within `radius`, and their spacings."""
    starts, order = _buckets(points, sources[rows], radius)
    sorted_points, size = np.empty((len(order), 3), np.float32), len(starts) - 2
    for at, n in enumerate(order):
        sorted_points[at, 0], sorted_points[at, 1], sorted_points[at, 2] = (
            points[n, 0],
            points[n, 1],
            points[n, 2],
        )
    squares = np.empty(DIRECTIONS)
    for row in rows:
        point, nearest = read(points, sources[row]), neighbours[row]
        nearest[:], squares[:] = -1, radius * radius
        for near in range(27):
            here = _near_bucket(cell_of(point, radius), near, size)
            for at in range(starts[here], starts[here + 1]):
                way = read(sorted_points, at) - point
                square = dot(way, way)
                if _NEAREST**2 < square < radius * radius:
                    side = _direction(way)
                    if square < squares[side]:
                        nearest[side], squares[side] = order[at], square
        spacings[sources[row]] = _spacing(points, sources[row], nearest, squares)
