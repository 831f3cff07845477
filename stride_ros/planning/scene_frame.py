"""Estimate a scene's rotation from the canonical scene of a workcell's prior."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from stride_ros.canonical.predictor import FrameEstimate, FramePredictor
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import IDENTITY
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Cloud, Shape, moved
from stride_ros.scene.surfaces import surface_points

_POINTS = 4000


def fixed_shapes(robot: Robot, scene: Scene, obstacle: Obstacle) -> tuple[Shape, ...]:
    """An obstacle's shapes in the base frame; none if a link places it, as it then turns with the arm."""
    link, pose = scene.locate(obstacle.frame)
    if link not in robot.base_aliases:
        return ()
    return obstacle.shapes if pose == IDENTITY else tuple(moved(shape, pose) for shape in obstacle.shapes)


def workcell_shapes(robot: Robot, scene: Scene) -> tuple[Shape, ...]:
    """All of the scene's `fixed_shapes`."""
    return tuple(shape for obstacle in scene.obstacles for shape in fixed_shapes(robot, scene, obstacle))


@lru_cache(maxsize=4)
def locate(predictor: FramePredictor, shapes: tuple[Shape, ...]) -> FrameEstimate:
    """The predictor's estimate for these shapes. It is cached, since often only the arm has moved."""
    if len(shapes) == 1 and isinstance(shapes[0], Cloud) and shapes[0].pose == IDENTITY:
        return predictor.locate(shapes[0].points)
    return predictor.locate(surface_points(shapes, _POINTS, np.random.default_rng(0)))
