"""The points and faces of a PLY file.

Assimp crashes on one that is cut short, or makes up the rest. trimesh refuses a mix of triangles and quads.
"""

from __future__ import annotations

import re
import struct
from math import inf

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput

CUT_SHORT = "its last line has no end, so the file may be cut short; if it is whole, add a line break"

_NAMES = "char uchar short ushort int uint float double int8 uint8 int16 uint16 int32 uint32 float32 float64"
_CODES = dict(zip(_NAMES.split(), 2 * "bBhHiIfd", strict=True))
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER = re.compile(rb"\s*ply\s.*?\bformat\s+(\w+)(.*?)\send_header[^\n]*\n", re.DOTALL | re.IGNORECASE)
_LONGEST_HEADER = 2**16

# Each property's name, and the struct codes of its length if it is a list, and of its values.
_Properties = dict[str, list[str]]


def read_ply(data: bytes, most_vertices: float = inf) -> tuple[Floats, Ints]:
    """(V, 3) vertices, and (T, 3) triangles that cover the faces. Raises `InvalidInput`."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    if not (header := _HEADER.match(data[:_LONGEST_HEADER])):
        raise InvalidInput("has no PLY header, from ply to end_header")
    form, body, at = header[1].decode(), data[header.end() :], 0
    vertices, triangles = np.zeros((0, 3)), list[tuple[float, ...]]()
    try:
        order, elements = _ORDERS[form], _elements(header[2].decode(errors="replace"), form == "ascii")
        if any(name == "vertex" and count > most_vertices for name, count, _ in elements):
            raise InvalidInput(f"its header gives more than the limit of {most_vertices:,} points")
        if form == "ascii":
            if not body.endswith(b"\n"):
                raise InvalidInput(CUT_SHORT)
            body = np.fromstring(body, sep=" ").tobytes()
        for name, count, properties in elements:
            if name == "vertex":
                row = np.dtype([(key, order + code) for key, (code,) in properties.items()])
                rows, at = np.frombuffer(body, row, count, at), at + count * row.itemsize
                vertices = np.column_stack([rows[axis] for axis in "xyz"]).astype(float)
            else:
                at = _read_faces(body, at, order, count, properties, triangles if name == "face" else [])
    except InvalidInput:
        raise
    except (ValueError, LookupError, OverflowError, struct.error) as error:
        raise InvalidInput(f"is cut short, or does not fit its PLY header: {error!s:.100}") from None
    if body[at:].strip():
        raise InvalidInput("has more data than its PLY header gives")
    corners = np.array(triangles, float).reshape(-1, 3)
    if not ((corners >= 0) & (corners < len(vertices)) & (corners == np.floor(corners))).all():
        raise InvalidInput(f"has a face that names none of its {len(vertices)} vertices")
    return vertices, corners.astype(np.int64)


def _elements(header: str, is_text: bool) -> list[tuple[str, int, _Properties]]:
    """Each element's name, number of rows and properties. Text is read as doubles, whatever it declares."""
    elements: list[tuple[str, int, _Properties]] = []
    for line in header.splitlines():
        match line.split():
            case ["element", "tristrips", _]:
                raise InvalidInput("has triangle strips; export it with plain faces")
            case ["element", name, count]:
                if not count.isdecimal():
                    raise InvalidInput(f"has {count:.20} for its number of {name} rows")
                elements.append((name, int(count), {}))
            case ["property", *kinds, name]:
                codes = ["d" if is_text else _CODES[kind] for kind in kinds if kind != "list"]
                elements[-1][2][name] = codes
    return [element for element in elements if element[2]]


def _read_faces(
    body: bytes, at: int, order: str, count: int, properties: _Properties, triangles: list[tuple[float, ...]]
) -> int:
    """Add a fan of triangles for each row that lists vertices, and return where the rows end."""
    steps = [
        (
            key.startswith("vertex_ind"),
            length and struct.Struct(order + length[0]),
            code,
            struct.calcsize(code),
        )
        for key, (*length, code) in properties.items()
    ]
    for _ in range(count):
        for is_face, length, code, size in steps:
            items = 1
            if length:
                items, at = int(length.unpack_from(body, at)[0]), at + length.size
            values, at = struct.unpack_from(f"{order}{items}{code}", body, at), at + items * size
            if is_face:
                triangles += [(values[0], *values[n : n + 2]) for n in range(1, items - 1)]
    return at
