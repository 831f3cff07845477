"""The recorded routes that a prior was tuned on, as it stores them."""

from __future__ import annotations

import json
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.formats.files.tensors import Tensors


@dataclass(frozen=True, eq=False)
class Routes:
    """Smoothed recordings, which say between which ends the prior applies and which samples to trust.

    Attributes:
        names: The file that each came from.
        joints: (routes, waypoints, dof) positions, evenly spaced in joint space.
    """

    names: tuple[str, ...]
    joints: Floats

    def tensors(self) -> Tensors:
        names = np.frombuffer(json.dumps(self.names).encode(), np.uint8)
        return {"names": names, "joints": self.joints.astype(np.float32)}

    @classmethod
    def from_tensors(cls, arrays: Tensors, dof: int) -> Routes:
        """Raises `KeyError`, `TypeError` or `ValueError` if they are damaged."""
        names, joints = tuple(map(str, json.loads(arrays["names"].tobytes()))), arrays["joints"].astype(float)
        if not (
            names and joints.ndim == 3 and joints.shape[::2] == (len(names), dof) and joints.shape[1] > 1
        ):
            raise ValueError("its routes do not fit its arm")
        if not np.isfinite(joints).all():
            raise ValueError("it holds NaN")
        return cls(names, joints)
