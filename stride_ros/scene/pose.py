"""Rigid placements."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.formats.files.values import Quaternion, Triple, Vector, quaternion, triple


@dataclass(frozen=True, init=False)
class Pose:
    """A rigid transform. `a * b` composes two.

    Args:
        position: x, y and z [m].
        quat_xyzw: The orientation as a quaternion, which is normalised.
    """

    position: Triple
    quat_xyzw: Quaternion

    def __init__(self, position: Vector = (0.0, 0.0, 0.0), quat_xyzw: Vector = (0.0, 0.0, 0.0, 1.0)) -> None:
        fields = self.__dict__
        fields["position"] = triple(position, "position")
        fields["quat_xyzw"] = quaternion(quat_xyzw, "orientation")

    def __mul__(self, inner: Pose) -> Pose:
        """`inner`, which is given in this pose's frame, in the frame that this pose is given in."""
        if not isinstance(inner, Pose):
            return NotImplemented
        (x, y, z, w), (i, j, k, r) = self.quat_xyzw, inner.quat_xyzw
        turn = (
            w * i + x * r + y * k - z * j,
            w * j - x * k + y * r + z * i,
            w * k + x * j - y * i + z * r,
            w * r - x * i - y * j - z * k,
        )
        return Pose(self.apply(inner.position), turn)

    def inverse(self) -> Pose:
        """The pose that undoes this one."""
        x, y, z, w = self.quat_xyzw
        back = (-x, -y, -z, w)
        return Pose(Pose(quat_xyzw=back).apply([-value for value in self.position]), back)

    def apply(self, point: Vector) -> Triple:
        """A point given in this pose's frame, in the frame that this pose is given in."""
        x, y, z = point
        (xx, xy, xz, px), (yx, yy, yz, py), (zx, zy, zz, pz) = self._rows()
        return xx * x + xy * y + xz * z + px, yx * x + yy * y + yz * z + py, zx * x + zy * y + zz * z + pz

    def matrix(self) -> Floats:
        """The (4, 4) transform."""
        return np.array((*self._rows(), (0.0, 0.0, 0.0, 1.0)))

    def _rows(self) -> tuple[tuple[float, ...], ...]:
        (px, py, pz), (x, y, z, w) = self.position, self.quat_xyzw
        return (
            (1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), px),
            (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), py),
            (2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), pz),
        )


IDENTITY = Pose()
