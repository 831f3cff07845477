"""An obstacle map with a simulated camera, and a table and a box to show it."""

from functools import cache, partial

import numpy as np
from trials import (
    READY,
    planner,
)

from stride_ros import (
    Box,
    Obstacle,
    Pose,
    Scene,
)
from stride_ros.perception.obstacle_map import ObstacleMap
from stride_ros.perception.settings import Sensing
from stride_ros.sim.camera import DepthCamera, looking_at

TABLE = Obstacle("table", Box((2.4, 2.4, 0.04), Pose((0.3, 0, -0.022))))
BOX = Obstacle("box", Box((0.1, 0.3, 0.3), Pose((0.65, 0, 0.15))))
BEHIND_BOX = (0.55, 0, 0.1)
FRONT, SIDE = looking_at((1.3, 0, 0.7), (0.4, 0, 0.2)), looking_at((0.3, 1.0, 0.7), (0.5, 0, 0.1))
white_noise_camera = partial(DepthCamera, correlation=0, smear=0)
CLEAN = white_noise_camera(noise=0, holes=0, speckle=0)


def named(q):
    return dict(zip(planner().robot.joint_names, q, strict=True))


@cache
def _map(**settings):
    return ObstacleMap(planner().robot, Sensing(**settings))


class Rig:
    """A new map, and a camera that feeds it."""

    def __init__(self, camera=None, **settings):
        self.map, self.camera, self.random = (
            _map(**settings),
            camera or white_noise_camera(),
            np.random.default_rng(0),
        )
        self.map.clear()

    def see(self, *obstacles, q=READY, pose=FRONT, views=1, held=(), declared=(), name="camera"):
        for _ in range(views):
            points = self.camera.render(Scene(obstacles, held), pose, self.random, self.map.robot, named(q))
            changed = self.map.update(points, pose, named(q), Scene(declared, held), camera=name)
        return changed

    def raised(self):
        """The seen points that are too far above the table to be speckle that clings to it."""
        return self.map.surfaces[self.map.surfaces[:, 2] > 0.06]

    def blocks(self, point):
        """Whether the point is in unseen space: the boundary of that is near it, or over it."""
        boundary = self.map.shadow - point
        return bool(((abs(boundary[:, :2]) < 0.02).all(axis=1) & (boundary[:, 2] > -0.02)).any())


def within(points, obstacle, margin=0.02):
    [box] = obstacle.shapes
    return (abs(points - box.pose.position) < np.array(box.size) / 2 + margin).all(axis=1)
