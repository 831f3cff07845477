"""Finding and reading the mesh files that a URDF or a scene names."""

import os
import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import coal
import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files.documents import read_bytes
from stride_ros.formats.files.fields import convert
from stride_ros.formats.files.ply import read_ply
from stride_ros.formats.files.values import array, number

MAX_BYTES = 256 * 2**20

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_SCATTER = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)
_TEXT_STL = re.compile(rb"\W*solid[^\0]*?facet\s+normal")
_BAD_INDICES = re.compile(rb"<(p|vcount)>[\s\d-]*[^\s\d<-]")
_NODE = re.compile(rb"<(/?)node\b[^<>]*(?<!/)>")
_DEEPEST_NODE = 256
_UNIT = re.compile(rb"""<unit\s[^<>]*?\bmeter\s*=\s*["']([^"'<>]*)""")
_PACKING = re.compile(rb'"(\w+_(mesh(opt)?_compression|quantization)"|sparse"\s*:|mode"\s*:\s*6)')
_UNREADABLE = "not a mesh that can be read: it is damaged, cut short or of another format"


def find_mesh(name: str, folder: Path, packages: Sequence[Path], place: str) -> Path:
    """The file behind a package:// or file:// address, or behind a path relative to the URDF's `folder`."""
    if name.startswith("package://"):
        package, _, inner = name.removeprefix("package://").partition("/")
        roots = [
            *packages,
            *(prefix / "share" for prefix in _search_path("AMENT_PREFIX_PATH")),
            *_search_path("ROS_PACKAGE_PATH"),
            folder,
            *folder.parents,
        ]
        homes = [home for root in roots for home in (root / package, root) if home.name == package]
        candidates = [home / inner for home in homes]
        remedy = f"; source the workspace that has {package}, or give its folder in `packages`"
    else:
        candidates, remedy = [folder / name.removeprefix("file://")], f" from {folder}"
    for candidate in candidates:
        if os.path.isfile(candidate):
            return candidate
    raise MalformedFile(f"{place}: cannot find the mesh {name}{remedy}")


def read_mesh(path: Path, scale: Sequence[float] = (1.0, 1.0, 1.0)) -> tuple[Floats, Ints]:
    """(V, 3) vertices, scaled, and (T, 3) triangles. Raises `MalformedFile`."""
    data, suffix = read_bytes(path, MAX_BYTES), path.suffix.lower()

    def read(data: bytes) -> tuple[Floats, Ints]:
        if suffix == ".ply":
            vertices, triangles = read_ply(data)
        elif suffix in (".glb", ".gltf"):
            vertices, triangles = _gltf(path, data)
        elif suffix == ".stl" and len(data) == 84 + _FACET.itemsize * int.from_bytes(data[80:84], "little"):
            vertices, triangles = _binary_stl(data)
        elif suffix == ".stl":
            _check_stl(data)
            vertices, triangles = _assimp(path)
        elif suffix == ".dae":
            _check_collada(data)
            if all(abs(factor) == 1 for factor in scale):
                _require_metres(data)
            vertices, triangles = _assimp(path)
        elif suffix == ".obj":
            vertices, triangles = _assimp(path)
        else:
            raise InvalidInput("a mesh's name must end in .stl, .obj, .dae, .ply, .glb or .gltf")
        if not len(triangles):
            raise InvalidInput("has no faces, so it is not a mesh")
        return array(vertices * scale, "vertices"), triangles[:, ::-1] if np.prod(scale) < 0 else triangles

    return convert(read, data, path)


def _binary_stl(data: bytes) -> tuple[Floats, Ints]:
    """Scans come in this form, and coal spends seconds on a tree that is not needed."""
    corners = np.frombuffer(data, _FACET, offset=84)["corners"].reshape(-1, 3)
    order = (corners.view(np.uint32) @ _SCATTER).argsort()  # Equal corners come together.
    corners, new = corners.take(order, axis=0), np.ones(len(order), bool)
    new[1:] = (corners[1:] != corners[:-1]).any(axis=1)
    numbers = np.empty_like(order)
    numbers[order] = new.cumsum() - 1
    return corners[new], numbers.reshape(-1, 3)


def _check_stl(data: bytes) -> None:
    """Assimp would return the first part of a text file."""
    if _TEXT_STL.match(data) and b"endsolid" not in data[data.rfind(b"endfacet") :]:
        raise InvalidInput("is cut short: it does not end with endsolid")


def _check_collada(data: bytes) -> None:
    """Assimp would never return from the one fault, and crash on the other."""
    if fault := _BAD_INDICES.search(data):
        raise InvalidInput(f"a <{fault[1].decode()}> holds something other than whole numbers")
    if max(accumulate(-1 if closes else 1 for closes in _NODE.findall(data)), default=0) > _DEEPEST_NODE:
        raise InvalidInput(f"its nodes nest deeper than the limit of {_DEEPEST_NODE} levels")


def _require_metres(collada: bytes) -> None:
    """MoveIt ignores a COLLADA file's unit and the standard does not, so the scale has to settle it."""
    for found in _UNIT.findall(collada):
        if abs((unit := number(found.decode(errors="replace").replace(",", "."), "its unit")) - 1) > 1e-6:
            raise InvalidInput(
                f"its unit is {unit:g} m, which MoveIt would take for 1 m; give the mesh the scale {unit:g},"
                " or export it in metres"
            )


def _assimp(path: Path) -> tuple[Floats, Ints]:
    """The reader of MoveIt and RViz."""
    try:
        mesh = coal.MeshLoader().load(str(path))
    except (ValueError, RuntimeError):
        raise InvalidInput(_UNREADABLE) from None
    triangles = (mesh.tri_indices(index) for index in range(mesh.num_tris))
    return np.array(mesh.vertices()), np.array([(t[0], t[1], t[2]) for t in triangles])


def _gltf(path: Path, data: bytes) -> tuple[Floats, Ints]:
    """Through coal, Assimp would drop the placement and scale of a node that holds all the others."""
    import trimesh

    if packing := _PACKING.search(data):  # trimesh would give zeros for these, or leave them out.
        raise InvalidInput(f"uses {packing[0].decode()}; export plain, uncompressed triangles")
    try:
        mesh = trimesh.load_scene(path, process=False, skip_materials=True).to_mesh()
    except Exception:  # trimesh raises whatever its parsing trips over.
        raise InvalidInput(_UNREADABLE) from None
    return mesh.vertices, mesh.faces


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
