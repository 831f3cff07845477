"""What a point cloud is turned into: the same tree of boxes and distance grid as a mesh."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.scene.meshes import MeshIndex, steered_box, tree_boxes
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, lane_numbers, larger, load, smaller, sqrt, store

_CELL = 0.016  # m
_COARSE = 4  # fine cells to a coarse one
_SPLASH = 6  # cells: how far a point's exact distance is written
_BORDER = (_SPLASH + 3) * _CELL
_LEAST_RADIUS, _MOST_RADIUS = 0.001, 0.005  # m


def index_cloud(points: Floats, base: Floats, radius: float | None) -> MeshIndex:
    """Index (N, 3) float32 points. `base` is where the arm stands among them.

    Without a `radius`, each point gets the cloud's spacing, so that the balls close the gaps between points.
    """
    low, high = _extent(points)
    near_low, near_high = steered_box(low, high, base)
    centre = (near_low + near_high) / 2
    coarse_counts = np.ceil((near_high - near_low + 2 * _BORDER) / (_COARSE * _CELL)).astype(int)
    counts = np.maximum(coarse_counts, (1, 1, WIDTH // _COARSE + 1)) * _COARSE
    ordered, firsts, coarse_firsts = _z_order(points, centre, counts)
    if radius is None:
        # A surface crosses about one and a half cells for each cell's face of its area.
        area = len(coarse_firsts) * (_COARSE * _CELL) ** 2 / 1.5
        radius = float(np.clip(np.sqrt(area / len(points)), _LEAST_RADIUS, _MOST_RADIUS))
    coarse = np.full(counts // _COARSE + 2 * WIDTH, _SPLASH**2, np.float32)
    _splash(ordered[coarse_firsts], _COARSE * _CELL, coarse)
    grid = _refined(coarse[WIDTH:-WIDTH, WIDTH:-WIDTH, WIDTH:-WIDTH].copy())
    _splash(ordered[firsts], _CELL, grid)
    _to_metres(grid.reshape(-1), radius)
    leaves = ordered.reshape(-1, 3, 3)
    half = np.maximum(high - centre, centre - low) + radius
    return MeshIndex(centre, half, leaves, tree_boxes(leaves, radius), grid, _CELL, radius)


@kernel
def _extent(points: Floats) -> tuple[Floats, Floats]:
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for n in range(len(points)):
        for axis in range(3):
            low[axis], high[axis] = min(low[axis], points[n, axis]), max(high[axis], points[n, axis])
    return low, high


@inline
def _spread_bits(value: int) -> int:
    """Put two zeros between each two of ten bits."""
    value = (value | value << 16) & 0x30000FF
    value = (value | value << 8) & 0x300F00F
    value = (value | value << 4) & 0x30C30C3
    return (value | value << 2) & 0x9249249


@kernel
def _z_order(points: Floats, centre: Floats, counts: Ints) -> tuple[Floats, Ints, Ints]:
    """Sort the points about the centre along Morton's curve, and pad them to three times a power of two.

    Also return a point's place for each fine and each coarse cell that has any.
    """
    keys, spare = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    for n in range(len(points)):
        code = 0
        for axis in range(3):
            quarters = (points[n, axis] - centre[axis]) * (4 / _CELL) + 2 * counts[axis]
            code = code << 1 | _spread_bits(int(min(1023.0, max(0.0, quarters))))
        keys[n] = code << 32 | n
    for shift in 32, 42, 52:  # A radix sort, ten bits at a time.
        starts = np.zeros(1025, np.int64)
        for key in keys:
            starts[(key >> shift & 1023) + 1] += 1
        for digit in range(1024):
            starts[digit + 1] += starts[digit]
        for key in keys:
            spare[starts[key >> shift & 1023]] = key
            starts[key >> shift & 1023] += 1
        keys, spare = spare, keys
    size = 6
    while size < len(points):
        size *= 2
    ordered, coarse, fine_count, coarse_count = (
        np.empty((size, 3), np.float32),
        np.empty(len(points), np.int64),
        0,
        0,
    )
    for n in range(size):
        key = keys[min(n, len(points) - 1)]
        for axis in range(3):
            ordered[n, axis] = points[key & 0xFFFFFFFF, axis] - centre[axis]
        changed = key ^ keys[min(n, len(points)) - 1] if n else 1 << 60
        if changed >> 38:
            spare[fine_count], fine_count = n, fine_count + 1
        if changed >> 44:
            coarse[coarse_count], coarse_count = n, coarse_count + 1
    return ordered, spare[:fine_count], coarse[:coarse_count]


@kernel
def _splash(points: Floats, cell: float, squares: Floats) -> None:
    """Lower a centred grid of squared distances, in cells, within `_SPLASH` cells of each point."""
    rows, columns, depth = squares.shape
    for n in range(len(points)):
        x, y = points[n, 0] / cell + (rows - 1) / 2, points[n, 1] / cell + (columns - 1) / 2
        z = points[n, 2] / cell + (depth - 1) / 2
        if not (0 <= x < rows and 0 <= y < columns and 0 <= z < depth):
            continue
        k = max(0, min(int(z) - WIDTH // 2 + 1, depth - WIDTH))
        upward = (lane_numbers() + (k - z)) * (lane_numbers() + (k - z))
        for i in range(max(0, int(x) - _SPLASH + 1), min(rows, int(x) + _SPLASH + 1)):
            for j in range(max(0, int(y) - _SPLASH + 1), min(columns, int(y) + _SPLASH + 1)):
                # A plain minimum compiles to a masked store, which is slow on AMD's AVX2 processors.
                old = load(squares, i, j, k)
                store(old + smaller(upward + ((i - x) ** 2 + (j - y) ** 2) - old, 0.0), squares, i, j, k)


@kernel
def _refined(coarse: Floats) -> Floats:
    """The coarse grid's squared distances on the fine one, where they exceed a fine splash."""
    rows, columns, depth = coarse.shape
    fine = np.empty((rows * _COARSE, columns * _COARSE, depth * _COARSE), np.float32)
    line = np.empty(depth * _COARSE, np.float32)
    for i in range(rows):
        for j in range(columns):
            for k in range(len(line)):
                line[k] = max(coarse[i, j, k // _COARSE] * _COARSE**2, _SPLASH**2)
            for corner in range(_COARSE**2):
                target = fine[i * _COARSE + corner // _COARSE, j * _COARSE + corner % _COARSE]
                for k in range(len(line)):
                    target[k] = line[k]
    return fine


@kernel
def _to_metres(squares: Floats, radius: float) -> None:
    for at in range(0, len(squares), WIDTH):
        store(larger(sqrt(load(squares, at)) * _CELL - radius, 0.0), squares, at)
