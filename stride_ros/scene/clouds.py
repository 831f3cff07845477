"""A point cloud's collision index: the same bounding box tree and distance grid as a mesh's."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.scene.closing import gap_points
from stride_ros.scene.cloud_grids import COARSE, distance_grid, grid_counts
from stride_ros.scene.hashing import cell_key, cell_of, hash_table, slot
from stride_ros.scene.meshes import WORKSPACE_SLACK, MeshIndex, Tree, Workspace, cropped, tree_boxes
from stride_ros.scene.scan_lines import line_centres
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH, lane, larger, load, smaller, spread
from stride_ros.simd.vectors import read

_FAR = 1e6  # m
_CELL = 0.016  # m, unless the grid would then be more than `_LONGEST_SIDE` cells long
_LONGEST_SIDE = 180
_MOST_CELLS = 1_000_000  # In the box about the points. Writing more takes longer than all the rest.
_LEAST_RADIUS, _MOST_RADIUS = 0.001, 0.005  # m
_CLOSED_PAST_GRID = WORKSPACE_SLACK + 0.1  # m


def mean_spacing(points: Floats) -> float:
    """The mean distance between neighbours among (N, 3) float32 points on surfaces, kept from 1 to 5 mm."""
    # A surface crosses about one and a half cells for each cell's face of its area.
    area = _count_cells(points, COARSE * _CELL) * (COARSE * _CELL) ** 2 / 1.5
    return float(np.clip(np.sqrt(area / len(points)), _LEAST_RADIUS, _MOST_RADIUS))


def index_cloud(
    points: Floats, radius: float, closed: bool, workspace: Workspace, cubes: bool = False
) -> MeshIndex:
    """Index (N, 3) float32 points as balls of `radius`. The workspace is given in their frame.

    If `closed`, more points fill the gaps of sparsely sampled surfaces, as far as the arm reaches.
    With `cubes`, each point is the cube about its ball.
    """
    low, high = _extent(points)
    near_low, near_high, extent = cropped(low - cubes * radius, high + cubes * radius, workspace.cube())
    if closed:
        box = (
            near_low - _CLOSED_PAST_GRID * (low < near_low),
            near_high + _CLOSED_PAST_GRID * (high > near_high),
        )
        centres = line_centres(points, *box)
        centres.flags.writeable = points.flags.writeable  # Otherwise Numba compiles every kernel twice.
        points = np.concatenate([points, gap_points(points, radius, box), gap_points(centres, radius, box)])
    centre, cell = (near_low + near_high) / 2, max(_CELL, float((near_high - near_low).max()) / _LONGEST_SIDE)
    ordered, firsts, coarse_firsts = _z_order(points, centre, cell)
    cell = max(cell, float(np.prod(near_high - near_low) / _MOST_CELLS) ** (1 / 3))
    counts = grid_counts(near_high - near_low, cell)
    sizes = (0.0, radius) if cubes else (radius, 0.0)
    grid = distance_grid(ordered.take(firsts, 0), ordered.take(coarse_firsts, 0), counts, cell, *sizes)
    leaves = ordered.reshape(-1, 3, 3)
    half = np.maximum(high - centre, centre - low) + radius
    return MeshIndex(centre, half, _tree(leaves, len(points), radius), grid, cell, extent, radius)


def _tree(leaves: Floats, count: int, radius: float) -> Tree:
    """Past `count` points the leaves repeat the last. A query near it would try each, so they get no box."""
    nodes, first, end = tree_boxes(leaves, radius), len(leaves) - (-count // 3), 2 * len(leaves)
    while (first := (first + 1) // 2) < (end := end // 2):
        nodes[first:end, 1] = -_FAR
    return Tree(leaves, nodes)


@kernel
def _count_cells(points: Floats, size: float) -> int:
    """About how many cubes of this size hold a point, up to 65,536."""
    keys, count = hash_table(1 << 16), 0
    for n in range(0, len(points), len(points) // 100_000 | 1):
        i, j, k = cell_of(read(points, n), size)
        key = cell_key(i, j, k)
        at = slot(keys, key)
        if keys[at] != key and count < 1 << 16:
            keys[at], count = key, count + 1
    return count


@kernel
def _extent(points: Floats) -> tuple[Floats, Floats]:
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    flat, whole = points.reshape(-1), len(points) // WIDTH * WIDTH
    for part in range(0, 3 * WIDTH, WIDTH):  # Sixteen points on, each lane has the same axis again.
        least, most = spread(np.inf), spread(-np.inf)
        for at in range(part, 3 * whole, 3 * WIDTH):
            least, most = smaller(load(flat, at), least), larger(load(flat, at), most)
        for k in range(WIDTH):
            axis = (part + k) % 3
            low[axis], high[axis] = min(low[axis], lane(least, k)), max(high[axis], lane(most, k))
    for n in range(whole, len(points)):
        for axis in range(3):
            low[axis], high[axis] = min(low[axis], points[n, axis]), max(high[axis], points[n, axis])
    return low, high


def _spread_bits(value: Ints) -> Ints:
    """Put two zeros between each two of ten bits."""
    value = (value | value << 16) & 0x30000FF
    value = (value | value << 8) & 0x300F00F
    value = (value | value << 4) & 0x30C30C3
    return (value | value << 2) & 0x9249249


_SPREAD = _spread_bits(np.arange(1024))


@kernel
def _z_order(points: Floats, centre: Floats, cell: float) -> tuple[Floats, Ints, Ints]:
    """Sort the points about the centre along Morton's curve, and pad them to three times a power of two.

    Also return a point's place for each fine and each coarse cell that has any.
    """
    keys, spare = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    counts, scale, middle = np.zeros((3, 1025), np.int32), np.float32(4 / cell), centre.astype(np.float32)
    for n in range(len(points)):
        code = 0
        for axis in range(3):
            quarters = (points[n, axis] - middle[axis]) * scale + np.float32(512)
            code = code << 1 | _SPREAD[np.uint32(min(np.float32(1023), max(np.float32(0), quarters)))]
        keys[n] = code << 32 | n
        for digit in range(3):
            counts[digit, (code >> 10 * digit & 1023) + 1] += 1
    for digit in range(3):  # A radix sort, ten bits at a time.
        starts, shift = np.cumsum(counts[digit]), 32 + 10 * digit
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
    for n, key in enumerate(keys):
        for axis in range(3):
            ordered[n, axis] = points[key & 0xFFFFFFFF, axis] - centre[axis]
        changed = key ^ keys[n - 1] if n else 1 << 60
        if changed >> 38:
            spare[fine_count], fine_count = n, fine_count + 1
        if changed >> 44:
            coarse[coarse_count], coarse_count = n, coarse_count + 1
    for n in range(len(points), size):
        for axis in range(3):
            ordered[n, axis] = ordered[len(points) - 1, axis]
    return ordered, spare[:fine_count], coarse[:coarse_count]
