"""A recorded motion as CSV: a row for each sample, and a column for each joint."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import MalformedFile
from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath, read_text

_TIME_COLUMNS = "time", "t", "stamp", "timestamp", "timestamp_ns", "time_from_start", "__time"
_MOST_TITLE_ROWS = 30
_UNIT = re.compile(r"[(\[]\s*(rad|m|[mun]?s)\s*[)\]]$")
_POSITION = re.compile(r"[/._ ]pos(ition)?$")
_NUMBERED = re.compile(r"(?:q|j|joint)[ _]?([0-9]{1,2})")

_Rows = Iterator[tuple[int, list[str]]]
"""Each row's line number and cells."""


def write_table(path: FilePath, joint_names: Sequence[str], rows: Sequence[Sequence[float]]) -> None:
    """Write rows of a time and then the joints' positions."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([["time", *joint_names], *rows])
    write_atomically(path, text.getvalue().encode())


def read_table(path: FilePath, joint_names: Sequence[str]) -> Floats:
    """The (samples, dof) positions in the columns that are named after these joints.

    Other columns are ignored, as are the rows above the header and those that give none of the joints.
    """
    rows, header, decimal = _after_header(read_text(path, "a CSV file"), path, joint_names)
    columns = [header.index(_key(name)) for name in joint_names]
    time_column = next((header.index(key) for key in _TIME_COLUMNS if key in header), None)
    samples, last = [], -math.inf

    def number(line: int, row: list[str], column: int, what: str) -> float:
        cell = row[column].strip() if column < len(row) else ""
        try:
            if math.isfinite(value := float(cell.replace(decimal, "."))):
                return value
        except ValueError:
            pass
        raise MalformedFile(f"{path}: line {line}: {what} must be a finite number, not {cell[:40]!r}")

    for line, row in rows:
        if not any(row[column].strip() for column in columns if column < len(row)) or row[0].startswith("# "):
            continue
        if len(row) <= max(columns) or "".join(row[len(header) :]).strip():
            raise MalformedFile(f"{path}: line {line}: has {len(row)} cells, and the header {len(header)}")
        samples.append([number(line, row, *each) for each in zip(columns, joint_names, strict=True)])
        if time_column is not None:
            if (time := number(line, row, time_column, "the time")) < last:
                raise MalformedFile(f"{path}: line {line}: the time goes back; sort the rows by it")
            last = time
    return np.reshape(samples, (-1, len(joint_names)))


def _after_header(text: str, path: FilePath, joint_names: Sequence[str]) -> tuple[_Rows, list[str], str]:
    """The rows after the header, the header's keys, and the decimal mark."""
    wanted, missing = [_key(name) for name in joint_names], list(joint_names)
    for delimiter in ",;\t":
        rows = _rows(text, path, delimiter)
        for line, row in islice(rows, _MOST_TITLE_ROWS):
            keys = _named([_key(cell) for cell in row], wanted)
            if {"field.name0", "field.position0"} <= {*keys}:
                return _joint_states(rows, keys, path, joint_names), wanted, "."
            absent = [name for name, key in zip(joint_names, wanted, strict=True) if key not in keys]
            if absent:
                missing = min(missing, absent, key=len)
                continue
            for name, key in zip(joint_names, wanted, strict=True):
                if keys.count(key) > 1:
                    raise MalformedFile(f"{path}: line {line}: has two columns for {name}")
            return rows, keys, "." if delimiter == "," else ","
    raise MalformedFile(
        f"{path}: has no column for {', '.join(missing)};"
        f" it needs a header such as time,{','.join(joint_names)}"
    )


def _named(keys: list[str], wanted: list[str]) -> list[str]:
    """The keys, with joints that are only numbered, as q1 or joint_0, named in the arm's order."""
    numbered = {key: int(found[1]) for key in keys if (found := _NUMBERED.fullmatch(key))}
    first = min(numbered.values(), default=0)
    if {*wanted} & {*keys} or first > 1 or sorted(numbered.values()) != [*range(first, first + len(wanted))]:
        return keys
    return [wanted[numbered[key] - first] if key in numbered else key for key in keys]


def _joint_states(rows: _Rows, keys: list[str], path: FilePath, joint_names: Sequence[str]) -> _Rows:
    """The joints' cells in what `rostopic echo -p` writes, whose rows give their own names."""
    names, positions, found = keys.index("field.name0"), keys.index("field.position0"), False
    for line, row in rows:
        state = dict(zip(row[names:positions], row[positions:], strict=False))
        if all(name in state for name in joint_names):
            found = True
            yield line, [state[name] for name in joint_names]
    if not found:
        raise MalformedFile(f"{path}: has no joint state with all of {', '.join(joint_names)}")


def _rows(text: str, path: FilePath, delimiter: str) -> _Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise MalformedFile(f"{path}: line {reader.line_num}: {error}") from None


def _key(heading: str) -> str:
    """A heading without its case, unit or topic: PlotJuggler writes /joint_states/NAME/position."""
    return _POSITION.sub("", _UNIT.sub("", heading.strip("# \t\xa0").lower()).rstrip()).rpartition("/")[2]
