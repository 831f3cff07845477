"""A request may name, without shapes, an object that the scene already holds."""

from dataclasses import replace

import pytest
from trials import FINGERS, SWING, planner

from stride_ros import HeldObject, Scene, Sphere, errors

SCENE = Scene(held=[HeldObject("ball", "panda_hand_tcp", Sphere(0.01), FINGERS)])


def test_its_weight_counts():
    with pytest.raises(errors.StartOutOfBounds, match="N m"):
        planner().plan(SCENE, replace(SWING, held=[HeldObject("ball", "panda_hand_tcp", weight=30)]))


def test_another_link_is_refused():
    with pytest.raises(errors.InvalidInput, match="not on panda_link3"):
        planner().plan(SCENE, replace(SWING, held=[HeldObject("ball", "panda_link3")]))
