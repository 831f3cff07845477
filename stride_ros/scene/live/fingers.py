"""What to assume about the joints outside the planned group, such as fingers."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from stride_ros.robot.held_joints import leader
from stride_ros.robot.robot import Robot
from stride_ros.scene.contacts import SweptVolume
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box

_DECIMALS = 4  # At most 0.05 mm, a twentieth of the least clearance.
_SWEEP_STEPS = 17


def fingers_unheard(robot: Robot, heard: Collection[str]) -> bool:
    """Whether some hand has none of its joints among those that were heard."""
    hands = [gripper.moved_joints for gripper in robot.grippers.values() if gripper.joints]
    return any(joints and set(joints).isdisjoint(heard) for joints in hands or [_finger_joints(robot)])


def _finger_joints(robot: Robot) -> tuple[str, ...]:
    return tuple(name for name in robot.other_joints if leader(robot.urdf, name) not in robot.body_joints)


def round_other_joints(robot: Robot, joints: Mapping[str, float]) -> dict[str, float]:
    """The joints with the unplanned ones rounded: each new position of those rebuilds the collision model."""
    return {name: round(q, _DECIMALS) if name in robot.other_joints else q for name, q in joints.items()}


@lru_cache(maxsize=8)
def with_finger_sweeps(robot: Robot, scene: Scene) -> Scene:
    """The scene for fingers whose position is unknown: each carries a box about its whole travel.

    Leave the fingers at their default, which is open. A box may touch whatever its finger may.
    """
    sweeps = _sweeps(robot)
    names = {item.link: item.name for item in sweeps}

    def also(pairs: frozenset[tuple[str, str]]) -> set[tuple[str, str]]:
        return {*pairs, *((names.get(a, a), names.get(b, b)) for a, b in pairs)}

    rules = scene.allowed_collisions
    return replace(
        scene,
        held=(*scene.held, *sweeps),
        allowed=also(rules.allowed),
        forbidden=also(rules.forbidden),
        contact_defaults=dict(rules.defaults)
        | {names.get(name, name): value for name, value in rules.defaults},
    )


@lru_cache(maxsize=4)
def _sweeps(robot: Robot) -> tuple[HeldObject, ...]:
    urdf, resting = robot.urdf, robot.posture(robot.other_positions({})).mounts
    driven = [name for name in _finger_joints(robot) if not urdf.joints[name].mimic]
    ends = np.nan_to_num([urdf.bounds(name) for name in driven], posinf=np.pi, neginf=-np.pi).reshape(-1, 2)
    postures = [
        robot.posture(robot.other_positions(dict(zip(driven, row, strict=True))))
        for row in np.linspace(ends[:, 0], ends[:, 1], _SWEEP_STEPS).tolist()
    ]
    sweeps = []
    for link, geometry in robot.geometry.items():
        poses = np.linalg.inv(resting[link][1]) @ np.array([each.mounts[link][1] for each in postures])
        if abs(poses - np.eye(4)).max() > 1e-9:
            placed = np.concatenate(geometry.hulls) @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
            corners = placed.reshape(-1, 3)
            low, high = corners.min(axis=0), corners.max(axis=0)
            checked = {name for pair in robot.checked_pairs if link in pair for name in pair}
            touching = [name for name in robot.geometry if name not in checked]
            box = Box(high - low, Pose((low + high) / 2))
            sweeps.append(SweptVolume(f"{link} at any opening", link, box, touching))
    return tuple(sweeps)
