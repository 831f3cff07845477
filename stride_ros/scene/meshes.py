"""A mesh's collision index: a bounding-volume tree for exact checks, and a distance grid for costs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.formats.files.values import Triple
from stride_ros.robot.decomposition import split_triangles
from stride_ros.scene.grids import signed_distances
from stride_ros.scene.pose import Pose
from stride_ros.simd.jit import kernel

GRID_REACH = 1.4
"""The distance grid of a cloud or a room reaches at least this far from the arm [m]."""
WORKSPACE_SLACK = 0.3
"""How far an arm may reach past the workspace for which a cloud or a room was indexed [m]."""
FINEST_CELL, COARSEST_CELL = 0.006, 0.03  # m
MOST_CELLS = 200_000
GRID_BORDER = 0.04  # m
_NUMBER = 2**32 - 1
_SHARED_SIDES, _SHARED_TRIANGLES = (0.001, 0.5), 20_000  # [m] Scaled copies of such meshes share a grid.
_KEPT_COPIES, _QUICK_TREE = 16, 2048  # Later copies with no more triangles than this have a `SmallTree`.
_STEPS = 2048 * math.sqrt(2)  # Along such a mesh. Were it rational, round coordinates would lie between two.
_EVERYWHERE = np.array([[-np.inf] * 3, [np.inf] * 3])


class Workspace(NamedTuple):
    """The ball that an arm moves in [m]. A cloud or a room is indexed in detail only about it."""

    centre: Triple = (0.0, 0.0, 0.0)
    radius: float = GRID_REACH

    def seen_from(self, pose: Pose) -> Workspace:
        """The same ball, in the frame at `pose`."""
        return Workspace(pose.inverse().apply(self.centre), self.radius)

    def cube(self) -> Floats:
        """The low and the high corner (2, 3) of the cube that is indexed."""
        return np.asarray(np.add(self.centre, max(self.radius, GRID_REACH) * np.array([[-1.0], [1.0]])))


ABOUT_ORIGIN = Workspace()


class Tree(NamedTuple):
    """A bounding-volume tree.

    Attributes:
        triangles: (T, 3, 3) corners, T a power of two, in the order of the leaves.
        nodes: (T, 2, 3) centres and half sides. Node 1 is the root, node n has the children 2 n and
            2 n + 1, and node T + i stands for triangle i.
    """

    triangles: Floats
    nodes: Floats

    @property
    def size(self) -> int:
        return len(self.triangles)


class SmallTree(NamedTuple):
    """A `Tree` that is made whenever it is read, so that a packed scene's is the only copy.

    Attributes:
        ordered: (T, 3) indices of the mesh's own `vertices`, which its scaled copies share.
    """

    vertices: Floats
    centre: Floats
    ordered: Ints

    @property
    def size(self) -> int:
        return len(self.ordered)

    @property
    def triangles(self) -> Floats:
        return (self.vertices - self.centre).astype(np.float32).take(self.ordered, axis=0)

    @property
    def nodes(self) -> Floats:
        return tree_boxes(self.triangles, 0.0)


@dataclass(frozen=True, eq=False)
class MeshIndex:
    """A mesh or a cloud about the `centre` of a bounding box, whose half sides are `half`.

    Attributes:
        tree: A cloud's leaves hold three separate points each, with balls of `radius` about them.
        grid: Signed distances at points `cell` apart, negative in spaces that the surface closes off.
            They are in units of `grid_scale` metres.
        extent: (2, 3) corners, in the shape's frame, of the box that the grid serves. It is endless on
            the sides on which the grid holds the whole shape.
    """

    centre: Floats
    half: Floats
    tree: Tree | SmallTree
    grid: Floats
    cell: float
    extent: Floats
    radius: float = 0.0
    grid_scale: float = 1.0

    @cached_property
    def _sides(self) -> list[tuple[float, ...]]:
        """For each axis: the centre, the grid's count, and both ends of the extent."""
        return list(zip(self.centre.tolist(), self.grid.shape, *self.extent.tolist(), strict=True))

    @cached_property
    def hollow(self) -> MeshIndex:
        """The same, with the spaces that the surface closes off as free as the rest."""
        return replace(self, grid=abs(self.grid))

    def serves(self, workspace: Workspace) -> bool:
        """Whether the index is good for a workspace, which is given in the shape's frame."""
        reach, sides = workspace.radius - WORKSPACE_SLACK, zip(workspace.centre, self._sides, strict=True)
        return all(low + reach <= at <= high - reach for at, (_, _, low, high) in sides)

    def encloses(self, point: Triple) -> bool:
        """Whether the surface closes off a place at, or just over or under, a point in the shape's frame."""
        cells = []
        for at, (centre, count, _, _) in zip(point, self._sides, strict=True):
            cells.append(round((at - centre) / self.cell + (count - 1) / 2))
            if not 0 <= cells[-1] < count:
                return False
        i, j, k = cells
        return bool((self.grid[i, j, max(0, k - 2) : k + 4] < 0).any())


