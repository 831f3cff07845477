"""A load that overflows single precision must not switch the torque check off."""

from dataclasses import replace

import pytest
from trials import FINGERS, SWING, planner

from stride_ros import HeldObject, Scene, Sphere, errors


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("weight", [1e38, 1e39, 1e300])
def test_it_is_refused(weight):
    load = HeldObject("load", "panda_hand_tcp", Sphere(0.01), FINGERS, weight)
    with pytest.raises(errors.StartOutOfBounds, match="N m"):
        planner().plan(Scene(), replace(SWING, held=[load]))
