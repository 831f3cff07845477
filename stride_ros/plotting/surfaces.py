"""Links and shapes as triangles, for pictures and for the simulated camera."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.arm import shape_hulls
from stride_ros.robot.hulls import box_hull, solid_hull
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Box, Cloud, Cone, Cylinder, Mesh, Plane, Shape, Sphere

_BEADS, _LEAST_BEAD = 25_000, 0.004  # How many points of a cloud are drawn, and their least radius [m].


def transformed(points: Floats, pose: Floats) -> Floats:
    """Map (..., 3) points by a (4, 4) pose."""
    result: Floats = points @ pose[:3, :3].T + pose[:3, 3]
    return result


def hull_mesh(hulls: Iterable[Floats]) -> Mesh:
    """The surface of convex parts that are given by their vertices, wound anticlockwise from outside."""
    vertices, triangles, count = [], [], 0
    for hull in map(solid_hull, hulls):
        a, b, c = hull.points[hull.simplices].swapaxes(0, 1)
        outward = np.einsum("ij,ij->i", np.cross(b - a, c - a), hull.equations[:, :3]) > 0
        vertices.append(hull.points)
        triangles.append(count + np.where(outward[:, None], hull.simplices, hull.simplices[:, ::-1]))
        count += len(hull.points)
    return Mesh(np.concatenate(vertices), np.concatenate(triangles))


@lru_cache(maxsize=8)
def link_meshes(robot: Robot, most_triangles: int | None = None) -> Mapping[str, Mesh]:
    """Each link's collision hulls in its own frame, decimated if `most_triangles` is given."""
    meshes = {link: hull_mesh(geometry.hulls) for link, geometry in robot.geometry.items()}
    return (
        {link: decimated(mesh, most_triangles) for link, mesh in meshes.items()} if most_triangles else meshes
    )


def decimated(mesh: Mesh, most_triangles: int) -> Mesh:
    """A coarser likeness of a mesh, at the same pose."""
    if len(mesh.triangles) <= most_triangles:
        return mesh
    from trimesh import Trimesh

    coarse = Trimesh(mesh.vertices, mesh.triangles).simplify_quadric_decimation(face_count=most_triangles)
    if not len(coarse.faces):
        return Mesh(mesh.vertices, mesh.triangles[:most_triangles], mesh.pose)
    # Separate pieces cannot be merged, so the smallest of what is left are dropped.
    return Mesh(coarse.vertices, coarse.faces[np.argsort(-coarse.area_faces)[:most_triangles]], mesh.pose)


def thinned_points(points: Floats, spacing: float, most: int) -> Floats:
    """One of the (N, 3) points in each cube of side `spacing`, which grows until at most `most` remain."""
    while True:
        cells = np.floor(points / spacing).astype(np.int64) @ (1 << 42, 1 << 21, 1)
        if len(points := points[np.unique(cells, return_index=True)[1]]) <= most:
            return points
        spacing *= 1.25


def bounding_box(shapes: Iterable[Shape]) -> Floats:
    """The low and the high corner (2, 3) of an upright box about shapes, none of which is a plane."""
    boxes = np.array([_bounding_box(shape) for shape in shapes])
    return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])


def _bounding_box(shape: Shape) -> tuple[Floats, Floats]:
    pose = shape.pose.matrix()
    match shape:
        case Box():
            half = abs(pose[:3, :3]) @ shape.size / 2
        case Sphere():
            half = np.full(3, shape.radius)
        case Cylinder() | Cone():
            half = shape.radius * np.hypot(pose[:3, 0], pose[:3, 1]) + abs(pose[:3, 2]) * shape.height / 2
        case _:
            assert not isinstance(shape, Plane)
            points = transformed(shape.vertices if isinstance(shape, Mesh) else shape.points, pose)
            return points.min(axis=0), points.max(axis=0)
    return pose[:3, 3] - half, pose[:3, 3] + half


def plane_patch(plane: Plane, focus: Floats, side: float) -> Box:
    """The square of a plane that is nearest to the point `focus`."""
    x, y, _ = plane.pose.inverse().apply(focus)
    return Box((side, side, 1e-4), plane.pose * Pose((x, y, 0)))


def shape_triangles(shape: Shape) -> Floats:
    """The (T, 3, 3) surface of a shape at its pose. A cloud gives a bead for each point, a plane nothing."""
    match shape:
        case Mesh():
            triangles = shape.vertices[shape.triangles]
        case Plane():
            triangles = np.zeros((0, 3, 3))
        case Cloud():
            bead = hull_mesh([max(shape.radius, _LEAST_BEAD) * np.vstack([np.eye(3), -np.eye(3)])])
            points = thinned_points(shape.points, 2 * shape.radius, _BEADS)
            triangles = (points[:, None, None] + shape_triangles(bead)).reshape(-1, 3, 3)
        case _:
            triangles = shape_triangles(hull_mesh(shape_hulls(shape)))
    return transformed(triangles, shape.pose.matrix())


def tube_mesh(points: Floats, width: float) -> Mesh:
    """A solid line through (N, 3) points."""
    bead = box_hull((width, width, width))
    return hull_mesh(np.concatenate([early + bead, late + bead]) for early, late in pairwise(points))


def contour_lines(triangles: Floats, spacing: float, most: int) -> Floats:
    """The (N, 2, 3) segments in which evenly spaced planes across each axis cut a (T, 3, 3) surface.

    The outermost planes are at the surface's ends, so a box keeps its edges. Each axis has `most` at most.
    """
    segments, following = [np.zeros((0, 2, 3))], np.roll(triangles, -1, axis=1)
    for axis, (low, high) in enumerate(
        zip(triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1)), strict=True)
    ):
        inset, count = 1e-3 * (high - low), int(np.clip((high - low) / spacing + 1.5, 2, most))
        for level in np.linspace(low + inset, high - inset, count):
            cut = (triangles[..., axis] > level) != (following[..., axis] > level)
            start, way = triangles[cut], (following - triangles)[cut]
            segments.append(
                (start + way * ((level - start[:, axis]) / way[:, axis])[:, None]).reshape(-1, 2, 3)
            )
    return np.concatenate(segments)
