"""Reading a scene's spelt-out meshes without the YAML parser, which would make an event of every number.

A table of `vertices` or `triangles` repeats the same text between its numbers, whatever its layout. Its
numbers are taken out, and the parser gets three rows of marks in their place. If those come back as a
mesh's whole table, so would all the rows have. If not, the text is parsed as it was.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from stride_ros.arrays import Floats
from stride_ros.errors import MalformedFile
from stride_ros.formats.files.documents import FilePath, check_item_count, parse_yaml
from stride_ros.formats.files.values import MAX_LENGTH
from stride_ros.formats.scene.mesh_message import ROW_KEYS, plain_rows

_NUMBER, _GAP = r"-?[0-9][-+.0-9eE]*", r"([^0-9]{0,200}?[\s\[,:])"
_ENDED = r"(?![-+.0-9eE])"  # Or a failed search would try each way to share a run of dashes out.
_OPENING = re.compile(rf"""(vertices|triangles)["']?(?=:){_GAP}(?={3 * (_NUMBER + _ENDED + _GAP)}-?[0-9])""")
_CLOSING = re.compile(r"[\s,\]}]|\Z")
_FEWEST_ROWS, _MOST_LAYOUTS = 4, 32
_MARKS = 1e15 + np.arange(9).reshape(3, 3)  # They are past any length or index, and exact.

_Gaps = tuple[str, ...]
"""What follows the first, the second and the third number of a row."""


class _Table(NamedTuple):
    text: str
    rows: Floats


def parse_scene_yaml(text: str, path: FilePath) -> Any:
    """What `parse_yaml` gives, but that a mesh's tables may be (N, 3) arrays, which equal ones may share."""
    # An alias could repeat a table, which the parser's limits would then count as three rows.
    if "triangles" in text and "*" not in text:
        check_item_count(text, path)
        short, tables = _without_tables(text)
        with suppress(MalformedFile):  # Its line numbers would be wrong.
            if tables and _restore(document := parse_yaml(short, path), tables):
                return document
    return parse_yaml(text, path)


def _without_tables(text: str) -> tuple[str, list[Floats]]:
    """The text with marks in the place of its tables, and their numbers as they were written."""
    parts, tables, layouts = list[str](), list[Floats](), set[_Gaps]()
    last: dict[tuple[str, _Gaps], _Table] = {}
    at = done = 0
    while (found := _OPENING.search(text, at)) and len(layouts) < _MOST_LAYOUTS:
        at, key, gaps = found.end(), found[1], found.groups()[2:]
        layouts.add(gaps)
        table = last.get((key, gaps))
        if not (table and _is_repeated(table, text, at, gaps)):
            span = _pattern(gaps).match(text, at)
            if not span or (rows := _numbers(span[0], gaps)) is None:
                at = span.end() if span else at
                continue
            table = last[key, gaps] = _Table(span[0], rows)
        marks = (_MARKS + _MARKS.size * len(tables)).tolist()
        parts += text[done:at], gaps[2].join(f"{a}{gaps[0]}{b}{gaps[1]}{c}" for a, b, c in marks)
        at = done = at + len(table.text)
        tables.append(table.rows)
    return "".join([*parts, text[done:]]), tables


def _is_repeated(table: _Table, text: str, at: int, gaps: _Gaps) -> bool:
    end = at + len(table.text)
    return bool(
        text.startswith(table.text, at) and _CLOSING.match(text, end) and not text.startswith(gaps[2], end)
    )


def _pattern(gaps: _Gaps) -> re.Pattern[str]:
    first, second, third = map(re.escape, gaps)
    row = f"{_NUMBER}{first}{_NUMBER}{second}{_NUMBER}"
    return re.compile(f"{row}(?:{third}{row}){{{_FEWEST_ROWS - 1},}}(?={_CLOSING.pattern})")


def _numbers(text: str, gaps: _Gaps) -> Floats | None:
    """None unless all are lengths, written as JSON would, which leaves no doubt about their values."""
    for gap in sorted(set(gaps), key=len, reverse=True):
        text = text.replace(gap, ",")
    with suppress(ValueError, OverflowError):
        rows = np.array(from_json(f"[{text}]"), float).reshape(-1, 3)
        return rows if abs(rows).max() <= MAX_LENGTH else None
    return None


def _restore(document: Any, tables: list[Floats]) -> bool:
    """Put the tables in the place of their marks, and return whether each had just one."""
    restored = []
    for mesh in _meshes(document):
        for key, row_keys in ROW_KEYS.items():
            marks = plain_rows(mesh[key], *row_keys)
            if marks is None or marks.shape != _MARKS.shape:
                continue
            number = (marks.min() - _MARKS[0, 0]) / _MARKS.size
            order = marks[0].argsort()  # A map may give y before x.
            if 0 <= number < len(tables) and (marks[:, order] == _MARKS + _MARKS.size * int(number)).all():
                rows = tables[int(number)]
                mesh[key] = rows if order.tolist() == [0, 1, 2] else rows[:, order.argsort()]
                restored.append(int(number))
    return sorted(restored) == list(range(len(tables)))


def _meshes(value: Any) -> Iterator[dict[str, Any]]:
    """The meshes that are items of a list. Any other is a fault, whose error should quote what was typed."""
    if type(value) is dict:
        for item in value.values():
            yield from _meshes(item)
    elif type(value) is list:
        for item in value:
            if type(item) is dict and item.keys() == ROW_KEYS.keys():
                yield item
            else:
                yield from _meshes(item)
