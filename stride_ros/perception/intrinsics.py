"""A camera's intrinsics, from the forms in which people have them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_yaml
from stride_ros.formats.files.fields import convert
from stride_ros.formats.files.matrices import read_matrix
from stride_ros.perception.distortion import MODELS, undistorted
from stride_ros.scene.foreign import plain_array

_INFO_FIELDS = "width", "height", "distortion_model", "binning_x", "binning_y", *"dkpDKP"
_CALIBRATION_FIELDS = {
    "image_width": "width",
    "image_height": "height",
    "camera_matrix": "k",
    "projection_matrix": "p",
    "distortion_coefficients": "d",
    "ppx": "cx",
    "ppy": "cy",
    "x_offset": "cx",
    "y_offset": "cy",
    "coeffs": "d",
}


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, with x to the right, y down and z forward. Whole numbers are the centres of pixels.

    Attributes:
        fx: The focal length along x [pixels].
        fy: Along y.
        cx: The principal point's column.
        cy: Its row.
        size: The width and height that an image must have, if they are known.
        distortion: OpenCV's coefficients, for an image that is not rectified.
        model: `plumb_bob`, `rational_polynomial` or `equidistant`, as in ROS.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    size: tuple[int, int] | None = None
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"

    def __post_init__(self) -> None:
        fields = self.__dict__
        fields.update((name, values.number(fields[name], name)) for name in ("fx", "fy", "cx", "cy"))
        if min(self.fx, self.fy) < (1 if self.size is None else 1e-3):
            raise values.wrong("the focal lengths of a calibrated camera", "in pixels", (self.fx, self.fy))
        if self.size is not None:
            fields["size"] = tuple(values.whole(n, "size") for n in values.numbers(self.size, "size", 2))
        distortion = values.numbers(self.distortion, "distortion")
        fields["distortion"] = distortion if any(distortion) else ()
        if self.distortion and any(distortion[MODELS.get(self.model, 0) :]):
            raise Unsupported(
                f"{len(distortion)} coefficients of the distortion {self.model!r} are not one of"
                f" {', '.join(MODELS)}; give a rectified image"
            )

    @classmethod
    def of(cls, value: Any, rectified: bool = False) -> Intrinsics:
        """From a 3 x 3 matrix, (fx, fy, cx, cy), a sensor_msgs/CameraInfo, or Open3D's intrinsics.

        With `rectified`, a CameraInfo's P is used, and otherwise its K and D.
        """
        if isinstance(value, Intrinsics):
            return value
        if hasattr(value, "intrinsic_matrix"):
            size = (value.width, value.height) if value.width > 0 else None
            return cls(*_pinhole(value.intrinsic_matrix), size)
        if hasattr(value, "roi"):
            roi = {key: getattr(value.roi, key) for key in ("x_offset", "y_offset", "width", "height")}
            value = {key: getattr(value, key) for key in _INFO_FIELDS if hasattr(value, key)} | {"roi": roi}
        return _from_fields(value, rectified) if isinstance(value, Mapping) else cls(*_pinhole(value))

    @classmethod
    def load(cls, path: FilePath, rectified: bool = False) -> Intrinsics:
        """Read a matrix from `.txt`, `.csv` or `.npy`, or else YAML or JSON. Raises `MalformedFile`.

        That may be a CameraInfo, ROS's calibration file, Open3D's, or the keys `fx`, `fy`, `cx` and `cy`.
        """
        is_document = Path(path).suffix.lower() in (".yaml", ".yml", ".json")
        content = read_yaml(path) if is_document else read_matrix(path)
        return convert(lambda value: cls.of(value, rectified), content, path)

    def rays(self, height: int, width: int) -> Floats:
        """(2, height, width) x and y at a depth of 1; NaN where the lens model has no direction."""
        if self.size not in (None, (width, height)) or not (0 < self.cx < width or self.size):
            given = "{} x {} pixels".format(*self.size) if self.size else f"a centre at column {self.cx:g}"
            raise InvalidInput(f"the image has {width} x {height} pixels, but its intrinsics are for {given}")
        return _rays(self, height, width)


@lru_cache(maxsize=16)
def _rays(lens: Intrinsics, height: int, width: int) -> Floats:
    x, y = np.meshgrid((np.arange(width) - lens.cx) / lens.fx, (np.arange(height) - lens.cy) / lens.fy)
    return np.array(undistorted(x, y, lens.model, lens.distortion) if lens.distortion else (x, y), np.float32)


def _pinhole(value: Any) -> tuple[float, float, float, float]:
    """fx, fy, cx and cy, from those or from a 3 x 3, 3 x 4 or 4 x 4 matrix."""
    numbers = values.array(plain_array(value), "the intrinsics").ravel()
    if len(numbers) in (9, 12, 16):
        matrix = numbers.reshape(-1, 3 if len(numbers) == 9 else 4)[:3, :3]
        matrix = matrix.T if matrix[2, :2].any() else matrix  # Open3D and MATLAB store it by columns.
        if matrix[2].tolist() == [0, 0, 1] and not (matrix[1, 0] or matrix[0, 1]):
            numbers = matrix[[0, 1, 0, 1], [0, 1, 2, 2]]
    if len(numbers) != 4:
        raise values.wrong(
            "the intrinsics", "(fx, fy, cx, cy) or [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]", numbers.tolist()
        )
    fx, fy, cx, cy = numbers.tolist()
    return fx, fy, cx, cy


def _from_fields(message: Mapping[str, Any], rectified: bool) -> Intrinsics:
    fields = {
        _CALIBRATION_FIELDS.get(key, str(key).lower()): value.get("data", value)
        if type(value) is dict
        else value
        for key, value in message.items()
    }
    matrix = fields.get("k", fields.get("intrinsic_matrix", fields.get("cam_k")))
    if rectified and np.any(fields.get("p", 0)):
        matrix = fields["p"]
    if matrix is None and not fields.keys() >= {"fx", "fy", "cx", "cy"}:
        raise InvalidInput("the intrinsics need k, camera_matrix, intrinsic_matrix, or fx, fy, cx and cy")
    fx, fy, cx, cy = _pinhole([fields[key] for key in ("fx", "fy", "cx", "cy")] if matrix is None else matrix)
    if not isinstance(roi := fields.get("roi") or {}, Mapping):
        raise values.wrong("roi", "a RegionOfInterest", roi)
    left, top = (values.whole(roi.get(key, 0), key) for key in ("x_offset", "y_offset"))
    across, down = (values.whole(fields.get(key, 1), key) or 1 for key in ("binning_x", "binning_y"))
    width, height = (values.whole(roi.get(key) or fields.get(key, 0), key) for key in ("width", "height"))
    return Intrinsics(
        *(fx / across, fy / down, (cx - left) / across, (cy - top) / down),
        (width // across, height // down) if width and height else None,
        () if rectified or fields.get("d") is None else fields["d"],
        values.text(fields.get("distortion_model") or "plumb_bob", "distortion_model"),
    )
