"""What to assume about the joints outside the planned group, such as fingers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from stride_ros.robot.robot import Robot
from stride_ros.scene.contacts import SweptVolume
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box

_DECIMALS = 4  # At most 0.05 mm, a twentieth of the least clearance.
_FINGER_SIZE = 0.2  # [m] Across all that one joint of a gripper moves.


def body_joints(robot: Robot) -> list[str]:
    """The joints outside the group that move more than a finger, such as a second arm's; mimics aside."""
    resting, found = robot.other_positions({}), []
    mounts = robot.posture(resting).mounts
    for number, name in enumerate(robot.other_joints):
        rest = {
            other: q + 0.01 for other, q in zip(robot.other_joints, resting, strict=True) if other != name
        }
        shifted = robot.posture(robot.other_positions({name: resting[number] + 0.01})).mounts
        corners = [
            hull @ mounts[link][1][:3, :3].T + mounts[link][1][:3, 3]
            for link, geometry in robot.geometry.items()
            if not np.allclose(mounts[link][1], shifted[link][1])
            for hull in geometry.hulls
        ]
        is_mimic = robot.other_positions(rest)[number] != resting[number]
        if corners and not is_mimic and np.ptp(np.concatenate(corners), axis=0).max() > _FINGER_SIZE:
            found.append(name)
    return found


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
    resting = robot.posture(robot.other_positions({})).mounts
    shut = robot.posture((0.0,) * len(robot.other_joints)).mounts
    sweeps = []
    for link, geometry in robot.geometry.items():
        shift = (np.linalg.inv(resting[link][1]) @ shut[link][1])[:3, 3]
        if abs(shift).max() > 1e-9:
            corners = np.concatenate([hull + step for hull in geometry.hulls for step in (0, shift)])
            low, high = corners.min(axis=0), corners.max(axis=0)
            checked = {name for pair in robot.checked_pairs if link in pair for name in pair}
            touching = [name for name in robot.geometry if name not in checked]
            box = Box(high - low, Pose((low + high) / 2))
            sweeps.append(SweptVolume(f"{link} at any opening", link, box, touching))
    return tuple(sweeps)
