"""Reading a URDF: its tree of links and joints, and pinocchio's model of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import inf
from xml.etree.ElementTree import Element, tostring

import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.errors import MalformedFile, UnknownName, Unsupported
from stride_ros.formats.robot.markup import attribute, parse_robot_xml
from stride_ros.formats.robot.urdf_elements import checked_element, for_pinocchio

_MOST_LINKS = 1000
_JOINT_TYPES = ("fixed", "revolute", "continuous", "prismatic")


@dataclass(frozen=True)
class Mimic:
    """A joint's position is `multiplier` times its leader's, plus `offset`."""

    leader: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Joint:
    name: str
    kind: str
    parent: str
    child: str
    mimic: Mimic | None


@dataclass(frozen=True, eq=False)
class Urdf:
    """A parsed URDF. `xml` keeps only what planning uses; `links` runs from the root outward."""

    source: str
    xml: Element
    model: pin.Model
    links: tuple[str, ...]
    joints: Mapping[str, Joint]

    @property
    def movable(self) -> tuple[str, ...]:
        """The joints that are not fixed, parents first."""
        return tuple(self.model.names)[1:]

    @cached_property
    def link_elements(self) -> dict[str, Element]:
        return {element.attrib["name"]: element for element in self.xml.findall("link")}

    @cached_property
    def joint_elements(self) -> dict[str, Element]:
        return {element.attrib["name"]: element for element in self.xml.findall("joint")}

    def neutral_pose(self, link: str) -> Floats:
        """A link's (4, 4) pose in the root's frame, with every joint at zero."""
        pose: Floats = self._neutral.oMf[self.model.getFrameId(link, pin.BODY)].homogeneous
        return pose

    @cached_property
    def _neutral(self) -> pin.Data:
        data = self.model.createData()
        pin.framesForwardKinematics(self.model, data, pin.neutral(self.model))
        return data

    def bounds(self, joint: str) -> tuple[float, float]:
        """The range of positions in a movable joint's <limit>; infinite for a continuous one."""
        if self.joints[joint].kind == "continuous":
            return -inf, inf
        index = self.model.idx_qs[self.model.getJointId(joint)]
        return float(self.model.lowerPositionLimit[index]), float(self.model.upperPositionLimit[index])

    def joint(self, name: str) -> Joint:
        if name not in self.joints:
            raise UnknownName("joint", name, self.joints)
        return self.joints[name]

    def path_to(self, link: str) -> tuple[str, ...]:
        """Every joint from the root to this link, fixed ones too."""
        if link not in self.links:
            raise UnknownName("link", link, self.links)
        return self._paths[link]

    @cached_property
    def _paths(self) -> dict[str, tuple[str, ...]]:
        above = {joint.child: joint for joint in self.joints.values()}
        paths: dict[str, tuple[str, ...]] = {self.links[0]: ()}
        for link in self.links[1:]:
            paths[link] = *paths[above[link].parent], above[link].name
        return paths

    def movable_path_to(self, link: str) -> tuple[str, ...]:
        return tuple(name for name in self.path_to(link) if self.joints[name].kind != "fixed")


def parse_urdf(text: str, source: str) -> Urdf:
    """Parse a URDF's text. `source` names it in errors."""
    whole = parse_robot_xml(text, source)
    if max(len(whole.findall(tag)) for tag in ("link", "joint")) > _MOST_LINKS:
        raise MalformedFile(f"{source}: has more than the limit of {_MOST_LINKS:,} links or joints")
    if whole.get("version", "1.0") != "1.0" or whole.find(".//origin[@quat_xyzw]") is not None:
        raise Unsupported(f"{source}: only URDF 1.0 is read; give rotations as rpy, and leave out version")
    xml = Element("robot", name=attribute(whole, "name", source))
    xml.extend([checked_element(element, source) for element in whole if element.tag in ("link", "joint")])
    links = _names(xml, "link", source)
    joints = {
        name: _joint(element, links, source)
        for name, element in zip(_names(xml, "joint", source), xml.findall("joint"), strict=True)
    }
    _require_tree(links, joints, source)
    joints = {name: _with_first_leader(joint, joints, source) for name, joint in joints.items()}
    try:
        model = pin.buildModelFromXML(tostring(for_pinocchio(xml), "unicode"))
    except (ValueError, RuntimeError) as error:
        raise MalformedFile(f"{source}: not a valid URDF: {error}") from None
    ordered = tuple(frame.name for frame in model.frames if frame.type == pin.BODY)
    return Urdf(source, xml, model, ordered, joints)


def _names(xml: Element, tag: str, source: str) -> list[str]:
    names = [element.attrib["name"] for element in xml.findall(tag)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise MalformedFile(f"{source}: there is more than one {tag} named {repeated[0]!r}")
    return names


def _joint(element: Element, links: list[str], source: str) -> Joint:
    name = element.attrib["name"]
    place = f"{source}, joint {name}"
    if (kind := attribute(element, "type", place)) not in _JOINT_TYPES:
        raise Unsupported(f"{place}: the type {kind!r} is not one of {', '.join(_JOINT_TYPES)}")
    for tag in ("parent", "child", *(["limit"] if kind in ("revolute", "prismatic") else [])):
        if element.find(tag) is None:
            raise MalformedFile(f"{place}: <{tag}> is missing")
    parent, child = (attribute(element.findall(tag)[0], "link", place) for tag in ("parent", "child"))
    for link in (parent, child):
        if link not in links:
            raise MalformedFile(f"{place}: {UnknownName('link', link, links)}")
    mimic = None
    if kind != "fixed" and (rule := element.find("mimic")) is not None:
        leader = attribute(rule, "joint", place)
        mimic = Mimic(leader, float(rule.get("multiplier", 1)), float(rule.get("offset", 0)))
    return Joint(name, kind, parent, child, mimic)


def _require_tree(links: list[str], joints: Mapping[str, Joint], source: str) -> None:
    parents = {joint.child: [joint.parent] for joint in joints.values()}
    if len(parents) < len(joints):
        raise MalformedFile(f"{source}: a link is the child of two joints; a URDF must be a tree")
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        raise MalformedFile(f"{source}: the links {', '.join(error.args[1][1:])} form a loop") from None
    if len(roots := [link for link in links if link not in parents]) != 1:
        raise MalformedFile(f"{source}: a URDF needs one root link; found {', '.join(roots) or 'none'}")


def _with_first_leader(joint: Joint, joints: Mapping[str, Joint], source: str) -> Joint:
    """Let a mimic of a mimic follow the joint that drives both."""
    leaders = [name for name, other in joints.items() if other.kind != "fixed"]
    for _ in joints:
        if (near := joint.mimic) is None:
            return joint
        if near.leader not in leaders:
            raise MalformedFile(f"{source}, joint {joint.name}: {UnknownName('joint', near.leader, leaders)}")
        if (far := joints[near.leader].mimic) is None:
            return joint
        offset = near.multiplier * far.offset + near.offset
        joint = replace(joint, mimic=Mimic(far.leader, near.multiplier * far.multiplier, offset))
    raise MalformedFile(f"{source}, joint {joint.name}: its <mimic> leads round in a loop")
