"""The texts that describe a robot, from files or from a driver. One without MoveIt publishes no SRDF."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from stride_ros.errors import MalformedFile
from stride_ros.formats.files.documents import read_text
from stride_ros.formats.mesh.resources import find_mesh
from stride_ros.formats.robot.markup import parse_robot_xml
from stride_ros.formats.robot.urdf import parse_urdf
from stride_ros.robot import selection
from stride_ros.robot.built_in import RecognisedArm, built_in_files, recognise

_NAMING = ("name", "group", "parent_group", "base_link", "tip_link", "parent_link", "link1", "link2")


@dataclass(frozen=True)
class RobotDescription:
    """The texts of a robot's URDF and SRDF, with any xacro expanded.

    Attributes:
        limits: The content of a joint_limits.yaml.
        folder: Where relative paths of meshes start.
        packages: Where package:// meshes are looked for first.
        urdf_source: What errors call the URDF. The SRDF and the limits have such names too.
    """

    urdf: str
    srdf: str | None
    limits: Any = None
    folder: Path = field(default_factory=Path.cwd)
    packages: tuple[Path, ...] = ()
    urdf_source: str = "the URDF"
    srdf_source: str = "the SRDF"
    limits_source: str = "the limits"

    @classmethod
    def completed(cls, urdf: str, srdf: str | None = None) -> RobotDescription:
        """A built-in arm that comes without an SRDF gets the built-in groups and named states."""
        if not srdf and len(arms := recognise(parsed := parse_urdf(urdf, "the URDF"))) == 1:
            is_whole = arms[0].joints == selection.planned_joints(parsed, None, None, None)
            srdf = _renamed_srdf(arms[0]) if is_whole else None
        return cls(urdf, srdf or None)

    def mesh_file(self, name: str) -> Path:
        """The file of a mesh that the URDF names. Raises `MalformedFile`."""
        return find_mesh(name, self.folder, self.packages, self.urdf_source)

    def portable_urdf(self) -> str:
        """The URDF with a file:// address for each mesh that is found, so that any program can read it."""
        xml = parse_robot_xml(self.urdf, self.urdf_source)
        for mesh in xml.iterfind("link//mesh[@filename]"):
            with suppress(MalformedFile):
                mesh.set("filename", f"file://{self.mesh_file(mesh.attrib['filename']).absolute()}")
        return tostring(xml, "unicode")


def _renamed_srdf(arm: RecognisedArm) -> str:
    """The built-in SRDF, less what speaks of parts that this robot lacks, such as a hand."""
    known, urdf, path = arm.model.urdf, arm.urdf, built_in_files(arm.model.name)[1]

    def renamed(name: str) -> str:
        own = f"{arm.model.name}_"
        return arm.names.get(name, arm.prefix + name.removeprefix(own) if name.startswith(own) else name)

    absent = {renamed(name) for name in (*known.links, *known.joints)} - {*urdf.links, *urdf.joints}
    kept = Element("robot", name=urdf.model.name)
    for element in parse_robot_xml(read_text(path), str(path)):
        for chain in element.iter("chain"):
            while renamed(tip := chain.attrib["tip_link"]) in absent and known.path_to(tip):
                chain.set("tip_link", known.joints[known.path_to(tip)[-1]].parent)
        parts = [(part, key) for part in element.iter() for key in _NAMING if key in part.attrib]
        for part, key in parts:
            part.set(key, renamed(part.attrib[key]))
        if absent.isdisjoint(part.attrib[key] for part, key in parts):
            kept.append(element)
    return tostring(kept, "unicode")
