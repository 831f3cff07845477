"""Reading an SRDF: groups, named states, end effectors and the link pairs that may touch."""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from xml.etree.ElementTree import Element

from stride_ros.errors import MalformedFile, UnknownName, Unsupported
from stride_ros.formats.files.markup import attribute, numbers, parse_robot_xml
from stride_ros.robot.urdf import Urdf


@dataclass(frozen=True)
class Group:
    """A group's movable joints, parents first, and the tip link if it is given as a chain."""

    joints: tuple[str, ...]
    tip: str | None


@dataclass(frozen=True)
class GroupState:
    name: str
    positions: Mapping[str, float]


@dataclass(frozen=True)
class EndEffector:
    group: str
    parent_link: str


@dataclass(frozen=True)
class Srdf:
    groups: Mapping[str, Group]
    states: tuple[GroupState, ...]
    end_effectors: tuple[EndEffector, ...]
    world_frames: frozenset[str]
    disabled_pairs: frozenset[frozenset[str]]


def parse_srdf(text: str, source: str, urdf: Urdf) -> Srdf:
    """Parse an SRDF's text, checking its names against the URDF. `source` names it in errors."""
    xml = parse_robot_xml(text, source)
    if xml.find("link") is not None:
        raise MalformedFile(f"{source} is a URDF, where an SRDF is expected")
    try:
        return Srdf(
            _groups(xml, urdf, source),
            tuple(_state(state, urdf, source) for state in xml.findall("group_state")),
            tuple(_end_effector(effector, urdf, source) for effector in xml.findall("end_effector")),
            frozenset(attribute(joint, "parent_frame", source) for joint in xml.findall("virtual_joint")),
            _disabled_pairs(xml, urdf, source),
        )
    except UnknownName as error:
        raise MalformedFile(f"{source}: {error}") from None


def _groups(xml: Element, urdf: Urdf, source: str) -> dict[str, Group]:
    """In the file's order. Each is read once, after those that it contains."""
    elements = {attribute(group, "name", source): group for group in xml.findall("group")}
    virtual = {joint.get("name", "") for joint in xml.findall("virtual_joint")}
    contents = {
        name: [attribute(inner, "name", f"{source}, group {name}") for inner in element.findall("group")]
        for name, element in elements.items()
    }
    groups: dict[str, Group] = {}
    try:
        for name in TopologicalSorter(contents).static_order():
            if name not in elements:
                raise UnknownName("group", name, elements)
            groups[name] = _group(elements[name], groups, virtual, urdf, f"{source}, group {name}")
    except CycleError as error:
        raise MalformedFile(f"{source}, group {error.args[1][0]}: the group contains itself") from None
    return {name: groups[name] for name in elements}


def _group(element: Element, groups: Mapping[str, Group], virtual: set[str], urdf: Urdf, place: str) -> Group:
    joints: set[str] = set()
    tip = None
    for member in element:
        if member.tag == "chain":
            base, tip = (attribute(member, key, place) for key in ("base_link", "tip_link"))
            joints |= set(urdf.path_to(base)) ^ set(urdf.path_to(tip))
        elif member.tag == "link":
            joints.update(urdf.path_to(attribute(member, "name", place))[-1:])
        elif member.tag == "group":
            joints.update(groups[member.attrib["name"]].joints)
        elif member.tag not in ("joint", "passive_joint"):
            raise Unsupported(f"{place}: <{member.tag}> is not one of chain, link, joint, group")
        elif (joint := attribute(member, "name", place)) not in virtual:
            joints.add(urdf.joint(joint).name)
    return Group(tuple(joint for joint in urdf.movable if joint in joints), tip)


def _state(element: Element, urdf: Urdf, source: str) -> GroupState:
    name = attribute(element, "name", source)
    place = f"{source}, group state {name}"
    positions = {
        joint.attrib["name"]: numbers(joint, "value", 1, place)[0]
        for joint in element.findall("joint")
        if attribute(joint, "name", place) in urdf.joints  # A virtual joint's value is a whole pose.
    }
    return GroupState(name, positions)


def _end_effector(element: Element, urdf: Urdf, source: str) -> EndEffector:
    if (link := attribute(element, "parent_link", source)) not in urdf.links:
        raise UnknownName("link", link, urdf.links)
    return EndEffector(attribute(element, "group", source), link)


def _disabled_pairs(xml: Element, urdf: Urdf, source: str) -> frozenset[frozenset[str]]:
    """As in MoveIt, a pair with an unknown link does nothing: one SRDF often serves several URDFs."""

    def pairs(tag: str) -> set[frozenset[str]]:
        return {frozenset(attribute(e, key, source) for key in ("link1", "link2")) for e in xml.findall(tag)}

    by_default = {
        frozenset((attribute(element, "link", source), link))
        for element in xml.findall("disable_default_collisions")
        for link in urdf.links
    }
    return frozenset(by_default - pairs("enable_collisions") | pairs("disable_collisions"))
