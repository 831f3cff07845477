"""`sensor_msgs/PointCloud2` to points, and back."""

from __future__ import annotations

from array import array

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from stride_ros.arrays import Floats
from stride_ros.nodes.clocks import stamp_at
from stride_ros.perception.cloud_message import decode_cloud, encode_cloud

_FIELD = "name", "offset", "datatype", "count"
_LAYOUT = "data", "width", "height", "point_step", "row_step", "is_bigendian"


def read_points(message: PointCloud2) -> Floats:
    """The (N, 3) points without holes. Raises `UnusableCloud`."""
    fields = [(field.name, field.offset, field.datatype, field.count) for field in message.fields]
    return decode_cloud(fields=fields, **{key: getattr(message, key) for key in _LAYOUT})


def write_points(points: Floats, frame: str, nanoseconds: int) -> PointCloud2:
    content = encode_cloud(points)
    content["fields"] = [PointField(**dict(zip(_FIELD, row, strict=True))) for row in content["fields"]]
    content["data"] = array("B", content["data"])
    return PointCloud2(header=Header(frame_id=frame, stamp=stamp_at(nanoseconds)), **content)


def write_map(points: Floats, noise: Floats, frame: str, nanoseconds: int) -> PointCloud2:
    """An obstacle map's points, each followed by its noise in the fields noise_x, noise_y and noise_z."""
    message = write_points(np.stack([points, noise], axis=1).reshape(-1, 3), frame, nanoseconds)
    extra = [
        PointField(name=f"noise_{f.name}", offset=f.offset + 12, datatype=f.datatype, count=1)
        for f in message.fields
    ]
    message.fields, message.width, message.point_step = [*message.fields, *extra], len(points), 24
    return message


def read_map(message: PointCloud2) -> tuple[Floats, Floats]:
    """The points and the noise that `write_map` wrote. Unlike a camera's, they may lie anywhere."""
    rows = np.frombuffer(message.data, "<f4").reshape(-1, 2, 3)
    return rows[:, 0].copy(), rows[:, 1].copy()
