"""Which joints of a description are planned, and where the tool is."""

import re
from collections.abc import Sequence

from stride_ros.errors import InvalidInput, UnknownName, Unsupported
from stride_ros.formats.robot.srdf import Srdf
from stride_ros.formats.robot.urdf import Urdf

_MOST_JOINTS = 100
_NO_TOOL = re.compile("finger|camera|optical", re.IGNORECASE)
_JAW = re.compile("finger|gripper|jaw", re.IGNORECASE)


def planned_joints(urdf: Urdf, srdf: Srdf | None, group: str | None, tool: str | None) -> tuple[str, ...]:
    """The joints to plan, base to tip: a group's, else those up to the tool, else the longest chain.

    `group` may also be the names of joints, with commas between.
    """
    groups = srdf.groups if srdf else {}
    if group is None and srdf:
        group = _default_group(urdf, srdf, tool)
        # The arm's own group may be among those left out, and a hand must not take its place.
        if srdf.absent_groups and (not group or len(groups[group].joints) < len(_longest_chain(urdf))):
            raise next(iter(srdf.absent_groups.values()))
    if srdf and group and group in srdf.absent_groups:
        raise srdf.absent_groups[group]
    if group is None:
        joints = urdf.movable_path_to(tool) if tool else _longest_chain(urdf)
    elif group in groups:
        joints = groups[group].joints
    elif "," in group or group in urdf.movable:
        listed = {urdf.joint(name.strip()).name for name in group.split(",") if name.strip()}
        joints = tuple(joint for joint in urdf.movable if joint in listed)
    else:
        raise UnknownName("group", group, groups)
    subject = f"group {group!r}" if group else urdf.source
    if not joints:
        raise Unsupported(f"{subject} has no single chain of movable joints; name a group or a tool link")
    if len(joints) > _MOST_JOINTS:
        raise Unsupported(f"{subject} has {len(joints)} joints to plan, past the limit of {_MOST_JOINTS}")
    for joint in urdf.joints.values():
        if joint.mimic and (joint.name in joints or joint.mimic.leader in joints):
            raise Unsupported(
                f"{subject}: {joint.name} mimics {joint.mimic.leader}, so neither can be planned"
            )
    return joints


def tool_link(
    urdf: Urdf,
    srdf: Srdf | None,
    group: str | None,
    tool: str | None,
    joints: tuple[str, ...],
    own_links: Sequence[str] = (),
) -> str:
    """The given tool, else an end effector's parent, else a group's tip, else the farthest that may be.

    `own_links` are those of a recognised arm. Its SRDFs name the flange where the tool is a `..._tcp` link.
    """
    if tool is not None:
        if joints[-1] not in urdf.path_to(tool):
            raise InvalidInput(f"the tool {tool!r} is not carried by the last planned joint, {joints[-1]}")
        return tool
    carried = [link for link in urdf.links if urdf.movable_path_to(link)[-1:] == joints[-1:]]
    named: list[str | None] = []
    if srdf:
        named += [effector.parent_link for effector in srdf.end_effectors]
        named += [srdf.groups[name].tip for name in ([group] if group else srdf.groups)]
    chosen = next((link for link in named if link in carried), None)
    if own_links and chosen in (None, *own_links):
        chosen = next(
            (link for link in (*own_links, *carried) if link.endswith("_tcp") and link in carried), chosen
        )
    return chosen or max(carried, key=lambda link: (_may_be_tool(urdf, link), len(urdf.path_to(link))))


def _may_be_tool(urdf: Urdf, link: str) -> bool:
    """A hand's farthest link is often a fixed finger or a camera's frame. Only its name shows that."""
    own = urdf.path_to(link)[urdf.path_to(link).index(urdf.movable_path_to(link)[-1]) :]
    names = (urdf.joints[joint].child for joint in own[1:])
    return not (link.endswith("_sc") or any(_NO_TOOL.search(name) for name in names))


def _path_through(urdf: Urdf, joint: str) -> tuple[str, ...]:
    return urdf.movable_path_to(urdf.joints[joint].child)


def coupled_joints(urdf: Urdf) -> set[str]:
    """The mimic joints and their leaders."""
    return {name for j in urdf.joints.values() if j.mimic for name in (j.name, j.mimic.leader)}


def _default_group(urdf: Urdf, srdf: Srdf, tool: str | None) -> str | None:
    """Prefer a group that carries the tool, then a serial one, one from the base, no gripper, and length.

    A group that holds that one and more arms is taken instead if it is the first in the file.
    """
    coupled = coupled_joints(urdf)
    fingers = {
        joint
        for effector in srdf.end_effectors
        if effector.group in srdf.groups
        for joint in srdf.groups[effector.group].joints
        if joint not in urdf.path_to(effector.parent_link)  # Some SRDFs give the arm as the effector's group.
    }

    def merit(name: str) -> tuple[int, ...]:
        joints = set(srdf.groups[name].joints)
        path = _path_through(urdf, srdf.groups[name].joints[-1])
        carries_tool = tool is None or joints <= set(urdf.path_to(tool))
        serial, whole = joints <= set(path), joints == set(path)
        return carries_tool, serial, whole, not joints & fingers, not joints & coupled, len(joints)

    names = [name for name, group in srdf.groups.items() if group.joints]
    if not names:
        return None
    best = max(names, key=merit)
    first, arm = set(srdf.groups[names[0]].joints), set(srdf.groups[best].joints)
    branches = not first <= set(_path_through(urdf, srdf.groups[names[0]].joints[-1]))
    is_pair = branches and first > arm and len(first) >= 2 * len(arm) - 2 and not first & (fingers | coupled)
    return names[0] if is_pair else best


def _longest_chain(urdf: Urdf) -> tuple[str, ...]:
    """The longest chain of joints, up to where a gripper begins.

    That is at mimic joints, at an even fork, or for a single jaw, at a joint that is named as one.
    """
    paths = [_path_through(urdf, joint) for joint in urdf.movable]
    length = max(map(len, paths), default=0)
    longest = [path for path in paths if len(path) == length]
    shared = [names[0] for names in zip(*longest, strict=True) if len(set(names)) == 1]
    while shared and (
        shared[-1] in coupled_joints(urdf) or (_JAW.search(shared[-1]) and not _JAW.search(shared[0]))
    ):
        shared.pop()
    return tuple(shared)
