"""An orientation to keep is measured rightly at exactly half a turn from it."""

from math import pi

import pytest
from trials import changed, plan, planner

from stride_ros import Attitude, JointGoal, Request, Scene, errors

HOME = 0, -pi / 4, 0, -3 * pi / 4, 0, pi / 2, pi / 4


def turning(quat_xyzw):
    return Request(HOME, JointGoal(changed(HOME, j1=0.5)), keep=Attitude(quat_xyzw, (0.1, 0.1, pi)))


def test_half_a_turn_about_the_free_axis_is_planned():
    plan(turning((0, 1, 0, 0)))


def test_half_a_turn_about_another_is_refused():
    with pytest.raises(errors.StartTilted):
        planner().plan(Scene(), turning((0, 0, 0, 1)))
