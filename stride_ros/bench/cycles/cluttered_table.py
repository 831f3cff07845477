"""A can among boxes on a table, as a depth camera sees them, with grasps from every side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from stride_ros.perception.obstacle_map import ObstacleMap
from stride_ros.planning.picking.step import GraspCandidate, PickAndPlace
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Cloud, Cylinder
from stride_ros.sim.camera import DepthCamera, looking_at

_GRASPS, _PLACES, _BOXES = 50, 10, 6
CAN_RADIUS, CAN_HEIGHT = 0.025, 0.12  # m
_DROP = 0.015  # m above the table at which the can is let go, since a noisy table's points are that thick


def cluttered_table(robot: Robot, random: np.random.Generator) -> tuple[Scene, Scene, SequenceRequest]:
    """The scene with a raw 640 by 480 cloud, that with the `ObstacleMap` of it, and the request for both.

    Only the can is declared. Most grasps meet the table or a box, and some places are taken.
    """
    x, y = random.uniform((0.42, -0.25), (0.58, -0.1))
    can = Obstacle("can", Cylinder(CAN_RADIUS, CAN_HEIGHT, Pose((x, y, CAN_HEIGHT / 2))))
    unknown = [Obstacle("table", Box((0.8, 1.2, 0.04), Pose((0.6, 0, -0.02))))]
    while len(unknown) <= _BOXES:
        size, (u, v) = random.uniform(0.04, 0.12, 3), random.uniform((0.35, -0.4), (0.75, 0.4))
        if np.hypot(u - x, v - y) > 0.13:
            unknown.append(Obstacle(f"box {len(unknown)}", Box(size, Pose((u, v, size[2] / 2)))))
    camera, joints, declared = (
        looking_at((1.0, 0, 0.7), (0.5, 0, 0)),
        robot.named_states["ready"],
        Scene([can]),
    )
    view, seen = (
        DepthCamera(640, 480, speckle=0, correlation=0, smear=0).render(
            Scene([can, *unknown]), camera, random
        ),
        ObstacleMap(robot),
    )
    seen.update(view, camera, joints, declared)
    grasps = can_grasps((x, y, 0), _GRASPS, random)
    spots = random.uniform((0.35, 0.05), (0.7, 0.35), (_PLACES, 2))
    step = PickAndPlace("can", grasps, [Pose((u, v, CAN_HEIGHT / 2 + _DROP)) for u, v in spots], mass=0.3)
    raw = declared.with_cloud(Cloud(view, pose=camera))
    return raw, seen.scene(declared, joints), SequenceRequest("ready", [step])


def can_grasps(foot: Sequence[float], count: int, random: np.random.Generator) -> list[GraspCandidate]:
    """Grasps from every side, from below too, of a can that stands on this point."""
    grasps, (x, y, z) = [], foot
    for yaw, tilt, height, score in random.uniform((-np.pi, 0, 0.02, 0), (np.pi, 2.2, 0.11, 0.3), (count, 4)):
        turn = pin.Quaternion(pin.rpy.rpyToMatrix(np.pi, tilt, yaw)).coeffs()
        grasps.append(GraspCandidate(Pose((x, y, z + height), turn), 2 * CAN_RADIUS, score))
    return grasps
