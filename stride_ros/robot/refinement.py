"""Refines a convex part of a mesh into a tree of ever tighter convex pieces.

The pieces under any node enclose all of the solid that the node does, so a check may stop at whichever
level shows a gap. It descends only where the hull is too close, so tightness costs nothing in open space.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.robot.decomposition import Cell, convex_cells
from stride_ros.robot.geometry import Pieces
from stride_ros.robot.hulls import solid_hull
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.vectors import Vector, cross, dot, read

_TOLERANCE = 0.0003  # [m] A piece that stands off the mesh by less is not cut.
_MOST_CUTS = 200  # For each mesh, the loosest pieces first.
_MOST_PAIRS, _FEWEST_FACES = 100_000, 16  # Against a detailed mesh, only the largest faces are measured.
# Barycentric weights of the places on a hull's face at which its distance from the mesh is measured.
# The first three are the middles of its edges.
_PLACES = np.array([[3, 3, 0], [0, 3, 3], [3, 0, 3], [2, 2, 2], [4, 1, 1], [1, 4, 1], [1, 1, 4]]) / 6


@dataclass(eq=False)
class _Node:
    """`looseness` is roughly the volume between its hull and the mesh; `cut` is an axis and a level."""

    cell: Cell
    corners: Floats
    looseness: float = 0.0
    cut: tuple[int, float] = (0, 0.0)
    children: list[_Node] = field(default_factory=list)

    def descendants(self) -> Iterator[_Node]:
        for child in self.children:
            yield child
            yield from child.descendants()


def refined_parts(vertices: Floats, triangles: Ints) -> list[tuple[Floats, Pieces]]:
    """The hulls of `convex_parts`, each with the pieces below it."""
    roots, order = [_measured(cell) for cell in convex_cells(vertices, triangles)], count()
    loosest = sorted((-node.looseness, next(order), node) for node in roots)
    for _ in range(_MOST_CUTS):
        if not (node := heapq.heappop(loosest)[2]).looseness:
            break
        node.children = [_measured(half) for half in node.cell.halves(*node.cut) if len(half.points)]
        for child in node.children:
            heapq.heappush(loosest, (-child.looseness, next(order), child))
    return [(root.corners, _flattened(list(root.descendants()))) for root in roots]


def _flattened(nodes: Sequence[_Node]) -> Pieces:
    return Pieces(
        np.concatenate([np.zeros((0, 3)), *(node.corners for node in nodes)]),
        np.array([len(node.corners) for node in nodes], int),
        np.array([sum(1 for _ in node.descendants()) for node in nodes], int),
    )


def _measured(cell: Cell) -> _Node:
    """The cell's hull, to be cut across the edge that bridges the largest hollow."""
    hull = solid_hull(cell.points)
    faces = hull.points[hull.simplices]
    node = _Node(cell, hull.points[hull.vertices])
    # A face on one of the cell's own walls lies against a neighbouring piece, not in the open.
    on_wall = (abs(faces[:, :, None] - cell.bounds) < 2e-5).all(axis=1).any(axis=(1, 2))
    if not len(cell.triangles) or not len(faces := faces[~on_wall]):
        return node
    areas = np.linalg.norm(np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0]), axis=1) / 2
    largest = np.argsort(-areas, kind="stable")[: max(_MOST_PAIRS // len(cell.triangles), _FEWEST_FACES)]
    faces, areas = faces[largest], areas[largest]
    places = _PLACES @ faces
    excess = (
        _distances(places.reshape(-1, 3), cell.triangles, _TOLERANCE).reshape(len(faces), -1) - _TOLERANCE
    )
    volumes = areas * excess.mean(axis=1)
    worst = int(volumes.argmax())
    edges = faces[worst] - np.roll(faces[worst], -1, axis=0)
    axis = int(abs(edges[excess[worst, :3].argmax()]).argmax())
    node.looseness = float(volumes.sum())
    low, high = faces[worst, :, axis].min(), faces[worst, :, axis].max()
    level = np.clip(
        places[worst, excess[worst].argmax(), axis], 0.75 * low + 0.25 * high, 0.25 * low + 0.75 * high
    )
    node.cut = axis, float(level)
    return node


@inline
def _edge_square(a: Vector, b: Vector) -> float:
    edge = b - a
    nearest = a + edge * min(1.0, max(0.0, -dot(a, edge) / (dot(edge, edge) + 1e-300)))
    return float(dot(nearest, nearest))


@kernel
def _distances(points: Floats, triangles: Floats, floor: float) -> Floats:
    """From each of (n, 3) points to the nearest of (t, 3, 3) triangles, or `floor` if that is more."""
    found, last = np.empty(len(points)), 0
    for n in range(len(points)):
        point, least, first = read(points, n), np.inf, last
        for step in range(len(triangles)):  # From the previous point's, which is often the nearest again.
            t = (first + step) % len(triangles)
            a, b, c = (
                read(triangles[t], 0) - point,
                read(triangles[t], 1) - point,
                read(triangles[t], 2) - point,
            )
            normal = cross(b - a, c - a)
            square = dot(a, normal) ** 2 / (dot(normal, normal) + 1e-300)
            if square < least:
                if min(dot(cross(a, b), normal), dot(cross(b, c), normal), dot(cross(c, a), normal)) <= 0:
                    square = min(_edge_square(a, b), _edge_square(b, c), _edge_square(c, a))
                if square < least:
                    least, last = square, t
                if least <= floor * floor:
                    break
        found[n] = max(np.sqrt(least), floor)
    return found
