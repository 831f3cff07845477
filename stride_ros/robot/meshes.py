"""Finding and reading the mesh files that a URDF names."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import coal
import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import MalformedFile
from stride_ros.files.documents import read_bytes
from stride_ros.files.fields import convert
from stride_ros.files.ply import read_ply

MAX_BYTES = 256 * 2**20

_TEXT_STL = re.compile(rb"\W*solid[^\0]{0,200}?facet\s+normal")
_BAD_INDICES = re.compile(rb"<(p|vcount)>[\s\d-]*[^\s\d<-]")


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


def read_mesh(path: Path) -> tuple[Floats, Ints]:
    """(V, 3) vertices and (T, 3) triangles. All but PLY is read with Assimp, as in MoveIt and RViz."""
    data, suffix = read_bytes(path, MAX_BYTES), path.suffix.lower()
    if suffix == ".ply":
        vertices, faces = convert(read_ply, data, path)
        if not len(faces):
            raise MalformedFile(f"{path}: has no faces, so it is not a mesh")
        return vertices, faces
    # Assimp would return the first part of the one, and never return from the other.
    if suffix == ".stl" and _TEXT_STL.match(data) and b"endsolid" not in data[data.rfind(b"endfacet") :]:
        raise MalformedFile(f"{path}: is cut short: it does not end with endsolid")
    if suffix == ".dae" and (fault := _BAD_INDICES.search(data)):
        raise MalformedFile(f"{path}: a <{fault[1].decode()}> holds something other than whole numbers")
    try:
        mesh = coal.MeshLoader().load(str(path))
    except (ValueError, RuntimeError):
        raise MalformedFile(f"{path}: not a mesh that can be read (STL, OBJ, COLLADA, PLY, glTF)") from None
    triangles = (mesh.tri_indices(index) for index in range(mesh.num_tris))
    return np.array(mesh.vertices()), np.array([(t[0], t[1], t[2]) for t in triangles])


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
