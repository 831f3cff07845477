"""A robot from the descriptions that a driver publishes, completed from the built-in arm that it is.

A URDF cannot hold acceleration, jerk or torque-rate limits, some exceed the hardware's other limits,
and a driver without MoveIt publishes no SRDF.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np

from stride_ros.formats.files.documents import read_text, read_yaml
from stride_ros.formats.files.markup import parse_robot_xml
from stride_ros.locations import DATA
from stride_ros.robot import selection
from stride_ros.robot.limits import urdf_bounds
from stride_ros.robot.robot import Robot
from stride_ros.robot.srdf import parse_srdf
from stride_ros.robot.urdf import Urdf, parse_urdf

_SAME = 1e-3  # [m and rad] Descriptions round a right angle differently.
_NAMING = ("name", "group", "parent_group", "base_link", "tip_link", "parent_link", "link1", "link2")


@dataclass(frozen=True)
class _Twin:
    """A built-in arm with the same kinematics, and the description's names for its joints and links."""

    path: Path
    urdf: Urdf
    joints: tuple[str, ...]
    names: dict[str, str]
    prefix: str

    def rename(self, name: str) -> str:
        own = f"{self.path.stem}_"
        return self.names.get(name, self.prefix + name.removeprefix(own) if name.startswith(own) else name)


@dataclass(frozen=True)
class Description:
    """A robot's URDF, SRDF and limits, and the built-in arms whose limits those include."""

    urdf: str
    srdf: str | None
    limits: dict[str, Any]
    twins: list[str]

    @classmethod
    def completed(cls, urdf_text: str, srdf_text: str | None = None) -> Description:
        """Each limit is the tightest of the URDF's and the twins'. They also fill in masses and an SRDF."""
        urdf = parse_urdf(urdf_text, "the URDF")
        srdf = parse_srdf(srdf_text, "the SRDF", urdf) if srdf_text else None
        twins = _twins(urdf, selection.planned_joints(urdf, srdf, None, None))
        if not twins:
            return cls(urdf_text, srdf_text, {}, [])
        srdf_text = srdf_text or _renamed_srdf(urdf, twins[0])
        names = [twin.path.stem for twin in twins]
        return cls(_with_masses(urdf, twins[0]), srdf_text, _limits(urdf, twins), names)

    def robot(self) -> Robot:
        return Robot.from_text(self.urdf, self.srdf, self.limits)


def _twins(urdf: Urdf, joints: tuple[str, ...]) -> list[_Twin]:
    """The one whose joint ranges are nearest, and any other that the joints are named after."""
    found = []
    for path in sorted((DATA / "urdf").glob("*.urdf")):
        known = parse_urdf(read_text(path), str(path))
        own = selection.planned_joints(known, None, None, None)
        if len(own) == len(joints) and abs(_placements(known, own) - _placements(urdf, joints)).max() < _SAME:
            names = dict(zip(own, joints, strict=True))
            names |= {known.joints[a].child: urdf.joints[b].child for a, b in names.items()}
            names[known.joints[own[0]].parent] = urdf.joints[joints[0]].parent
            prefix = joints[0].removesuffix(own[0].removeprefix(f"{path.stem}_"))
            found.append(_Twin(path, known, own, names, prefix))

    def misfit(twin: _Twin) -> float:
        gaps = [np.subtract(urdf_bounds(twin.urdf, j), urdf_bounds(urdf, twin.names[j])) for j in twin.joints]
        return float(np.abs(gaps).sum())

    found.sort(key=misfit)
    return found[:1] + [twin for twin in found[1:] if twin.path.stem in twin.prefix]


def _placements(urdf: Urdf, joints: tuple[str, ...]) -> Any:
    """Each joint's place in the one before. That of the first depends on how the arm is mounted."""
    return np.array([urdf.model.jointPlacements[urdf.model.getJointId(j)].homogeneous for j in joints[1:]])


def _limits(urdf: Urdf, twins: list[_Twin]) -> dict[str, Any]:
    limits: dict[str, Any] = {"joint_limits": {}, "flange": {}}
    for twin in twins:
        document = read_yaml(DATA / "config" / f"{twin.path.stem}_joint_limits.yaml")
        flange = document["flange"] | {"link": twin.rename(document["flange"]["link"])}
        _tighten(limits["flange"], {k: v for k, v in flange.items() if k != "link" or v in urdf.links})
        for joint in twin.joints:
            name = twin.names[joint]
            for entry in document["joint_limits"][joint], _in_urdf(twin.urdf, joint), _in_urdf(urdf, name):
                _tighten(limits["joint_limits"].setdefault(name, {}), entry)
    return limits


def _in_urdf(urdf: Urdf, joint: str) -> dict[str, float]:
    column = urdf.model.idx_vs[urdf.model.getJointId(joint)]
    rates = {"max_velocity": urdf.model.velocityLimit[column], "max_effort": urdf.model.effortLimit[column]}
    bounds = dict(zip(("min_position", "max_position"), urdf_bounds(urdf, joint), strict=True))
    return bounds | {key: float(rate) for key, rate in rates.items() if rate}


def _tighten(limits: dict[str, Any], others: dict[str, Any]) -> None:
    for key, value in others.items():
        if key in limits and key.startswith(("min_", "max_")):
            value = (max if key.startswith("min_") else min)(limits[key], value)
        limits[key] = value


def _with_masses(urdf: Urdf, twin: _Twin) -> str:
    """Without masses, every torque would seem to be zero."""
    masses = {
        twin.rename(link.attrib["name"]): link.find("inertial") for link in twin.urdf.xml.findall("link")
    }
    for link in urdf.xml.findall("link"):
        if link.find("inertial") is None and (mass := masses.get(link.attrib["name"])) is not None:
            link.append(mass)
    return tostring(urdf.xml, "unicode")


def _renamed_srdf(urdf: Urdf, twin: _Twin) -> str:
    """The built-in SRDF, less what speaks of parts that this robot lacks, such as a hand."""
    path = twin.path.with_suffix(".srdf")
    absent = {twin.rename(name) for name in (*twin.urdf.links, *twin.urdf.joints)} - {
        *urdf.links,
        *urdf.joints,
    }
    kept = Element("robot", name=urdf.model.name)
    for element in parse_robot_xml(read_text(path), str(path)):
        for chain in element.iter("chain"):
            while twin.rename(tip := chain.attrib["tip_link"]) in absent and twin.urdf.path_to(tip):
                chain.set("tip_link", twin.urdf.joints[twin.urdf.path_to(tip)[-1]].parent)
        parts = [(part, key) for part in element.iter() for key in _NAMING if key in part.attrib]
        for part, key in parts:
            part.set(key, twin.rename(part.attrib[key]))
        if absent.isdisjoint(part.attrib[key] for part, key in parts):
            kept.append(element)
    return tostring(kept, "unicode")
