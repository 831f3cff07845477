"""A cloud's distance grid. It is exact near the points, and filled in from a coarser grid farther away."""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    first_bit,
    lane_numbers,
    larger,
    load,
    smaller,
    spread,
    sqrt,
    store,
    where,
)

COARSE = 4
"""Fine cells to a coarse one."""
BAND = 6
"""How many cells from a point its distance is written."""

_SLICES = 4  # To a cell along x. A point counts as lying in the middle of its slice.
_FAR = 1e3


def grid_counts(sides: Floats, cell: float) -> Ints:
    """The shape of a grid about a box, in whole coarse cells, and along z in whole vectors."""
    steps = np.array([COARSE, COARSE, WIDTH])
    return np.asarray(np.ceil((sides / cell + 2 * (BAND + 3)) / steps).astype(int) * steps)


def distance_grid(
    fine: Floats, coarse: Floats, counts: Ints, cell: float, radius: float, half: float
) -> Floats:
    """A centred grid of the distances to balls of `radius`, or to cubes of this `half` side.

    `fine` and `coarse` are (N, 3) float32 centres, one for each cell of that size that has any.
    """
    rows, columns, depth = inner = counts // COARSE
    rough = np.full(
        (rows + 2 * BAND, columns + 2 * BAND, -(-(depth + 2 * BAND) // WIDTH) * WIDTH), BAND**2, np.float32
    )
    _lower(coarse, COARSE * cell, (inner - 1) / 2 + BAND, half, rough)
    grid = np.empty(counts, np.float32)
    _refine(rough, grid)
    _lower(fine, cell, (counts - 1) / 2, half, grid)
    _to_metres(grid.reshape(-1), cell, radius)
    return grid


@inline
def _span(middle: float, half: float, size: int) -> tuple[int, int]:
    return max(0, math.floor(middle - half) - BAND + 1), min(size, int(middle + half) + BAND + 1)


@inline
def _store_least(value: Lanes, flat: Floats, at: int) -> None:
    # A plain minimum compiles to a masked store, which is slow on AMD's AVX2 processors.
    old = load(flat, at)
    store(old + smaller(value - old, 0.0), flat, at)


@kernel
def _lower(points: Floats, cell: float, origin: Floats, half: float, squares: Floats) -> None:
    """Lower a grid of squared distances, in cells, within `BAND` cells of each point's cube.

    The square is a sum over the axes. So the points of a slice first meet in one plane, and only that is
    spread along x.
    """
    (rows, columns, depth), scale, half = squares.shape, 1 / cell, half / cell
    last, earlier = np.full(rows * _SLICES, -1, np.int32), np.empty(len(points), np.int32)
    for n in range(len(points)):
        x, y = points[n, 0] * scale + origin[0], points[n, 1] * scale + origin[1]
        if 0 <= x < rows and 0 <= y < columns and 0 <= points[n, 2] * scale + origin[2] < depth:
            earlier[n], last[int(x * _SLICES)] = last[int(x * _SLICES)], n
    plane, touched = np.full(columns * depth, _FAR, np.float32), np.zeros(columns, np.int64)
    along, sideways, flat = np.empty(rows, np.float32), np.empty(columns, np.float32), squares.reshape(-1)
    for number, n in enumerate(last):
        if n < 0:
            continue
        while n >= 0:
            y, z = points[n, 1] * scale + origin[1], points[n, 2] * scale + origin[2]
            (left, right), (bottom, top) = _span(y, half, columns), _span(z, half, depth)
            for j in range(left, right):
                sideways[j] = max(abs(j - y) - half, 0.0) ** 2
                touched[j] |= (2 << (top - 1) // WIDTH) - (1 << bottom // WIDTH)
            for k in range(bottom // WIDTH * WIDTH, top, WIDTH):
                upward = larger(abs(lane_numbers() + (k - z)) - half, 0.0)
                for j in range(left, right):
                    _store_least(upward * upward + sideways[j], plane, j * depth + k)
            n = earlier[n]
        x = (number + 0.5) / _SLICES
        back, front = _span(x, half, rows)
        for i in range(back, front):
            along[i] = max(abs(i - x) - half, 0.0) ** 2
        for j in range(columns):
            while touched[j]:
                k = first_bit(touched[j]) * WIDTH
                touched[j] &= touched[j] - 1
                across = load(plane, j * depth + k)
                store(spread(_FAR), plane, j * depth + k)
                for i in range(back, front):
                    _store_least(across + along[i], flat, (i * columns + j) * depth + k)


@kernel
def _refine(coarse: Floats, fine: Floats) -> None:
    """Fill the fine grid with the coarse one's squared distances, where they exceed the fine band."""
    (rows, columns, depth), flat = fine.shape, coarse.reshape(-1)
    for i in range(rows):
        for j in range(columns):
            start = ((i // COARSE + BAND) * coarse.shape[1] + j // COARSE + BAND) * coarse.shape[2] + BAND
            for k in range(0, depth, WIDTH):
                first = start + k // COARSE
                value = spread(flat[first])
                for step in range(1, WIDTH // COARSE):
                    value = where(lane_numbers() >= step * COARSE, flat[first + step], value)
                store(larger(value * COARSE**2, BAND**2), fine, i, j, k)


@kernel
def _to_metres(squares: Floats, cell: float, radius: float) -> None:
    for at in range(0, len(squares), WIDTH):
        store(larger(sqrt(load(squares, at)) * cell - radius, 0.0), squares, at)
