"""The two ways in which OctoMap serialises a tree, both depth first.

A full tree gives each node's log-odds, and a byte with a bit for each child. A binary one gives two bits for
each child of an inner node: unknown, free, occupied, or an inner node itself.
"""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.scene.shapes import MOST_POINTS
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import first_bit

_LEVELS = 16
_OCCUPIED, _INNER = 2, 3
_CUT_SHORT, _TOO_DEEP, _TOO_MANY = -1, -2, -3


def occupied_cubes(data: bytes, node_bytes: int, resolution: float) -> Floats:
    """The (N, 3) centres of the occupied cells [m]. A merged leaf gives those on its faces.

    `node_bytes` is the size of a full tree's values, and 0 for a binary tree.
    """
    leaves, end = _occupied_leaves(np.frombuffer(data, np.uint8), node_bytes, MOST_POINTS)
    if end == _TOO_MANY:
        raise InvalidInput(f"the octree has more than the limit of {MOST_POINTS:,} occupied cells")
    if end != len(data):
        fault = {_CUT_SHORT: "is cut short", _TOO_DEEP: f"is over {_LEVELS} levels deep"}
        raise InvalidInput(
            f"the octree {fault.get(end, f'ends after {end:,} of its {len(data):,} bytes')};"
            " it is damaged, or its id or binary is wrong"
        )
    sides = leaves[:, 3][leaves[:, 3] > 1].astype(float)
    if (count := len(leaves) + int((sides**3 - (sides - 2) ** 3 - 1).sum())) > MOST_POINTS:
        raise InvalidInput(f"the octree has {count:,} occupied cells, and the limit is {MOST_POINTS:,}")
    return _centres(leaves, count, resolution)


@inline
def _is_free(data: Ints, at: int) -> bool:
    """Whether the little-endian float32 there is below zero. NaN is not."""
    pattern = int(data[at]) | int(data[at + 1]) << 8 | int(data[at + 2]) << 16 | int(data[at + 3]) << 24
    return 0x80000000 < pattern <= 0xFF800000


@kernel
def _occupied_leaves(data: Ints, node_bytes: int, most: int) -> tuple[Ints, int]:
    """Each occupied leaf's low corner and side, in cells; and where the tree ends, or why it does not."""
    size = node_bytes + 1 if node_bytes else 2
    leaves = np.empty((min(len(data) // size * (1 if node_bytes else 8), most + 8) + 1, 4), np.int32)
    # For each level: the corner of the open node, and its children that are still to be read.
    path = np.zeros((_LEVELS + 1, 4), np.int64)
    path[0, :3] = -(1 << _LEVELS - 1)
    at, level, count = 0, 0, 0
    while True:
        if at + size > len(data):
            return leaves[:0], _CUT_SHORT
        x, y, z, side, children = path[level, 0], path[level, 1], path[level, 2], 1 << _LEVELS - level, 0
        if node_bytes:
            children = int(data[at + node_bytes])
            leaves[count, 0], leaves[count, 1], leaves[count, 2], leaves[count, 3] = x, y, z, side
            count += not (children or _is_free(data, at))
        else:
            side //= 2
            for child in range(8):
                state = data[at + child // 4] >> 2 * (child % 4) & 3
                children |= (state == _INNER) << child
                leaves[count, 0], leaves[count, 1] = x + side * (child & 1), y + side * (child >> 1 & 1)
                leaves[count, 2], leaves[count, 3] = z + side * (child >> 2), side
                count += state == _OCCUPIED
        if count > most:
            return leaves[:0], _TOO_MANY
        if children and side == 1:
            return leaves[:0], _TOO_DEEP
        at, path[level, 3] = at + size, children
        while not path[level, 3]:
            if not level:
                return leaves[:count], at
            level -= 1
        child = first_bit(path[level, 3])
        path[level, 3] &= path[level, 3] - 1
        for axis in range(3):
            path[level + 1, axis] = path[level, axis] + ((child >> axis & 1) << _LEVELS - 1 - level)
        level += 1


@kernel
def _centres(leaves: Ints, count: int, resolution: float) -> Floats:
    centres, n = np.empty((count, 3), np.float32), 0
    for leaf in range(len(leaves)):
        side = np.int64(leaves[leaf, 3])
        for i in range(side):
            for j in range(side):
                for k in range(0, side, side - 1 if 0 < i < side - 1 and 0 < j < side - 1 else 1):
                    for axis, step in enumerate((i, j, k)):
                        centres[n, axis] = (leaves[leaf, axis] + step + 0.5) * resolution
                    n += 1
    return centres
