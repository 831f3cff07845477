"""The arrays in Open3D's and trimesh's geometry. Neither library is imported for it."""

from __future__ import annotations

from typing import Any

import numpy as np


def plain_array(value: Any) -> Any:
    """What NumPy can read of one of Open3D's tensors or images, on any device; anything else as it is."""
    value = value.as_tensor() if hasattr(value, "as_tensor") else value
    return value.cpu().numpy() if hasattr(value, "cpu") and hasattr(value, "numpy") else value


def cloud_points(value: Any) -> Any:
    """The points of another library's cloud; None if it is not one."""
    value = _legacy(value)
    if type(value).__name__ != "PointCloud":
        return None
    points = getattr(value, "points", getattr(value, "vertices", None))
    return None if points is None else np.asarray(points)


def mesh_arrays(value: Any) -> tuple[Any, Any] | None:
    """The vertices and triangles of another library's mesh; None if it is not one."""
    value = _legacy(value)
    faces = getattr(value, "faces", getattr(value, "triangles", None))
    if faces is None or not hasattr(value, "vertices"):
        return None
    return np.asarray(value.vertices), np.asarray(faces)


def _legacy(value: Any) -> Any:
    return value.to_legacy() if hasattr(value, "to_legacy") else value
