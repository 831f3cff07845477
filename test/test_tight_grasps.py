"""Grasps with a millimetre or two beside each finger are planned without a `Line` in the request."""

import pytest
from trials import READY, plan

from stride_ros import Box, JointGoal, Obstacle, Pose, PoseGoal, Request, Scene


@pytest.mark.parametrize("gap", [0.001, 0.002])
def test_into_a_grasp_and_out_of_it(gap):
    table = Obstacle("table", Box((2, 2, 0.1), Pose((0, 0, -0.052))))
    scene = Scene([table, Obstacle("block", Box((0.05, 0.08 - 2 * gap, 0.1), Pose((0.41, 0.18, 0.048))))])
    grasp = plan(Request(READY, PoseGoal((0.41, 0.18, 0.075), (1, 0, 0, 0))), scene).trajectory.positions[-1]
    plan(Request(grasp.tolist(), JointGoal(READY)), scene)
