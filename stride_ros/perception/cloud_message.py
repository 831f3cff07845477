"""sensor_msgs/PointCloud2, from and to its plain fields."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import UnusableCloud
from stride_ros.perception.range_image import valid_points

Field = tuple[str, int, int, int]
"""A PointField's name, offset, datatype and count."""

_LAYOUT = "data", "width", "height", "point_step", "row_step", "is_bigendian"
_FLOAT32, _FLOAT64 = 7, 8
_TYPES = {_FLOAT32: "f4", _FLOAT64: "f8"}


def read_points(message: Any, keep_rows: bool = False) -> Floats:
    """`decode_cloud` of a message, from rclpy or from a bag."""
    fields = [(field.name, field.offset, field.datatype, field.count) for field in message.fields]
    return decode_cloud(fields=fields, keep_rows=keep_rows, **{key: getattr(message, key) for key in _LAYOUT})


def decode_cloud(
    *,
    fields: Iterable[Field],
    data: Any,
    width: int,
    height: int,
    point_step: int,
    row_step: int,
    is_bigendian: bool = False,
    keep_rows: bool = False,
) -> Floats:
    """The (N, 3) float32 points of a cloud, in its own frame. `data` is any buffer of bytes.

    Holes, whether NaN, infinite or zero, are left out, so N may be 0. With `keep_rows`, they stay, and
    the shape is (height, width, 3).

    Raises:
        UnusableCloud: The fields contradict each other or the data.
    """
    content = np.frombuffer(data, np.uint8)
    if min(width, height, point_step, row_step) < 0:
        raise UnusableCloud("the cloud has a negative width, height or step")
    if not width * height and not len(content):
        return np.zeros((0, 3), np.float32)
    row = width * point_step
    if height == 1 and len(content) == row:
        row_step = row  # Publishers that flatten a cloud often leave the old value.
    if row_step < row:
        raise UnusableCloud(
            f"the cloud's row_step of {row_step} cannot hold {width} points of {point_step} bytes"
        )
    if not width * height or len(content) != height * row_step:
        raise UnusableCloud(
            f"the cloud has {len(content)} bytes of data for {height} rows of {width} points"
            f" and a row_step of {row_step}"
        )
    layout = _coordinates(list(fields), point_step, is_bigendian)
    points = np.empty((height, width, 3), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for axis, (offset, kind) in enumerate(layout):
            points[..., axis] = np.ndarray((height, width), kind, content, offset, (row_step, point_step))
    return points if keep_rows else valid_points(points.reshape(-1, 3))


def _coordinates(fields: list[Field], point_step: int, is_bigendian: bool) -> list[tuple[int, np.dtype[Any]]]:
    layout, names, used = [], [field[0] for field in fields], set[int]()
    for axis in "xyz":
        if names.count(axis) != 1:
            raise UnusableCloud(f"the cloud needs one field named {axis}; its fields are {names}")
        _, offset, datatype, count = fields[names.index(axis)]
        if datatype not in _TYPES or count > 1:
            raise UnusableCloud(
                f"the cloud's {axis} must be one FLOAT32 or FLOAT64, not {count} of datatype {datatype}"
            )
        kind = np.dtype("<>"[bool(is_bigendian)] + _TYPES[datatype])
        if not 0 <= offset <= point_step - kind.itemsize:
            raise UnusableCloud(
                f"the cloud's {axis} at offset {offset} does not fit a point_step of {point_step}"
            )
        if not used.isdisjoint(taken := range(offset, offset + kind.itemsize)):
            raise UnusableCloud(f"the cloud's {axis} at offset {offset} overlaps another coordinate")
        used.update(taken)
        layout.append((offset, kind))
    return layout


def encode_cloud(points: Floats) -> dict[str, Any]:
    """The arguments of `decode_cloud` for (N, 3) points, or for an organised (height, width, 3) cloud."""
    height, width, _ = points.shape if points.ndim == 3 else (1, *points.shape)
    return {
        "fields": [(axis, 4 * number, _FLOAT32, 1) for number, axis in enumerate("xyz")],
        "data": points.astype("<f4", copy=False).tobytes(),
        "width": width,
        "height": height,
        "point_step": 12,
        "row_step": 12 * width,
        "is_bigendian": False,
    }
