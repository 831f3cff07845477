"""Solid shapes. Lengths are in metres.

The constructors check their arguments and fill `__dict__` themselves: a frozen dataclass's own
constructor takes several times as long, and a scene is built anew for every plan.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.values import (
    MAX_LENGTH,
    Triple,
    Vector,
    instances,
    is_list,
    length,
    triple,
    wrong,
)
from stride_ros.scene.clouds import index_cloud, mean_spacing
from stride_ros.scene.foreign import cloud_points, mesh_arrays, plain_array
from stride_ros.scene.mesh_geometry import MeshGeometry, mesh_geometry
from stride_ros.scene.meshes import ABOUT_ORIGIN, MeshIndex, Workspace, index_mesh
from stride_ros.scene.pose import IDENTITY, Pose

__all__ = ["Box", "Cloud", "Cone", "Cylinder", "Mesh", "OctoMap", "Plane", "Pose", "Shape", "Sphere", "moved"]

MOST_POINTS = 20_000_000


def _pose(pose: Pose) -> Pose:
    if not isinstance(pose, Pose):
        raise wrong("a shape's pose", "a Pose", pose)
    return pose


@dataclass(frozen=True, init=False)
class Box:
    """A box, centred on its pose.

    Args:
        size: The full side lengths along x, y and z [m]. One may be 0, which gives a sheet.
    """

    size: Triple
    pose: Pose

    def __init__(self, size: Vector, pose: Pose = IDENTITY) -> None:
        fields = self.__dict__
        fields["size"] = x, y, z = triple(size, "a box's size")
        if (x <= 0.0 or y <= 0.0 or z <= 0.0) and (min(x, y, z) < 0 or (x, y, z).count(0) > 1):
            raise wrong("a box's size", "positive", size)
        fields["pose"] = pose if type(pose) is Pose else _pose(pose)


@dataclass(frozen=True, init=False)
class Sphere:
    """A ball of this radius [m], centred on its pose."""

    radius: float
    pose: Pose

    def __init__(self, radius: float, pose: Pose = IDENTITY) -> None:
        self.__dict__.update(radius=length(radius, "radius"), pose=_pose(pose))


@dataclass(frozen=True, init=False)
class _Round:
    radius: float
    height: float
    pose: Pose

    def __init__(self, radius: float, height: float, pose: Pose = IDENTITY) -> None:
        fields = self.__dict__
        fields["radius"] = length(radius, "radius")
        fields["height"] = length(height, "height")
        fields["pose"] = pose if type(pose) is Pose else _pose(pose)


@dataclass(frozen=True, init=False)
class Cylinder(_Round):
    """A cylinder of this radius and height [m] along z, centred on its pose."""


@dataclass(frozen=True, init=False)
class Cone(_Round):
    """A cone of this radius and height [m]: its base is at z = -height / 2, its tip at height / 2."""


@dataclass(frozen=True, init=False)
class Plane:
    """The endless thin sheet z = 0 of its pose."""

    pose: Pose

    def __init__(self, pose: Pose = IDENTITY) -> None:
        self.__dict__["pose"] = _pose(pose)


@dataclass(frozen=True, init=False, eq=False)
class Mesh:
    """A surface of triangles, convex or not.

    It keeps read-only copies of its arrays, which equal meshes share.

    Args:
        vertices: (V, 3) positions in the frame of `pose` [m]; or a whole mesh of Open3D or trimesh.
        triangles: (T, 3) indices of vertices.
    """

    vertices: Floats
    triangles: Ints
    pose: Pose

    def __init__(self, vertices: Any, triangles: ArrayLike | None = None, pose: Pose = IDENTITY) -> None:
        if triangles is None:
            if not (arrays := mesh_arrays(vertices)):
                raise wrong("a mesh without triangles", "one of Open3D or trimesh", vertices)
            vertices, triangles = arrays
        vars(self).update(vars(self.of(mesh_geometry(vertices, triangles))), pose=_pose(pose))

    @classmethod
    def of(cls, geometry: MeshGeometry) -> Mesh:
        """The mesh that has this geometry, at the identity pose."""
        mesh = object.__new__(cls)
        vars(mesh).update(
            vertices=geometry.vertices, triangles=geometry.triangles, pose=IDENTITY, geometry=geometry
        )
        return mesh

    @property
    def geometry(self) -> MeshGeometry:
        """What it shares with every equal mesh."""
        shared: MeshGeometry = self.__dict__["geometry"]
        return shared

    @cached_property
    def index(self) -> MeshIndex:
        """The collision index for an arm at the origin."""
        if self.pose != IDENTITY and self.geometry.is_room_sized:
            return self.build_index(ABOUT_ORIGIN)
        return self.geometry.index

    def build_index(self, workspace: Workspace) -> MeshIndex:
        """The collision index for an arm in this workspace."""
        return index_mesh(self.vertices, self.triangles, self.geometry.bounds, workspace.seen_from(self.pose))

    @property
    def convex_parts(self) -> Sequence[Floats]:
        """Hulls whose union encloses the mesh."""
        return self.geometry.convex_parts


def point_rows(points: Any) -> Floats:
    """(N, 3) or (height, width, 3) points, or Open3D's, as writeable float32 rows that may share memory."""
    if not isinstance(points, np.ndarray):
        points = plain_array(points) if (own := cloud_points(points)) is None else own
    try:
        with np.errstate(over="ignore"):
            rows: Floats = np.require(points, np.float32, ["C", "W", "A", "E"])
    except (TypeError, ValueError, OverflowError):
        raise wrong("a cloud's points", "an (N, 3) array of numbers", points) from None
    if rows.size > 3 * MOST_POINTS:
        raise InvalidInput(f"a cloud can have {MOST_POINTS:,} points at most, not {rows.size // 3:,}")
    if rows.size and (rows.ndim not in (2, 3) or rows.shape[-1] != 3):
        raise InvalidInput(f"a cloud's points must have shape (N, 3), not {rows.shape}")
    return rows.reshape(-1, 3)


