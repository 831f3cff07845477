"""Finds a robot's URDF, SRDF and limits in a MoveIt config package."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from os.path import isfile
from pathlib import Path
from typing import Any

from stride_ros.errors import MalformedFile
from stride_ros.formats.files.documents import read_text, read_yaml
from stride_ros.formats.files.packages import find_package, manifest, missing_package, package_name
from stride_ros.formats.robot.joint_limits import unwrapped

_DESCRIPTIONS = re.compile(r"depend>\s*(\w+_description)\s*<")


@dataclass(frozen=True)
class MoveItConfig:
    """A package as the Setup Assistant writes it, or a vendor's that names its files after the robot.

    Attributes:
        packages: Where to look first for the packages that it depends on.
    """

    folder: Path
    packages: Sequence[Path]

    def urdf(self) -> Path:
        """As MoveIt chooses: the package's own xacro, or else the one that the Assistant was given."""
        if not (entry := self._assistant("urdf")):
            if found := self._search("URDF", ("*.urdf", "*.urdf.xacro")):
                return found
            raise MalformedFile(f"{self.folder}: has no URDF, and depends on no description that has one")
        robot = Path(self._assistant("srdf")["relative_path"]).name.partition(".")[0]
        if isfile(own := self.folder / "config" / f"{robot}.urdf.xacro"):
            return own
        home = self._package(entry["package"]) if entry.get("package") else self.folder
        return home / entry["relative_path"]

    def srdf(self) -> Path | None:
        """None for a package that only describes the robot."""
        if entry := self._assistant("srdf"):
            return self.folder / entry["relative_path"]
        return self._search("SRDF", ("*.srdf", "*.srdf.xacro"))

    def arguments(self) -> dict[str, str]:
        """The xacro arguments that the package was made with."""
        words = self._assistant("urdf").get("xacro_args", "").split()
        return {name: value for name, mark, value in (word.partition(":=") for word in words) if mark}

    def limits(self, names: Collection[str], joints: Collection[str]) -> dict[str, Any]:
        """The content of its limits files, for these `joints`.

        A package for several models has a folder for each, which has one of `names`. Its files may list
        joints that this robot lacks, and leave out the prefix that this robot's joints were given.
        """
        config = self.folder / "config"
        files = [path for name in ("", *names) if isfile(path := config / name / "joint_limits.yaml")]
        files = files or [path for name in self._names() for path in config.glob(f"{name}_joint_limits.yaml")]
        merged: dict[str, Any] = {}
        entries: dict[str, Any] = {}
        for path in files:
            document = unwrapped(read_yaml(path))
            if not isinstance(document, dict) or not isinstance(document.get("joint_limits") or {}, dict):
                raise MalformedFile(f"{path}: expected a mapping with joint_limits")
            merged |= document
            entries |= document.get("joint_limits") or {}
        prefixes = Counter(j.removesuffix(name) for j in joints for name in entries if j.endswith(str(name)))
        likeliest = [prefix for prefix, count in prefixes.items() if count == max(prefixes.values())]
        own = {f"{prefix}{name}": entry for prefix in (*likeliest, "") for name, entry in entries.items()}
        return merged | {"joint_limits": {joint: own[joint] for joint in joints if joint in own}}

    def _assistant(self, kind: str) -> dict[str, str]:
        if not (path := self.folder / ".setup_assistant").is_file():
            return {}
        document = read_yaml(path, repeats=True)  # The Assistant writes some keys twice.
        try:
            config = document["moveit_setup_assistant_config"]
            entry = config.get(kind) or config[kind.upper()]
            given = {key: str(value) for key, value in entry.items() if value is not None}
            return given | {"relative_path": given["relative_path"]}
        except (LookupError, TypeError, AttributeError):
            raise MalformedFile(f"{path}: gives no relative_path for the {kind.upper()}") from None

    def _package(self, name: str) -> Path:
        if not (found := find_package(name, self.folder, self.packages)):
            raise MalformedFile(f"{self.folder}: cannot find the package {name}; {missing_package(name)}")
        return found

    def _names(self) -> list[str]:
        """What the robot may be called: for acme_r2_moveit_config, acme_r2 and then r2."""
        words = re.sub(r"_(moveit2?(_config)?|description)$", "", package_name(self.folder)).split("_")
        return ["_".join(words[first:]) for first in range(len(words))]

    def _search(self, kind: str, patterns: Sequence[str]) -> Path | None:
        """The file named after the robot, in this package or else in a description that it depends on."""

        def files(home: Path) -> list[Path]:
            found = (path for pattern in patterns for path in sorted(home.rglob(pattern)))
            return [path for path in found if _is_whole_robot(read_text(path))]

        descriptions = sorted(set(_DESCRIPTIONS.findall(manifest(self.folder))))
        found = files(self.folder) or [path for name in descriptions for path in files(self._package(name))]
        for start in (*(name + mark for mark in "._" for name in self._names()), ""):
            if len(named := [path for path in found if path.name.startswith(start)]) == 1:
                return named[0]
        if not found:
            return None
        listed = ", ".join(str(path) for path in found[:8])
        raise MalformedFile(f"{self.folder}: cannot tell which {kind} is the robot's; give one of {listed}")


def _is_whole_robot(text: str) -> bool:
    """A file that is only meant to be included defines macros, and uses none outside them."""
    rest = re.sub(r"<!--.*?(?:-->|\Z)|<xacro:macro\b(?:.*</xacro:macro>|.*)", "", text, flags=re.DOTALL)
    return bool(re.search(r"<(?:link|group|xacro:(?!include|property|arg))", rest))
