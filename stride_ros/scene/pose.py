"""Rigid placements."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.formats.files.values import Quaternion, Triple, Vector, array, quaternion, triple, wrong
from stride_ros.scene.foreign import plain_array

_ROUNDING = 0.01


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

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Pose:
        """From a (4, 4) or (3, 4) transform, whose rotation may have been rounded."""
        rows = array(plain_array(matrix), "a pose's matrix")
        if rows.shape not in ((4, 4), (3, 4)) or (
            len(rows) == 4 and abs(rows[3] - (0, 0, 0, 1)).max() > 1e-6
        ):
            raise wrong("a pose's matrix", "4 x 4, with the translation in its last column", matrix)
        left, scales, right = np.linalg.svd(rows[:3, :3])
        if abs(scales - 1).max() > _ROUNDING or np.linalg.det(turn := left @ right) < 0:
            raise wrong(
                "the rotation in a pose's matrix", "neither scaled nor mirrored", rows[:3, :3].tolist()
            )
        return cls(rows[:3, 3], pin.Quaternion(turn).coeffs())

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
