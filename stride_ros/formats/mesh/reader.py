"""Reading a mesh file of any supported format as vertices and triangles."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.formats.files.documents import read_bytes
from stride_ros.formats.files.fields import convert
from stride_ros.formats.files.values import array
from stride_ros.formats.mesh.collada import prepare_collada
from stride_ros.formats.mesh.gltf import prepare_gltf
from stride_ros.formats.mesh.obj import prepare_obj
from stride_ros.formats.mesh.ply import prepare_ply
from stride_ros.formats.mesh.polygons import refit_concave_fans
from stride_ros.formats.mesh.prepared import MAX_BYTES, PreparedMesh, check_triangle_count
from stride_ros.formats.mesh.stl import prepare_stl
from stride_ros.formats.mesh.units import check_declared_unit, check_mesh_size

_FORMATS: dict[str, Callable[[bytes, Path], PreparedMesh]] = {
    ".stl": prepare_stl,
    ".obj": prepare_obj,
    ".dae": prepare_collada,
    ".ply": prepare_ply,
    ".glb": prepare_gltf,
    ".gltf": prepare_gltf,
}
_HASH_FACTORS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def read_mesh(
    path: Path, scale: Sequence[float] | None = None, on_robot: bool = False
) -> tuple[Floats, Ints]:
    """Read every surface of an STL, OBJ, COLLADA, PLY or glTF file, each where the file's nodes place it.

    As in MoveIt, the file's numbers times `scale` are metres, and its axes are taken as they stand.

    Args:
        scale: For x, y and z. Without one, the file must look as though it is in metres.
        on_robot: Whether the mesh is a robot's link, which must be smaller than an obstacle may.

    Returns:
        (V, 3) vertices [m] and (T, 3) indices of triangles.

    Raises:
        MalformedFile: Any part of the file cannot be read, or its unit is in doubt.
    """
    return MeshFile(path).read(scale, on_robot)


class MeshFile:
    """A file that is parsed once, however many scales it is read at."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._parsed: tuple[Floats, Ints, float] | None = None

    def read(self, scale: Sequence[float] | None = None, on_robot: bool = False) -> tuple[Floats, Ints]:
        """As `read_mesh`."""
        if not self._parsed:
            data = read_bytes(self._path, MAX_BYTES)
            self._parsed = convert(lambda content: _parse(content, self._path, scale), data, self._path)
        vertices, triangles, unit = self._parsed
        return convert(lambda each: _scaled(each, triangles, unit, scale, on_robot), vertices, self._path)


def _parse(data: bytes, path: Path, scale: Sequence[float] | None) -> tuple[Floats, Ints, float]:
    """The vertices and triangles as the file has them, and the length that it declares for its unit."""
    if (suffix := path.suffix.lower()) not in _FORMATS:
        raise InvalidInput(f"a mesh's name must end in one of {', '.join(_FORMATS)}")
    with parser_errors(suffix):
        prepared = _FORMATS[suffix](data, path.parent)
        if not check_triangle_count(prepared.triangles):
            raise InvalidInput("has no faces, so it is not a mesh")
        check_declared_unit(prepared.unit, scale)
        corners = np.concatenate(list(_placed_triangles(load_prepared(prepared))))
        if len(corners) != prepared.triangles:
            raise InvalidInput(
                f"has {prepared.triangles:,} triangles, of which {len(corners):,} can be read; it is damaged"
            )
        corners = refit_concave_fans(corners) if prepared.has_polygons else corners
        return *_merge_vertices(corners.reshape(-1, 3)), prepared.unit


def _scaled(
    vertices: Floats, triangles: Ints, unit: float, scale: Sequence[float] | None, on_robot: bool
) -> tuple[Floats, Ints]:
    check_declared_unit(unit, scale)
    if scale is not None:
        vertices, triangles = vertices * scale, triangles[:, ::-1] if np.prod(scale) < 0 else triangles
    vertices = array(vertices, "vertices")
    check_mesh_size(vertices, triangles, scale, on_robot)
    return vertices, triangles


@contextmanager
def parser_errors(suffix: str) -> Iterator[None]:
    """Raise `InvalidInput` for whatever a library's parser trips over in a file with this suffix."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (PlanningError, ImportError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        raise InvalidInput(f"is damaged, cut short or not {suffix[1:].upper()} ({reason})") from None


def load_prepared(prepared: PreparedMesh) -> Any:
    """The file as a `trimesh.Scene`."""
    import trimesh

    options = {"process": False, "skip_materials": True, **prepared.options}
    return trimesh.load_scene(io.BytesIO(prepared.data), prepared.file_type, **options)


def _placed_triangles(scene: Any) -> Iterator[Floats]:
    """The (T, 3, 3) corners of each instance of each of a scene's meshes."""
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        vertices, faces = np.asarray(scene.geometry[name].vertices), np.asarray(scene.geometry[name].faces)
        if not faces.size:
            continue
        if faces.min() < 0 or faces.max() >= len(vertices):
            raise InvalidInput(f"has a face that names none of its {len(vertices)} vertices")
        # A mirror turns faces inside out. Reversing their order too keeps each fan of triangles a fan.
        corners = vertices.take(faces[::-1, (0, 2, 1)] if np.linalg.det(transform) < 0 else faces, axis=0)
        yield corners if (transform == np.eye(4)).all() else corners @ transform[:3, :3].T + transform[:3, 3]


def _merge_vertices(corners: Floats) -> tuple[Floats, Ints]:
    """Share the equal corners of triangles. trimesh's own merge takes seconds for a scan, and rounds."""
    order = (corners.astype(np.float32).view(np.uint32) @ _HASH_FACTORS).argsort()
    corners, new = corners.take(order, axis=0), np.ones(len(order), bool)
    new[1:] = (corners[1:] != corners[:-1]).any(axis=1)
    numbers = np.empty_like(order)
    numbers[order] = new.cumsum() - 1
    return corners[new], numbers.reshape(-1, 3)
