"""Points, depth images and obstacle maps as `sensor_msgs`."""

from __future__ import annotations

from array import array

import numpy as np
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header

from stride_ros.arrays import Floats
from stride_ros.nodes.clocks import stamp_at
from stride_ros.perception.cloud_message import encode_cloud
from stride_ros.perception.depth_image import DepthImage

_FIELD = "name", "offset", "datatype", "count"


def write_points(points: Floats, frame: str, nanoseconds: int) -> PointCloud2:
    content = encode_cloud(points)
    content["fields"] = [PointField(**dict(zip(_FIELD, row, strict=True))) for row in content["fields"]]
    content["data"] = array("B", content["data"])
    return PointCloud2(header=Header(frame_id=frame, stamp=stamp_at(nanoseconds)), **content)


def write_image(image: DepthImage, frame: str, nanoseconds: int) -> tuple[Image, CameraInfo]:
    """An undistorted depth image in whole millimetres, and its CameraInfo."""
    (height, width), lens = image.depth.shape, image.intrinsics
    common = {"header": Header(frame_id=frame, stamp=stamp_at(nanoseconds)), "height": height, "width": width}
    data = array("B", np.rint(1000 * np.nan_to_num(image.depth)).astype("<u2").tobytes())
    matrix = np.array([[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0]])
    return (
        Image(encoding="16UC1", step=2 * width, data=data, **common),
        CameraInfo(k=matrix[:, :3].ravel(), r=np.eye(3).ravel(), p=matrix.ravel(), **common),
    )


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
