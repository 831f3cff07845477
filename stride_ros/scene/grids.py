"""The signed distances of a surface on a grid. They steer paths, and never decide that one is safe."""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.vectors import cross, dot, read

_FAR = 1e6  # cells
_BATCH = 10_000  # Triangles, which stay in the processor's cache.


def signed_distances(corners: Floats, counts: tuple[int, ...], cell: float) -> Floats:
    """A centred grid for (T, 3, 3) corners, which must keep clear of its outermost cells."""
    nearest = np.full((*counts, 4), _FAR, np.float32)
    middle = (np.array(counts, np.float32) - 1) / 2
    for first in range(0, len(corners), _BATCH):
        _mark_surface((corners[first : first + _BATCH] / np.float32(cell) + middle).astype("f4"), nearest)
    signs = _sides(nearest)
    _spread_nearest(nearest)
    distances: Floats = np.sqrt(nearest[..., 3]) * signs.reshape(counts) * np.float32(cell)
    return distances


@inline
def _offer(nearest: Floats, i: int, j: int, k: int, x: float, y: float, z: float) -> None:
    """A cell keeps the nearest point that it is offered, and its squared distance. Lengths are in cells."""
    square = (x - i) ** 2 + (y - j) ** 2 + (z - k) ** 2
    if square < nearest[i, j, k, 3]:
        nearest[i, j, k, 0], nearest[i, j, k, 1], nearest[i, j, k, 2], nearest[i, j, k, 3] = x, y, z, square


@kernel
def _mark_surface(corners: Floats, nearest: Floats) -> None:
    """Offer points, at most half a cell apart, to the cells that they lie in."""
    for t in range(len(corners)):
        a, b, c = read(corners, t, 0), read(corners, t, 1), read(corners, t, 2)
        for _ in range(2):
            if dot(b - a, b - a) < max(dot(c - b, c - b), dot(a - c, a - c)):
                a, b, c = b, c, a
        normal, base = cross(b - a, c - a), math.sqrt(dot(b - a, b - a)) + 1e-9
        rows, columns = int(2 * math.sqrt(dot(normal, normal)) / base) + 1, int(2 * base) + 1
        for row in range(rows + 1):
            left, right = a + (c - a) * (row / rows), b + (c - b) * (row / rows)
            for column in range(columns + 1):
                p = left + (right - left) * (column / columns)
                _offer(nearest, int(p.x + 0.5), int(p.y + 0.5), int(p.z + 0.5), p.x, p.y, p.z)


@kernel
def _sides(nearest: Floats) -> Floats:
    """For each cell in turn, -1 if the marked cells close it off from the first, and otherwise 1."""
    cells, depth = nearest.reshape(-1, 4), nearest.shape[2]
    signs, waiting, count = np.empty(len(cells), np.float32), np.empty(len(cells), np.int32), 1
    for n in range(len(cells)):
        signs[n] = 1.0 if cells[n, 3] < _FAR else -1.0
    signs[0], waiting[0], layer = 1.0, 0, depth * nearest.shape[1]
    while count:
        count -= 1
        here = waiting[count]
        # A step off one face comes in at the opposite one, which is outside too.
        for n in here + layer, here - layer, here + depth, here - depth, here + 1, here - 1:
            if 0 <= n < len(cells) and signs[n] < 0:
                signs[n], waiting[count], count = 1.0, n, count + 1
    return signs


@kernel
def _spread_nearest(nearest: Floats) -> None:
    """Sweep from two opposite corners, twice, offering each cell the points of the neighbours behind it."""
    rows, columns, depth, _ = nearest.shape
    for step in 1, -1, 1, -1:
        for row in range(rows):
            for column in range(columns):
                for level in range(depth):
                    i, j, k = row, column, level
                    if step < 0:
                        i, j, k = rows - 1 - i, columns - 1 - j, depth - 1 - k
                    for a, b, c in (i - step, j, k), (i, j - step, k), (i, j, k - step):
                        if 0 <= a < rows and 0 <= b < columns and 0 <= c < depth:
                            point = read(nearest, a, b, c)
                            _offer(nearest, i, j, k, point.x, point.y, point.z)
