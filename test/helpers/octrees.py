"""OctoMap's two serialisations, written by plain recursion."""

import struct
from itertools import product

import numpy as np


def octree(occupied, free=(), binary=False, colour=b""):
    """The bytes of a tree of cells, each three integers. Eight like children merge, as in OctoMap."""

    def node(cells, level):
        if level < 0:
            return cells[0][1]
        groups = [[] for _ in range(8)]
        for cell in cells:
            groups[sum((key + 2**15 >> level & 1) << axis for axis, key in enumerate(cell[0]))].append(cell)
        children = [node(group, level - 1) if group else None for group in groups]
        return children[0] if children in ([True] * 8, [False] * 8) else children

    def full(tree):
        children = tree if isinstance(tree, list) else []
        mask = sum((child is not None) << n for n, child in enumerate(children))
        own = struct.pack("<f", -0.4 if tree is False else 0.85) + colour + bytes([mask])
        return own + b"".join(full(child) for child in children if child is not None)

    def packed(tree):
        codes = [3 if isinstance(child, list) else {None: 0, False: 1, True: 2}[child] for child in tree]
        own = sum(code << 2 * n for n, code in enumerate(codes)).to_bytes(2, "little")
        return own + b"".join(packed(child) for child in tree if isinstance(child, list))

    root = node([(cell, True) for cell in occupied] + [(cell, False) for cell in free], 15)
    return packed(root) if binary else full(root)


def block(low, high):
    return list(product(*map(range, low, high)))


def octomap(occupied, resolution, free=(), binary=False, **placement):
    """An OctomapWithPose."""
    data = np.frombuffer(octree(occupied, free, binary), np.int8).tolist()
    return {
        "octomap": {"id": "OcTree", "binary": binary, "resolution": resolution, "data": data},
        **placement,
    }
