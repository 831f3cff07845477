"""Occluded space, on a coarse lattice. The boundary of the part that counts as occupied joins the cloud."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.perception.range_image import (
    DepthView,
    RangeImages,
    image_coordinates,
    least_around,
    project,
    range_tolerance,
)
from stride_ros.perception.self_filter import TOUCHING, SelfFilter, on_shapes
from stride_ros.perception.settings import Sensing
from stride_ros.scene.shapes import Shape
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH, bits, first_bit, lane_numbers, larger, pick, rounded, smaller
from stride_ros.simd.vectors import vector

SPACING = 0.025
"""Too narrow for a fingertip to pass between the points with its clearance [m]."""
ARM_MARGIN = 0.05
"""No new shadow falls this near the arm, so that it can always start to move [m]."""

# The layers of bits. After these, each camera has one for "seen through from where I now stand".
_HIDDEN, _WAS_FREE, _CAMERAS = range(3)
_FAR_COLUMNS = 4096  # More than any direction has, in the image or outside it.


class ShadowMap:
    """The lattice within `reach` of `centre`. `points` (N, 3) is the boundary of its occupied part.

    A layer has a bit for each node, sixteen of a column to a word.
    """

    def __init__(self, centre: Floats, reach: float, sensing: Sensing) -> None:
        self._sensing, half = sensing, math.ceil(reach / SPACING) + 1
        self._corner, self._ball = centre - half * SPACING, _ball(half)
        self._layers = np.zeros((_CAMERAS, *self._ball.shape), np.uint16)
        if sensing.unseen == "occupied":
            self._layers[_HIDDEN] = self._ball
        self._occupied, self._is_first = self._layers[_HIDDEN].copy(), True
        self.points: Floats = np.zeros((0, 3), np.float32)

    def update(
        self,
        camera: int,
        moved: bool,
        view: DepthView,
        images: RangeImages,
        newest: Floats,
        self_filter: SelfFilter,
        picked: Sequence[Shape],
    ) -> bool:
        """Add a view, and free the shapes `picked` up. Return whether the boundary changed.

        `camera` is the camera's number, and `newest` the least range of each bin's new points.
        """
        if (missing := _CAMERAS + camera + 1 - len(self._layers)) > 0:
            self._layers = np.pad(self._layers, ((0, missing), (0, 0), (0, 0), (0, 0)))
        layers, own = self._layers, _CAMERAS + camera
        if moved:
            layers[_WAS_FREE] |= layers[own]
            layers[own] = 0
        block, places = self._nodes_near_arm(self_filter)
        # What is occupied already stays so unless the arm is in it: else each pass would wear a shadow away.
        spared = self_filter.on_arm(places, ARM_MARGIN)
        if not self._is_first and (pending := spared & _unpacked(self._occupied[block]).ravel()).any():
            within = places[pending]
            spared[pending] = on_shapes(
                within, picked, self._sensing.padding, self_filter.on_arm(within, TOUCHING)
            )
        limits = _limits(view, images, newest)
        _update_nodes(layers, own, self._ball, self._corner, view, *limits, self._sensing.shadow_depth)
        freed = layers[_WAS_FREE][block]
        freed |= np.packbits(spared, bitorder="little").view("<u2").reshape(freed.shape)
        self._occupied, self._is_first = layers[_HIDDEN] & ~np.bitwise_or.reduce(layers[_WAS_FREE:]), False
        before, self.points = self.points, _boundary(self._occupied, self._ball, self._corner)
        return not np.array_equal(before, self.points)

    def remove_behind(self, view: DepthView, gone: Floats) -> None:
        """Remove the shadow that (N, 3) points cast for this view's camera. `update` casts the rest again."""
        if self._sensing.unseen != "shadows" or not len(gone):
            return
        steps = np.argwhere(_unpacked(self._occupied))
        nodes = (self._corner + SPACING * steps).astype(np.float32, order="C")
        (row, column, distance), (rows, columns, distances) = (
            project(points, view.projection)[:, : len(points)] for points in (nodes, gone)
        )
        around = (np.arange(-2, 3)[:, None] * _FAR_COLUMNS + np.arange(-2, 3)).ravel()
        covered = np.unique(np.floor(rows).astype(int) * _FAR_COLUMNS + np.floor(columns).astype(int))
        behind = np.isin(
            np.floor(row).astype(int) * _FAR_COLUMNS + np.floor(column).astype(int), covered[:, None] + around
        )
        i, j, k = steps[behind & (distance > distances.min() - SPACING)].T
        for words in self._layers[_HIDDEN], self._occupied:
            np.bitwise_and.at(words, (i, j, k // WIDTH), ~(1 << k % WIDTH).astype(np.uint16))

    def _nodes_near_arm(self, self_filter: SelfFilter) -> tuple[tuple[slice, ...], Floats]:
        """The block of words about the arm, and their nodes' (N, 3) places."""
        (low, high), sizes = self_filter.bounds(), np.array([1, 1, WIDTH])
        first = np.clip(np.ceil((low - ARM_MARGIN - self._corner) / SPACING) // sizes, 0, self._ball.shape)
        last = np.clip(np.ceil((high + ARM_MARGIN - self._corner) / SPACING / sizes), first, self._ball.shape)
        first, last = first.astype(int), last.astype(int)
        places = np.empty((*(last - first) * sizes, 3), np.float32)
        for axis, steps in enumerate(np.ix_(*map(np.arange, first * sizes, last * sizes))):
            places[..., axis] = self._corner[axis] + SPACING * steps
        return tuple(map(slice, first, last)), places.reshape(-1, 3)


@lru_cache(maxsize=2)
def _ball(half: int) -> Ints:
    """The layer of the nodes in the ball. None is on the lattice's faces."""
    side = 2 * half + 1
    i, j, k = (steps - half for steps in np.ogrid[:side, :side, : -(-side // WIDTH) * WIDTH])
    return np.packbits(k * k <= (half - 1) ** 2 - i * i - j * j, axis=-1, bitorder="little").view("<u2")


def _unpacked(words: Ints) -> Bools:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, bitorder="little").view(bool)


@kernel
def _limits(view: DepthView, images: RangeImages, newest: Floats) -> tuple[Floats, Floats]:
    """For each bin, the range up to which space is free, and that from which it is hidden.

    A new surface hides what is right behind it. An old one must do so beyond doubt, or noise would
    add to its shadow with every view.
    """
    columns, infinite = view.projection.columns, np.float32(np.inf)
    own = np.where((images.farthest > 0) & (images.arm == infinite), -images.farthest, -infinite)
    free, hidden = least_around(images.nearest, columns), least_around(own, columns)
    for n in range(len(own)):
        free[n] -= range_tolerance(view.noise, free[n])
        hidden[n] = -own[n] if newest[n] < infinite else range_tolerance(view.noise, hidden[n]) - hidden[n]
    return free, hidden


@kernel
def _update_nodes(
    layers: Ints,
    own: int,
    ball: Ints,
    corner: Floats,
    view: DepthView,
    free: Floats,
    hidden: Floats,
    depth: float,
) -> None:
    """Mark the nodes before the `free` ranges as seen, and those up to `depth` past `hidden` as hidden."""
    projection = view.projection
    for i in range(len(ball)):
        for j in range(len(ball)):
            for word in range(ball.shape[2]):
                valid = np.int64(ball[i, j, word])
                if not valid:
                    continue
                z = (lane_numbers() + word * WIDTH) * SPACING + corner[2]
                row, column, distance = image_coordinates(
                    projection, vector(corner[0] + i * SPACING, corner[1] + j * SPACING, z)
                )
                if not bits(
                    (row > 0.0) & (row < projection.rows) & (column > 0.0) & (column < projection.columns)
                ):
                    continue
                # What falls outside the image lands on its border, which proves nothing.
                row = rounded(smaller(larger(row - 0.5, 0.0), projection.rows - 1))
                at = row * projection.columns + rounded(
                    smaller(larger(column - 0.5, 0.0), projection.columns - 1)
                )
                behind = distance - pick(hidden, 0, at)
                dark = bits((behind > 0.0) & (behind < depth)) & valid
                seen = np.int64(layers[own, i, j, word]) | bits(distance < pick(free, 0, at)) & valid
                # If this camera saw through here from the same place, something has arrived since.
                layers[_WAS_FREE, i, j, word] &= ~(dark & seen)
                layers[own, i, j, word] = seen & ~dark
                layers[_HIDDEN, i, j, word] |= dark


@kernel
def _boundary(occupied: Ints, ball: Ints, corner: Floats) -> Floats:
    """The occupied nodes that have a free neighbour in the ball. The arm cannot get to the others."""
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
