"""What a mesh is turned into: a tree of boxes for exact checks, and a distance grid for costs."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.robot.decomposition import split_triangles
from stride_ros.simd.jit import kernel
from stride_ros.simd.vectors import cross, dot, read

STEERED = 1.4
"""The grid of a cloud or a room ends this far from the base [m]. What lies beyond is only checked."""
FINEST_CELL, COARSEST_CELL = 0.006, 0.03  # m
MOST_CELLS = 200_000
GRID_BORDER = 0.04  # m


@dataclass(frozen=True)
class MeshIndex:
    """A mesh or a cloud about the `centre` of a bounding box, whose half sides are `half`.

    Attributes:
        triangles: (T, 3, 3) corners, T a power of two, in the order of the tree's leaves.
            A cloud's leaves hold three separate points each, with balls of `radius` about them.
        nodes: (T, 2, 3) centres and half sides. Node 1 is the root, node n has the children 2 n and
            2 n + 1, and node T + i stands for triangle i.
        grid: Signed distances at points `cell` apart, negative in spaces that the surface closes off.
    """

    centre: Floats
    half: Floats
    triangles: Floats
    nodes: Floats
    grid: Floats
    cell: float
    radius: float = 0.0


def steered_box(low: Floats, high: Floats, base: Floats) -> tuple[Floats, Floats]:
    return np.clip(low, base - STEERED, base + STEERED), np.clip(high, base - STEERED, base + STEERED)


def index_mesh(vertices: Floats, triangles: Ints, base: Floats) -> MeshIndex:
    """`base` is where the arm stands in the mesh's frame."""
    used = vertices[np.flatnonzero(np.bincount(triangles.ravel()))]
    low, high = used.min(axis=0), used.max(axis=0)
    is_room = (high - low).max() > 2 * STEERED
    near_low, near_high = steered_box(low, high, base) if is_room else (low, high)
    centre, near_half = (near_low + near_high) / 2, (near_high - near_low) / 2
    corners = near = (vertices - centre).astype(np.float32)[triangles]
    for axis in range(3 * is_room):
        edge = near_half[axis] + GRID_BORDER / 2
        near = split_triangles(split_triangles(near, axis, edge)[0], axis, -edge)[1]
    leaves, half = corners[_leaf_order(corners)], np.maximum(high - centre, centre - low)
    return MeshIndex(centre, half, leaves, tree_boxes(leaves, 0.0), *_distance_grid(near, near_half))


def _leaf_order(corners: Floats) -> Ints:
    """Halve the triangles again and again, each time across the direction in which they spread most."""
    order = np.resize(np.arange(len(corners)), 1 << max(1, (len(corners) - 1).bit_length()))
    centres = np.ascontiguousarray((corners[:, 0] + corners[:, 1] + corners[:, 2]).T)
    for level in range(len(order).bit_length() - 4):
        groups = order.reshape(1 << level, -1)
        some = centres[:, groups[:, :: max(1, groups.shape[1] // 32)]]
        keys = centres[np.ptp(some, axis=2).argmax(axis=0)[:, None], groups]
        order = np.take_along_axis(groups, keys.argpartition(groups.shape[1] // 2, axis=1), axis=1).ravel()
    return order


@kernel
def tree_boxes(leaves: Floats, radius: float) -> Floats:
    """The nodes of `MeshIndex`, grown by a radius."""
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
    from scipy import ndimage

    sides = 2 * (half + GRID_BORDER)
    cell = FINEST_CELL
    while np.prod(counts := np.ceil(sides / cell).astype(int) + 3) > MOST_CELLS and cell < COARSEST_CELL:
        cell *= 1.1
    if not len(corners):
        return np.full(counts, STEERED, np.float32), cell
    touched, surface = np.zeros(counts, bool), np.zeros((*counts, 3), np.float32)
    _mark_surface((corners / cell + (counts - 1) / 2).astype(np.float32), touched, surface)
    nearest = ndimage.distance_transform_edt(~touched, return_distances=False, return_indices=True)
    distance = np.linalg.norm(surface[tuple(nearest)] - np.moveaxis(np.indices(counts), 0, -1), axis=-1)
    spaces = ndimage.label(~touched)[0]
    closed_off = ~touched & (spaces != spaces[0, 0, 0])
    return (np.where(closed_off, -cell, cell) * distance).astype(np.float32), cell


@kernel
def _mark_surface(corners: Floats, touched: Bools, surface: Floats) -> None:
    """Keep, for each cell that the surface crosses, a surface point near its centre. Lengths are in cells."""
    for t in range(len(corners)):
        a, b, c = read(corners, t, 0), read(corners, t, 1), read(corners, t, 2)
        for _ in range(2):
            if dot(b - a, b - a) < max(dot(c - b, c - b), dot(a - c, a - c)):
                a, b, c = b, c, a
        normal, base = cross(b - a, c - a), math.sqrt(dot(b - a, b - a)) + 1e-9
        rows, columns = int(2 * math.sqrt(dot(normal, normal)) / base) + 1, int(2 * base) + 1
        for row in range(rows + 1):
            left, right = a + (c - a) * (row / rows), b + (c - b) * (row / rows)
            for column in range(columns + 1):
                point = left + (right - left) * (column / columns)
                i, j, k = int(point.x + 0.5), int(point.y + 0.5), int(point.z + 0.5)
                kept = read(surface, i, j, k)
                new = (point.x - i) ** 2 + (point.y - j) ** 2 + (point.z - k) ** 2
                if not touched[i, j, k] or new < (kept.x - i) ** 2 + (kept.y - j) ** 2 + (kept.z - k) ** 2:
                    touched[i, j, k] = True
                    surface[i, j, k, 0], surface[i, j, k, 1], surface[i, j, k, 2] = point.x, point.y, point.z
