"""Shadows, kept by the place from which they were cast, so that each can go with what cast it.

Seeing through a shadow is not enough: behind the arm's base, or against holes, it would stay for good.
"""

from __future__ import annotations

import math
from itertools import permutations

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.perception.lattice import Lattice, bins_at, word_nodes
from stride_ros.perception.occupancy import RADIUS
from stride_ros.perception.range_image import Projection, image_coordinates, project
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import bits, pick
from stride_ros.simd.vectors import dot, read

_MOST_LEFT = 8  # Viewpoints that cameras have left. Past that, the nearest two become one.
_CHECK_EVERY = 8  # views: a blob that never entered the map may have cast a shadow too
_LEAST_BIN = 0.007  # Half its angle [rad].


class _Viewpoint:
    """The shadows that were cast for a camera within `spread` [m] of the origin of `frame`.

    Attributes:
        cast: The layer of those shadows.
        remote, glimpsed: Its parts behind things out of reach, of which the map has no voxels: things that
            have shown in two views running, and things in the last view.
    """

    def __init__(self, lattice: Lattice, frame: Floats) -> None:
        self.frame, self.step, self.spread, self.views, self.is_checked = frame, 0.0, 0.0, 0, True
        self.cast, self.remote, self.glimpsed = np.zeros((3, *lattice.ball.shape), np.uint16)

    def spread_with(self, frame: Floats, spread: float = 0.0) -> float:
        return max(self.spread, math.dist(self.frame[3], frame[3]) + spread)

    def add(self, projection: Projection, marks: Ints) -> None:
        dark, remote, entered = marks
        self.spread, self.step = self.spread_with(projection.frame), max(self.step, projection.step)
        self.cast |= dark
        self.remote = (self.remote & ~entered) | (self.glimpsed & remote)
        self.glimpsed, self.views = remote, self.views + 1
        self.is_checked &= self.views % _CHECK_EVERY > 0

    def absorb(self, other: _Viewpoint) -> None:
        self.spread, self.step = self.spread_with(other.frame, other.spread), max(self.step, other.step)
        self.cast |= other.cast
        self.remote |= other.remote | other.glimpsed
        self.is_checked &= other.is_checked

    def check(self, lattice: Lattice, surfaces: Floats, kept: Ints) -> None:
        """Drop the nodes that none of the (N, 3) voxels can hide, unless they are `remote` or `kept`."""
        step = max(self.step, _LEAST_BIN, self.spread / 2)
        side = math.ceil(2 / step)
        hemisphere = Projection(self.frame, np.full(2, -1.0), step, side, side)
        places = project(surfaces, hemisphere)
        ranges = _hiding_ranges(places, len(surfaces), hemisphere, RADIUS + self.spread, self.step / 2)
        _drop_unhidden(self.cast, self.remote | kept, lattice.corner, hemisphere, ranges)
        self.is_checked = True


class Viewpoints:
    """Where each camera stands, and the places that cameras have left."""

    def __init__(self, lattice: Lattice) -> None:
        self._lattice, self._views = lattice, 0
        self._standing: dict[int, _Viewpoint] = {}
        self._left: list[_Viewpoint] = []
        self._cast_earlier = np.zeros_like(lattice.ball)

    def recheck(self) -> None:
        for viewpoint in *self._standing.values(), *self._left:
            viewpoint.is_checked = False

    def update(self, camera: int, moved: bool, projection: Projection, marks: Ints, surfaces: Floats) -> Ints:
        """Add a view, and return the layer of all shadows.

        Args:
            camera: The camera's number.
            moved: Whether it has left the place of its last view.
            projection: The view's.
            marks: Three layers: the nodes that the view hides; those that a thing out of reach hides; and
                those with nothing in their way that is out of reach.
            surfaces: The map's (N, 3) voxels.
        """
        if moved and camera in self._standing:
            self._leave(self._standing.pop(camera))
        if camera not in self._standing:
            self._standing[camera] = _Viewpoint(self._lattice, projection.frame)
        own, self._views = self._standing[camera], self._views + 1
        own.add(projection, marks)
        if not own.is_checked:
            own.check(self._lattice, surfaces, marks[0])
        # The others take turns, in every second view.
        if self._views % 2 and (due := next((item for item in self._left if not item.is_checked), None)):
            due.check(self._lattice, surfaces, due.glimpsed)
            self._left.remove(due)
            self._left.append(due)
            self._cast_earlier = due.cast.copy()
            for viewpoint in self._left[:-1]:
                self._cast_earlier |= viewpoint.cast
        hidden = self._cast_earlier.copy()
        for viewpoint in self._standing.values():
            hidden |= viewpoint.cast
        return hidden

    def _leave(self, viewpoint: _Viewpoint) -> None:
        viewpoint.is_checked = False
        self._cast_earlier |= viewpoint.cast
        self._left.append(viewpoint)
        if len(self._left) > _MOST_LEFT:
            first, second = min(
                permutations(self._left, 2), key=lambda two: two[0].spread_with(two[1].frame, two[1].spread)
            )
            first.absorb(second)
            self._left.remove(second)


@kernel
def _hiding_ranges(places: Floats, count: int, image: Projection, radius: float, pixel: float) -> Floats:
    """For each bin, the range past which the projected voxels' balls, and a `pixel` more, may hide it."""
    side, step = image.rows, image.step
    nearest = np.full((side, side), np.inf, np.float32)
    for n in range(count):
        i, j = int(min(max(places[0, n], 0), side - 1)), int(min(max(places[1, n], 0), side - 1))
        nearest[i, j] = min(nearest[i, j], places[2, n])
    ranges = np.full((side, side), np.inf, np.float32)
    for i in range(side):
        for j in range(side):
            if nearest[i, j] == np.inf:
                continue
            if nearest[i, j] < 2 * radius:
                return np.zeros(side * side, np.float32)
            # The tangents of half the ball's angle, or a little more, and of half its angle off the axis
            size = 0.54 * radius / nearest[i, j]
            off = math.sqrt(((i + 0.5) * step - 1) ** 2 + ((j + 0.5) * step - 1) ** 2)
            half = int((size * (1 + off * off) / (1 - size * off) + pixel) / step) + 1
            start = np.float32(nearest[i, j] - radius)
            for row in range(max(i - half, 0), min(i + half + 1, side)):
                for column in range(max(j - half, 0), min(j + half + 1, side)):
                    ranges[row, np.uint32(column)] = min(ranges[row, np.uint32(column)], start)
    return ranges.reshape(-1)


@kernel
def _drop_unhidden(cast: Ints, kept: Ints, corner: Floats, image: Projection, ranges: Floats) -> None:
    """Clear the nodes in the image's hemisphere that are nearer than their bin's range, unless `kept`."""
    ahead, eye = read(image.frame, 2), read(image.frame, 3)
    (side, _, words), flat, flat_kept = cast.shape, cast.reshape(-1), kept.reshape(-1)
    for at in range(len(flat)):
        doubted = flat[at] & ~flat_kept[at]
        if doubted:
            nodes = word_nodes(corner, at // (side * words), at // words % side, at % words)
            row, column, distance = image_coordinates(image, nodes)
            is_lit = distance < pick(ranges, 0, bins_at(image, row, column))
            flat[at] &= ~(doubted & bits(is_lit & (dot(nodes - eye, ahead) > 0.0)))
