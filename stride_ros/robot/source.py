"""What a user names to get a robot, and reading it: a built-in arm, a URDF, a xacro or a MoveIt package."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from stride_ros.errors import InvalidInput, MalformedFile, UnknownName
from stride_ros.formats.files.documents import FilePath, read_yaml
from stride_ros.formats.files.packages import find_package, missing_package
from stride_ros.formats.robot.macros import Expander
from stride_ros.formats.robot.markup import parse_robot_xml
from stride_ros.formats.robot.moveit_config import MoveItConfig
from stride_ros.robot.built_in import built_in_files, built_in_names
from stride_ros.robot.description import RobotDescription
from stride_ros.robot.pairs import pair_names, pair_texts

Arguments = Mapping[str, str | float | bool]

PUBLISHED = "description"
"""In place of a robot's name: the one that a driver publishes."""

_FIRST_ARGUMENT = re.compile(r"\s+(?=[\w.-]+:=)")


@dataclass(frozen=True)
class RobotSource:
    """The arguments of `Robot.load`, as one value that commands and nodes pass on."""

    robot: FilePath = "panda"
    group: str | None = None
    tool: str | None = None
    srdf: FilePath | None = None
    limits: FilePath | None = None
    packages: Sequence[FilePath] = ()
    arguments: Arguments = field(default_factory=dict)

    @property
    def name(self) -> str:
        """`robot` without the xacro arguments that follow it."""
        return _FIRST_ARGUMENT.split(os.fspath(self.robot), maxsplit=1)[0]

    @property
    def files(self) -> list[FilePath | None]:
        """Those that are named outright."""
        return [self.name, self.srdf, self.limits]

    @property
    def folders(self) -> tuple[Path, ...]:
        """`packages`, as absolute paths."""
        return tuple(Path(package).resolve() for package in self.packages)

    def read(self) -> RobotDescription:
        """The texts, with any xacro expanded. An SRDF and limits that are not given are looked for."""
        if (name := self.name) in built_in_names():
            return self.read_files(*built_in_files(name))
        if name in pair_names():
            Expander(self._arguments(), ()).require_arguments_used()
            return self.published(*pair_texts(name))
        if os.path.isdir(name):
            return self._read_package(Path(os.path.abspath(name)))
        if re.fullmatch(r"[\w-]*", name) and not os.path.isfile(name):
            if name and (folder := find_package(name, Path.cwd(), self.folders)):
                return self._read_package(folder)
            error = UnknownName("built-in robot", name, built_in_names() + pair_names())
            error.note(f"if it is a package, {missing_package(name)}")
            raise error
        urdf = self._path(name)
        stem = Path(urdf.name.removesuffix(".xacro")).stem
        srdf = [urdf.parent / f"{stem}.srdf{suffix}" for suffix in ("", ".xacro")]
        limits = [urdf.parent / f"{prefix}joint_limits.yaml" for prefix in (f"{stem}_", "")]
        found = [next(filter(os.path.exists, paths), None) for paths in (srdf, limits)]
        return self.read_files(urdf, found[0], found[1])

    def read_files(
        self,
        urdf: FilePath,
        srdf: FilePath | None = None,
        limits: FilePath | None = None,
        defaults: Mapping[str, str] | None = None,
    ) -> RobotDescription:
        """Read these, but for an SRDF or limits that were given. `defaults` are the URDF's arguments."""
        expander, urdf = Expander(self._arguments(), self.folders), self._path(urdf)
        text, srdf = expander.text(urdf, defaults), self.srdf or srdf
        semantic = expander.text(self._path(srdf, urdf), defaults) if srdf else None
        expander.require_arguments_used()
        description = RobotDescription(
            text,
            semantic,
            folder=Path(os.path.abspath(urdf)).parent,
            packages=self.folders,
            urdf_source=str(urdf),
            srdf_source=str(srdf),
            limits_source=str(urdf),
        )
        return self._limited(description, self.limits or limits)

    def published(self, urdf: str, srdf: str | None) -> RobotDescription:
        """The texts that a driver publishes, with the SRDF and the limits that were given."""
        srdf = Expander({}, self.folders).text(self._path(self.srdf)) if self.srdf else srdf
        description = replace(RobotDescription.completed(urdf, srdf), packages=self.folders)
        return self._limited(description, self.limits)

    def options(self) -> list[str]:
        """The command-line options that name the same robot from any folder."""
        words = [shlex.quote(f"{name}:={value}") for name, value in self._arguments().items()]
        name = self.name if self.name in built_in_names() + pair_names() else _absolute(self.name)
        given = [("robot", " ".join([name, *words])), ("group", self.group), ("tool", self.tool)]
        files = [("srdf", self.srdf), ("limits", self.limits), *(("package", p) for p in self.packages)]
        given += [(option, _absolute(path)) for option, path in files if path]
        return [word for option, value in given if value for word in (f"--{option}", value)]

    def _read_package(self, folder: Path) -> RobotDescription:
        config = MoveItConfig(folder, self.folders)
        description = self.read_files(config.urdf(), self.srdf or config.srdf(), None, config.arguments())
        if self.limits:
            return description
        urdf = parse_robot_xml(description.urdf, description.urdf_source)
        srdf = parse_robot_xml(description.srdf or "<robot/>", description.srdf_source)
        names = {element.get("name", "") for element in (urdf, srdf, *srdf.findall("group"))} - {""}
        limits = config.limits(sorted(names), [joint.get("name", "") for joint in urdf.findall("joint")])
        return replace(description, limits=limits, limits_source=f"the joint limits of {folder}")

    def _limited(self, description: RobotDescription, path: FilePath | None) -> RobotDescription:
        if not path:
            return description
        found = self._path(path, description.folder / "_")
        return replace(description, limits=read_yaml(found), limits_source=str(path))

    def _path(self, name: FilePath, beside: Path | None = None) -> Path:
        """A file's path, which may be given as a package:// address."""
        if not (address := re.fullmatch(r"package://([^/]+)/(.*)", os.fspath(name))):
            return Path(name)
        near = Path(os.path.abspath(beside)).parent if beside else Path.cwd()
        if not (folder := find_package(address[1], near, self.folders)):
            raise MalformedFile(f"{name}: cannot be found; {missing_package(address[1])}")
        return folder / address[2]

    def _arguments(self) -> dict[str, str]:
        rest = os.fspath(self.robot).removeprefix(self.name)
        try:
            given = dict(word.split(":=", 1) for word in shlex.split(rest))
        except ValueError:
            raise InvalidInput(f"write each xacro argument as name:=value; got {rest.strip()!r}") from None
        for name, value in self.arguments.items():
            given[name] = str(value).lower() if isinstance(value, bool) else str(value)
        return given


def _absolute(name: FilePath) -> str:
    return os.path.abspath(name) if os.path.exists(name) else os.fspath(name)
