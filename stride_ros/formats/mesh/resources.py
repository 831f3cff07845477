"""Finding the mesh files that a URDF or a scene names."""

import os
from collections.abc import Sequence
from pathlib import Path

from stride_ros.errors import MalformedFile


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


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
