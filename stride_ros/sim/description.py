"""A built-in arm as robot_state_publisher would describe it."""

from __future__ import annotations

import re
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.errors import UnknownName
from stride_ros.formats.files.documents import read_text
from stride_ros.formats.robot.urdf import Joint, parse_urdf
from stride_ros.locations import DATA

_INERTIA = re.compile(r"<inertia\s[^>]*/>")


class BuiltInDescription:
    """The texts of the URDF and the SRDF. Mesh paths are absolute, so that any process can find them."""

    def __init__(self, name: str) -> None:
        folder = (DATA / "urdf").resolve()
        if name not in (built_in := sorted(path.stem for path in folder.glob("*.urdf"))):
            raise UnknownName("simulated robot", name, built_in)
        text = read_text(folder / f"{name}.urdf")
        self.urdf = parse_urdf(text, name)
        self.urdf_text = _INERTIA.sub(_physical_inertia, text).replace(
            'filename="', f'filename="file://{folder}/'
        )
        self.srdf_text = read_text(folder / f"{name}.srdf")
        self._data = self.urdf.model.createData()

    def placements(self, positions: Floats, fixed: bool) -> list[tuple[Joint, list[float]]]:
        """Each fixed or each movable joint, with its child link's xyz and quaternion xyzw in its parent link.

        `positions` are those of the arm's joints, then the fingers'.
        """
        model, poses = self.urdf.model, self._data.oMf
        pin.framesForwardKinematics(model, self._data, positions)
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
        [float(element.attrib["i" + "".join(sorted(row + column))]) for column in "xyz"] for row in "xyz"
    ]
    least, middle, most = np.linalg.eigvalsh(tensor)
    if (lack := float(most - middle - least)) <= 0:
        return tag[0]
    for axis, name in enumerate(("ixx", "iyy", "izz")):
        element.set(name, repr(tensor[axis][axis] + 1.01 * lack))
    return ElementTree.tostring(element, encoding="unicode")
