"""A depth image with its camera's intrinsics."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_bytes
from stride_ros.formats.files.fields import convert
from stride_ros.formats.files.matrices import MOST_PIXELS, npy_array, png_array
from stride_ros.perception.intrinsics import Intrinsics
from stride_ros.scene.foreign import plain_array

SUFFIXES = ".png", ".npy"

_SATURATED = 2**16 - 1
_MAX_BYTES = 2**28


class DepthImage:
    """One view of a depth camera: each pixel's distance along the optical axis.

    Args:
        depth: (height, width) values, or Open3D's image. 0, NaN, infinity and a 16-bit 65535 are holes.
        intrinsics: Whatever `Intrinsics.of` takes, or the path of a file for `Intrinsics.load`.
        scale: Metres for each unit. As in ROS, integers are millimetres by default, and floats metres.

    Attributes:
        depth: A float32 copy in metres. Its holes are NaN.
        intrinsics: The camera's `Intrinsics`.
    """

    def __init__(self, depth: Any, intrinsics: Any, scale: float | None = None) -> None:
        is_file = isinstance(intrinsics, str | os.PathLike)
        self.intrinsics = Intrinsics.load(intrinsics) if is_file else Intrinsics.of(intrinsics)
        try:
            pixels = np.asarray(plain_array(depth))
        except (TypeError, ValueError):
            raise values.wrong("a depth image", "a (height, width) array", depth) from None
        pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
        if pixels.ndim != 2 or pixels.dtype.kind not in "iuf" or pixels.itemsize < 2:
            raise InvalidInput(
                "a depth image must be a (height, width) array of floats, or of integers of 16 bits or more,"
                f" not {pixels.dtype} of shape {pixels.shape}"
            )
        if not 0 < pixels.size <= MOST_PIXELS:
            raise InvalidInput(f"a depth image must have 1 to {MOST_PIXELS:,} pixels, not {pixels.size:,}")
        self.rays = self.intrinsics.rays(*pixels.shape)
        is_whole = pixels.dtype.kind != "f"
        unit = (
            (0.001 if is_whole else 1.0) if scale is None else values.length(scale, "a depth image's scale")
        )
        with np.errstate(over="ignore", invalid="ignore"):
            self.depth: Floats = np.multiply(pixels, unit, dtype=np.float32, order="C", casting="unsafe")
        is_hole = (pixels <= 0) | (pixels == np.uint16(_SATURATED) if is_whole else self.depth == np.inf)
        np.copyto(self.depth, np.nan, where=is_hole)

    @classmethod
    def load(cls, path: FilePath, intrinsics: Any, scale: float | None = None) -> DepthImage:
        """Read a 16-bit PNG or a `.npy` file. Raises `MalformedFile`."""
        decode = npy_array if Path(path).suffix.lower() == ".npy" else png_array
        return convert(lambda data: cls(decode(data), intrinsics, scale), read_bytes(path, _MAX_BYTES), path)

    def points(self) -> Floats:
        """The (height, width, 3) float32 points in the optical frame, with NaN for holes."""
        return np.stack([self.depth * self.rays[0], self.depth * self.rays[1], self.depth], axis=-1)
