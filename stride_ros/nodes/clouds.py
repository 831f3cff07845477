"""`sensor_msgs/PointCloud2` to points, and back."""

from __future__ import annotations

from array import array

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
