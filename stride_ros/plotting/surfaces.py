"""Links, held objects and obstacles as triangles."""

from collections.abc import Iterable

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.arm import shape_hulls
from stride_ros.robot.hulls import box_hull, solid_hull
from stride_ros.scene.shapes import Cloud, Mesh, Plane, Shape

_PLANE_SIDE = 1.6  # m
_MOST_BEADS = 25_000


def placed(points: Floats, pose: Floats) -> Floats:
    """Map (..., 3) points by a (4, 4) pose."""
    result: Floats = points @ pose[:3, :3].T + pose[:3, 3]
    return result


def hull_triangles(hulls: Iterable[Floats]) -> Floats:
    """The (T, 3, 3) faces of convex parts that are given by their vertices."""
    return np.concatenate([hull.points[hull.simplices] for hull in map(solid_hull, hulls)])


def shape_triangles(shape: Shape, focus: Floats) -> Floats:
    """A shape's (T, 3, 3) surface, at its pose. Of a plane, the square nearest to the point `focus`."""
    pose = shape.pose.matrix()
    if isinstance(shape, Mesh):
        return placed(shape.vertices[shape.triangles], pose)
    if isinstance(shape, Cloud):
        return placed(_beads(shape), pose)
    if isinstance(shape, Plane):
        x, y, _ = shape.pose.inverse().apply(focus)
        return placed(
            hull_triangles([box_hull((_PLANE_SIDE, _PLANE_SIDE, 0.002)) + np.array([x, y, 0])]), pose
        )
    return placed(hull_triangles(shape_hulls(shape)), pose)


def _beads(cloud: Cloud) -> Floats:
    """A small octahedron for one point in each cell of a grid that is just coarse enough."""
    points, cell = cloud.points, 2 * cloud.radius
    while len(points) > _MOST_BEADS:
        cell *= 1.25
        keys = np.floor(points / cell).astype(np.int64) @ (1 << 42, 1 << 21, 1)
        points = points[np.unique(keys, return_index=True)[1]]
    bead = hull_triangles([max(cloud.radius, 0.004) * np.vstack([np.eye(3), -np.eye(3)])])
    return (points[:, None, None] + bead).reshape(-1, 3, 3)
