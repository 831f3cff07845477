"""From where a prior looks at a robot and its scene: each arm's joints, shoulder and hand.

They are worked out from the robot's description, and stored with the prior. One network serves every arm of
a robot in turn, so a pair is learned from as few paths as one arm.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.robot.robot import Robot

_SHORTEST_REACH = 0.3  # m
_SLIM = 0.2  # m from the first joint's axis: a base within this looks alike from every heading
_MOST_LIMBS = 100
_TRAVEL = 4.0  # A sliding joint's whole travel counts as this many radians.


@dataclass(frozen=True)
class Limb:
    """The chain from the base to one hand.

    Attributes:
        joints: Their indices. A limb that is shorter than the robot's longest repeats its first.
        shoulder: The frame about which the scene is probed: that of the arm's first turning joint.
        rise: How far along that joint's axis the probes are centred [m].
        hand: The middle of what the last joint carries, in its frame.
    """

    joints: tuple[int, ...]
    shoulder: int
    rise: float
    hand: tuple[float, ...]


@dataclass(frozen=True)
class Viewpoints:
    """Everything about a robot that the meaning of a prior's inputs and outputs depends on.

    Attributes:
        reach: The length that places the distance probes [m].
        units: For each joint, what counts as one radian.
        centred: Whether the first joint's angle is left out, so that turning the scene changes nothing.
        detailed: Whether the load and the room about each end are among the conditions.
    """

    limbs: tuple[Limb, ...]
    reach: float
    units: tuple[float, ...]
    centred: bool
    detailed: bool = True

    @classmethod
    def of(cls, robot: Robot) -> Viewpoints:
        paths = [robot.joints_to(tool) for tool in robot.tool_links]
        width, limbs, reaches = max(map(len, paths)), [], [_SHORTEST_REACH]
        travels = np.where(robot.prismatic, robot.limits.upper - robot.limits.lower, 0.0)
        for path, names in zip(paths, robot.arms.values(), strict=True):
            turning = [j for j in path if not robot.prismatic[j] and robot.joint_names[j] in names]
            first = turning[0] if turning else path[-1]
            beyond = [j for j in path if j > first]
            lengths = np.linalg.norm(robot.origins[beyond, :3, 3], axis=1) + travels[beyond]
            reaches.append(
                lengths[1:].sum() if len(beyond) > 2 else np.linalg.norm(travels) / 2 + sum(lengths)
            )
            centres = spheres_on(robot, path[-1] + 1)[:, :3]
            hand = (centres.min(axis=0) + centres.max(axis=0)) / 2 if len(centres) else np.zeros(3)
            rise = float(robot.origins[beyond[0], 2, 3]) if beyond else 0.0
            limbs.append(Limb(path[:1] * (width - len(path)) + path, first + 1, rise, tuple(hand.tolist())))
        units = np.where(travels > 0, travels / _TRAVEL, 1.0)
        return cls(tuple(limbs), float(max(reaches)), tuple(units.tolist()), _turns_freely(robot))

    @classmethod
    def plain(cls, dof: int, reach: float) -> Viewpoints:
        """Those of every file of format version 1, whatever its arm."""
        return cls((Limb(tuple(range(dof)), 1, 0.0, (0.0, 0.0, 0.12)),), reach, (1.0,) * dof, True, False)

    @classmethod
    def from_notes(cls, notes: Any) -> Viewpoints:
        """The inverse of `asdict`. Kernels trust these indices, so anything amiss raises `ValueError`."""
        limbs = tuple(
            Limb(
                tuple(limb["joints"]), limb["shoulder"], float(limb["rise"]), tuple(map(float, limb["hand"]))
            )
            for limb in notes["limbs"]
        )
        units, reach = tuple(map(float, notes["units"])), float(notes["reach"])
        indices = [j for limb in limbs for j in (*limb.joints, limb.shoulder - 1)]
        lengths = [reach, *units, *(x for limb in limbs for x in (limb.rise, *limb.hand))]
        if not (
            len(limbs) <= _MOST_LIMBS
            and all(type(j) is int and 0 <= j < len(units) for j in indices)
            and {j for limb in limbs for j in limb.joints} == set(range(len(units)))
            and {(len(limb.joints), len(limb.hand)) for limb in limbs} == {(len(limbs[0].joints), 3)}
            and np.isfinite(lengths).all()
            and min(reach, *units) > 0
        ):
            raise ValueError("its viewpoints do not fit its joints")
        return cls(limbs, reach, units, bool(notes["centred"]), bool(notes["detailed"]))

    @property
    def width(self) -> int:
        """The joints of a limb, and so of the network."""
        return len(self.limbs[0].joints)

    @cached_property
    def scale(self) -> Floats:
        """`units` as an array."""
        return np.array(self.units)

    @cached_property
    def shares(self) -> Floats:
        """(limbs, width, dof): sums the limbs' columns into joints, averaging those that limbs share."""
        picks = np.eye(len(self.units))[[limb.joints for limb in self.limbs]]
        shares: Floats = picks / picks.sum(axis=(0, 1))
        return shares


def spheres_on(robot: Robot, frame: int) -> Floats:
    """(n, 4) centres and radii of the links that a frame carries, in that frame."""
    mounts, spheres = robot.posture(robot.other_positions({})).mounts, [np.zeros((0, 4))]
    for link, shape in robot.geometry.items():
        carrier, pose = mounts[link]
        if carrier == frame:
            spheres.append(np.c_[shape.spheres[:, :3] @ pose[:3, :3].T + pose[:3, 3], shape.spheres[:, 3]])
    return np.concatenate(spheres)


def _turns_freely(robot: Robot) -> bool:
    """Whether the first joint turns the whole robot, and no part of the base stands beside it."""
    if robot.prismatic[0] or (robot.parents == 0).sum() > 1:
        return False
    base = (spheres_on(robot, 0)[:, :3] - robot.origins[0, :3, 3]) @ robot.origins[0, :3, :3]
    return not ((base[:, 2] > 0) & (np.hypot(base[:, 0], base[:, 1]) > _SLIM)).any()
