"""Put an obstacle map into a scene, less its points on what is known: the arm and the scene's objects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Bools, Floats
from stride_ros.errors import InvalidInput, UnusableCloud
from stride_ros.formats.files import values
from stride_ros.perception.occupancy import RADIUS
from stride_ros.perception.self_filter import TOUCHING, SelfFilter
from stride_ros.perception.settings import CALIBRATION_ERROR, PADDING
from stride_ros.perception.voxels import select_rows
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import CLOUD_NAME, Scene
from stride_ros.scene.shapes import Cloud, point_rows


def with_cloud(
    robot: Robot,
    scene: Scene,
    points_base: ArrayLike,
    joints: Mapping[str, float],
    *,
    padding: float = PADDING,
    arm_padding: float = TOUCHING,
    noise: Floats | None = None,
    calibration_error: float = CALIBRATION_ERROR,
) -> Scene:
    """The scene with an `ObstacleMap`'s points as its obstacle "cloud", in place of any earlier one.

    The points on the arm and on declared and held objects are left out. With none left, there is no cloud.

    Args:
        robot: The arm.
        scene: The declared and held objects.
        points_base: The map's (N, 3) points, in the base frame.
        joints: The arm's positions.
        padding: As in `Sensing`.
        arm_padding: Points this near a link are left out [m]. Raise it for points that still show the arm.
        noise: The map's `noise`. Without it, every point is taken to have a standard deviation of 4 mm.
        calibration_error: As in `Sensing`.

    Raises:
        UnusableCloud: A point is not finite.
        InvalidInput: The scene has an object named "cloud" that is not a cloud.
    """
    points = point_rows(points_base)
    if not np.isfinite(points).all():
        raise UnusableCloud("a filtered cloud cannot have holes; pass raw ones through an ObstacleMap")
    if noise is not None and len(noise := point_rows(noise)) != len(points):
        raise InvalidInput(f"the noise has {len(noise)} rows for {len(points)} points")
    for old in scene.obstacles:
        if old.name == CLOUD_NAME and all(isinstance(shape, Cloud) for shape in old.shapes):
            scene = replace(scene, obstacles=[item for item in scene.obstacles if item is not old])
    self_filter, padding = SelfFilter(robot, scene, joints), values.length(padding, "padding")
    known = self_filter.on_arm(points, padding, values.length(arm_padding, "arm_padding"))
    known |= self_filter.on_declared(
        points, noise, padding, values.number(calibration_error, "calibration_error")
    )
    return scene.with_cloud(remaining_cloud(points, known, self_filter))


def remaining_cloud(points: Floats, known: Bools, self_filter: SelfFilter) -> Cloud | None:
    """Index those of a map's points that are not `known`, for the filter's scene; None if there are none."""
    if CLOUD_NAME in self_filter.cell.shape_names:
        raise InvalidInput(f"the name {CLOUD_NAME!r} is kept for the cameras' points; rename that object")
    return (
        None if known.all() else Cloud(select_rows(points, ~known), RADIUS, workspace=self_filter.workspace)
    )
