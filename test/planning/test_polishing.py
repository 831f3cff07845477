"""A slow motion is optimised once more after it has been certified."""

import numpy as np
import pytest
from trials import SWING, plan, planner

from stride_ros import Box, Obstacle, Pose, Scene
from stride_ros.errors import DeadlineExceeded
from stride_ros.planning.refining import Refiner

WALLS = [
    Scene([Obstacle("wall", Box((0.6, 0.02, 1.0), Pose((reach, side, 0.3))))])
    for reach in (0.55, 0.6)
    for side in (-0.1, 0.0, 0.1)
]


def test_detours_get_quicker_and_none_gets_slower(monkeypatch):
    polished = np.array([plan(SWING, scene).trajectory.duration for scene in WALLS])
    monkeypatch.setattr(Refiner, "polished", lambda _: None)
    rough = np.array([planner().plan(scene, SWING).trajectory.duration for scene in WALLS])
    assert (polished <= rough).all() and polished.sum() < 0.995 * rough.sum()


@pytest.mark.parametrize("scene", WALLS[:2])
def test_a_deadline_while_polishing_loses_no_motion(monkeypatch, scene):
    calls = []

    def late(refiner):
        calls.append(refiner)
        raise DeadlineExceeded("too late")

    monkeypatch.setattr(Refiner, "polished", late)
    assert plan(SWING, scene).trajectory.duration > 0 and len(calls) == 1
