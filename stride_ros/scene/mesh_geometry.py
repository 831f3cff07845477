"""A mesh's arrays and what is made of them, kept once however many shapes have them."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.values import MAX_LENGTH, array
from stride_ros.robot.decomposition import convex_parts
from stride_ros.scene.meshes import ABOUT_ORIGIN, MeshIndex, index_mesh, is_room_sized, used_bounds


@dataclass(frozen=True, eq=False)
class MeshGeometry:
    """A mesh without a pose. `digest` is a hash of its two read-only arrays."""

    vertices: Floats
    triangles: Ints
    digest: str

    @cached_property
    def bounds(self) -> Floats:
        """(2, 3) the low and the high corner of the box about its triangles."""
        return used_bounds(self.vertices, self.triangles)

    @property
    def is_room_sized(self) -> bool:
        """Whether it is so large that its index depends on where the arm stands."""
        return is_room_sized(self.bounds)

    @cached_property
    def index(self) -> MeshIndex:
        """The collision index for an arm at its origin."""
        return index_mesh(self.vertices, self.triangles, self.bounds, ABOUT_ORIGIN)

    @cached_property
    def convex_parts(self) -> Sequence[Floats]:
        """Hulls whose union encloses it."""
        return _convex_parts(self)


_GEOMETRIES = WeakValueDictionary[str, MeshGeometry]()
_TRIANGLES: WeakValueDictionary[bytes, Ints] = WeakValueDictionary()


@lru_cache(maxsize=16)
def _convex_parts(geometry: MeshGeometry) -> Sequence[Floats]:
    """The cache keeps the last few alive, for users who make the held mesh anew for each plan."""
    return convex_parts(geometry.vertices, geometry.triangles)


def mesh_geometry(vertices: Any, triangles: Any) -> MeshGeometry:
    """Check and copy a user's arrays. Equal ones give the same object, for as long as any shape has it."""
    points = array(vertices, "vertices")
    whole = isinstance(triangles, np.ndarray) and triangles.dtype.kind in "iu"
    corners = np.asarray(triangles) if whole else array(triangles, "triangles")
    for what, rows in (("vertices", points), ("triangles", corners)):
        if rows.shape[1:] != (3,) or not len(rows):
            raise InvalidInput(f"a mesh's {what} must have shape (N, 3) with N > 0, not {rows.shape}")
    if max(points.max(), -points.min()) > MAX_LENGTH:
        raise InvalidInput(f"a mesh's vertices must lie within {MAX_LENGTH:g} m")
    if corners.min() < 0 or corners.max() >= len(points) or not (whole or (corners == corners // 1).all()):
        row, column = np.argwhere((corners < 0) | (corners >= len(points)) | (corners != corners // 1))[0]
        raise InvalidInput(
            f"triangles[{row}] names vertex {corners[row, column]:g}; the mesh has 0 to {len(points) - 1}"
        )
    indices = corners.astype(np.int64, order="C")
    indices.flags.writeable = False
    key = hashlib.sha256(indices.data).digest()
    (digest := hashlib.sha256(key)).update(points.data)
    geometry = MeshGeometry(points, _TRIANGLES.setdefault(key, indices), digest.hexdigest())
    return _GEOMETRIES.setdefault(geometry.digest, geometry)
