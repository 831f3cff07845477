"""Expands xacro files, with or without a sourced ROS workspace."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Lock
from typing import Any

from stride_ros.errors import MalformedFile, UnknownName
from stride_ros.formats.files.documents import FilePath, read_text
from stride_ros.formats.files.packages import find_package, missing_package

_EXPANDING = Lock()  # xacro keeps its state in globals.
_ABSENT = "/no-such-package/"
_MACRO = re.compile(r"<xacro:|\$\((?:arg|find) ")
_NOT_READ = re.compile(r"<!--.*?-->|<(gazebo|transmission|ros2_control)\b[^>]*(?<!/)>.*?</\1>", re.DOTALL)


class _Arguments(dict[str, str]):
    """Notes each name that xacro asks about."""

    asked: set[str]

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


class Expander:
    """Reads the files of one robot, which share their xacro `arguments`.

    Args:
        packages: Where `$(find ...)` looks first.
    """

    def __init__(self, arguments: Mapping[str, str], packages: Sequence[Path]) -> None:
        self._arguments, self._packages = arguments, packages
        self._asked: set[str] = set()

    def text(self, path: FilePath, defaults: Mapping[str, str] | None = None) -> str:
        """A URDF's or an SRDF's text, expanded if it has macros. The arguments override `defaults`."""
        text = read_text(path)
        if not (str(path).endswith(".xacro") or ("xmlns:xacro" in text and _has_macros(text))):
            return text
        if "<!ENTITY" in text:
            raise MalformedFile(f"{path}: declares XML entities, which ROS does not expand; write them out")
        arguments = _Arguments({**(defaults or {}), **self._arguments})
        arguments.asked = self._asked
        return self._expanded(text, Path(os.path.abspath(path)), arguments)

    def require_arguments_used(self) -> None:
        """xacro ignores a misspelt argument, and would describe another robot than was meant."""
        if unused := self._arguments.keys() - self._asked:
            raise UnknownName("xacro argument", min(unused), sorted(self._asked))

    def _expanded(self, text: str, path: Path, arguments: _Arguments) -> str:
        from unittest.mock import patch

        import xacro
        from xacro import substitution_args

        def find(package: str) -> str:
            # A driver's or a simulator's package is often named, though none of its files is read.
            return str(find_package(package, path.parent, self._packages) or _ABSENT + package)

        with (
            _EXPANDING,
            patch.object(substitution_args, "_eval_find", find),
            patch.dict(substitution_args._eval_dict, find=find),
        ):
            try:
                xacro.init_stacks(str(path))
                document = xacro.parse(text.lstrip())
                _set_plain_defaults(document.documentElement, arguments)
                xacro.process_doc(document, mappings=arguments)
            except Exception as error:  # An expression in the file can raise anything.
                raise MalformedFile(_failure(error, xacro.filestack or [path], arguments)) from None
        return str(document.toxml()).replace(f"file://{_ABSENT}", "package://")


def _set_plain_defaults(root: Any, arguments: _Arguments) -> None:
    """Vendors name the robot by an argument, which xacro looks up before it has read that one's default."""
    for node in root.childNodes:
        if node.nodeName == "xacro:arg" and node.hasAttribute("default"):
            name, default = node.getAttribute("name"), node.getAttribute("default")
            if f"$(arg {name})" in root.getAttribute("name") and "$" not in default:
                arguments.setdefault(name, default)


def _has_macros(text: str) -> bool:
    return bool(_MACRO.search(_NOT_READ.sub("", text)))


def _failure(error: Exception, files: Sequence[FilePath], arguments: _Arguments) -> str:
    cause = " ".join(str(error).split()) or type(error).__name__
    if absent := re.search(rf"{_ABSENT}([\w-]+)", cause):
        return f"{files[-1]}: cannot find the package {absent[1]}; {missing_package(absent[1])}"
    # Most failures come of an argument that was left at a default which the vendor means to be replaced.
    short = [f"{name}:={value}" for name, value in arguments.items() if "/" not in value]
    return f"{files[-1]}: xacro: {cause}" + f"; its arguments are {' '.join(short)}" * bool(short)
