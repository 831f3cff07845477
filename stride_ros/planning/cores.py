"""Balls that lie wholly inside a link's collision model, so that whatever enters one collides with it."""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.robot.geometry import LinkGeometry
from stride_ros.robot.hulls import directions

_DIRECTIONS = directions(24)


@lru_cache(maxsize=64)
def link_cores(shape: LinkGeometry) -> Floats:
    """(n, 4) centres and radii in the link's frame. Its outermost corners are among them, with no radius.

    A hull that has tighter pieces may be hollow, and so gives only those pieces' corners.
    """
    corners, balls = [], []
    for hull, pieces in zip(shape.hulls, shape.pieces, strict=True):
        if len(pieces.sizes):
            corners.append(pieces.corners[(pieces.descendants == 0).repeat(pieces.sizes)])
            continue
        corners.append(outer := hull if len(hull) <= len(_DIRECTIONS) else _outermost(hull))
        centres = np.vstack([shape.spheres[:, :3], outer.mean(axis=0)])
        radii = _depths(outer, centres)
        balls.append(np.column_stack([centres, radii])[radii > 0])
    return np.vstack([*balls, np.pad(_outermost(np.vstack(corners)), ((0, 0), (0, 1)))])


def _outermost(points: Floats) -> Floats:
    found: Floats = points[sorted({*(points @ _DIRECTIONS.T).argmax(axis=0).tolist()})]
    return found


def _depths(corners: Floats, points: Floats) -> Floats:
    """How deep each point is in the hull of a few corners. Importing Qhull would take far longer."""
    a, b, c = corners[np.array([*combinations(range(len(corners)), 3)], int).reshape(-1, 3).T]
    normals = np.cross(b - a, c - a)  # Every face's is among them.
    sizes = np.linalg.norm(normals, axis=1)
    normals = normals[sizes > 0] / sizes[sizes > 0, None]
    if not len(normals):
        return np.zeros(len(points))
    extent, along = corners @ normals.T, points @ normals.T
    depths: Floats = np.minimum(extent.max(axis=0) - along, along - extent.min(axis=0)).min(axis=1)
    return depths
