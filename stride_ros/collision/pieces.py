"""The pieces below a body's convex parts, laid out as the kernels read them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.robot.geometry import Pieces
from stride_ros.simd.lanes import WIDTH


class PackedPieces(NamedTuple):
    """Every range here counts from the body's own first piece or block.

    Attributes:
        ends: (parts + 1,) where each part's pieces begin, and where the last one's end.
        rows: (pieces, 4) each one's range of `blocks`, and the range of the pieces below it.
        balls: (pieces, 4) the centres and radii of their bounding spheres.
        blocks: (n, 3, 16) their corners.
    """

    ends: Ints
    rows: Ints
    balls: Floats
    blocks: Floats

    @classmethod
    def of(cls, trees: Sequence[Pieces], placement: Floats) -> PackedPieces:
        """With the link at a (4, 4) placement."""
        ends = np.cumsum([0, *(len(tree.sizes) for tree in trees)])
        if not ends[-1]:
            return cls(ends, np.zeros((0, 4), int), np.zeros((0, 4)), np.zeros((0, 3, WIDTH)))
        corners, sizes, descendants = map(np.concatenate, zip(*trees, strict=True))
        corners = corners @ placement[:3, :3].T + placement[:3, 3]
        starts, counts = np.cumsum(sizes) - sizes, -(-sizes // WIDTH)
        first = np.cumsum(counts) - counts
        owners = np.repeat(np.arange(len(sizes)), counts * WIDTH)
        # A piece fills its last block by repeating its corners.
        filled = corners[starts[owners] + (np.arange(len(owners)) - WIDTH * first[owners]) % sizes[owners]]
        centres = (np.minimum.reduceat(corners, starts) + np.maximum.reduceat(corners, starts)) / 2
        reaches = np.linalg.norm(corners - np.repeat(centres, sizes, axis=0), axis=1)
        following = np.arange(len(sizes)) + 1
        return cls(
            ends,
            np.column_stack([first, first + counts, following, following + descendants]),
            np.column_stack([centres, np.maximum.reduceat(reaches, starts)]),
            np.ascontiguousarray(filled.reshape(-1, WIDTH, 3).swapaxes(1, 2), np.float32),
        )

    def write(self, table: Records, first_piece: int, first_block: int) -> None:
        """Fill in the first rows of a table of parts, for pieces and blocks that begin at these numbers."""
        own = table[: len(self.rows)]
        own["centre"], own["radius"] = self.balls[:, :3], self.balls[:, 3]
        own["first"], own["last"] = (self.rows[:, :2] + first_block).T
        own["first_piece"], own["last_piece"] = (self.rows[:, 2:] + first_piece).T
