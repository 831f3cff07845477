"""Triangles few enough to be sent many times a second, and wound as RViz's lighting needs."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.arm import shape_hulls
from stride_ros.plotting.surfaces import hull_triangles
from stride_ros.robot.hulls import sphere_hull
from stride_ros.scene.shapes import Cone, Mesh

MAX_TRIANGLES = 4000

_DIRECTIONS = sphere_hull(0.008)  # 78 of them
_FINEST_GRID = 128
_STRIDES = (_FINEST_GRID + 1) ** np.arange(3)


def coarse_surface(hulls: Iterable[Floats]) -> Floats:
    """(T, 3, 3) faces, counter-clockwise from outside, through the most prominent corners of convex parts."""
    parts = []
    for hull in hulls:
        corners = hull[np.unique((hull @ _DIRECTIONS.T).argmax(axis=0))]
        faces = hull_triangles([corners])
        inward = np.linalg.det(faces - faces.mean(axis=(0, 1))) < 0
        faces[inward] = faces[inward, ::-1]
        parts.append(faces)
    return np.concatenate(parts)


def shape_surface(shape: Cone | Mesh) -> Floats:
    """(T, 3, 3) faces in the shape's own frame. A detailed mesh has its near vertices merged."""
    if isinstance(shape, Cone):
        return coarse_surface(shape_hulls(shape))
    vertices, triangles, cells = shape.vertices, shape.triangles, float(_FINEST_GRID)
    size = np.ptp(vertices, axis=0).max() or 1.0
    while len(triangles) > MAX_TRIANGLES:
        grid = np.floor((vertices - vertices.min(axis=0)) * (cells / size)) @ _STRIDES
        _, first, cell = np.unique(grid, return_index=True, return_inverse=True)
        merged = first[cell][triangles]
        merged = merged[(merged != np.roll(merged, 1, axis=1)).all(axis=1)]
        if not len(merged):
            return vertices[triangles[:MAX_TRIANGLES]]
        triangles = merged[np.unique(np.sort(merged, axis=1), axis=0, return_index=True)[1]]
        cells /= 1.5
    return vertices[triangles]
