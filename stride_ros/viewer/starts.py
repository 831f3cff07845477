"""A start for a scene that comes without one."""

from __future__ import annotations

import numpy as np

from stride_ros.collision.hulls import hull_clearances
from stride_ros.planning.states import home_positions, reachable_bounds, start_cell
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import colliding_pair

_TRIES, _FARTHEST = 256, 2.0  # How many configurations are tried, and how far the last is from home [rad].
_ROOM = 0.015  # m


def resting_joints(robot: Robot, scene: Scene) -> dict[str, float]:
    """The scene's joint positions, with the robot's home for any that a start needs and it lacks."""
    others = dict(zip(robot.other_joints, robot.other_positions({}), strict=True))
    home = np.clip(
        [home_positions(robot)[name] for name in robot.joint_names], robot.limits.lower, robot.limits.upper
    )
    joints = dict(zip(robot.joint_names, home.tolist(), strict=True))
    joints |= {name: others[name] for name in robot.required_joints}
    return {name: scene.joints.get(name, q) for name, q in joints.items()}


def free_start(robot: Robot, scene: Scene) -> dict[str, float] | None:
    """`resting_joints` if they are the scene's own or free; or else free ones near them, if any are found."""
    cell = start_cell(robot, scene, joints := resting_joints(robot, scene), ())
    home = np.array(cell.start.q)
    if scene.joints.keys() & robot.joint_names or not colliding_pair(cell, home):
        return joints
    spread = np.linspace(0, _FARTHEST, _TRIES)[:, None] * np.random.default_rng(0).uniform(
        -1, 1, (_TRIES, len(home))
    )
    tries = (home + spread).clip(*reachable_bounds(cell.space.arm.joints))
    for q in tries[np.argsort(-hull_clearances(cell.space, tries, _ROOM), kind="stable")[:8]]:
        if not colliding_pair(cell, q):
            return joints | dict(zip(robot.joint_names, q.tolist(), strict=True))
    return None
