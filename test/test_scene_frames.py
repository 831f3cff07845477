"""A frame's name means the same for obstacles as for goals."""

from trials import SWING, plan

from stride_ros import Box, Obstacle, Pose, Scene


def test_an_obstacle_stands_in_the_scenes_own_world_frame():
    wall = Obstacle("wall", Box((0.4, 0.02, 0.4), Pose((0.6, 0, 0.95))), "world")
    assert plan(SWING, Scene([wall], frames={"world": Pose((0, 0, -0.8))})).source != "direct"
