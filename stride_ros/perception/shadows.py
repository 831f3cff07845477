"""Occluded space, on a coarse lattice. The boundary of the part that counts as occupied joins the cloud."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.perception.range_image import DepthView, image_coordinates, project, range_tolerance
from stride_ros.perception.self_filter import TOUCHING, SelfFilter, on_shapes
from stride_ros.perception.settings import Sensing
from stride_ros.scene.shapes import Shape
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, bits, first_bit, lane_numbers, larger, pick, rounded, smaller
from stride_ros.simd.vectors import vector

SPACING = 0.025
"""Too narrow for a fingertip to pass between the points with its clearance [m]."""
ARM_MARGIN = 0.05
"""No new shadow falls this near the arm, so that it can always start to move [m]."""
MOST_CAMERAS = 14

# A node's bits. Above these, each camera has one for "seen through from where I now stand".
_HIDDEN, _WAS_FREE = 1, 2
_FAR_COLUMNS = 4096  # More than any direction has, in the image or outside it.
_STILL = 0.005  # m, or rad: a camera that has moved less stands where it stood


class ShadowMap:
    """The lattice within `reach` of `centre`. `points` (N, 3) is the boundary of its occupied part."""

    def __init__(self, centre: Floats, reach: float, sensing: Sensing) -> None:
        self._sensing, self._half = sensing, math.ceil(reach / SPACING) + 1
        self._corner = centre - self._half * SPACING
        self._nodes = np.full((2 * self._half + 1,) * 3, _HIDDEN * (sensing.unseen == "occupied"), np.uint16)
        self._cameras: dict[str, Floats] = {}
        self.points: Floats = np.zeros((0, 3), np.float32)

    def update(
        self,
        camera: str,
        pose: Floats,
        view: DepthView,
        images: Sequence[Floats],
        self_filter: SelfFilter,
        picked: Sequence[Shape],
    ) -> bool:
        """Add a view with its `range_images`, and free the shapes `picked` up. Return whether it changed."""
        is_first = not self._cameras
        bit = self._bit(camera, pose)
        block, places = self._nodes_near_arm(self_filter)
        # What is occupied already stays so unless the arm is in it: else each pass would wear a shadow away.
        spared = self_filter.on_arm(places, ARM_MARGIN)
        if not is_first and (pending := spared & (block.ravel() == _HIDDEN)).any():
            within = places[pending]
            spared[pending] = on_shapes(
                within, picked, self._sensing.padding, self_filter.on_arm(within, TOUCHING)
            )
        _update_nodes(
            self._nodes, self._corner, view, *_limits(view, *images), self._sensing.shadow_depth, bit
        )
        block |= spared.reshape(block.shape) * np.uint16(_WAS_FREE)
        before, self.points = self.points, _boundary(self._nodes, self._corner)
        return not np.array_equal(before, self.points)

    def remove_behind(self, view: DepthView, gone: Floats) -> None:
        """Remove the shadow that (N, 3) points cast for this view's camera. `update` casts the rest again."""
        if self._sensing.unseen != "shadows" or not len(gone):
            return
        hidden = np.flatnonzero(self._nodes.reshape(-1) == _HIDDEN)
        steps = np.column_stack(np.unravel_index(hidden, self._nodes.shape))
        nodes = (self._corner + SPACING * steps).astype(np.float32)
        (row, column, distance), (rows, columns, distances) = (
            project(points, view.projection)[:, : len(points)] for points in (nodes, gone)
        )
        around = (np.arange(-2, 3)[:, None] * _FAR_COLUMNS + np.arange(-2, 3)).ravel()
        covered = np.unique(np.floor(rows).astype(int) * _FAR_COLUMNS + np.floor(columns).astype(int))
        behind = np.isin(
            np.floor(row).astype(int) * _FAR_COLUMNS + np.floor(column).astype(int), covered[:, None] + around
        )
        self._nodes.reshape(-1)[hidden[behind & (distance > distances.min() - SPACING)]] = 0

    def _bit(self, camera: str, pose: Floats) -> int:
        """The camera's bit in the nodes. It is reset if the camera has moved."""
        if camera not in self._cameras and len(self._cameras) == MOST_CAMERAS:
            raise InvalidInput(f"a map takes {MOST_CAMERAS} cameras at most, and {camera!r} is one more")
        moved = abs(self._cameras.setdefault(camera, pose) - pose).max() > _STILL
        bit = 4 << list(self._cameras).index(camera)
        if moved:
            self._cameras[camera] = pose
            _note_camera_moved(self._nodes.reshape(-1), bit)
        return bit

    def _nodes_near_arm(self, self_filter: SelfFilter) -> tuple[Ints, Floats]:
        """The block of nodes about the arm, and their (N, 3) places."""
        low, high = self_filter.bounds()
        first, last = (
            np.clip(np.ceil((end - self._corner) / SPACING), 0, len(self._nodes)).astype(int)
            for end in (low - ARM_MARGIN, high + ARM_MARGIN)
        )
        places = np.empty((*last - first, 3), np.float32)
        for axis, steps in enumerate(np.ix_(*map(np.arange, first, last))):
            places[..., axis] = self._corner[axis] + SPACING * steps
        return self._nodes[tuple(map(slice, first, last))], places.reshape(-1, 3)


