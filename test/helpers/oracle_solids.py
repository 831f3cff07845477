"""Shapes as the oracle knows them, in coal. Mesh files are read by Assimp, and Stride's by trimesh."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import coal
import numpy as np
import pinocchio as pin
from scipy.spatial import ConvexHull

from stride_ros import Box, Cloud, Cone, Cylinder, Plane, Pose, Sphere
from stride_ros.scene.shapes import OctoMap


@dataclass(frozen=True, eq=False)
class MeshFile:
    path: Path
    scale: np.ndarray
    pose: Pose


@dataclass(frozen=True)
class Solid:
    """A shape on a joint of the model, grown by `padding`. `hull` encloses `shape`."""

    name: str
    joint: int
    pose: pin.SE3
    shape: coal.CollisionGeometry
    hull: coal.CollisionGeometry
    padding: float = 0.0

    @cached_property
    def bounds(self):
        """(2, 3): the lowest and highest corner of a box about the hull, in the frame of `pose`."""
        return np.array([self.hull.aabb_local.min_, self.hull.aabb_local.max_])

    @cached_property
    def box(self):
        """(4, 4): a box's axes and centre on the joint, over its half sides and the radius it is grown by."""
        bounds, box = self.hull.aabb_local, self.pose.homogeneous.copy()
        radius = self.hull.radius if isinstance(self.hull, coal.Sphere | coal.Capsule) else 0
        box[:3, 3] = self.pose.act(bounds.center())
        box[3] = *((bounds.max_ - bounds.min_) / 2 - radius), radius + self.padding
        return box


def se3(pose):
    return pin.XYZQUATToSE3(np.array([*pose.position, *pose.quat_xyzw]))


def hull_of(shape):
    """coal climbs a hull's edges, and would stick at equal vertices. So each is moved by a nanometre."""
    if isinstance(shape, coal.BVHModelBase):
        vertices = np.unique(shape.vertices(), axis=0)
        vertices = np.r_[vertices, [vertices.mean(axis=0)] * 3]
        vertices += np.random.default_rng(0).normal(0, 1e-9, vertices.shape)
        hull, points, faces = ConvexHull(vertices), coal.StdVec_Vec3s(), coal.StdVec_Triangle()
        points.extend(vertices[hull.vertices])
        faces.extend(coal.Triangle(*face) for face in hull.vertices.searchsorted(hull.simplices).tolist())
        shape = coal.Convex(points, faces)
    shape.computeLocalAABB()
    return shape


def solid(name, joint, pose, shape):
    """Of a geometry of coal's."""
    return Solid(name, joint, pose, shape, hull_of(shape))


def placed(name, joint, frame, shape):
    """The solid of one of Stride's shapes or a `MeshFile`, whose pose is given in `frame`."""
    padding = shape.radius if type(shape) is Cloud else 0.0
    return Solid(name, joint, frame * se3(shape.pose), *_with_hull(shape), padding)


@lru_cache(maxsize=64)
def _with_hull(shape):
    geometry = _geometry(shape)
    return geometry, hull_of(geometry)


def _geometry(shape):
    match shape:
        case Box():
            return coal.Box(*shape.size)
        case Sphere():
            return coal.Sphere(shape.radius)
        case Cylinder():
            return coal.Cylinder(shape.radius, shape.height)
        case Cone():
            return coal.Cone(shape.radius, shape.height)
        case Plane():
            return coal.Box(20, 20, 0)
        case MeshFile():
            return coal.MeshLoader().load(str(shape.path), np.array(shape.scale, float))
        case OctoMap():
            cube = ConvexHull(np.mgrid[-1:2:2, -1:2:2, -1:2:2].reshape(3, -1).T * shape.radius)
            return _triangles(shape.points[:, None, None] + cube.points[cube.simplices])
        case Cloud():  # coal has no distance to a cloud, so each point is a triangle of a micrometre.
            return _triangles(shape.points[:, None] + 1e-6 * np.eye(3))
    return _triangles(shape.vertices[shape.triangles])


def _triangles(corners):
    corners, mesh = np.array(corners, float).reshape(-1, 3), coal.BVHModelOBBRSS()
    mesh.beginModel(len(corners) // 3, len(corners))
    mesh.addVertices(corners)
    mesh.addTriangles(np.arange(len(corners)).reshape(-1, 3))
    mesh.endModel()
    return mesh


_ORIGIN = coal.Transform3s()
_WORTHWHILE = 0.003  # m by which a bound that is costly itself must be enough


def distance(first, second, pose):
    """Between two of coal's geometries, with `second` at the (4, 4) `pose` in the frame of `first`."""
    placement = coal.Transform3s(pose[:3, :3], pose[:3, 3])
    return coal.distance(first, _ORIGIN, second, placement, coal.DistanceRequest(), coal.DistanceResult())


def gap_between(first, second, pose, enough):
    """The distance between two solids; or a lower bound on it, if that is `enough` or more."""
    padding = first.padding + second.padding
    gap = distance(first.hull, second.hull, pose) - padding
    if gap >= enough:
        return gap
    if first.shape is not first.hull:
        gap = max(gap, distance(first.shape, second.hull, pose) - padding)
    if gap < enough + _WORTHWHILE and second.shape is not second.hull:
        gap = max(gap, distance(first.shape, second.shape, pose) - padding)
    return gap
