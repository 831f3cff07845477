"""The joints outside the planned group, which are held where they are."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from stride_ros.formats.robot.urdf import Urdf
from stride_ros.robot.selection import coupled_joints

if TYPE_CHECKING:
    from stride_ros.robot.robot import Robot

_ARM_JOINTS = 3  # In a row. A head has fewer.
_FINGER_SIZE = 0.2  # [m] Across all that one joint of a gripper moves.


def resting_position(urdf: Urdf, joint: str) -> float:
    """A joint that slides rests at its upper bound, as an open finger does; any other near zero."""
    lower, upper = urdf.bounds(joint)
    return upper if urdf.joints[joint].kind == "prismatic" else min(max(0.0, lower), upper)


def leader(urdf: Urdf, joint: str) -> str:
    """The joint that drives this one: itself, unless it is a mimic."""
    return mimic.leader if (mimic := urdf.joints[joint].mimic) else joint


def find_body_joints(robot: Robot) -> tuple[str, ...]:
    """Those that carry the arm or move more than a finger, such as a second arm's; mimics aside."""
    urdf, found = robot.urdf, []
    fingers = {joint for gripper in robot.grippers.values() for joint in gripper.joints}
    mounts = robot.posture(robot.other_positions({})).mounts
    for name in robot.other_joints:
        corners = [
            hull @ mounts[link][1][:3, :3].T + mounts[link][1][:3, 3]
            for link, geometry in robot.geometry.items()
            if any(leader(urdf, joint) == name for joint in urdf.movable_path_to(link))
            for hull in geometry.hulls
        ]
        large = bool(corners) and np.ptp(np.concatenate(corners), axis=0).max() > _FINGER_SIZE
        if name not in fingers and (large or any(leader(urdf, j) == name for j in robot.carrying_joints)):
            found.append(name)
    return tuple(found)


def find_required_joints(robot: Robot) -> tuple[str, ...]:
    """Those that carry the arm, and those of any other arm, which could be anywhere in its way."""
    urdf, required = robot.urdf, set(robot.carrying_joints)
    free, fingers = set(robot.body_joints) - required, set(coupled_joints(urdf))
    for path in map(urdf.movable_path_to, robot.geometry):
        if len(limb := free.intersection(path)) >= _ARM_JOINTS:
            required |= limb | {name for name in path if urdf.joints[name].kind != "prismatic"} - fingers
    return tuple(name for name in robot.other_joints if name in required)
