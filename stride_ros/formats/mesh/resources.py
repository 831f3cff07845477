"""Finding the mesh files that a URDF or a scene names."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from stride_ros.errors import MalformedFile
from stride_ros.formats.files.packages import missing_package, package_folders


def find_mesh(name: str, folder: Path, packages: Sequence[Path], place: str) -> Path:
    """The file behind a package:// or file:// address, or behind a path relative to the URDF's `folder`."""
    candidates: Iterable[Path]
    if name.startswith("package://"):
        package, _, inner = name.removeprefix("package://").partition("/")
        candidates = (home / inner for home in package_folders(package, folder, packages))
        remedy = f"; {missing_package(package)}"
    else:
        candidates, remedy = [folder / name.removeprefix("file://")], f" from {folder}"
    for candidate in candidates:
        if os.path.isfile(candidate):
            return candidate
    raise MalformedFile(f"{place}: cannot find the mesh {name}{remedy}")
