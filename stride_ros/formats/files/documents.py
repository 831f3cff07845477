"""Text and YAML files, read within fixed limits."""

from __future__ import annotations

import codecs
import gc
import json
import os
import re
from typing import Any

import yaml

from stride_ros.errors import MalformedFile
from stride_ros.formats.files.json_values import json_object
from stride_ros.formats.files.yaml_values import EMPTY, Builder
from stride_ros.formats.files.yaml_values import MAX_VALUES as MAX_VALUES

FilePath = str | os.PathLike[str]

MAX_BYTES = 64 * 2**20

_ITEM_MARKS = (",", "\n"), (",", "\r"), ("- ", "? ", "[", "{")  # What ends an item, and what opens one.
_BINARY = re.compile(rb"\0[^\0]*\0|\A%PDF-")
_SURROGATES = re.compile(r"\\u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}")


def read_bytes(path: FilePath, limit: int = MAX_BYTES) -> bytes:
    """The content of a file or pipe of at most `limit` bytes."""
    try:
        with open(os.fspath(path), "rb") as file:
            size = os.fstat(file.fileno()).st_size  # A pipe or a device has none.
            data = b"" if size > limit else file.read(-1 if size else limit + 1)
    except (OSError, ValueError, TypeError) as error:
        raise MalformedFile(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None
    check_size(path, max(size, len(data)), limit)
    return data


def check_size(path: FilePath, size: int, limit: int) -> None:
    """Raise `MalformedFile` if a file's `size` is past the `limit` [bytes]."""
    if size > limit:
        raise MalformedFile(f"{path}: is larger than the limit of {limit // 2**20:,} MiB")


def read_text(path: FilePath, expected: str = "a text file", limit: int = MAX_BYTES) -> str:
    """The content of a UTF-8 file. `expected` says what a binary file should have been."""
    return decode_text(read_bytes(path, limit), path, expected)


def decode_text(data: bytes, path: FilePath, expected: str = "a text file") -> str:
    """Like `read_text`, for bytes already read from `path`."""
    if _BINARY.search(data, 0, 4096) and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise MalformedFile(f"{path}: is not {expected}; it holds binary data")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise MalformedFile(f"{path}: line {line}: is not UTF-8 text; save the file as UTF-8") from None


def read_yaml(path: FilePath, repeats: bool = False) -> Any:
    """The one document of a YAML or JSON file. With `repeats`, a key's last value counts."""
    return parse_yaml(read_text(path, "a YAML or JSON file"), path, repeats=repeats)


def parse_yaml(text: str, path: FilePath, first_line: int = 1, repeats: bool = False) -> Any:
    """Like `read_yaml`, for text already read from `path`, where it begins on `first_line`."""
    check_item_count(text, path)
    text = _SURROGATES.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)  # How JSON escapes an emoji.
    text, collecting = text.removeprefix("%YAML:1.0"), gc.isenabled()  # OpenCV's first line is not YAML.
    gc.disable()  # Searching the growing tree for garbage would take longer than parsing it.
    try:
        if (root := json_object(text) or Builder(text, repeats).only_document()) is not EMPTY:
            return root
    except yaml.MarkedYAMLError as error:
        raise MalformedFile(f"{path}: {_describe(error, text, first_line)}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + first_line
        raise MalformedFile(f"{path}: line {line}: {error.reason}") from None
    finally:
        if collecting:
            gc.enable()
    raise MalformedFile(f"{path}: is empty")


def check_item_count(text: str, path: FilePath) -> None:
    """Raise `MalformedFile` if a text has too many lines or list items to be parsed."""
    if len(text) > MAX_VALUES and max(sum(map(text.count, marks)) for marks in _ITEM_MARKS) > MAX_VALUES:
        raise MalformedFile(f"{path}: has more than the limit of {MAX_VALUES:,} lines and list items")


def _describe(error: yaml.MarkedYAMLError, text: str, first_line: int) -> str:
    mark, begun = error.problem_mark, error.context_mark
    context = f" ({error.context} on line {begun.line + first_line})" if error.context and begun else ""
    if mark is None:
        return f"{error.problem}{context}"
    there = text[mark.index : mark.index + 30].partition("\n")[0]
    excerpt = f", at {there!r}" if there else ""
    if there.startswith("\t"):
        excerpt += "; indent with spaces, not tabs"
    elif "\xa0" in text:
        excerpt += "; replace the file's no-break spaces with plain ones"
    elif re.search(r"(?m)(^|[ \t])/(/|\*(?![*/\w]*:))", text):  # ROS names all nodes /**.
        excerpt += "; a comment begins with #, not // or /*"
    return f"line {mark.line + first_line}, column {mark.column + 1}: {error.problem}{context}{excerpt}"
