"""Point clouds in PCD, PLY and NumPy files."""

from __future__ import annotations

import io
import re
import struct
from pathlib import Path

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_bytes
from stride_ros.formats.files.fields import convert
from stride_ros.formats.files.matrices import npy_array
from stride_ros.formats.mesh.ply import prepare_ply, read_ply_header, text_rows
from stride_ros.formats.mesh.reader import load_prepared, parser_errors
from stride_ros.formats.mesh.units import check_cloud_size
from stride_ros.scene.shapes import MOST_POINTS, Cloud

SUFFIXES = ".pcd", ".ply", ".npy"

_MAX_BYTES, _LONGEST_HEADER, _MOST_VALUES = 2**30, 2**16, 9_999
_MOST_COLUMNS = 10  # Of an array: a point, its colour and its normal, and one more.
_PCD_DATA = re.compile(rb"[\r\n][ \t]*DATA[ \t]+(\w+)[ \t]*(?:\r?\n|\r)")


def read_cloud(path: FilePath, radius: float | None = None, scale: float | None = None) -> Cloud:
    """Read the points of a PCD, PLY or `.npy` file.

    Args:
        radius: Of each point [m]; see `Cloud`.
        scale: Metres for each of the file's units. Without one, the file must look as though it is in metres.

    Raises:
        MalformedFile: The file is damaged or cut short, or its unit is in doubt.
    """
    suffix = Path(path).suffix.lower()
    factor = None if scale is None else values.length(scale, "a cloud's scale")

    def read(data: bytes) -> Cloud:
        if suffix not in SUFFIXES:
            raise InvalidInput(f"a cloud's name must end in {' or '.join(SUFFIXES)}")
        with parser_errors(suffix):
            points = {".pcd": _pcd_points, ".ply": _ply_points, ".npy": _npy_points}[suffix](data)
        if factor is None:
            check_cloud_size(points)
        return Cloud(points if factor is None else points * factor, radius)

    return convert(read, read_bytes(path, _MAX_BYTES).removeprefix(b"\xef\xbb\xbf"), path)


def pcd_bytes(points: Floats) -> bytes:
    """A binary PCD file of (N, 3) points."""
    from pypcd4 import Encoding, PointCloud

    file = io.BytesIO()
    PointCloud.from_xyz_points(points).save(file, Encoding.BINARY)
    return file.getvalue()


def _check_count(points: int) -> None:
    if points > MOST_POINTS:
        raise InvalidInput(f"its header gives more than the limit of {MOST_POINTS:,} points")
    if not points:
        raise InvalidInput("has no points")


def _pcd_header(text: str) -> dict[str, list[str]]:
    """A header of any version, with what it leaves out filled in as PCL does."""
    given = {words[0].upper(): words[1:] for words in map(str.split, text.splitlines()) if len(words) > 1}
    fields = given.get("FIELDS") or given.get("COLUMNS", [])
    if not {"x", "y", "z"} <= set(fields):
        raise InvalidInput(f"needs the fields x, y and z; it has {', '.join(fields) or 'none'}")
    header = {"FIELDS": [name if name in ("x", "y", "z") else f"other{n}" for n, name in enumerate(fields)]}
    for key, usual in ("SIZE", "4"), ("TYPE", "F"), ("COUNT", "1"):
        header[key] = given.get(key, [usual] * len(fields))
        if len(header[key]) != len(fields):
            raise InvalidInput(f"its {key} has {len(header[key])} entries for {len(fields)} fields")
    if sum(map(int, header["COUNT"])) > _MOST_VALUES:
        raise InvalidInput(f"its COUNT gives a point more than the limit of {_MOST_VALUES:,} values")
    grid = int(given["WIDTH"][0]) * int(given.get("HEIGHT", "1")[0]) if "WIDTH" in given else None
    _check_count(points := int(given["POINTS"][0]) if "POINTS" in given else grid or 0)
    if grid not in (None, points):
        raise InvalidInput(f"its header gives {points} POINTS, but a WIDTH and HEIGHT that make {grid}")
    return header | {"WIDTH": [str(points)], "POINTS": [str(points)]}


def _pcd_points(data: bytes) -> Floats:
    from pypcd4 import PointCloud

    if not (last := _PCD_DATA.search(data, 0, _LONGEST_HEADER)):
        raise InvalidInput("has no PCD header, whose last line begins with DATA")
    header, body = _pcd_header(data[: last.start()].decode(errors="replace")), data[last.end() :]
    encoding, points = last[1].decode().lower(), int(header["POINTS"][0])
    if encoding == "ascii":  # pypcd4 takes single spaces, and colours often do not fit their declared type.
        if len(text := [row for row in text_rows(body, points + _MOST_VALUES) if row[:1] != b"#"]) > points:
            raise InvalidInput(f"has more than the {points} points that its header gives")
        body = b"\n".join([b" ".join(row.split(None, _MOST_VALUES)) for row in text])
        header |= {"SIZE": ["8"] * len(header["SIZE"]), "TYPE": ["F"] * len(header["TYPE"])}
    elif encoding != "binary":
        row = sum(int(size) * int(count) for size, count in zip(header["SIZE"], header["COUNT"], strict=True))
        if not points * row == struct.unpack_from("<II", body)[1] <= 2 * _MAX_BYTES:
            raise InvalidInput("its compressed data does not have the size that its header gives")
    lines = [f"{key} {' '.join(words)}\n" for key, words in (header | {"DATA": [encoding]}).items()]
    file = io.BufferedReader(io.BytesIO("".join(lines).encode() + body))
    if len(rows := np.atleast_1d(PointCloud.from_fileobj(file).pc_data)) != points:
        raise InvalidInput(f"has {len(rows)} points, but its header gives {points}")
    return np.column_stack([rows[axis] for axis in "xyz"])


def _ply_points(data: bytes) -> Floats:
    rows = {element.name: element.rows for element in read_ply_header(data)[1]}
    if "face" in rows:
        raise InvalidInput(
            "is a mesh, whose corners would leave its faces open; give it as a scene's mesh resource"
        )
    _check_count(rows.get("vertex", 0))
    (cloud,) = load_prepared(prepare_ply(data, Path())).geometry.values()
    return np.asarray(cloud.vertices)


def _npy_points(data: bytes) -> Floats:
    """Rows that begin with x, y and z; three rows of them; or records with those fields."""
    rows = npy_array(data)
    if {"x", "y", "z"} <= set(rows.dtype.names or ()):
        rows = np.stack([rows[axis].ravel() for axis in "xyz"], axis=-1)
    if rows.ndim == 2 and len(rows) == 3 and rows.shape[1] > _MOST_COLUMNS:
        rows = rows.T
    if rows.dtype.kind not in "iuf" or rows.ndim not in (2, 3) or not 3 <= rows.shape[-1] <= _MOST_COLUMNS:
        hint = "; a depth image needs its intrinsics, which stride map takes" * (
            rows.ndim == 2 and rows.shape[1] > 3
        )
        raise InvalidInput(f"holds {rows.dtype} of shape {rows.shape}, not (N, 3) points{hint}")
    _check_count(rows[..., 0].size)
    return rows[..., :3].reshape(-1, 3).astype(float)
