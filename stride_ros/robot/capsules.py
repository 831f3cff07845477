"""Capsules: the coarse shapes that an arm's own controller keeps apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.formats.robot.urdf import Urdf
from stride_ros.formats.robot.urdf_shapes import CollisionElement, collision_elements

_SAME = 1e-4  # m


@dataclass(frozen=True, eq=False)
class Capsule:
    """All points within `radius` [m] of the segment between two `ends`, (2, 3) in the frame of `link`."""

    link: str
    ends: Floats
    radius: float

    @property
    def name(self) -> str:
        """What error messages call it."""
        return f"{self.link}'s reflex capsule"

    def placed(self, link: str, pose: Floats) -> Capsule:
        """The same capsule on another link, in whose frame its own link has this (4, 4) pose."""
        return Capsule(link, self.ends @ pose[:3, :3].T + pose[:3, 3], self.radius)

    def contains(self, other: Capsule) -> bool:
        start, axis = self.ends[0], self.ends[1] - self.ends[0]
        shares = np.clip((other.ends - start) @ axis / max(axis @ axis, 1e-12), 0, 1)
        reach = np.linalg.norm(other.ends - start - np.outer(shares, axis), axis=1).max()
        return self.link == other.link and bool(reach + other.radius <= self.radius + _SAME)


def enclosing_capsule(link: str, element: CollisionElement) -> Capsule:
    """The capsule about a cylinder or a sphere."""
    half = element.dimensions[1] / 2 if element.kind == "cylinder" else 0.0
    return Capsule(link, np.outer((-half, half), (0, 0, 1)), element.dimensions[0]).placed(link, element.pose)


def distinct(capsules: Sequence[Capsule]) -> list[Capsule]:
    """Leave out those that lie within another."""
    kept: list[Capsule] = []
    for capsule in capsules:
        if not any(other.contains(capsule) for other in kept):
            kept = [other for other in kept if not capsule.contains(other)] + [capsule]
    return kept


def declared_capsules(urdf: Urdf) -> dict[str, list[Capsule]]:
    """The capsules of each `<link>_sc`, in the frame of the `<link>` to which it is fixed.

    By ROS convention, such a link holds cylinders and spheres that stand for `<link>` in self-collision only.
    """
    found = {}
    for joint in urdf.joints.values():
        if joint.kind == "fixed" and joint.child == f"{joint.parent}_sc":
            elements = collision_elements(urdf, joint.child)
            if all(element.kind in ("cylinder", "sphere") for element in elements):
                pose = np.linalg.inv(urdf.neutral_pose(joint.parent)) @ urdf.neutral_pose(joint.child)
                found[joint.child] = [enclosing_capsule("", e).placed(joint.parent, pose) for e in elements]
    return found
