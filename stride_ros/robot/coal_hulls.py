"""Convex hulls as coal's geometry, for the few queries that are made outside the kernels."""

from functools import lru_cache
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.robot.hulls import solid_hull


def coal_hull(points: Floats) -> Any:
    """The hull of (n, 3) points, as a `coal.Convex`."""
    return _convex(np.asarray(points, float).tobytes())


@lru_cache(maxsize=256)
def _convex(vertices: bytes) -> Any:
    import coal

    hull = solid_hull(np.frombuffer(vertices).reshape(-1, 3))
    points, triangles = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
    points.extend(hull.points[hull.vertices])
    triangles.extend(
        coal.Triangle(*corners) for corners in np.searchsorted(hull.vertices, hull.simplices).tolist()
    )
    return coal.Convex(points, triangles)
