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


@inline
def _distances_along(row: int, half: float, along: Floats) -> tuple[int, int]:
    """Write the squared distances along x from each slice of a row. Return the span of the rows written."""
    back = _span(row + 0.5 / _SLICES, half, len(along))[0]
    front = _span(row + 1 - 0.5 / _SLICES, half, len(along))[1]
    for part in range(_SLICES):
        x = row + (part + 0.5) / _SLICES
        first, last = _span(x, half, len(along))
        for i in range(back, front):
            along[i, part] = max(abs(i - x) - half, 0.0) ** 2 if first <= i < last else _FAR
    return back, front


@kernel
def _lower(points: Floats, cell: float, origin: Floats, half: float, squares: Floats) -> None:
    """Lower a grid of squared distances, in cells, within `BAND` cells of each point's cube.

    The square is a sum over the axes. So the points of a slice first meet in one plane, and the four planes
    of a row are then spread along x together.
    """
    (rows, columns, depth), scale, half = squares.shape, 1 / cell, half / cell
    last, earlier = np.full(rows * _SLICES, -1, np.int32), np.empty(len(points), np.int32)
    for n in range(len(points)):
        x, y = points[n, 0] * scale + origin[0], points[n, 1] * scale + origin[1]
        if 0 <= x < rows and 0 <= y < columns and 0 <= points[n, 2] * scale + origin[2] < depth:
            earlier[n], last[int(x * _SLICES)] = last[int(x * _SLICES)], n
    planes, touched = (
        np.full((columns * depth // WIDTH, _SLICES, WIDTH), _FAR, np.float32),
        np.zeros(columns, np.int64),
    )
    along, sideways = np.empty((rows, _SLICES), np.float32), np.empty(columns, np.float32)
    flat, slices, blocks = squares.reshape(-1), planes.reshape(-1), depth // WIDTH
    for number, n in enumerate(last):
        row, part = divmod(number, _SLICES)
        while n >= 0:
            y, z = points[n, 1] * scale + origin[1], points[n, 2] * scale + origin[2]
            (left, right), (bottom, top) = _span(y, half, columns), _span(z, half, depth)
            for j in range(left, right):
                sideways[j] = max(abs(j - y) - half, 0.0) ** 2
                touched[j] |= (2 << (top - 1) // WIDTH) - (1 << bottom // WIDTH)
            for k in range(bottom // WIDTH, (top - 1) // WIDTH + 1):
                upward = larger(abs(lane_numbers() + (k * WIDTH - z)) - half, 0.0)
                for j in range(left, right):
                    _store_least(
                        upward * upward + sideways[j], slices, ((j * blocks + k) * _SLICES + part) * WIDTH
                    )
            n = earlier[n]
        if part < _SLICES - 1:
            continue
        back, front = _distances_along(row, half, along)
        for j in range(columns):
            while touched[j]:
                k = first_bit(touched[j])
                touched[j] &= touched[j] - 1
                at = j * blocks + k
                a, b, c, d = (
                    load(planes, at, 0),
                    load(planes, at, 1),
                    load(planes, at, 2),
                    load(planes, at, 3),
                )
                for part in range(_SLICES):
                    store(spread(_FAR), planes, at, part)
                for i in range(back, front):
                    least = smaller(
                        smaller(a + along[i, 0], b + along[i, 1]), smaller(c + along[i, 2], d + along[i, 3])
                    )
                    _store_least(least, flat, (i * columns * blocks + at) * WIDTH)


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
