"""shape_msgs/Mesh, spelt out or as the name of a file."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Layout, Message, each, listed
from stride_ros.formats.mesh.reader import MeshFile
from stride_ros.formats.mesh.resources import find_mesh
from stride_ros.formats.mesh.units import check_mesh_size, check_solid_size
from stride_ros.formats.scene.shape_messages import xyz
from stride_ros.scene.mesh_geometry import MeshGeometry
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Mesh, moved

ROW_KEYS = {"vertices": ("x", "y", "z"), "triangles": ("vertex_indices",)}
"""A mesh's two tables, and the fields of a row that is written as a map."""

_MESH = Layout("Mesh", "triangles vertices resource dimensions")
_TRIANGLE = Layout("MeshTriangle", "vertex_indices")
_IN_METRES = WeakSet[MeshGeometry]()


class MeshReader:
    """Reads the meshes of one scene. A file, or a list that YAML's aliases repeat, is read only once.

    Args:
        folder: Where files are found. None for a message, whose meshes are remembered beyond it.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._files: dict[str, MeshFile] = {}
        self._meshes: dict[object, tuple[Mesh, Message]] = {}

    def read(self, message: Any, pose: Pose) -> Mesh:
        """A mesh message, Robowflex's `resource` file scaled by `dimensions`, or a `Mesh` in their place."""
        if type(message) is Mesh:
            return _placed(message, pose)
        message = _MESH.check(message)
        vertices, triangles = message.get("vertices"), message.get("triangles")
        if self._folder is None and type(vertices) is type(triangles) is np.ndarray:
            return _placed(_indexed(mesh_in_metres(vertices, triangles).geometry), pose)
        source = _file_and_scale(message)
        if (key := source or (id(vertices), id(triangles))) not in self._meshes:
            mesh = self._from_file(*source) if source else _spelt_out(message)
            self._meshes[key] = mesh, message  # While the message lives, no other list has those ids.
        return moved(self._meshes[key][0], pose)

    def _from_file(self, resource: str, scale: values.Triple | None) -> Mesh:
        if resource not in self._files:
            folder = (self._folder or Path()).absolute()
            try:
                self._files[resource] = MeshFile(find_mesh(resource, folder, (), "resource"))
            except InvalidInput:
                raise InvalidInput(
                    f"cannot find the mesh {resource}; give a path from {folder}, "
                    "or source the workspace that has its package"
                ) from None
        return Mesh(*self._files[resource].read(scale))


def mesh_in_metres(vertices: Any, triangles: Any) -> Mesh:
    """A mesh that is spelt out. Clients such as pymoveit2 copy a file's numbers, in whichever unit."""
    mesh = Mesh(vertices, triangles)
    if mesh.geometry not in _IN_METRES:
        columns = np.asfortranarray(mesh.vertices)  # NumPy finds their extremes ten times as fast.
        check_mesh_size(columns, mesh.triangles, (1, 1, 1))
        check_solid_size(columns, mesh.triangles, "scale its vertices, as by 0.001 for millimetres")
        _IN_METRES.add(mesh.geometry)
    return mesh


@lru_cache(maxsize=16)
def _indexed(geometry: MeshGeometry) -> Mesh:
    """One mesh with its index, which is kept a while: clients send a mesh again each time that it moves."""
    mesh = Mesh.of(geometry)
    _ = mesh.index
    return mesh


@lru_cache(maxsize=32)
def _placed(mesh: Mesh, pose: Pose) -> Mesh:
    """Meshes compare by identity, so what is cached for a held one needs the same object each time."""
    return moved(mesh, pose * mesh.pose.inverse())


def _file_and_scale(message: Message) -> tuple[str, values.Triple | None] | None:
    if "resource" not in message:
        if "dimensions" in message:
            raise InvalidInput("dimensions scale a resource only; scale the vertices themselves")
        return None
    if listed(message, "vertices") or listed(message, "triangles"):
        raise InvalidInput("give either a resource or vertices and triangles, not both")
    resource = values.name(message["resource"], "resource")
    scale = values.triple(xyz(message["dimensions"]), "dimensions") if "dimensions" in message else None
    if scale and 0 in scale:
        raise values.wrong("a mesh's dimensions, which scale it,", "other than zero", scale)
    return resource, scale


def _spelt_out(message: Message) -> Mesh:
    vertices, triangles = (_lengths(message.get(key), *keys) for key, keys in ROW_KEYS.items())
    return mesh_in_metres(
        each(message, "vertices", _vertex) if vertices is None else vertices,
        each(message, "triangles", _triangle) if triangles is None else triangles,
    )


def _lengths(rows: Any, *keys: str) -> Any:
    table = (
        rows if type(rows) is np.ndarray and rows.dtype == float and rows.size else plain_rows(rows, *keys)
    )
    return table if table is not None and abs(table).max() <= values.MAX_LENGTH else None


def plain_rows(rows: Any, *keys: str) -> Any:
    """(N, 3) numbers from lists, or from maps of just these keys. None if each row needs reading."""
    with suppress(KeyError, TypeError, OverflowError):
        if type(rows) is not list:
            return None
        if set(map(type, rows)) == {dict} and set(map(len, rows)) == {len(keys)}:
            rows = list(map(itemgetter(*keys), rows))
        if set(map(type, rows)) <= {list, tuple} and set(map(len, rows)) == {3}:
            numbers = list(chain.from_iterable(rows))
            if set(map(type, numbers)) <= {float, int}:
                return np.array(numbers, float).reshape(-1, 3)
    return None


def _vertex(vertex: Any) -> values.Triple:
    return values.triple(xyz(vertex), "a vertex")


def _triangle(triangle: Any) -> Any:
    if not values.is_list(triangle):
        triangle = _TRIANGLE.check(triangle).get("vertex_indices")
    return values.numbers(triangle, "vertex_indices", 3)
