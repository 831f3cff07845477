"""Finding ROS packages, whether they are installed or only checked out."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stride_ros.errors import MalformedFile
from stride_ros.formats.files.documents import read_bytes

_DEPTH = 4  # Packages lie at most this many folders below a workspace's src.
_MOST_FOLDERS, _MOST_BYTES = 5000, 2**20
_NAME = re.compile(r"<name>\s*([^<\s]+)\s*</name>")


def package_folders(package: str, near: Path, packages: Sequence[Path]) -> Iterator[Path]:
    """Each folder that may be a package's, the likeliest first. `near` holds the file that asks for it."""
    sourced = [*(prefix / "share" for prefix in _search_path("AMENT_PREFIX_PATH"))]
    listed = _search_path("ROS_PACKAGE_PATH")
    yield from _named(package, packages)
    yield from _declared(package, packages)
    yield from _named(package, [*sourced, *listed, near, *near.parents])
    yield from _declared(package, [*listed, *_checkout(near)])


def find_package(package: str, near: Path, packages: Sequence[Path]) -> Path | None:
    """The first of `package_folders` that has a manifest, or else the first."""
    first = None
    for folder in package_folders(package, near, packages):
        if os.path.isfile(folder / "package.xml"):
            return folder
        first = first or folder
    return first


def missing_package(package: str) -> str:
    """What to do about a package that cannot be found."""
    return f"source the workspace that has {package}, or give its folder in `packages`"


def manifest(folder: Path) -> str:
    """The text of a folder's package.xml, or nothing."""
    with suppress(MalformedFile):
        return read_bytes(folder / "package.xml", _MOST_BYTES).decode(errors="replace")
    return ""


def package_name(folder: Path) -> str:
    """The name in a folder's package.xml, or else the folder's own."""
    return found[1] if (found := _NAME.search(manifest(folder))) else folder.name


def _named(package: str, roots: Sequence[Path]) -> Iterator[Path]:
    homes = (home for root in roots for home in (root / package, root))
    return (home for home in homes if home.name == package and os.path.isdir(home))


def _declared(package: str, roots: Sequence[Path]) -> Iterator[Path]:
    """A repository's folder often has another name than its package."""
    folders = (folder for root in roots for folder in islice(_below(root, _DEPTH), _MOST_FOLDERS))
    return (folder for folder in folders if package_name(folder) == package and manifest(folder))


def _below(folder: Path, depth: int) -> Iterator[Path]:
    """A folder and those in it, but for what colcon would skip."""
    if os.path.exists(folder / "COLCON_IGNORE"):
        return
    yield folder
    if depth and not os.path.isfile(folder / "package.xml"):
        for name in sorted(next(os.walk(folder), (None, [], []))[1]):
            if not name.startswith("."):
                yield from _below(folder / name, depth - 1)


def _checkout(near: Path) -> list[Path]:
    """The folder where a package's companions are: the workspace's src, or else beside its repository."""
    above = [near, *near.parents]
    if not (own := [folder for folder in above if os.path.isfile(folder / "package.xml")]):
        return [near / "src"]
    outer = above[above.index(own[0]) :][: _DEPTH + 1]
    beside = [folder.parent for folder in outer if os.path.exists(folder / ".git")]
    return [*(folder for folder in outer if folder.name == "src"), *beside, own[0].parent][:1]


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
