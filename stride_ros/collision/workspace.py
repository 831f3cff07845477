"""The ball within which an arm, and what it holds, can move."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from stride_ros.collision.arm import build_arm
from stride_ros.robot.kinematics import frame_reaches
from stride_ros.robot.robot import Robot
from stride_ros.scene.meshes import Workspace
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene


@lru_cache(maxsize=16)
def workspace_of(robot: Robot, held: tuple[HeldObject, ...] = ()) -> Workspace:
    """The ball about the first joints, in the base frame. Held shapes are given in their links' frames."""
    arm, _ = build_arm(robot, robot.other_positions({}), held, Scene().allowed_collisions)
    centre = robot.origins[robot.parents == 0, :3, 3].mean(axis=0)
    moving = arm.bodies[arm.bodies["frame"] > 0]
    joint_reaches = frame_reaches(arm.joints, centre)
    reaches = joint_reaches[moving["frame"] - 1] + np.linalg.norm(moving["centre"], axis=1) + moving["radius"]
    x, y, z = centre.tolist()
    return Workspace((x, y, z), float(reaches.max(initial=joint_reaches.max())))
