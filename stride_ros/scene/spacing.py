"""Find the parts of a cloud that are sparsely sampled, and measure how far apart their points are."""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.scene.hashing import bucket, cell_key, cell_of, hash_table, is_first, slot
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.vectors import Vector, cross, dot, read

DIRECTIONS = 54
"""A point has one neighbour in each of this many directions: three by three on each face of a cube."""

SMALLEST_CELL, LARGEST_CELL = 0.007, 0.01
"""A surface with a point in nearly every cube of such a size is dense [m]."""

_SEARCHES = (0.06, 0.016), (0.13, 0.033), (0.2, 0.2)
"""Each radius that is searched, and the largest spacing for which that is far enough [m]."""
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
def _is_dense(occupied: Ints, i: int, j: int, k: int, full: int) -> bool:
    """Whether a cell is in a dense surface, or on its rim: beside a cell whose coverage is `full`."""
    own = _coverage(occupied, i, j, k)
    if own >= 7 or own < 3:
        return own >= 7
    for near in range(27):
        a, b, c = i + near // 9 - 1, j + near // 3 % 3 - 1, k + near % 3 - 1
        if occupied[a, b, c >> 3] >> (c & 7) & 1 and _coverage(occupied, a, b, c) >= full:
            return True
    return False


@kernel
def sparse_points(points: Floats, cell: float, low: Floats, high: Floats, new: int) -> Ints:
    """The indices of sparsely sampled points in a box, at most one to a cell [m], among the first `new`."""
    corner, far = read(low, 0), read(high, 0)
    rows, columns, depth = cell_of(far - corner, cell)
    occupied = np.zeros((rows + 5, columns + 5, (depth + 4) // 8 + 2), np.uint8)
    firsts, count = np.empty((new + 1, 4), np.int32), 0
    for n in range(len(points)):
        inside, left = read(points, n) - corner, far - read(points, n)
        if min(inside.x, inside.y, inside.z, left.x, left.y, left.z) >= 0:
            i, j, k = cell_of(inside, cell)
            i, j, k = i + 2, j + 2, k + 2
            firsts[count, 0], firsts[count, 1], firsts[count, 2], firsts[count, 3] = n, i, j, k
            count += (n < new) & ~occupied[i, j, k >> 3] >> (k & 7) & 1
            occupied[i, j, k >> 3] |= 1 << (k & 7)
    full = 8 if cell < LARGEST_CELL else 9  # In a cloud that is dense on the whole, a doubtful cell is a rim.
    sparse, found = np.empty(count, np.int64), 0
    for n in range(count):
        if not _is_dense(occupied, firsts[n, 1], firsts[n, 2], firsts[n, 3], full):
            sparse[found], found = firsts[n, 0], found + 1
    return sparse[:found]


def measure_spacing(points: Floats, sources: Ints, cell: float, low: Floats) -> tuple[Floats, Ints]:
    """Each source's spacing [m], at its index among the points, and its neighbour in each direction, or -1.

    The spacing is the distance within which the neighbours span a surface rather than a line. For scan lines,
    it is the distance between the lines. A neighbour gets the spacing of the source in its cell, and
    any other point 0.
    """
    spacings = np.zeros(len(points), np.float32)
    neighbours = np.empty((len(sources), DIRECTIONS), np.int32)
    rows = np.arange(len(sources))
    for radius, largest in _SEARCHES:
        if len(rows):
            _search(points, sources, rows, radius, spacings, neighbours)
            found = spacings[sources[rows]]
            rows = rows[(found == 0) | (found > largest)]
    _share_spacings(points, sources, neighbours, spacings, cell, low)
    return spacings, neighbours


@kernel
def _share_spacings(
    points: Floats, sources: Ints, neighbours: Ints, spacings: Floats, cell: float, low: Floats
) -> None:
    keys = hash_table(len(sources))
    by_cell = np.zeros(len(keys), np.float32)
    for source in sources:
        i, j, k = cell_of(read(points, source) - read(low, 0), cell)
        at = slot(keys, cell_key(i, j, k))
        keys[at], by_cell[at] = cell_key(i, j, k), spacings[source]
    for other in neighbours.reshape(-1):
        if other >= 0 and spacings[other] == 0:
            i, j, k = cell_of(read(points, other) - read(low, 0), cell)
            spacings[other] = by_cell[slot(keys, cell_key(i, j, k))]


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
    """Thin the points near the sources, and sort them into buckets. Return the starts and the order."""
    size, keys = len(hash_table(16 * min(len(sources), 10_000))), hash_table(1 << 15)
    wanted, starts = np.zeros(size, np.bool_), np.zeros(size + 2, np.int64)
    for source in sources:
        for near in range(27):
            wanted[_near_bucket(cell_of(read(points, source), side), near, size)] = True
    kept, count = np.empty((len(points), 2), np.int32), 0
    for n in range(len(points)):
        here = _near_bucket(cell_of(read(points, n), side), 13, size)
        if wanted[here]:
            i, j, k = cell_of(read(points, n), max(side / 40, 0.004))
            if is_first(keys, cell_key(i, j, k)):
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
