"""The files of `stride plan-many`: requests and results, each as one JSON object a line."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from stride_ros.errors import InvalidInput, MalformedFile, PlanningError
from stride_ros.formats.files.atomic import append_line
from stride_ros.formats.files.documents import MAX_BYTES, FilePath, check_size, parse_yaml, read_text
from stride_ros.formats.files.fields import convert
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result

VERSION = 1


def read_requests(path: FilePath) -> Iterator[tuple[int, str, Request]]:
    """Each request's line number, digest and content. Blank lines and comments are skipped."""
    for number, line in enumerate(
        read_text(path, "a file of JSON lines").replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1
    ):
        if (text := line.strip().removesuffix(",")) and not text.startswith(("#", "//")):
            if not (text.startswith("{") and "}" in text):
                raise MalformedFile(f"{path}: line {number}: must be one whole request, {{...}}, on one line")
            request = convert(Request.from_message, parse_yaml(text, path, number), f"{path}: line {number}")
            yield number, sha256(text.encode()).hexdigest()[:16], request


def outcome_json(outcome: Result | PlanningError) -> str:
    """A JSON object with a trajectory and its source, or with an error's type and text."""
    if isinstance(outcome, PlanningError):
        return json.dumps({"error": type(outcome).__name__, "message": str(outcome)})
    # The standard library takes as long to write these numbers as the planner does to find them.
    return to_json({"source": outcome.source, "trajectory": outcome.trajectory.to_message()}).decode()


def _is_header(line: bytes, header: bytes) -> bool:
    """Whether a line says the same as the header, however an editor or jq spells it, or is a part of it."""
    if not line.endswith(b"\n"):
        return header.startswith(line)
    with suppress(ValueError, RecursionError):
        return bool(json.loads(line) == json.loads(header))
    return False


class ResultsFile:
    """A file that grows by whole lines. The first says what the others were planned with.

    Args:
        settings: All that a result depends on beside its request. A file with others is refused.

    Attributes:
        digests: Of the request behind each result that the file has, by its line number.
        failed: How many of those results are failures.
    """

    def __init__(self, path: FilePath, settings: dict[str, Any]) -> None:
        self._path, self.digests, self.failed = path, dict[int, str](), 0
        self._size = 0
        header = json.dumps({"version": VERSION, **settings}).encode() + b"\n"
        if Path(path).exists() and not Path(path).is_file():
            raise InvalidInput(f"{path}: is not a plain file, so a run could not be resumed from it")
        if not (Path(path).exists() and self._resume(header)):
            self._append(header)

    def add(self, results: Iterable[tuple[int, str, str]]) -> None:
        """Write results through to the disk: each a request's line number and digest, and `outcome_json`."""
        lines = []
        for number, digest, outcome in results:
            lines.append(f'{{"line":{number},"digest":"{digest}",{outcome[1:]}\n')
            self.digests[number], self.failed = digest, self.failed + outcome.startswith('{"error"')
        self._append("".join(lines).encode())

    def _append(self, data: bytes) -> None:
        if (os.path.getsize(self._path) if os.path.exists(self._path) else 0) != self._size:
            raise InvalidInput(f"{self._path}: has changed meanwhile; is another run writing to it?")
        append_line(self._path, data)
        self._size += len(data)

    def _resume(self, header: bytes) -> bool:
        """Read what is there, and drop a last line that a kill has cut short. Return whether any is left."""
        kept = 0
        try:
            with open(self._path, "rb") as file:
                if not _is_header(first := file.readline(MAX_BYTES), header):
                    raise InvalidInput(
                        f"{self._path}: was not planned with this scene, robot and options; write elsewhere"
                    )
                kept = len(first) if first.endswith(b"\n") else 0
                for number, line in enumerate(iter(lambda: file.readline(MAX_BYTES + 1), b""), 2):
                    check_size(f"{self._path}: line {number}", len(line), MAX_BYTES)
                    if line.endswith(b"\n"):
                        self._take(line, number)
                        kept += len(line)
                if file.tell() > kept:
                    os.truncate(self._path, kept)
        except OSError as error:
            raise InvalidInput(f"{self._path}: cannot be resumed: {error.strerror}") from None
        self._size = kept
        return bool(kept)

    def _take(self, line: bytes, number: int) -> None:
        if line.isspace():
            return
        try:
            entry = from_json(line)
            self.digests[entry["line"]], self.failed = entry["digest"], self.failed + ("error" in entry)
        except (ValueError, LookupError, TypeError, RecursionError):
            raise MalformedFile(f"{self._path}: line {number}: is not a result; delete that line") from None
