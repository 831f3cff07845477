"""Single precision must not move a huge obstacle's surface out of the arm's way."""

import pytest
from trials import LEFT, changed, planner

from stride_ros import Box, JointGoal, Obstacle, Pose, Request, Scene, errors


@pytest.mark.parametrize(
    ("side", "error"), [(1000, errors.StartInCollision), (900000.031, errors.Unsupported)]
)
def test_a_wall_through_the_hand_is_never_passed(side, error):
    wall, q = Obstacle("wall", Box((side,) * 3, Pose((0.626 + side / 2, 0, 0)))), changed(LEFT, j1=0)
    with pytest.raises(error, match="wall"):
        planner().plan(Scene([wall]), Request(q, JointGoal(q)))