def cropped(low: Floats, high: Floats, cube: Floats) -> tuple[Floats, Floats, Floats]:
    """The low and the high corner of the part of a box that lies in a cube, and `MeshIndex.extent` for it."""
    extent = np.where([cube[0] <= low, high <= cube[1]], [[-np.inf], [np.inf]], cube)
    return np.clip(low, *cube), np.clip(high, *cube), extent


def used_bounds(vertices: Floats, triangles: Ints) -> Floats:
    """(2, 3) the low and the high corner of the box about (T, 3) triangles of (V, 3) vertices."""
    used = vertices.T.compress(np.bincount(triangles.ravel()) > 0, axis=1)
    return np.array([used.min(axis=1), used.max(axis=1)])


def is_room_sized(bounds: Floats) -> bool:
    """Whether a mesh within these `used_bounds` gets a grid only about the arm."""
    return bool(max((bounds[1] - bounds[0]).tolist()) > 2 * GRID_REACH)


def index_mesh(vertices: Floats, triangles: Ints, bounds: Floats, workspace: Workspace) -> MeshIndex:
    """Index (T, 3) triangles of (V, 3) vertices within `used_bounds`. The workspace is in their frame."""
    (low, high), is_room = bounds, is_room_sized(bounds)
    if (
        _SHARED_SIDES[0] < max((high - low).tolist()) <= _SHARED_SIDES[1]
        and len(triangles) <= _SHARED_TRIANGLES
    ):
        return _index_small_mesh(vertices, triangles, (low + high) / 2, (high - low) / 2)
    near_low, near_high, extent = cropped(low, high, workspace.cube() if is_room else bounds)
    centre, near_half = (near_low + near_high) / 2, (near_high - near_low) / 2
    centred = (vertices - centre).astype(np.float32)
    leaves = near = centred.take(_in_leaf_order(centred, triangles), axis=0)
    for axis in range(3 * is_room):
        edge = near_half[axis] + GRID_BORDER / 2
        near = split_triangles(split_triangles(near, axis, edge)[0], axis, -edge)[1]
    half = np.maximum(high - centre, centre - low)
    tree = Tree(leaves, tree_boxes(leaves, 0.0))
    return MeshIndex(centre, half, tree, *_distance_grid(near, near_half), extent)


def _index_small_mesh(vertices: Floats, triangles: Ints, centre: Floats, half: Floats) -> MeshIndex:
    """The grid is that of the same shape at the next standard size up. The triangles are the mesh's own."""
    side, centred = 2 * max(half.tolist()), vertices - centre
    size = 2 ** (math.ceil(2 * math.log2(side)) / 2)
    steps = np.rint(centred * (_STEPS / side)).astype(np.int64)
    ordered, grid, cell, copies = _standard_index(steps.tobytes(), triangles.tobytes(), size)
    small, scale = SmallTree(vertices, centre, ordered), side / size
    is_kept = next(copies) < _KEPT_COPIES or max(len(vertices), small.size) > _QUICK_TREE
    tree = Tree(leaves := small.triangles, tree_boxes(leaves, 0.0)) if is_kept else small
    return MeshIndex(centre, half, tree, grid, cell * scale, _EVERYWHERE, 0.0, scale)


