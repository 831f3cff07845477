"""A robot as robot_state_publisher would describe it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.formats.robot.urdf import Joint, Urdf
from stride_ros.robot.robot import Robot

_INERTIA = re.compile(r"<inertia\s[^>]*/>")


def configuration(urdf: Urdf, positions: Mapping[str, float]) -> Floats:
    """Pinocchio's vector for these joint positions. Any other joint is at zero."""
    steps = np.array([positions.get(name, 0.0) for name in urdf.movable])
    return np.asarray(pin.integrate(urdf.model, pin.neutral(urdf.model), steps))


class PublishedDescription:
    """The texts of the URDF and any SRDF. Mesh paths are absolute, so that any process can find them."""

    def __init__(self, robot: Robot) -> None:
        self.urdf, self.srdf_text = robot.urdf, robot.description.srdf
        self.urdf_text = _INERTIA.sub(_physical_inertia, robot.description.portable_urdf())
        self._data = self.urdf.model.createData()

    def placements(self, positions: Mapping[str, float], fixed: bool) -> list[tuple[Joint, list[float]]]:
        """Each fixed or each movable joint, with its child's xyz and quaternion xyzw in its parent link."""
        model, poses = self.urdf.model, self._data.oMf
        pin.framesForwardKinematics(model, self._data, configuration(self.urdf, positions))
        found = []
        for joint in self.urdf.joints.values():
            if (joint.kind == "fixed") == fixed:
                parent, child = (poses[model.getFrameId(k, pin.BODY)] for k in (joint.parent, joint.child))
                found.append((joint, pin.SE3ToXYZQUAT(parent.actInv(child)).tolist()))
        return found


def _physical_inertia(tag: re.Match[str]) -> str:
    """Make an identified inertia keep the triangle inequality, or RViz would log an error."""
    element = ElementTree.fromstring(tag[0])
    tensor = [
        [float(element.get("i" + "".join(sorted(row + column)), 0)) for column in "xyz"] for row in "xyz"
    ]
    least, middle, most = np.linalg.eigvalsh(tensor)
    if (lack := float(most - middle - least)) <= 0:
        return tag[0]
    for axis, name in enumerate(("ixx", "iyy", "izz")):
        element.set(name, repr(tensor[axis][axis] + 1.01 * lack))
    return ElementTree.tostring(element, encoding="unicode")
