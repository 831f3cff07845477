"""Convex hulls, as (n, 3) vertices, that enclose points and primitive shapes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from stride_ros.arrays import Floats

if TYPE_CHECKING:
    from scipy.spatial import ConvexHull

EXCESS = 0.0004  # How far a round shape's hull may stand off it, until the cap on vertices binds [m].
_FLAT = 1e-5  # Points thinner than this are given this much on either side [m].


def solid_hull(points: Floats) -> ConvexHull:
    """The hull of (n, 3) points. A sheet, a line or a point is thickened, so that it has a volume."""
    from scipy.spatial import ConvexHull

    centred = points - points.mean(axis=0)
    for axis in np.linalg.eigh(centred.T @ centred)[1].T:
        if np.ptp(centred @ axis) < _FLAT:
            points = np.concatenate([points - _FLAT * axis, points + _FLAT * axis])
    return ConvexHull(points, qhull_options="Q12")


def hull_vertices(points: Floats) -> Floats:
    """The corners of `solid_hull(points)`."""
    hull = solid_hull(points)
    vertices: Floats = hull.points[hull.vertices]
    return vertices


def box_hull(size: Sequence[float] | Floats) -> Floats:
    """A centred box with these full side lengths."""
    return np.array(list(product(*((-side / 2, side / 2) for side in size))), float)


def cylinder_hull(radius: float, height: float, fineness: int = 1) -> Floats:
    """A prism around a centred cylinder along z, with `fineness` times the usual number of sides."""
    return np.concatenate([_ring(radius, z, fineness) for z in (-height / 2, height / 2)])


def cone_hull(radius: float, height: float) -> Floats:
    """A pyramid around a cone with its base at z = -height / 2 and its tip at z = height / 2."""
    return np.concatenate([_ring(radius, -height / 2), [[0.0, 0.0, height / 2]]])


def directions(count: int) -> Floats:
    """Unit vectors that are spread evenly, along Fibonacci's spiral."""
    z = 1 - (2 * np.arange(count) + 1) / count
    angle = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z])


def outermost(points: Floats, toward: Floats) -> Floats:
    """Of (n, 3) points, the farthest in each of (m, 3) directions, once their box is scaled to a cube."""
    columns = np.ascontiguousarray(points.T)
    chosen: Floats = points[((toward / (np.ptp(columns, axis=1) + 1e-9)) @ columns).argmax(axis=1)]
    return chosen


def sphere_hull(radius: float) -> Floats:
    """A polyhedron around a centred sphere."""
    unit = directions(int(np.clip(3.9 * radius / EXCESS, 32, 1000)))
    nearest_face = float(-solid_hull(unit).equations[:, 3].max())
    return unit * (radius / nearest_face)


def _ring(radius: float, z: float, fineness: int = 1) -> Floats:
    """A regular polygon around a circle."""
    count = fineness * int(np.clip(np.ceil(np.pi / np.arccos(radius / (radius + EXCESS))), 8, 96))
    angle = 2 * np.pi * np.arange(count) / count
    reach = radius / np.cos(np.pi / count)
    return np.column_stack([reach * np.cos(angle), reach * np.sin(angle), np.full(count, z)])
