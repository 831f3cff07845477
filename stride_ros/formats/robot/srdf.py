"""Reading an SRDF: groups, named states, end effectors and the link pairs that may touch."""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from xml.etree.ElementTree import Element

from stride_ros.errors import MalformedFile, UnknownName, Unsupported
from stride_ros.formats.robot.markup import attribute, numbers, parse_robot_xml
from stride_ros.formats.robot.urdf import Urdf

Pairs = frozenset[frozenset[str]]

_MOST_GROUPS = 2000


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
    """A parsed SRDF.

    Attributes:
        absent_groups: Why each group that names a part which the URDF lacks is left out, as in MoveIt.
        disabled_pairs: The link pairs that need no check. `never_pairs` are those said never to meet.
        enabled_pairs: The exceptions to <disable_default_collisions>.
        unexplained_pairs: The disabled pairs for which no reason is given.
    """

    groups: Mapping[str, Group]
    states: tuple[GroupState, ...]
    end_effectors: tuple[EndEffector, ...]
    world_frames: frozenset[str]
    absent_groups: Mapping[str, MalformedFile]
    disabled_pairs: Pairs
    never_pairs: Pairs
    enabled_pairs: Pairs
    unexplained_pairs: Pairs


def parse_srdf(text: str, source: str, urdf: Urdf) -> Srdf:
    """Parse an SRDF's text, checking its names against the URDF. `source` names it in errors."""
    xml = parse_robot_xml(text, source)
    if xml.find("link") is not None:
        raise MalformedFile(f"{source} is a URDF, where an SRDF is expected")
    if len(xml.findall("group")) > _MOST_GROUPS:
        raise MalformedFile(f"{source}: has more than the limit of {_MOST_GROUPS:,} groups")
    try:
        groups, absent = _groups(xml, urdf, source)
        effectors = [e for e in xml.findall("end_effector") if e.get("group") not in absent]
        return Srdf(
            groups,
            tuple(_state(state, urdf, source) for state in xml.findall("group_state")),
            tuple(_end_effector(effector, urdf, source) for effector in effectors),
            frozenset(attribute(joint, "parent_frame", source) for joint in xml.findall("virtual_joint")),
            absent,
            *_collision_pairs(xml, urdf, source),
        )
    except UnknownName as error:
        raise MalformedFile(f"{source}: {error}") from None


def _groups(xml: Element, urdf: Urdf, source: str) -> tuple[dict[str, Group], dict[str, MalformedFile]]:
    """In the file's order. Each is read once, after those that it contains."""
    elements = {attribute(group, "name", source): group for group in xml.findall("group")}
    virtual = {joint.get("name", "") for joint in xml.findall("virtual_joint")}
    contents = {
        name: [attribute(inner, "name", f"{source}, group {name}") for inner in element.findall("group")]
        for name, element in elements.items()
    }
    groups: dict[str, Group] = {}
    absent: dict[str, MalformedFile] = {}
    try:
        for name in TopologicalSorter(contents).static_order():
            if name not in elements:
                raise UnknownName("group", name, elements)
            if causes := [absent[inner] for inner in contents[name] if inner in absent]:
                absent[name] = causes[0]
                continue
            try:
                groups[name] = _group(elements[name], groups, virtual, urdf, f"{source}, group {name}")
            except UnknownName as error:
                absent[name] = MalformedFile(f"{source}, group {name}: {error}")
    except CycleError as error:
        raise MalformedFile(f"{source}, group {error.args[1][0]}: the group contains itself") from None
    return {name: groups[name] for name in elements if name in groups}, absent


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
        if attribute(joint, "name", place) in urdf.movable  # A virtual joint's value is a whole pose.
    }
    return GroupState(name, positions)


def _end_effector(element: Element, urdf: Urdf, source: str) -> EndEffector:
    if (link := attribute(element, "parent_link", source)) not in urdf.links:
        raise UnknownName("link", link, urdf.links)
    return EndEffector(attribute(element, "group", source), link)


def _collision_pairs(xml: Element, urdf: Urdf, source: str) -> tuple[Pairs, Pairs, Pairs, Pairs]:
    """As in MoveIt, a pair with an unknown link does nothing: one SRDF often serves several URDFs."""

    def pairs(path: str) -> Pairs:
        keys = "link1", "link2"
        return frozenset(frozenset(attribute(e, key, source) for key in keys) for e in xml.findall(path))

    exempt = {attribute(element, "link", source) for element in xml.findall("disable_default_collisions")}
    by_default = frozenset(frozenset((one, link)) for one in exempt & {*urdf.links} for link in urdf.links)
    enabled, never = pairs("enable_collisions"), pairs("disable_collisions[@reason='Never']")
    listed = pairs("disable_collisions")
    return by_default - enabled | listed, never, enabled, listed - pairs("disable_collisions[@reason]")