@lru_cache(maxsize=32)
def _standard_index(steps: bytes, triangles: bytes, size: float) -> tuple[Ints, Floats, float, Iterator[int]]:
    """For a centred mesh of this size: its triangles in leaf order, grid, cell, and a counter of copies."""
    places, numbers = (np.frombuffer(data, np.int64).reshape(-1, 3) for data in (steps, triangles))
    vertices = places * (size / _STEPS)
    centred, half = vertices.astype(np.float32), used_bounds(vertices, numbers)[1]
    return (
        _in_leaf_order(centred, numbers),
        *_distance_grid(centred.take(numbers, axis=0), half),
        itertools.count(),
    )


def _in_leaf_order(vertices: Floats, triangles: Ints) -> Ints:
    """Halve the triangles again and again, each time across the direction in which they spread most.

    Some are repeated, to make a power of two.
    """
    order = np.resize(np.arange(len(triangles)), 1 << max(1, (len(triangles) - 1).bit_length()))
    centres = vertices.take(triangles[:, 0], axis=0)
    for corner in 1, 2:
        centres += vertices.take(triangles[:, corner], axis=0)
    for level in range(len(order).bit_length() - 4):
        groups = order.reshape(1 << level, -1)
        _rank(centres, groups)
        groups.partition(groups.shape[1] // 2)
    return triangles.take(order & _NUMBER, axis=0)


@kernel
def _rank(centres: Floats, groups: Ints) -> None:
    """Above each triangle's number, write its place along the axis on which its group spreads most."""
    for group in groups:
        axis, least, spread = 0, 0.0, 1e-30
        for other in range(3):
            low, high = np.inf, -np.inf
            for n in range(0, len(group), max(1, len(group) // 32)):
                value = centres[group[n] & _NUMBER, other]
                low, high = min(low, value), max(high, value)
            if high - low > spread:
                axis, least, spread = other, low, high - low
        for n in range(len(group)):
            share = min(1.0, max(0.0, (centres[group[n] & _NUMBER, axis] - least) / spread))
            group[n] = int(share * 2**30) << 32 | group[n] & _NUMBER


@kernel
def tree_boxes(leaves: Floats, radius: float) -> Floats:
    """The nodes of a `Tree`, grown by a radius."""
    count = len(leaves)
    nodes = np.zeros((count, 2, 3), np.float32)
    for n in range(count - 1, 0, -1):  # First as low and high corners.
        for axis in range(3):
            if 2 * n < count:
                low = min(nodes[2 * n, 0, axis], nodes[2 * n + 1, 0, axis])
                high = max(nodes[2 * n, 1, axis], nodes[2 * n + 1, 1, axis])
            else:
                low = high = leaves[2 * n - count, 0, axis]
                for corner in range(1, 6):
                    value = leaves[2 * n - count + corner // 3, corner % 3, axis]
                    low, high = min(low, value), max(high, value)
            nodes[n, 0, axis], nodes[n, 1, axis] = low, high
    for n in range(count):
        for axis in range(3):
            low, high = nodes[n, 0, axis], nodes[n, 1, axis]
            # With a point far away, rounding alone would move the box's near side by centimetres.
            rounding = 3e-7 * max(abs(low), abs(high))
            nodes[n, 0, axis], nodes[n, 1, axis] = (high + low) / 2, (high - low) / 2 + radius + rounding
    return nodes


def _distance_grid(corners: Floats, half: Floats) -> tuple[Floats, float]:
    sides = 2 * (half + GRID_BORDER)
    cell = FINEST_CELL
    while np.prod(counts := np.ceil(sides / cell).astype(int) + 3) > MOST_CELLS and (
        cell < COARSEST_CELL or np.prod(counts) > 10 * MOST_CELLS
    ):
        cell *= 1.1
    if not len(corners):
        return np.full(counts, GRID_REACH, np.float32), cell
    return signed_distances(corners, tuple(counts), cell), cell
