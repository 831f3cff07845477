"""Meshes and clouds, with their collision indices, as `IndexedGeometry` messages and back."""

from __future__ import annotations

from array import array
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from stride_interfaces.msg import IndexedGeometry

from stride_ros.arrays import Floats
from stride_ros.scene.meshes import MeshIndex, Tree
from stride_ros.scene.pose import IDENTITY
from stride_ros.scene.shapes import Cloud, Mesh

_STEPS = 255


def write_grid(name: str, index: MeshIndex) -> IndexedGeometry:
    """A mesh's distance grid alone."""
    return IndexedGeometry(id=name, grid=_flat("f", index.grid), grid_shape=index.grid.shape)


def write_mesh(name: str, mesh: Mesh, held: bool, grid_id: str) -> IndexedGeometry:
    """The mesh without its pose and its grid. A held one comes with its convex decomposition."""
    message = _write_index(name, mesh.index)
    message.vertices, message.triangles = _flat("d", mesh.vertices), _flat("q", mesh.triangles)
    message.grid_id = grid_id
    if held:
        message.convex_corners = _flat("d", np.concatenate(mesh.convex_parts))
        message.convex_counts = [len(part) for part in mesh.convex_parts]
    return message


def read_grid(message: IndexedGeometry) -> Floats:
    grid: Floats = _rows(message.grid).reshape(message.grid_shape)
    return grid


def read_mesh(message: IndexedGeometry, grid: Floats) -> Mesh:
    """The mesh at the identity pose, with nothing left to compute."""
    mesh = Mesh(_rows(message.vertices, 3), _rows(message.triangles, 3))
    vars(mesh)["index"] = _read_index(message, grid)
    if message.convex_counts:
        ends = np.cumsum(message.convex_counts)
        vars(mesh.geometry)["convex_parts"] = np.split(_rows(message.convex_corners, 3), ends[:-1])
    return mesh


def write_cloud(name: str, cloud: Cloud) -> IndexedGeometry:
    """A cloud or an octomap, without its pose. Its distance grid is rounded down to a byte a cell."""
    message, grid = _write_index(name, cloud.index), cloud.index.grid
    message.points, message.grid_step = (
        _flat("f", cloud.points),
        max(float(grid.max()), cloud.index.cell) / _STEPS,
    )
    message.grid_steps = _flat("B", grid * np.float32(1 / message.grid_step))
    return message


def read_cloud(message: IndexedGeometry, kind: type[Cloud] = Cloud) -> Cloud:
    """The cloud, without indexing it again."""
    cloud, grid = object.__new__(kind), _rows(message.grid_steps) * np.float32(message.grid_step)
    index = _read_index(message, grid.reshape(message.grid_shape))
    vars(cloud).update(points=_rows(message.points, 3), radius=message.radius, pose=IDENTITY, index=index)
    return cloud


def _write_index(name: str, index: MeshIndex) -> IndexedGeometry:
    return IndexedGeometry(
        id=name,
        radius=float(index.radius),
        centre=_flat("d", index.centre),
        half_sides=_flat("d", index.half),
        leaves=_flat("f", index.tree.triangles),
        nodes=_flat("f", index.tree.nodes),
        cell=float(index.cell),
        grid_scale=float(index.grid_scale),
        extent=_flat("d", index.extent),
        grid_shape=index.grid.shape,
    )


def _read_index(message: IndexedGeometry, grid: Any) -> MeshIndex:
    return MeshIndex(
        _rows(message.centre),
        _rows(message.half_sides),
        Tree(_rows(message.leaves, 3, 3), _rows(message.nodes, 2, 3)),
        grid,
        message.cell,
        _rows(message.extent, 3),
        message.radius,
        message.grid_scale,
    )


def _flat(code: str, values: ArrayLike) -> array[Any]:
    """rclpy takes an `array` of the field's type as it is, and anything else element by element."""
    flat = array(code)
    flat.frombytes(np.ascontiguousarray(values, code).reshape(-1).view(np.uint8).data)
    return flat


def _rows(values: array[Any], *shape: int) -> Any:
    return np.frombuffer(values, values.typecode).reshape(-1, *shape)