@kernel
def _note_camera_moved(nodes: Ints, bit: int) -> None:
    for n in range(len(nodes)):
        nodes[n] = nodes[n] & ~bit | (_WAS_FREE if nodes[n] & bit else 0)


@kernel
def _limits(view: DepthView, nearest: Floats, farthest: Floats, newest: Floats) -> tuple[Floats, Floats]:
    """For each bin, the range up to which space is free, and that from which it is hidden.

    A new surface hides what is right behind it. An old one must do so beyond doubt, or noise would
    add to its shadow with every view.
    """
    columns, size = view.projection.columns, len(nearest)
    free, hidden = np.zeros(size, np.float32), np.full(size, np.inf, np.float32)
    inner = slice(columns + 1, size - columns - 1)
    least, most = nearest[inner].copy(), farthest[inner].copy()
    for row in range(3):
        for column in range(3):
            near, far = nearest[row * columns + column :], farthest[row * columns + column :]
            for n in range(len(least)):
                least[n], most[n] = min(least[n], near[n]), max(most[n], far[n])
    free_inner, hidden_inner, own, new = free[inner], hidden[inner], farthest[inner], newest[inner]
    for n in range(len(least)):
        free_inner[n] = least[n] - range_tolerance(view.noise, least[n])
        hidden_inner[n] = own[n] if new[n] < np.inf else most[n] + range_tolerance(view.noise, most[n])
    return free, hidden


@inline
def _column(half: int, i: int, j: int) -> tuple[int, int]:
    """The range of a column's nodes that lie in the ball. None is on the lattice's faces."""
    square = (half - 1) ** 2 - (i - half) ** 2 - (j - half) ** 2
    rise = int(math.sqrt(square)) if square >= 0 else -1
    return half - rise, half + rise + 1


@kernel
def _update_nodes(
    nodes: Ints, corner: Floats, view: DepthView, free: Floats, hidden: Floats, depth: float, bit: int
) -> None:
    """Mark the nodes before the `free` ranges as seen, and those up to `depth` past `hidden` as hidden."""
    projection = view.projection
    for i in range(len(nodes)):
        for j in range(len(nodes)):
            low, high = _column(len(nodes) // 2, i, j)
            for k in range(low, high, WIDTH):
                z = (lane_numbers() + k) * SPACING + corner[2]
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
                behind, valid = distance - pick(hidden, 0, at), (1 << min(WIDTH, high - k)) - 1
                clear = bits(distance < pick(free, 0, at)) & valid
                dark = bits((behind > 0.0) & (behind < depth)) & valid
                while clear:
                    nodes[i, j, k + first_bit(clear)] |= bit
                    clear &= clear - 1
                while dark:
                    node = nodes[i, j, k + first_bit(dark)]
                    # If this camera saw through here from the same place, something has arrived since.
                    node &= ~(bit | _WAS_FREE) if node & bit else node
                    nodes[i, j, k + first_bit(dark)] = node | _HIDDEN
                    dark &= dark - 1


@kernel
def _boundary(nodes: Ints, corner: Floats) -> Floats:
    """The occupied nodes that have a free neighbour in the ball. The arm cannot get to the others."""
    side = len(nodes)
    is_open: Bools = np.zeros(nodes.shape, np.bool_)
    for i in range(side):
        for j in range(side):
            low, high = _column(side // 2, i, j)
            source, target = nodes[i, j, low:high], is_open[i, j, low:high]
            for k in range(len(source)):
                target[k] = source[k] != _HIDDEN
    flat, near_open = is_open.reshape(-1), np.zeros(nodes.size, np.bool_)
    for step in 1, side, side * side:
        early, late, target = flat[: -2 * step], flat[2 * step :], near_open[step:-step]
        for n in range(len(target)):
            target[n] |= early[n] | late[n]
    points, count, is_edge = np.empty((nodes.size, 3), np.float32), 0, near_open.reshape(nodes.shape)
    for i in range(side):
        for j in range(side):
            low, high = _column(side // 2, i, j)
            opens, edges = is_open[i, j, low:high], is_edge[i, j, low:high]
            for k in range(len(edges)):
                if edges[k] > opens[k]:
                    for axis, steps in enumerate((i, j, low + k)):
                        points[count, axis] = corner[axis] + steps * SPACING
                    count += 1
    return points[:count].copy()
