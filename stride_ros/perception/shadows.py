"""Occluded space, on a coarse lattice. The boundary of the part that counts as occupied joins the cloud."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.perception.lattice import SPACING, Lattice, bins_at, boundary, lattice_about, word_nodes
from stride_ros.perception.range_image import (
    DepthView,
    RangeImages,
    image_coordinates,
    least_around,
    range_tolerance,
)
from stride_ros.perception.self_filter import TOUCHING, SelfFilter, on_shapes
from stride_ros.perception.settings import Sensing
from stride_ros.perception.viewpoints import Viewpoints
from stride_ros.scene.shapes import Shape
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, bits, pick, smaller
from stride_ros.simd.vectors import Vector, dot, read

ARM_MARGIN = 0.05
"""No new shadow falls this near the arm, so that it can always start to move [m]."""

# The layers of free space. After the first, each camera has one for "seen through from where I now stand".
_WAS_FREE, _CAMERAS = range(2)


class ShadowMap:
    """The lattice within `reach` of `centre`. `points` (N, 3) is the boundary of its occupied part."""

    def __init__(self, centre: Floats, reach: float, sensing: Sensing) -> None:
        self._sensing, self._lattice = sensing, lattice_about(centre, reach)
        self._layers = np.zeros((_CAMERAS, *self._lattice.ball.shape), np.uint16)
        self._viewpoints, self._occupied = Viewpoints(self._lattice), self._layers[_WAS_FREE].copy()
        self.points: Floats = np.zeros((0, 3), np.float32)

    def recheck(self) -> None:
        """Note that the map has forgotten surfaces. The next views remove their shadows."""
        self._viewpoints.recheck()

    def update(
        self,
        camera: int,
        moved: bool,
        view: DepthView,
        images: RangeImages,
        newest: Floats,
        surfaces: Floats,
        self_filter: SelfFilter,
        picked: Sequence[Shape],
    ) -> bool:
        """Add a view, and free the shapes `picked` up. Return whether the boundary changed.

        `camera` is the camera's number, `newest` the least range of each bin's new points, and `surfaces`
        the map's (N, 3) voxels.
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
        if (pending := spared & _unpacked(self._occupied[block]).ravel()).any():
            within = places[pending]
            spared[pending] = on_shapes(
                within, picked, self._sensing.padding, self_filter.on_arm(within, TOUCHING)
            )
        limits = _limits(view, images, newest)
        marks = _mark_nodes(layers, own, self._lattice, view, images, *limits, self._sensing.shadow_depth)
        hidden = self._lattice.ball
        if self._sensing.unseen == "shadows":
            hidden = self._viewpoints.update(camera, moved, view.projection, marks, surfaces)
        freed = layers[_WAS_FREE][block]
        freed |= np.packbits(spared, bitorder="little").view("<u2").reshape(freed.shape)
        earlier, self._occupied = self._occupied, hidden & ~np.bitwise_or.reduce(layers)
        if np.array_equal(earlier, self._occupied):
            return False
        before, self.points = self.points, boundary(self._lattice, self._occupied)
        return not np.array_equal(before, self.points)

    def _nodes_near_arm(self, self_filter: SelfFilter) -> tuple[tuple[slice, ...], Floats]:
        """The block of words about the arm, and their nodes' (N, 3) places."""
        (low, high), sizes = self_filter.bounds(), np.array([1, 1, WIDTH])
        corner, shape = self._lattice.corner, self._lattice.ball.shape
        first = np.clip(np.ceil((low - ARM_MARGIN - corner) / SPACING) // sizes, 0, shape)
        last = np.clip(np.ceil((high + ARM_MARGIN - corner) / SPACING / sizes), first, shape)
        first, last = first.astype(int), last.astype(int)
        places = np.empty((*(last - first) * sizes, 3), np.float32)
        for axis, steps in enumerate(np.ix_(*map(np.arange, first * sizes, last * sizes))):
            places[..., axis] = corner[axis] + SPACING * steps
        return tuple(map(slice, first, last)), places.reshape(-1, 3)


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
def _in_reach(lattice: Lattice, eye: Vector, ray: Vector, share: Lanes) -> int:
    """The bits of the rays that are within the map's reach after that share of their length."""
    apart = ray * share + (eye - read(lattice.centre, 0))
    inside: int = bits(dot(apart, apart) < lattice.reach**2)
    return inside


@kernel
def _mark_nodes(
    layers: Ints,
    own: int,
    lattice: Lattice,
    view: DepthView,
    images: RangeImages,
    free: Floats,
    hidden: Floats,
    depth: float,
) -> Ints:
    """Mark the nodes before the `free` ranges as seen. Those up to `depth` past `hidden` are dark.

    Return the three layers that `Viewpoints.update` takes.
    """
    projection, ball, eye = view.projection, lattice.ball, read(view.projection.frame, 3)
    apart = eye - read(lattice.centre, 0)
    tangent = math.sqrt(max(dot(apart, apart) - lattice.reach**2, 0.0))  # No ray enters the ball later.
    marks = np.zeros((3, *ball.shape), np.uint16)
    for i in range(len(ball)):
        for j in range(len(ball)):
            for word in range(ball.shape[2]):
                valid = np.int64(ball[i, j, word])
                if not valid:
                    continue
                nodes = word_nodes(lattice.corner, i, j, word)
                row, column, distance = image_coordinates(projection, nodes)
                if not bits(
                    (row > 0.0) & (row < projection.rows) & (column > 0.0) & (column < projection.columns)
                ):
                    continue
                at = bins_at(projection, row, column)
                behind, clear = distance - pick(hidden, 0, at), pick(free, 0, at)
                dark = bits((behind > 0.0) & (behind < depth)) & valid
                through = bits(distance < clear) & valid
                seen = np.int64(layers[own, i, j, word]) | through
                # If this camera saw through here from the same place, something has arrived since.
                layers[_WAS_FREE, i, j, word] &= ~(dark & seen)
                layers[own, i, j, word] = seen & ~dark
                through |= bits(clear > tangent) & valid
                if valid & ~through:
                    through |= _in_reach(lattice, eye, nodes - eye, smaller(clear / distance, 1.0))
                remote = dark & ~through
                if remote:
                    remote &= ~_in_reach(lattice, eye, nodes - eye, pick(images.nearest, 0, at) / distance)
                marks[0, i, j, word], marks[1, i, j, word], marks[2, i, j, word] = dark, remote, through
    return marks
