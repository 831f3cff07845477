"""The coarse lattice of occluded space. A layer has a bit for each node, sixteen of a column to a word."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.perception.range_image import Projection
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, first_bit, lane_numbers, larger, rounded, smaller
from stride_ros.simd.vectors import Vector, vector

SPACING = 0.025
"""Too narrow for a fingertip to pass between the points with its clearance [m]."""


class Lattice(NamedTuple):
    """`ball` is the layer of the nodes within `reach` of `centre`. None is on the lattice's faces."""

    ball: Ints
    corner: Floats
    centre: Floats
    reach: float


def lattice_about(centre: Floats, reach: float) -> Lattice:
    half = math.ceil(reach / SPACING) + 1
    return Lattice(_ball(half), centre - half * SPACING, centre, reach)


@lru_cache(maxsize=2)
def _ball(half: int) -> Ints:
    side = 2 * half + 1
    i, j, k = (steps - half for steps in np.ogrid[:side, :side, : -(-side // WIDTH) * WIDTH])
    return np.packbits(k * k <= (half - 1) ** 2 - i * i - j * j, axis=-1, bitorder="little").view("<u2")


@inline
def word_nodes(corner: Floats, i: int, j: int, word: int) -> Vector:
    """The places of a word's sixteen nodes."""
    z = (lane_numbers() + word * WIDTH) * SPACING + corner[2]
    return vector(corner[0] + i * SPACING, corner[1] + j * SPACING, z)


@inline
def bins_at(projection: Projection, row: Lanes, column: Lanes) -> Lanes:
    """The flat indices. What falls outside the image lands on its border."""
    row = rounded(smaller(larger(row - 0.5, 0.0), projection.rows - 1))
    return row * projection.columns + rounded(smaller(larger(column - 0.5, 0.0), projection.columns - 1))


@kernel
def boundary(lattice: Lattice, occupied: Ints) -> Floats:
    """The occupied nodes that have a free neighbour in the ball. The arm cannot get to the others."""
    ball, corner = lattice.ball, lattice.corner
    (side, _, words), is_open = ball.shape, (ball & ~occupied).reshape(-1)
    edges, count = occupied.reshape(-1).copy(), 0
    for at in range(len(edges)):
        if edges[at]:
            near = (
                is_open[at - words]
                | is_open[at + words]
                | is_open[at - side * words]
                | is_open[at + side * words]
            )
            near |= (
                is_open[at] << 1
                | is_open[at] >> 1
                | is_open[at - 1] >> WIDTH - 1
                | is_open[at + 1] << WIDTH - 1
            )
            edges[at] &= near
            count += WIDTH * (edges[at] > 0)
    points, count = np.empty((count, 3), np.float32), 0
    for at in range(len(edges)):
        edge = np.int64(edges[at])
        while edge:
            for axis, steps in enumerate(
                (at // (side * words), at // words % side, at % words * WIDTH + first_bit(edge))
            ):
                points[count, axis] = corner[axis] + steps * SPACING
            count, edge = count + 1, edge & (edge - 1)
    return points[:count]
