"""Poses and solid shapes. Lengths are in metres."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from stride_ros.arrays import Floats, Ints


@dataclass(frozen=True)
class Pose:
    """A position and an orientation. Once built, both are tuples of floats and the quaternion is a unit."""

    position: Sequence[float] = (0.0, 0.0, 0.0)
    quat_xyzw: Sequence[float] = (0.0, 0.0, 0.0, 1.0)

    def matrix(self) -> Floats:
        """The (4, 4) transform."""
        import numpy as np
        import pinocchio as pin

        return pin.XYZQUATToSE3(np.r_[self.position, self.quat_xyzw]).homogeneous


@dataclass(frozen=True)
class Box:
    """A box with these full side lengths, centred on its pose."""

    size: Sequence[float]
    pose: Pose = Pose()


@dataclass(frozen=True)
class Sphere:
    radius: float
    pose: Pose = Pose()


@dataclass(frozen=True)
class Cylinder:
    """A cylinder along z, centred on its pose."""

    radius: float
    height: float
    pose: Pose = Pose()


@dataclass(frozen=True)
class Cone:
    """A cone with its base at z = -height / 2 and its tip at z = height / 2."""

    radius: float
    height: float
    pose: Pose = Pose()


@dataclass(frozen=True)
class Plane:
    """The endless thin sheet z = 0 of its pose."""

    pose: Pose = Pose()


@dataclass(frozen=True, eq=False)
class Mesh:
    """A surface of triangles, convex or not: (V, 3) vertices and (T, 3) indices."""

    vertices: Floats
    triangles: Ints
    pose: Pose = Pose()


Shape = Box | Sphere | Cylinder | Cone | Plane | Mesh
