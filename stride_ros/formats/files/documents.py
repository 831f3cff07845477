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

FilePath = str | os.PathLike[str]

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 3_000_000

_ITEM_MARKS = (",", "\n"), ("- ", "? ", "[", "{")  # What ends an item, and what opens one.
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
    if max(size, len(data)) > limit:
        raise MalformedFile(f"{path}: is larger than the limit of {limit // 2**20:,} MiB")
    return data


def read_text(path: FilePath, expected: str = "a text file") -> str:
    """The content of a UTF-8 file. `expected` says what a binary file should have been."""
    return decode_text(read_bytes(path), path, expected)


def decode_text(data: bytes, path: FilePath, expected: str = "a text file") -> str:
    """Like `read_text`, for bytes already read from `path`."""
    if _BINARY.search(data, 0, 4096) and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise MalformedFile(f"{path}: is not {expected}; it holds binary data")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise MalformedFile(f"{path}: line {line}: is not UTF-8 text; save the file as UTF-8") from None


def read_yaml(path: FilePath) -> Any:
    """The one document of a YAML or JSON file. Empty documents, as after a trailing `---`, do not count."""
    return parse_yaml(read_text(path, "a YAML or JSON file"), path)


def parse_yaml(text: str, path: FilePath, first_line: int = 1) -> Any:
    """Like `read_yaml`, for text already read from `path`, where it begins on `first_line`."""
    if len(text) > MAX_VALUES and max(sum(map(text.count, marks)) for marks in _ITEM_MARKS) > MAX_VALUES:
        raise MalformedFile(f"{path}: has more than the limit of {MAX_VALUES:,} lines and list items")
    text = _SURROGATES.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)  # How JSON escapes an emoji.
    loader, collecting = _Loader(text), gc.isenabled()
    gc.disable()  # Searching the growing tree for garbage would take longer than parsing it.
    try:
        root = loader.only_document()
        if root is not None:
            if "*" in text and isinstance(root, yaml.CollectionNode):
                _expanded(root, {})
            return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise MalformedFile(f"{path}: {_describe(error, text, first_line)}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + first_line
        raise MalformedFile(f"{path}: line {line}: {error.reason}") from None
    except (ValueError, LookupError) as error:  # PyYAML's own, for a scalar that does not fit its tag.
        raise MalformedFile(f"{path}: a value does not fit its YAML type: {error}") from None
    finally:
        if collecting:
            gc.enable()
    raise MalformedFile(f"{path}: is empty")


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
    elif re.search(r"(?m)(^|[ \t])/[/*]", text):
        excerpt += "; a comment begins with #, not // or /*"
    return f"line {mark.line + first_line}, column {mark.column + 1}: {error.problem}{context}{excerpt}"


def _fault(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _expanded(node: yaml.Node, known: dict[yaml.Node, tuple[int, int]]) -> tuple[int, int]:
    """How many values a collection holds, and how deep it is, once its aliases are written out."""
    if node not in known:
        known[node] = (0, MAX_DEPTH)  # What a collection finds if it contains itself.
        children = [c for pair in node.value for c in pair] if type(node) is yaml.MappingNode else node.value
        count, depth = 0, 0
        for child in children:
            if isinstance(child, yaml.CollectionNode):
                inner_count, inner_depth = _expanded(child, known)
                count, depth = count + inner_count, max(depth, inner_depth)
        count += len(node.value)
        if depth >= MAX_DEPTH:
            raise _fault(node, f"aliases nest deeper than the limit of {MAX_DEPTH} levels")
        if count > MAX_VALUES:
            raise _fault(node, f"expands to more than the limit of {MAX_VALUES:,} values")
        known[node] = (count, depth + 1)
    return known[node]


class _Loader(yaml.CSafeLoader):
    """libyaml's safe loader, which here refuses deep nesting and repeated keys."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._flattened: set[yaml.Node] = set()

    def only_document(self) -> yaml.Node | None:
        root = None
        while self.check_node():
            node = self.get_node()
            if node is not None and node.value != "":
                if root is not None:
                    raise _fault(node, "a second document begins; keep one (ros2 topic echo --once)")
                root = node
        return root

    # The composer recurses on the C stack, and calls these two around every node.
    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _fault(current_node, f"is nested deeper than the limit of {MAX_DEPTH} levels")

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        if node in self._flattened:  # It now holds the keys that `<<` merged in, which may repeat.
            return
        self._flattened.add(node)
        seen = set()
        for key, _ in node.value:
            if type(key) is yaml.ScalarNode:
                if key.value in seen:
                    raise _fault(key, f"the key {key.value!r} appears twice")
                seen.add(key.value)
        super().flatten_mapping(node)

    def construct_decimal(self, node: yaml.ScalarNode) -> int | str:
        """Leave as text what YAML 1.1 would read in another base: `010`, `1:30`."""
        text = str(self.construct_scalar(node))
        digits = text.lstrip("+-")
        return int(text) if digits == "0" or (digits.isdigit() and digits[0] != "0") else text

    def construct_date(self, node: yaml.ScalarNode) -> str:
        """Leave as text a name that looks like a date."""
        return str(self.construct_scalar(node))


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_date)
