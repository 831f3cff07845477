"""Expands xacro files, with or without a sourced ROS workspace."""

import json
import os
import re
import signal
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

from stride_ros.errors import MalformedFile, UnknownName
from stride_ros.formats.files.documents import MAX_BYTES, FilePath, read_text
from stride_ros.formats.files.packages import find_package, missing_package
from stride_ros.formats.robot import xacro_process
from stride_ros.formats.robot.markup import check_markup

_ABSENT = "/no-such-package/"
_MACRO = re.compile(r"<xacro:|\$\((?:arg|find) ")
_NOT_READ = re.compile(
    r"<!--.*?(?:-->|\Z)|<(gazebo|transmission|ros2_control)\b[^<>]*(?<!/)>.*?(?:</\1\s*>|\Z)", re.DOTALL
)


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
        check_markup(text, str(path))
        outcome = self._run(
            text.lstrip(), Path(os.path.abspath(path)), {**(defaults or {}), **self._arguments}
        )
        if "error" in outcome:
            raise MalformedFile(_failure(outcome["error"], outcome["file"], outcome["arguments"]))
        if len(outcome["text"]) > MAX_BYTES:
            raise MalformedFile(f"{path}: expands to more than the limit of {MAX_BYTES // 2**20} MiB")
        self._asked.update(outcome["asked"])
        return str(outcome["text"]).replace(f"file://{_ABSENT}", "package://")

    def require_arguments_used(self) -> None:
        """xacro ignores a misspelt argument, and would describe another robot than was meant."""
        if unused := self._arguments.keys() - self._asked:
            raise UnknownName("xacro argument", min(unused), sorted(self._asked))

    def _run(self, text: str, path: Path, arguments: Mapping[str, str]) -> Any:
        """The outcome of `xacro_process`."""
        seconds, find = xacro_process.MOST_SECONDS, cache(partial(self._find, path.parent))
        job = {"text": text, "path": str(path), "arguments": arguments, "seconds": seconds}
        job |= {"expression": (brief := xacro_process.EXPRESSION_SECONDS)}
        job |= {"calls": xacro_process.MOST_CALLS, "search": [*map(str, sys.path)]}
        with Popen([sys.executable, xacro_process.__file__], stdin=PIPE, stdout=PIPE, text=True) as process:
            print(json.dumps(job), file=process.stdin, flush=True)
            for message in map(json.loads, process.stdout or ()):
                if "find" not in message:
                    return message
                print(json.dumps(find(message["find"])), file=process.stdin, flush=True)
        if process.returncode == -signal.SIGPROF:
            raise MalformedFile(f"{path}: xacro: it takes longer than the limit of {seconds} s")
        if process.returncode == -signal.SIGVTALRM:
            raise MalformedFile(f"{path}: xacro: an expression takes longer than the limit of {brief} s")
        raise MalformedFile(f"{path}: xacro: it ended with the status {process.returncode}")

    def _find(self, near: Path, package: str) -> str:
        """A driver's or a simulator's package is often named, though none of its files is read."""
        return str(find_package(package, near, self._packages) or _ABSENT + package)


def _has_macros(text: str) -> bool:
    return bool(_MACRO.search(_NOT_READ.sub("", text)))


def _failure(cause: str, file: str, arguments: Mapping[str, str]) -> str:
    if absent := re.search(rf"{_ABSENT}([\w-]+)", cause):
        return f"{file}: cannot find the package {absent[1]}; {missing_package(absent[1])}"
    # Most failures come of an argument that was left at a default which the vendor means to be replaced.
    short = [f"{name}:={value}" for name, value in arguments.items() if "/" not in value]
    return f"{file}: xacro: {cause}" + f"; its arguments are {' '.join(short)}" * bool(short)
