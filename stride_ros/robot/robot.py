"""A serial arm: its joints, links, limits and collision model."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import tau
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.formats.files.documents import FilePath, read_text, read_yaml
from stride_ros.formats.robot.joint_limits import LimitsFile
from stride_ros.formats.robot.srdf import Srdf, parse_srdf
from stride_ros.formats.robot.urdf import Urdf, parse_urdf
from stride_ros.robot import selection
from stride_ros.robot.built_in import built_in_files, recognise
from stride_ros.robot.capsules import declared_capsules
from stride_ros.robot.chain import KinematicChain, Posture
from stride_ros.robot.completion import complete_urdf
from stride_ros.robot.fitting import link_geometry
from stride_ros.robot.geometry import LinkGeometry
from stride_ros.robot.limits import combined_limits
from stride_ros.robot.self_collision import PairFinder

__all__ = ["Posture", "Robot"]

_cached_posture = lru_cache(maxsize=32)(KinematicChain.posture)


class Robot:
    """A serial arm: its joints, links, limits and collision model.

    Build one with `load`, `from_files` or `from_text`, and treat it as read-only.

    Attributes:
        name: The URDF's name for the robot.
        joint_names: The planned joints, base to tip.
        other_joints: Joints that move but are not planned, such as fingers.
        carrying_joints: Those of `other_joints` that move the whole arm, such as a torso's lift. A start
            must give their positions.
        fixed_joints: The URDF's fixed joints. A state may name them, and they are ignored.
        prismatic: (dof,) whether each planned joint slides.
        continuous: (dof,) whether each planned joint turns without end.
        limits: The planned joints' `lower`, `upper`, `velocity`, `acceleration`, `jerk`, `torque` and
            `torque_rate`, as (dof,) arrays in SI units.
        recognised_as: The built-in arms whose kinematics it has. They supply the limits, masses and
            self-collision capsules that its description lacks.
        link_names: Every link, root first.
        base_frame: The URDF's root link. `base_aliases` holds every name that means that frame.
        tool_link: The link that a pose goal moves unless it names another.
        flange_link: The link whose origin is held to `limits.flange_speed`.
        groups: The SRDF's groups whose movable joints are exactly the planned ones.
        group_tips: The link that ends each of those groups.
        named_states: The SRDF's states of the planned joints.
        origins: (dof, 4, 4) joint origins. Frame 0 is the base frame, and frame i + 1 is
            frame i @ origins[i] @ Rz(q_i), or @ Tz(q_i) for a prismatic joint.
        geometry: The collision model of each link that has one, base to tip.
        checked_pairs: The pairs of those links that must not touch.
        self_collision: Those pairs, and the capsules of the arm's self-collision reflex.
    """

    def __init__(
        self,
        urdf: Urdf,
        srdf: Srdf | None,
        limits: Any,
        *,
        limits_source: str,
        folder: Path,
        group: str | None,
        tool: str | None,
        packages: Iterable[FilePath],
    ) -> None:
        self.name: str = urdf.model.name
        self.joint_names = joints = selection.planned_joints(urdf, srdf, group, tool)
        arms = recognise(urdf)
        urdf, planned = complete_urdf(urdf, arms), [arm for arm in arms if arm.joints[0] in joints]
        self.recognised_as = tuple(model.name for arm in planned for model in arm.models)
        own_links = [link for arm in planned for link in arm.links.values()]
        self.tool_link = selection.tool_link(urdf, srdf, group, tool, joints, own_links)
        hardware = [table for arm in planned for table in arm.limits()]
        table = combined_limits(LimitsFile(limits, limits_source, urdf), urdf, joints, hardware)
        self.limits, self.flange_link = table.arrays(), table.flange.link or self.tool_link
        self.continuous: Bools = np.isinf(self.limits.lower) & np.isinf(self.limits.upper)
        self.fixed_joints = frozenset(urdf.joints).difference(urdf.movable)
        self.link_names, self.base_frame = urdf.links, urdf.links[0]
        groups = srdf.groups if srdf else {}
        self.groups = frozenset(name for name in groups if groups[name].joints == joints)
        self.group_tips = {name: groups[name].tip or self.tool_link for name in self.groups}
        self.named_states: Mapping[str, Mapping[str, float]] = {
            state.name: {joint: state.positions[joint] for joint in joints}
            for state in (srdf.states if srdf else ())
            if state.positions.keys() >= set(joints)
        }

        self._chain = KinematicChain(urdf, joints)
        self.origins: Floats = self._chain.origins
        self.prismatic: Bools = self._chain.prismatic
        self.other_joints = self._chain.other_joints
        self.carrying_joints = self._chain.carrying_joints
        self._resting = {joint: _resting_position(urdf, joint) for joint in self.other_joints}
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
        geometry = link_geometry(urdf, folder, [Path(package).resolve() for package in packages], capsules)
        self.geometry: Mapping[str, LinkGeometry] = dict(sorted(geometry.items(), key=lambda e: frames[e[0]]))
        ranges = np.column_stack([self.limits.lower, self.limits.upper])
        finder = PairFinder(urdf, srdf, self._chain, ranges, self.geometry, planned)
        self.self_collision = finder.self_collision(capsules)
        self.checked_pairs = self.self_collision.link_pairs

    @classmethod
    def load(cls, name: FilePath) -> Robot:
        """A built-in arm by name, or a URDF with its SRDF and limits beside it.

        For arm.urdf, those are arm.srdf, and arm_joint_limits.yaml or else joint_limits.yaml.
        """
        if not (urdf := Path(name)).suffix:
            return cls.from_files(*built_in_files(str(name)))
        srdf = urdf.with_suffix(".srdf")
        limits = (urdf.parent / f"{prefix}joint_limits.yaml" for prefix in (f"{urdf.stem}_", ""))
        return cls.from_files(urdf, srdf if srdf.exists() else None, next(filter(Path.exists, limits), None))

    @classmethod
    def from_files(
        cls,
        urdf: FilePath,
        srdf: FilePath | None = None,
        limits: FilePath | None = None,
        *,
        group: str | None = None,
        tool: str | None = None,
        packages: Iterable[FilePath] = (),
    ) -> Robot:
        """Load an arm from its description files.

        Args:
            urdf: A URDF, with any xacro already expanded.
            srdf: Its groups, named states and the link pairs that need no check.
            limits: A joint_limits.yaml. Only an arm that is recognised as a built-in one can do without.
            group: The SRDF group to plan; by default the longest chain.
            tool: The link that pose goals move.
            packages: ROS packages, or folders of them, to search first for package:// meshes.

        Raises:
            MalformedFile: A file cannot be read, or a mesh cannot be found.
            InvalidInput: A joint lacks a velocity or acceleration limit, or a name is unknown.
            Unsupported: The joints to plan are not one serial chain.
        """
        description = parse_urdf(read_text(urdf), str(urdf))
        return cls(
            description,
            parse_srdf(read_text(srdf), str(srdf), description) if srdf else None,
            read_yaml(limits) if limits else None,
            limits_source=str(limits or urdf),
            folder=Path(os.path.abspath(urdf)).parent,
            group=group,
            tool=tool,
            packages=packages,
        )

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
        description = parse_urdf(urdf, "the URDF")
        return cls(
            description,
            parse_srdf(srdf, "the SRDF", description) if srdf else None,
            dict(limits or {}),
            limits_source="the limits",
            folder=Path.cwd(),
            group=group,
            tool=tool,
            packages=packages,
        )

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
        if not self.continuous.any():
            return q
        turned: Floats = q + np.round((near - q) / tau) * tau * self.continuous
        return turned

    def hand_links(self) -> list[str]:
        """The links that move with the tool, fingers included."""
        mounts = self.posture(self.other_positions({})).mounts
        return [link for link, (frame, _) in mounts.items() if frame == mounts[self.tool_link][0]]

    def link_pose(self, link: str, q: Floats, others: tuple[float, ...]) -> Floats:
        """The link's (4, 4) pose in the base frame, with the planned joints at `q` (dof,)."""
        return self._chain.link_pose(link, q, self.posture(others))


def _resting_position(urdf: Urdf, joint: str) -> float:
    """A sliding finger rests open; any other joint as near zero as it can."""
    lower, upper = urdf.bounds(joint)
    return upper if urdf.joints[joint].kind == "prismatic" else min(max(0.0, lower), upper)