@dataclass(frozen=True, init=False, eq=False)
class Cloud:
    """A point cloud as an obstacle. Each point is a ball.

    Args:
        points: (N, 3), (height, width, 3), or a cloud of Open3D or trimesh. Rows with NaN or infinity are
            dropped; the rest are copied.
        radius: The balls' radius. With one, the obstacle is exactly those balls. Without, the points are
            taken to sample surfaces: the radius is their mean spacing, from 1 to 5 mm, and the gaps between
            points up to 5 cm apart are closed.
        pose: The frame that the points are given in.
        workspace: Where the arm moves. For an arm elsewhere, the first plan indexes the cloud again.
    """

    points: Floats
    radius: float
    pose: Pose
    index: MeshIndex = field(repr=False)
    closed: bool = False

    def __init__(
        self,
        points: Any,
        radius: float | None = None,
        pose: Pose = IDENTITY,
        *,
        workspace: Workspace = ABOUT_ORIGIN,
    ) -> None:
        kept = point_rows(points).copy()
        if not (finite := np.isfinite(kept)).all():
            kept = kept.compress(finite[:, 0] & finite[:, 1] & finite[:, 2], axis=0)
        if not kept.size:
            raise InvalidInput("the cloud has no finite point, which does not show that nothing is there")
        if max(kept.max(), -kept.min()) > MAX_LENGTH:
            raise InvalidInput(f"a cloud's points must lie within {MAX_LENGTH:g} m; they are read as metres")
        kept.flags.writeable = False
        size = mean_spacing(kept) if radius is None else length(radius, "radius")
        self.__dict__.update(points=kept, radius=size, pose=_pose(pose), closed=radius is None)
        self.__dict__["index"] = self.build_index(workspace)

    def build_index(self, workspace: Workspace) -> MeshIndex:
        """The collision index for an arm in this workspace."""
        return index_cloud(self.points, self.radius, self.closed, workspace.seen_from(self.pose))

    def with_points(self, points: Floats, workspace: Workspace) -> Cloud:
        """The same kind of obstacle, of other points."""
        return Cloud(points, None if self.closed else self.radius, self.pose, workspace=workspace)


class Octree(NamedTuple):
    """The fields of an octomap_msgs/Octomap."""

    id: str
    binary: bool
    resolution: float
    data: bytes


@dataclass(frozen=True, init=False, eq=False)
class OctoMap(Cloud):
    """The occupied cells of an OctoMap. Each point is the centre of a cube, whose half side is `radius`.

    Args:
        centres: (N, 3), in the frame of `pose`, along whose axes the cubes lie.
        resolution: A cube's side.
        source: The tree that they were read from, which is what a `PlanningScene` is given back.
    """

    source: Octree | None = field(default=None, repr=False)

    def __init__(
        self,
        centres: ArrayLike,
        resolution: float,
        pose: Pose = IDENTITY,
        *,
        workspace: Workspace = ABOUT_ORIGIN,
        source: Octree | None = None,
    ) -> None:
        super().__init__(centres, length(resolution, "resolution") / 2, pose, workspace=workspace)
        self.__dict__["source"] = source

    def build_index(self, workspace: Workspace) -> MeshIndex:
        return index_cloud(self.points, self.radius, False, workspace.seen_from(self.pose), cubes=True)

    def with_points(self, points: Floats, workspace: Workspace) -> Cloud:
        return OctoMap(points, 2 * self.radius, self.pose, workspace=workspace)


Shape = Box | Sphere | Cylinder | Cone | Plane | Mesh | Cloud
_SHAPES = get_args(Shape)
AnyShape = TypeVar("AnyShape", bound=Shape)


def as_shapes(value: Any, what: str) -> tuple[Shape, ...]:
    """One shape or several as a tuple. A cloud or a mesh of Open3D or trimesh counts as a shape."""
    if isinstance(value, _SHAPES):
        return (value,)
    if type(value) is list and len(value) == 1 and isinstance(value[0], _SHAPES):
        return (value[0],)
    items = (
        value
        if type(value) in (list, tuple)
        else [value]
        if cloud_points(value) is not None or not is_list(value)
        else value
    )
    return instances(
        [item if isinstance(item, _SHAPES) else _converted(item) for item in items], _SHAPES, what
    )


def _converted(value: Any) -> Any:
    if (points := cloud_points(value)) is not None:
        return Cloud(points)
    return Mesh(*arrays) if (arrays := mesh_arrays(value)) else value


def moved(shape: AnyShape, by: Pose) -> AnyShape:
    """The shape at `by * shape.pose`. A mesh shares its arrays with the original."""
    result = object.__new__(type(shape))
    result.__dict__.update(shape.__dict__, pose=by * shape.pose)
    return result
