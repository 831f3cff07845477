"""An arm, or several that are planned as one: joints, links, limits and the collision model."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import tau
from typing import Any

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.errors import UnknownName
from stride_ros.formats.files.documents import FilePath
from stride_ros.formats.robot.joint_limits import LimitsFile
from stride_ros.formats.robot.srdf import parse_srdf
from stride_ros.formats.robot.urdf import parse_urdf
from stride_ros.robot import selection
from stride_ros.robot.branches import arm_flanges, arm_tools
from stride_ros.robot.built_in import recognise
from stride_ros.robot.capsules import declared_capsules
from stride_ros.robot.chain import KinematicChain, Posture
from stride_ros.robot.completion import complete_urdf
from stride_ros.robot.description import RobotDescription
from stride_ros.robot.exempt_pairs import doubtful_pairs
from stride_ros.robot.fitting import link_geometry
from stride_ros.robot.geometry import LinkGeometry
from stride_ros.robot.gripper_measuring import measure_gripper
from stride_ros.robot.held_joints import find_body_joints, find_required_joints, resting_position
from stride_ros.robot.limits import combined_limits
from stride_ros.robot.self_collision import PairFinder
from stride_ros.robot.source import Arguments, RobotSource

__all__ = ["Posture", "Robot"]

_cached_posture = lru_cache(maxsize=32)(KinematicChain.posture)


class Robot:
    """An arm, or several that are planned as one: joints, links, limits and the collision model.

    Build one with `load`, `from_files` or `from_text`, and treat it as read-only.

    Attributes:
        name: The URDF's name for the robot.
        joint_names: The planned joints, base to tip, one arm after another.
        other_joints: Joints that move but are not planned, such as fingers.
        carrying_joints: Those of `other_joints` that move a planned one, such as a torso's lift.
        required_joints: Those, and the joints of any arm that is not planned. A start must give them.
        body_joints: Those of `other_joints` that are no finger's and no mimic: a torso's, a head's, another
            arm's.
        grippers: The fingers or the suction cup of each tool link. `gripper` is that of `tool_link`.
        fixed_joints: The URDF's fixed joints. A state may name them, and they are ignored.
        prismatic: (dof,) whether each planned joint slides.
        continuous: (dof,) whether each planned joint turns without end.
        limits: The planned joints' `lower`, `upper`, `velocity`, `acceleration`, `jerk`, `torque` and
            `torque_rate`, as (dof,) arrays in SI units.
        assumed_accelerations: The planned joints that lack an acceleration limit, and have a cautious one.
        description: The texts that it was made from. `urdf` is the parsed URDF.
        recognised_as: The built-in arms whose kinematics it has. They supply the limits, masses and
            self-collision capsules that its description lacks.
        link_names: Every link, root first.
        base_frame: The URDF's root link. `base_aliases` holds every name that means that frame.
        tool_link: The link that a pose goal moves unless it names another.
        tool_links: The tool of each arm, in the order of the joints.
        arms: For each of those, the joints that move it and no other tool.
        flange_links: For each arm, the link whose origin is held to `limits.flange_speed`. `flange_link` is
            that of the arm with `tool_link`.
        groups: The SRDF's groups whose movable joints are exactly the planned ones.
        subgroups: The joints of each group that is some of several arms. A request may name it too.
        group_tips: The link that ends each group of either kind.
        other_groups: The rest of the SRDF's groups, but for grippers. Each takes a `Robot` of its own.
        named_states: The SRDF's states of the planned joints.
        origins: (dof, 4, 4) joint origins. Frame 0 is the base frame, and frame i + 1 is
            frame parents[i] @ origins[i] @ Rz(q_i), or @ Tz(q_i) for a prismatic joint.
        parents: (dof,) the frame that carries each joint; for a single arm, 0, 1, 2 and so on.
        frame_paths: For each frame, the indices of the joints that move it.
        geometry: The collision model of each link that has one, base to tip.
        checked_pairs: The pairs of those links that must not touch.
        self_collision: Those pairs, and the capsules of the arm's self-collision reflex.
    """

    def __init__(
        self, description: RobotDescription, group: str | None = None, tool: str | None = None
    ) -> None:
        self.description, urdf = description, parse_urdf(description.urdf, description.urdf_source)
        srdf = (
            parse_srdf(description.srdf, description.srdf_source, urdf)
            if description.srdf is not None
            else None
        )
        self.name: str = urdf.model.name
        self.joint_names = joints = selection.planned_joints(urdf, srdf, group, tool)
        group = group if srdf and group in srdf.groups else None  # A list of joints names no tool.
        arms = recognise(urdf)
        urdf, planned = complete_urdf(urdf, arms), [arm for arm in arms if arm.joints[0] in joints]
        self.recognised_as = tuple(model.name for arm in planned for model in arm.models)
        own_links = [link for arm in planned for link in arm.links.values()]
        self._chain = KinematicChain(urdf, joints)
        self.parents, self.frame_paths = self._chain.parents, self._chain.paths
        self.arms = arm_tools(urdf, srdf, self._chain, group, tool, own_links)
        self.tool_links = tuple(self.arms)
        self.tool_link = tool or self.tool_links[0]
        hardware = [table for arm in planned for table in arm.limits()]
        file = LimitsFile(description.limits, description.limits_source, urdf)
        table = combined_limits(file, urdf, joints, hardware)
        self.limits, self.assumed_accelerations = table.arrays(), table.assumed
        self.flange_links = arm_flanges(urdf, self.arms, table, hardware)
        self.flange_link = self.flange_links[self.tool_links.index(self.tool_link)]
        self.continuous: Bools = np.isinf(self.limits.lower) & np.isinf(self.limits.upper)
        self.fixed_joints = frozenset(urdf.joints).difference(urdf.movable)
        self.link_names, self.base_frame = urdf.links, urdf.links[0]
        groups = srdf.groups if srdf else {}
        self.groups = frozenset(name for name in groups if groups[name].joints == joints)
        tips = {name: groups[name].tip if len(self.arms) == 1 else None for name in self.groups}
        self.group_tips = {name: tip or self.tool_link for name, tip in tips.items()}
        self.subgroups: dict[str, tuple[str, ...]] = {}
        for name, part in groups.items() if len(self.arms) > 1 else ():
            tools = [link for link, own in self.arms.items() if own[-1] in part.joints]
            if tools and set(part.joints) < set(joints):
                self.subgroups[name] = part.joints
                self.group_tips[name] = self.tool_link if self.tool_link in tools else tools[0]
        self.named_states: Mapping[str, Mapping[str, float]] = {
            state.name: {joint: state.positions[joint] for joint in joints}
            for state in (srdf.states if srdf else ())
            if state.positions.keys() >= set(joints)
        }

        self.origins: Floats = self._chain.origins
        self.prismatic: Bools = self._chain.prismatic
        self.other_joints = self._chain.other_joints
        self.carrying_joints = self._chain.carrying_joints
        self._resting = {joint: resting_position(urdf, joint) for joint in self.other_joints}
        self._mimics = {joint: urdf.joints[joint].mimic for joint in self.other_joints}

        mounts = self.posture(self.other_positions({})).mounts
        at_base = {
            link
            for link, (_, placement) in mounts.items()
            if not urdf.movable_path_to(link) and abs(placement - np.eye(4)).max() < 1e-9
        }
        worlds = {"", "world", *(srdf.world_frames if srdf else ())}
        self.base_aliases = frozenset(worlds - set(urdf.links) | at_base)

        capsules, frames = declared_capsules(urdf), self._chain.frames
        geometry = link_geometry(urdf, description.folder, description.packages, capsules)
        self.geometry: Mapping[str, LinkGeometry] = dict(sorted(geometry.items(), key=lambda e: frames[e[0]]))
        ranges = np.column_stack([self.limits.lower, self.limits.upper])
        finder = PairFinder(urdf, srdf, self._chain, ranges, self.geometry, planned)
        self.self_collision = finder.self_collision(capsules)
        self.checked_pairs = self.self_collision.link_pairs
        self.urdf = urdf
        self.grippers = {link: measure_gripper(self, link, own_links) for link in self.tool_links}
        self.gripper = self.grippers[self.tool_link]
        for gripper in self.grippers.values():
            self._resting |= dict(zip(gripper.joints, gripper.strokes[-1].tolist(), strict=True))
        self.body_joints = find_body_joints(self)
        self.required_joints = find_required_joints(self)
        limbs, fingers = {*joints, *self.body_joints}, {*selection.coupled_joints(urdf)}
        fingers.update(*(gripper.joints for gripper in self.grippers.values()))
        self.other_groups = frozenset(
            name for name, each in groups.items() if limbs & {*each.joints} and not fingers & {*each.joints}
        ).difference(self.group_tips)
        log = logging.getLogger("stride_ros")
        if table.assumed:
            log.warning(f"{self.name}: {table.assumption()}")
        if srdf and srdf.unexplained_pairs and (doubtful := doubtful_pairs(self, srdf)):
            self.self_collision = self.self_collision.insisting_on(doubtful)
            self.checked_pairs = self.self_collision.link_pairs
            strikes = ", ".join(map(" can strike ".join, doubtful))
            log.warning(
                f"{description.srdf_source}: {strikes}, so that is checked;"
                " to exempt such a pair, give its <disable_collisions> a reason"
            )

    @classmethod
    def load(
        cls,
        name: FilePath,
        *,
        group: str | None = None,
        tool: str | None = None,
        arguments: Arguments | None = None,
        srdf: FilePath | None = None,
        limits: FilePath | None = None,
        packages: Iterable[FilePath] = (),
    ) -> Robot:
        """A built-in arm, a MoveIt config package by its name or folder, or a URDF or xacro file.

        Beside arm.urdf or arm.urdf.xacro may be arm.srdf or arm.srdf.xacro, and arm_joint_limits.yaml or else
        joint_limits.yaml. `srdf` and `limits` replace those that would be found. xacro arguments may follow
        the name, as in "ur_moveit_config ur_type:=ur5e". The rest is as for `from_files`.
        """
        source = RobotSource(name, group, tool, srdf, limits, tuple(packages), arguments or {})
        return cls(source.read(), group, tool)

    @classmethod
    def from_files(
        cls,
        urdf: FilePath,
        srdf: FilePath | None = None,
        limits: FilePath | None = None,
        *,
        group: str | None = None,
        tool: str | None = None,
        arguments: Arguments | None = None,
        packages: Iterable[FilePath] = (),
    ) -> Robot:
        """Load an arm from its description files, each given by its path or its package:// address.

        Args:
            urdf: A URDF, or a xacro file.
            srdf: Its groups, named states and the link pairs that may touch. It may be a xacro file too.
            limits: A joint_limits.yaml. A joint that has no acceleration limit gets a cautious one.
            group: The SRDF group to plan, which may hold several arms, or joints' names with commas between.
                By default, the longest chain.
            tool: The link that pose goals move.
            arguments: The values of the xacro files' arguments.
            packages: ROS packages, or folders of them, to search first for meshes and included files.

        Raises:
            MalformedFile: A file cannot be read or expanded, or a mesh cannot be found.
            InvalidInput: A joint lacks a velocity limit, or a name is unknown.
            Unsupported: The group has a mimic joint.
        """
        source = RobotSource(packages=tuple(packages), arguments=arguments or {})
        return cls(source.read_files(urdf, srdf, limits), group, tool)

    @classmethod
    def from_text(
        cls,
        urdf: str,
        srdf: str | None = None,
        limits: Mapping[str, Any] | None = None,
        *,
        group: str | None = None,
        tool: str | None = None,
        packages: Iterable[FilePath] = (),
    ) -> Robot:
        """As `from_files`, from XML text and parsed limits. Relative meshes start at the working folder."""
        folders = RobotSource(packages=tuple(packages)).folders
        return cls(RobotDescription(urdf, srdf or None, dict(limits or {}), packages=folders), group, tool)

    def other_positions(self, given: Mapping[str, float]) -> tuple[float, ...]:
        """Positions for `other_joints`: as given, even past their bounds, or else at rest.

        A mimic joint that is not given follows its leader. Other keys are ignored.
        """
        positions = []
        for joint, mimic in self._mimics.items():
            if joint in given:
                positions.append(float(given[joint]))
            elif mimic:
                leader = given.get(mimic.leader, self._resting[mimic.leader])
                positions.append(mimic.multiplier * float(leader) + mimic.offset)
            else:
                positions.append(self._resting[joint])
        return tuple(positions)

    def posture(self, others: tuple[float, ...]) -> Posture:
        """The arm with `other_joints` locked at these positions: where each link and its mass then are."""
        return _cached_posture(self._chain, others)

    def nearest_turns(self, q: Floats, near: Floats | Sequence[float]) -> Floats:
        """Positions (..., dof) with each continuous joint at its equivalent angle nearest to `near`."""
        if not np.count_nonzero(self.continuous):
            return q
        turned: Floats = q + np.round((near - q) / tau) * tau * self.continuous
        return turned

    def group_tool(self, group: str) -> str:
        """The link that a request for a group moves unless it names another. Raises `UnknownName`."""
        if group and self.group_tips and group not in self.group_tips:
            error = UnknownName("planning group", group, sorted(self.group_tips))
            if group in self.other_groups:
                error.note(
                    f"to plan {group} and hold the other joints, load the robot with that as its group"
                )
            raise error
        return self.group_tips.get(group, self.tool_link)

    def joints_to(self, link: str) -> tuple[int, ...]:
        """The indices of the planned joints that move a link, from the base outward."""
        if link not in self._chain.frames:
            raise UnknownName("link", link, self.link_names)
        return self._chain.paths[self._chain.frames[link]]

    def hand_links(self, tool: str = "") -> list[str]:
        """The links that move with a tool, by default `tool_link`, fingers included."""
        path = self.joints_to(tool or self.tool_link)
        return [link for link in self.link_names if self.joints_to(link) == path]

    def link_pose(self, link: str, q: Floats, others: tuple[float, ...]) -> Floats:
        """The link's (4, 4) pose in the base frame, with the planned joints at `q` (dof,)."""
        return self._chain.link_pose(link, q, self.posture(others))
