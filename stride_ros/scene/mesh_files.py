"""Meshes that a scene names by file."""

from __future__ import annotations

import io
import os
from pathlib import Path

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.files.documents import read_bytes
from stride_ros.files.values import Triple, wrong
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Mesh

_FORMATS = ("stl", "obj", "ply", "off", "dae", "glb")


def load_mesh(resource: str, folder: Path | None, scale: Triple, pose: Pose) -> Mesh:
    """Read a path (relative to `folder`), a `file://` address or a `package://` address."""
    import trimesh

    if 0 in scale:
        raise wrong("a mesh's scale", "other than zero", scale)
    path = _find(resource, folder or Path())
    kind = path.suffix[1:].lower()
    if kind not in _FORMATS:
        raise Unsupported(f"{path}: a mesh file must end in one of {', '.join(_FORMATS)}")
    stream = io.BytesIO(read_bytes(path))
    try:
        parts = trimesh.load_scene(stream, file_type=kind)
        if kind == "dae" and parts.units:
            parts = parts.convert_units("meters")
        mesh = parts.to_mesh()
    except Exception as error:  # Each of trimesh's parsers fails in its own way.
        raise InvalidInput(f"{path}: cannot be read as a mesh: {error}") from None
    if not len(mesh.faces):
        raise InvalidInput(f"{path}: holds no triangles")
    mirrored = scale[0] * scale[1] * scale[2] < 0
    return Mesh(mesh.vertices * scale, mesh.faces[:, ::-1] if mirrored else mesh.faces, pose)


def _find(resource: str, folder: Path) -> Path:
    scheme, separator, rest = resource.partition("://")
    if not separator or scheme == "file":
        return folder / (rest if separator else resource)
    if scheme != "package":
        raise Unsupported(f"{resource}: a mesh must be a local path, file:// or package://")
    roots = [Path(p, "share") for p in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if p]
    roots += [Path(p) for p in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if p]
    for root in (*roots, *folder.absolute().parents):
        if os.path.isfile(root / rest):
            return root / rest
    raise InvalidInput(
        f"{resource} is not in AMENT_PREFIX_PATH, in ROS_PACKAGE_PATH or around the scene file"
    )
