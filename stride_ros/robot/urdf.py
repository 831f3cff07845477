"""Reading a URDF: its tree of links and joints, and pinocchio's model of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.errors import MalformedFile, UnknownName, Unsupported
from stride_ros.formats.files.markup import attribute, numbers, parse_robot_xml
from stride_ros.formats.files.values import MAX_LENGTH

_MOST_LINKS, _MOST_SHAPES = 1000, 1000
_JOINT_TYPES = ("fixed", "revolute", "continuous", "prismatic")
_TENSOR = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
_SCALARS = (
    *("radius", "length", "value", "lower", "upper", "effort", "velocity", "multiplier", "offset"),
    *("soft_lower_limit", "soft_upper_limit", "velocity_offset", "deceleration_limit"),
)
_NUMBER_COUNTS = dict.fromkeys(("xyz", "rpy", "size", "scale"), 3) | dict.fromkeys(_SCALARS + _TENSOR, 1)
_REQUIRED = {
    "inertial": ("mass", "inertia"),
    "collision": ("geometry",),
    "mass": ("value",),
    "inertia": _TENSOR,
    "box": ("size",),
    "sphere": ("radius",),
    "cylinder": ("radius", "length"),
    "mesh": ("filename",),
    "limit": ("effort", "velocity"),
    "position_based_velocity_limits": ("velocity_offset", "deceleration_limit"),
}
_UNSIGNED = ("box", "sphere", "cylinder", "mass", "position_based_velocity_limits")
_RATES = ("effort", "velocity")
_LENGTHS = ("xyz", "size", "scale", "radius", "length")
_OWN_LIMITS = ("safety_controller", "position_based_velocity_limits")
# The children that are read, of each element that may have others for other programs.
_USED = {
    "link": ("inertial", "collision"),
    "joint": ("origin", "parent", "child", "axis", "limit", "mimic", *_OWN_LIMITS),
    "inertial": ("origin", "mass", "inertia"),
    "collision": ("origin", "geometry"),
}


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


def origin_pose(element: Element) -> Floats:
    """The (4, 4) pose that an element's <origin> gives."""
    origin = next((found.attrib for found in element.findall("origin")), {})
    xyz, rpy = (np.array(origin.get(key, "0 0 0").split(), float) for key in ("xyz", "rpy"))
    pose: Floats = pin.SE3(pin.rpy.rpyToMatrix(rpy), xyz).homogeneous
    return pose


def parse_urdf(text: str, source: str) -> Urdf:
    """Parse a URDF's text. `source` names it in errors."""
    whole = parse_robot_xml(text, source)
    if max(len(whole.findall(tag)) for tag in ("link", "joint")) > _MOST_LINKS:
        raise MalformedFile(f"{source}: has more than the limit of {_MOST_LINKS:,} links or joints")
    if whole.get("version", "1.0") != "1.0" or whole.find(".//origin[@quat_xyzw]") is not None:
        raise Unsupported(f"{source}: only URDF 1.0 is read; give rotations as rpy, and leave out version")
    xml = Element("robot", name=attribute(whole, "name", source))
    xml.extend([_checked(element, source) for element in whole if element.tag in ("link", "joint")])
    links = _names(xml, "link", source)
    joints = {
        name: _joint(element, links, source)
        for name, element in zip(_names(xml, "joint", source), xml.findall("joint"), strict=True)
    }
    _require_tree(links, joints, source)
    joints = {name: _with_first_leader(joint, joints, source) for name, joint in joints.items()}
    try:
        model = pin.buildModelFromXML(tostring(_for_pinocchio(xml), "unicode"))
    except (ValueError, RuntimeError) as error:
        raise MalformedFile(f"{source}: not a valid URDF: {error}") from None
    ordered = tuple(frame.name for frame in model.frames if frame.type == pin.BODY)
    return Urdf(source, xml, model, ordered, joints)


def _for_pinocchio(xml: Element) -> Element:
    """Without the limits that are read here: urdfdom refuses a <safety_controller> that has no gain."""
    plain = Element(xml.tag, xml.attrib)
    for element in xml:
        SubElement(plain, element.tag, element.attrib).extend(
            [e for e in element if e.tag not in _OWN_LIMITS]
        )
    return plain


def _used_parts(element: Element) -> Element:
    kept = Element(element.tag, element.attrib)
    if element.tag in _USED:
        kept.extend([_used_parts(child) for child in element if child.tag in _USED[element.tag]])
    elif element.tag == "geometry":
        kept.extend([Element(shape.tag, shape.attrib) for shape in element])
    return kept


def _checked(element: Element, source: str) -> Element:
    """The used parts of a link or joint. urdfdom would drop a faulty part and carry on, so check here."""
    place = f"{source}, {element.tag} {attribute(element, 'name', source)}"
    kept = _used_parts(element)
    if len(kept.findall("collision")) > _MOST_SHAPES:
        raise MalformedFile(f"{place}: has more than the limit of {_MOST_SHAPES:,} <collision> elements")
    for part in kept.iter():
        for name in _REQUIRED.get(part.tag, ()):
            if name not in part.attrib and part.find(name) is None:
                raise MalformedFile(f"{place}: <{part.tag}> lacks {name!r}")
        for name in sorted(part.attrib.keys() & _NUMBER_COUNTS.keys()):
            values = numbers(part, name, _NUMBER_COUNTS[name], place)
            if name in _RATES and values == [-1]:  # Exporters write this, or 0, for one that is not known.
                values = [0.0]
            if (part.tag in _UNSIGNED or name in _RATES) and min(values) < 0:
                raise MalformedFile(f"{place}: the {name} of <{part.tag}> is negative")
            if name in _LENGTHS and max(map(abs, values)) > MAX_LENGTH:
                raise MalformedFile(
                    f"{place}: the {name} of <{part.tag}> is past the limit of {MAX_LENGTH:g}"
                )
            if part.tag == "axis" and element.get("type") != "fixed" and not any(values):
                raise MalformedFile(f"{place}: the axis is zero")
            part.set(name, " ".join(map(repr, values)))
    return kept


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
