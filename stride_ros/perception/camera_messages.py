"""A camera's ROS messages as views. They may come from rclpy or from a bag."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import PlanningError, UnusableCloud
from stride_ros.formats.files.matrices import png_array
from stride_ros.perception.cloud_message import read_points
from stride_ros.perception.depth_image import DepthImage
from stride_ros.perception.intrinsics import Intrinsics

CLOUD, IMAGE, COMPRESSED, INFO = (
    f"sensor_msgs/msg/{name}" for name in ("PointCloud2", "Image", "CompressedImage", "CameraInfo")
)

_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
_PNG = b"\x89PNG"
_QUANTISATION = struct.Struct("<iff")  # What compressed_depth_image_transport puts before its PNG.


def info_topic(image_topic: str) -> str:
    """The topic on which, by ROS's convention, an image's CameraInfo comes."""
    raw = image_topic.removesuffix("/compressedDepth").removesuffix("/compressed")
    return raw.rpartition("/")[0] + "/camera_info"


def encoding_of(image: Any) -> str:
    """The encoding of an Image, or that which a CompressedImage had."""
    return str(image.format.partition(";")[0] if hasattr(image, "format") else image.encoding)


def shows_depth(message: Any) -> bool:
    return hasattr(message, "fields") or encoding_of(message) in _ENCODINGS


def read_view(topic: str, message: Any, info: Any, scale: float | None = None) -> Floats | DepthImage:
    """A PointCloud2's points; or an Image or CompressedImage, with its CameraInfo, as a depth image.

    An image is taken to be rectified if its topic has "rect" in its name. `scale` is as for `DepthImage`.

    Raises:
        UnusableCloud: It is malformed, shows no depth, or does not fit its CameraInfo.
    """
    if hasattr(message, "fields"):
        return read_points(message, keep_rows=True)
    if not shows_depth(message):
        raise UnusableCloud(
            f"the image's encoding is {encoding_of(message)!r}, and depth is one of {', '.join(_ENCODINGS)}"
        )
    if info is None:
        raise UnusableCloud(f"no CameraInfo has come on {info_topic(topic)}")
    try:
        pixels = _decompressed(message) if hasattr(message, "format") else _pixels(message)
        rectified = "rect" in "/".join(topic.split("/")[len(info_topic(topic).split("/")) - 1 :])
        return DepthImage(pixels, Intrinsics.of(info, rectified), scale)
    except PlanningError as error:
        raise UnusableCloud(str(error)) from None


def _pixels(image: Any) -> Any:
    content = np.frombuffer(image.data, np.uint8)
    kind = np.dtype("<>"[bool(image.is_bigendian)] + _ENCODINGS[image.encoding])
    if image.step < image.width * kind.itemsize or len(content) != image.height * image.step:
        raise UnusableCloud(
            f"the image has {len(content)} bytes of data for {image.height} rows of {image.width} pixels"
            f" and a step of {image.step}"
        )
    return np.ndarray((image.height, image.width), kind, content, 0, (image.step, kind.itemsize))


def _decompressed(image: Any) -> Any:
    data = bytes(image.data)
    start = _QUANTISATION.size if "compressedDepth" in image.format else 0
    if not data.startswith(_PNG, start):
        raise UnusableCloud(
            f"the image is {image.format!r}, and only depth that is compressed as PNG is read"
        )
    pixels = png_array(data[start:])
    if not (start and encoding_of(image) == "32FC1"):
        return pixels
    _, numerator, offset = _QUANTISATION.unpack_from(data)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(pixels > 0, numerator / (pixels - offset), np.nan)
