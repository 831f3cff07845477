"""The picture of a motion."""

import numpy as np
from trials import SWING, WALL, mounted_planner

from stride_ros import Obstacle, Plane, Pose, Scene
from stride_ros.plotting.figure import motion_figure
from stride_ros.scene.shapes import moved


def test_the_picture_does_not_depend_on_where_the_urdf_mounts_the_arm():
    shapes, result, pictures = [*WALL.shapes, Plane(Pose((0, 0, -0.01)))], None, []
    for xyz in (0.0, 0.0, 0.0), (-40.0, 7.0, 0.0):
        planner, scene = mounted_planner(xyz), Scene([Obstacle("all", [moved(s, Pose(xyz)) for s in shapes])])
        result = result or planner.plan(scene, SWING)
        pictures.append(motion_figure(planner.robot, scene, SWING, result).axes[0].images[0].get_array())
    assert np.mean(pictures[0] < 0.9) > 0.05
    assert np.mean(abs(pictures[0] - pictures[1]) > 0.05) < 0.005
