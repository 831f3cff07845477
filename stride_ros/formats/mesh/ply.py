"""PLY files, which hold meshes or clouds."""

from __future__ import annotations

import io
import re
import struct
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from stride_ros.errors import InvalidInput
from stride_ros.formats.mesh.prepared import PreparedMesh, check_triangle_count, check_vertex_count

_TYPES = "char uchar short ushort int uint float double int8 uint8 int16 uint16 int32 uint32 float32 float64"
_STRUCT_CODES = dict(zip(_TYPES.split(), 2 * "bBhHiIfd", strict=True))
_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(?:\r?\n|\r)")
_LONGEST_HEADER = 2**16
_KEPT = "vertex", "face", "x", "y", "z", "vertex_index", "vertex_indices"


class PlyElement(NamedTuple):
    """A table of the file. Each of its properties is the words after `property`, which end in its name."""

    name: str
    rows: int
    properties: list[list[str]]


def read_ply_header(data: bytes) -> tuple[str, list[PlyElement], int]:
    """The file's encoding, its elements, and where its body begins."""
    if not (re.match(rb"(?i)\W*ply\s", data) and (end := _HEADER_END.search(data, 0, _LONGEST_HEADER))):
        raise InvalidInput("has no PLY header, from ply to end_header")
    encoding, elements = "", []
    for line in data[: end.start()].decode(errors="replace").splitlines():
        match line.split():
            case ["format", encoding, *_]:
                pass
            case ["element", "tristrips", _]:
                raise InvalidInput("has triangle strips; export it with plain faces")
            case ["element", name, rows]:
                if not rows.isdecimal():
                    raise InvalidInput(f"has {rows:.20} for its number of {name} rows")
                elements.append(PlyElement(name, int(rows), []))
            case ["property", *words]:
                elements[-1].properties.append(words)
    filled = [element for element in elements if element.rows and element.properties]
    if encoding not in ("ascii", *_BYTE_ORDERS):
        raise InvalidInput(f"its format must be ascii or one of {', '.join(_BYTE_ORDERS)}")
    return encoding, filled, end.end()


def prepare_ply(data: bytes, folder: Path) -> PreparedMesh:
    """Count the rows and the triangles, and hide from trimesh the names of all but positions and faces."""
    encoding, elements, start = read_ply_header(data)
    body, triangles = data[start:], 0
    place = next((n for n, element in enumerate(elements) if element.name == "face"), None)
    face_count = 0 if place is None else elements[place].rows
    if (rows := sum(element.rows for element in elements)) > len(body):
        raise InvalidInput(f"is cut short: it has {len(body):,} bytes for {rows:,} rows")
    check_triangle_count(face_count)
    check_vertex_count(rows - face_count)
    if encoding == "ascii":
        lines = text_rows(body, rows + 1)
        if len(lines) > rows:
            raise InvalidInput(f"has more data than the {rows:,} rows that its PLY header gives")
        if len(lines) < rows:
            raise InvalidInput(f"is cut short: it has {len(lines):,} rows for {rows:,}")
        if place is not None:
            first, column = sum(element.rows for element in elements[:place]), _corner_column(elements[place])
            faces = lines[first : first + face_count]
            triangles = sum(max(0, int(face.split()[column]) - 2) for face in faces)
        body = b"\n".join(lines)
    elif place is not None:
        body, elements[place] = _with_triangles(
            body, _BYTE_ORDERS[encoding], elements[:place], elements[place]
        )
        triangles = elements[place].rows
    header = ["ply", f"format {encoding} 1.0"]
    for n, (name, rows, properties) in enumerate(elements):
        header.append(f"element {name if name in _KEPT else f'other{n}'} {rows}")
        for m, (*kinds, key) in enumerate(properties):
            header.append(f"property {' '.join(kinds)} {key if key in _KEPT else f'other{m}'}")
    plain = "\n".join([*header, "end_header\n"]).encode() + body
    return PreparedMesh(plain, "ply", triangles, has_polygons=triangles > face_count)


def text_rows(body: bytes, most: int) -> list[bytes]:
    """The first lines that are not blank, so many at most."""
    lines = io.BytesIO(body.replace(b"\r", b"\n"))
    return list(islice(filter(None, map(bytes.strip, lines)), most))


def _corner_column(faces: PlyElement) -> int:
    for column, words in enumerate(faces.properties):
        if words[-1] in _KEPT:
            return column
    raise InvalidInput("its faces have no property vertex_indices")


def _row_bytes(properties: list[list[str]]) -> int:
    return sum(struct.calcsize(_STRUCT_CODES[kind]) for kind, _ in properties)


def _with_triangles(
    body: bytes, order: str, before: list[PlyElement], faces: PlyElement
) -> tuple[bytes, PlyElement]:
    """Split binary faces into triangles. trimesh takes each face to have as many corners as the first."""
    start = at = sum(element.rows * _row_bytes(element.properties) for element in before)
    if [words[1] for words in faces.properties] in (["uchar"], ["uint8"]):
        step = 1 + 3 * struct.calcsize(_STRUCT_CODES[faces.properties[0][2]])
        if body[start::step].count(3, 0, faces.rows) == faces.rows:
            return body, faces
    column, corners = _corner_column(faces), list[bytes]()
    codes = [[_STRUCT_CODES[kind] for kind in words[:-1] if kind != "list"] for words in faces.properties]
    for _ in range(faces.rows):
        for n, (*length, code) in enumerate(codes):
            count = 1
            if length:
                count, at = (
                    struct.unpack_from(order + length[0], body, at)[0],
                    at + struct.calcsize(length[0]),
                )
            row, at = (
                struct.unpack_from(f"{order}{count}{code}", body, at),
                at + count * struct.calcsize(code),
            )
            if n == column:
                check_triangle_count(len(corners) + count - 2)
                corners += [
                    struct.pack(f"{order}B3i", 3, row[0], *row[m : m + 2]) for m in range(1, count - 1)
                ]
    triangles = PlyElement("face", len(corners), [["list", "uchar", "int", "vertex_indices"]])
    return body[:start] + b"".join(corners) + body[at:], triangles
