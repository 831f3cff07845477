"""Occluded space, on a coarse lattice. The boundary of the part that counts as occupied joins the cloud."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.perception.range_image import (
    MOST_TOLERANCE,
    DepthView,
    Projection,
    RangeImages,
    image_coordinates,
    least_around,
    project,
    range_tolerance,
)
from stride_ros.perception.self_filter import TOUCHING, SelfFilter, on_shapes
from stride_ros.perception.settings import Sensing
from stride_ros.scene.shapes import Shape
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, bits, first_bit, lane_numbers, larger, pick, rounded, smaller
from stride_ros.simd.vectors import vector

SPACING = 0.025
"""Too narrow for a fingertip to pass between the points with its clearance [m]."""
ARM_MARGIN = 0.05
"""No new shadow falls this near the arm, so that it can always start to move [m]."""

# The layers of bits. After these, each camera has one for "seen through from where I now stand".
_HIDDEN, _WAS_FREE, _CAMERAS = range(3)
_AROUND = np.mgrid[-2:3, -2:3].reshape(2, -1).astype(np.int32)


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

    def remove_behind(self, view: DepthView, gone: Floats, ends: Floats | float = np.inf) -> None:
        """Remove the shadow that (N, 3) points cast for this view's camera. `update` casts the rest again.

        It is removed up to the (N,) ranges `ends`.
        """
        if self._sensing.unseen != "shadows" or not len(gone):
            return
        whole, places = view.projection, project(gone, view.projection)[:, : len(gone)]
        rows, columns = _bins_about(places)
        # Two images of the bins about the points, whose outermost rows and columns stay empty.
        first = np.array([rows.min(), columns.min()]) - 1
        size = int(rows.max() - first[0] + 2), int(columns.max() - first[1] + 2)
        limits = np.full((2, size[0] * size[1]), np.inf, np.float32)
        for image, ranges in zip(
            limits, np.broadcast_arrays(places[2] - SPACING, np.float32(ends)), strict=True
        ):
            np.minimum.at(
                image,
                ((rows - first[0]) * size[1] + columns - first[1]).ravel(),
                ranges.repeat(rows.shape[1]),
            )
        part = Projection(whole.frame, whole.corner + first * whole.step, whole.step, *size)
        _free_between(self._occupied, self._layers[_HIDDEN], self._corner, part, *limits)

    def remove_beside_holes(self, view: DepthView, images: RangeImages, gone: Floats) -> None:
        """`remove_behind` those points that are by holes or the view's rim, where `update` frees nothing.

        Their shadow is removed up to whatever the view shows about them.
        """
        if self._sensing.unseen != "shadows" or not len(gone):
            return
        height, width = view.projection.rows, view.projection.columns
        rows, columns = _bins_about(project(gone, view.projection)[:, : len(gone)])
        shown = images.nearest[rows.clip(0, height - 1) * width + columns.clip(0, width - 1)]
        beside = ~shown.all(axis=1)  # The border's bins are empty.
        ends = shown[beside].min(axis=1, where=shown[beside] > 0, initial=np.inf)
        self.remove_behind(view, gone[beside], ends - MOST_TOLERANCE)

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


def _bins_about(places: Floats) -> tuple[Ints, Ints]:
    """The (N, 25) rows and columns of the bins on which the shadows of projected points may have fallen."""
    rows, columns = np.floor(places[:2, :, None]).astype(np.int32) + _AROUND[:, None]
    return rows, columns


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


@inline
def _word_coordinates(
    projection: Projection, corner: Floats, i: int, j: int, word: int
) -> tuple[Lanes, Lanes, Lanes]:
    z = (lane_numbers() + word * WIDTH) * SPACING + corner[2]
    return image_coordinates(projection, vector(corner[0] + i * SPACING, corner[1] + j * SPACING, z))


@inline
def _bins_at(projection: Projection, row: Lanes, column: Lanes) -> Lanes:
    """The flat indices. What falls outside the image lands on its border, which proves nothing."""
    row = rounded(smaller(larger(row - 0.5, 0.0), projection.rows - 1))
    return row * projection.columns + rounded(smaller(larger(column - 0.5, 0.0), projection.columns - 1))


@kernel
def _free_between(
    occupied: Ints, hidden: Ints, corner: Floats, projection: Projection, starts: Floats, ends: Floats
) -> None:
    """Clear, in both layers, the occupied nodes that lie between their bin's two ranges."""
    for i, j, word in np.ndindex(occupied.shape):
        if occupied[i, j, word]:
            row, column, distance = _word_coordinates(projection, corner, i, j, word)
            at = _bins_at(projection, row, column)
            freed = (
                bits((distance > pick(starts, 0, at)) & (distance < pick(ends, 0, at))) & occupied[i, j, word]
            )
            occupied[i, j, word] &= ~freed
            hidden[i, j, word] &= ~freed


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
                row, column, distance = _word_coordinates(projection, corner, i, j, word)
                if not bits(
                    (row > 0.0) & (row < projection.rows) & (column > 0.0) & (column < projection.columns)
                ):
                    continue
                at = _bins_at(projection, row, column)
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
