"""Find the centres of noisy scan lines, and of points that were measured many times over.

Noise spreads such samples into tubes and clumps, which up close look like small dense surfaces. Their centres
show how sparse the sampling really is.
"""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.scene.hashing import cell_key, cell_of, hash_table, slot
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.vectors import Vector, dot, read, vector

_CELL = 0.016  # m
_WINDOW = 0.023  # m: the radius within which points are averaged
_LINE_DEVIATION = 0.0064  # m: the largest standard deviation across a line
_SURFACE_DEVIATION = 0.009  # m: with this much in two directions, no nearby window shows a line
_LEAST_POINTS = 10  # in a window; fewer are closed as they are
_AGREEMENT = 0.9  # the share of a window's points that must be on lines, as a surface can look thin by chance
_MOST_CELLS = 1 << 18
_UNKNOWN, _LINE, _OTHER = range(3)


@kernel
def _cells(points: Floats, low: Floats, high: Floats) -> tuple[Ints, Ints, Floats]:
    """A hash table of the occupied cells, each one's row, and rows of their centroid and count."""
    most = min(len(points), _MOST_CELLS)
    keys, cells, count = hash_table(most), np.empty((most, 4)), 0
    rows = np.empty(len(keys), np.int32)
    for n in range(len(points)):
        point = read(points, n)
        inside, left = point - read(low, 0), read(high, 0) - point
        if min(inside.x, inside.y, inside.z, left.x, left.y, left.z) < 0:
            continue
        i, j, k = cell_of(point, _CELL)
        at = slot(keys, cell_key(i, j, k))
        if keys[at] < 0:
            if count == most:
                continue
            keys[at], rows[at], count = cell_key(i, j, k), count, count + 1
            cells[rows[at]] = 0
        for axis in range(3):
            cells[rows[at], axis] += points[n, axis]
        cells[rows[at], 3] += 1
    for row in range(count):
        for axis in range(3):
            cells[row, axis] /= cells[row, 3]
    return keys, rows, cells[:count]


@inline
def _spans_surface(squares: Vector, products: Vector, deviation: float) -> bool:
    """Whether two eigenvalues of a covariance exceed `deviation` squared, by Descartes' rule of signs.

    `squares` is its diagonal, and `products` its entries yz, zx and xy.
    """
    a, b, c = squares.x - deviation**2, squares.y - deviation**2, squares.z - deviation**2
    u, v, w = products.x, products.y, products.z
    trace, minors = a + b + c, a * b + b * c + c * a - dot(products, products)
    determinant = a * b * c + 2 * u * v * w - a * u * u - b * v * v - c * w * w
    return int(trace > 0) + int(trace * minors > 0) + int(minors * determinant > 0) >= 2


@inner
def _window(keys: Ints, rows: Ints, cells: Floats, centre: Vector, members: Ints) -> int:
    """Write the rows of the cells about a point into `members`, and return how many there are."""
    (i, j, k), size = cell_of(centre, _CELL), 0
    for near in range(27):
        at = slot(keys, cell_key(i + near // 9 - 1, j + near // 3 % 3 - 1, k + near % 3 - 1))
        if keys[at] >= 0:
            way = read(cells, rows[at]) - centre
            members[size] = rows[at]
            size += dot(way, way) < _WINDOW**2
    return size


@inline
def _moments(cells: Floats, members: Ints, size: int, centre: Vector) -> tuple[float, Vector, Vector, Vector]:
    """The count, mean and covariance (as for `_spans_surface`) of a window's points."""
    count, total, squares, products = 1e-9, centre * 0.0, centre * 0.0, centre * 0.0
    for n in range(size):
        way, weight = read(cells, members[n]) - centre, cells[members[n], 3]
        count, total = count + weight, total + way * weight
        squares, products = squares + _squares(way) * weight, products + _products(way) * weight
    share = 1 / count
    mean = total * share
    return count, centre + mean, squares * share - _squares(mean), products * share - _products(mean)


@inline
def _squares(v: Vector) -> Vector:
    return vector(v.x * v.x, v.y * v.y, v.z * v.z)


@inline
def _products(v: Vector) -> Vector:
    return vector(v.y * v.z, v.z * v.x, v.x * v.y)


@kernel
def line_centres(points: Floats, low: Floats, high: Floats) -> Floats:
    """(M, 3) points along the centres of the lines and clumps among those of (N, 3) points that are in a box.

    Mean shift takes each cell to the centre of its line, or from a surface's rim into the surface.
    """
    keys, rows, cells = _cells(points, low, high)
    centres, kinds = np.empty((len(cells), 3), np.float32), np.full(len(cells), _UNKNOWN)
    members = np.empty(27, np.int64)
    for row in range(len(cells)):
        if kinds[row] != _UNKNOWN:
            continue
        centre, kinds[row] = read(cells, row), _LINE
        for step in range(3):
            size = _window(keys, rows, cells, centre, members)
            count, centre, squares, products = _moments(cells, members, size, centre)
            if _spans_surface(squares, products, _SURFACE_DEVIATION if step < 2 else _LINE_DEVIATION):
                kinds[row] = _OTHER
                if step == 0 and 16 * cells[row, 3] > count:  # Not a stray between two lines.
                    for n in range(size):
                        kinds[members[n]] = _OTHER
                break
        if count < _LEAST_POINTS:
            kinds[row] = _OTHER
        centres[row, 0], centres[row, 1], centres[row, 2] = centre.x, centre.y, centre.z
    agreed = np.zeros(len(cells), np.bool_)
    for row in range(len(cells)):
        if kinds[row] != _LINE:
            continue
        balance = 0.0
        for n in range(_window(keys, rows, cells, read(centres, row), members)):
            balance += cells[members[n], 3] * ((kinds[members[n]] == _LINE) - _AGREEMENT)
        agreed[row] = balance > 0
    return centres[agreed]
