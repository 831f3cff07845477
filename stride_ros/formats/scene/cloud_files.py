"""Point clouds in PCD and PLY files."""

from __future__ import annotations

import io
import re
import warnings
from pathlib import Path

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files.documents import FilePath, read_bytes
from stride_ros.formats.files.fields import convert
from stride_ros.formats.files.ply import CUT_SHORT, read_ply
from stride_ros.scene.shapes import MOST_POINTS, Cloud

SUFFIXES = ".pcd", ".ply"

_MAX_BYTES = 2**30


def read_cloud(path: FilePath, radius: float | None = None) -> Cloud:
    """The file's points as they stand, in metres.

    Raises:
        MalformedFile: Also for a file that holds fewer points than its header says.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise MalformedFile(f"{path}: a cloud's name must end in {' or '.join(SUFFIXES)}")
    data = read_bytes(path, _MAX_BYTES).removeprefix(b"\xef\xbb\xbf")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            points = _pcd_points(data) if suffix == ".pcd" else _ply_points(data)
    except InvalidInput as error:
        raise MalformedFile(f"{path}: {error}") from None
    except ImportError:
        raise
    except Exception as error:  # pypcd4 raises whatever its parsing trips over.
        reason = " ".join(str(error).split())[:200]
        raise MalformedFile(f"{path}: is damaged, cut short or not {suffix[1:].upper()}: {reason}") from None
    return convert(lambda rows: Cloud(rows, radius), points, path)


def pcd_bytes(points: Floats) -> bytes:
    """A binary PCD file of (N, 3) points."""
    from pypcd4 import Encoding, PointCloud

    file = io.BytesIO()
    PointCloud.from_xyz_points(points).save(file, Encoding.BINARY)
    return file.getvalue()


def _pcd_points(data: bytes) -> Floats:
    from pypcd4 import PointCloud

    if not (form := re.search(rb"(?m)^DATA\s+(\w+)", data)):
        raise InvalidInput("has no PCD header, whose last line begins with DATA")
    if re.search(rb"(?m)^\s*COUNT.*\d{5}", data[: form.start()]):
        raise InvalidInput("has a field whose COUNT is past the limit of 9,999")
    if any(float(count) > MOST_POINTS for count in re.findall(rb"POINTS\s+(\d+)", data[: form.start()])):
        raise InvalidInput(f"its header gives more than the limit of {MOST_POINTS:,} points")
    if is_text := form[1] == b"ascii":  # pypcd4 takes single spaces.
        data = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", data))
    cloud = PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(data)))
    header, rows = cloud.metadata, np.atleast_1d(cloud.pc_data)
    if not len(rows) == header.points == header.width * header.height:
        raise InvalidInput(
            f"has {len(rows)} points, but its header gives {header.points},"
            f" as {header.width} by {header.height}"
        )
    if is_text and not data.endswith(b"\n"):
        raise InvalidInput(CUT_SHORT)
    if not {"x", "y", "z"} <= set(header.fields):
        raise InvalidInput(f"needs the fields x, y and z; it has {', '.join(header.fields)}")
    return np.column_stack([rows[axis] for axis in "xyz"])


def _ply_points(data: bytes) -> Floats:
    points, triangles = read_ply(data, MOST_POINTS)
    if len(triangles):
        raise InvalidInput(
            "is a mesh, whose corners would leave its faces open; give it as a scene's mesh resource"
        )
    return points
