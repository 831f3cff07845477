"""Where a page's camera stands at first."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.plotting.scenes import by_name, link_shapes, obstacle_shapes
from stride_ros.plotting.surfaces import bounding_box

FIELD_OF_VIEW = 0.62
"""From the top of the picture to its bottom [rad]."""

_AZIMUTH, _ELEVATION = -0.42, 0.5  # [rad] In front of the base, and a little to its right.
_HABIT = 0.15  # [m²] What it is worth, in area that hides the robot, to stay a quarter turn nearer to that.
_NEAR, _FURNITURE = 0.7, 1.1  # [m] The picture takes in what is this near, unless it is a table or a wall.
_DISTANCE, _LEAST_DISTANCE = 1.7, 2.4  # Times the diagonal of all that; m


def viewpoint(cell: Workcell) -> tuple[Floats, Floats]:
    """The camera's position, on a side where nothing tall stands, and the point that it looks at."""
    robot = bounding_box(shape for _, shape in link_shapes(cell, np.array(cell.start.q)))
    boxes = np.reshape([*map(bounding_box, by_name(obstacle_shapes(cell)).values())], (-1, 2, 3))
    near = boxes.clip(robot[0] - _NEAR, robot[1] + _NEAR)
    corners = np.concatenate([robot, *near[np.ptp(boxes, axis=1).max(axis=1) < _FURNITURE]])
    target, size = (corners.min(axis=0) + corners.max(axis=0)) / 2, np.linalg.norm(np.ptp(corners, axis=0))

    x, y, _ = (near.mean(axis=1) - cell.start.robot.origins[0, :3, 3]).T
    areas = (near[:, 1, 2] - robot[:, 2].mean()).clip(0) * np.hypot(*np.ptp(near, axis=1).T[:2])
    azimuths = np.radians(np.arange(0, 360, 5))
    hidden = ((1 + np.cos(azimuths[:, None] - np.arctan2(y, x))) / 2) ** 4 @ areas
    azimuth = azimuths[(hidden - _HABIT * np.cos(azimuths - _AZIMUTH)).argmin()]
    back = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(_ELEVATION)]) * np.cos(_ELEVATION)
    return target + max(_DISTANCE * float(size), _LEAST_DISTANCE) * back, target
