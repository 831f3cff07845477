"""A held drawer is a prismatic joint: it can only slide along its axis, and takes its contents with it."""

from __future__ import annotations

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.errors import InvalidTrajectory
from stride_ros.scene.editing import shapes_of
from stride_ros.scene.scene import Scene
from stride_ros.tasks.entities import STATION_TOLERANCE
from stride_ros.tasks.task import Task
from stride_ros.trajectory.trajectory import Trajectory

_SAMPLES = 100
_PLAY = STATION_TOLERANCE / 2  # m
_TWIST = 0.05  # rad, roughly


def riders_of(task: Task, scene: Scene, drawer: str) -> list[str]:
    """The objects that stand in it. There are none if it is no drawer."""
    spots = [
        task.station_pose(scene, s.name) for s in task.stations.values() if drawer and s.drawer == drawer
    ]
    present = [task.objects[item.name] for item in scene.obstacles if item.name in task.objects]
    return [x.name for x in present if any(x.stands_at(shapes_of(scene, x.name), spot) for spot in spots)]


def check_drawer_motion(task: Task, cell: Workcell, trajectory: Trajectory) -> None:
    """Raises `InvalidTrajectory` if a drawer that is held cannot follow this motion."""
    for item in cell.held:
        if drawer := task.drawers.get(item.name):
            path = trajectory.sample(np.linspace(0, trajectory.duration, _SAMPLES))
            poses = np.array([cell.link_pose(item.link, q) for q in path]) @ item.shapes[0].pose.matrix()
            offsets = poses[:, :3, 3] - drawer.shut
            shares = drawer.share(offsets).clip(0, 1)
            strays = np.linalg.norm(offsets - shares[:, None] * drawer.travel, axis=1)
            if strays.max() > strays[0] + _PLAY or abs(poses - poses[0])[:, :3, :3].max() > _TWIST:
                raise InvalidTrajectory(f"this would force {item.name} off its line; open the gripper first")
