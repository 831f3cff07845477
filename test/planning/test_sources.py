"""Every result and alternative says where it came from."""

import numpy as np
import pytest
from trials import LEFT, MIDWAY, RIGHT, SWING, WALL, plan, planner

from stride_ros import KeepAway, PassThrough, Pose, Scene, Sphere


def is_straight(result):
    offsets, way = result.trajectory.positions - RIGHT, np.subtract(LEFT, RIGHT)
    return abs(offsets - np.outer(offsets @ way / (way @ way), way)).max() < 1e-6


@pytest.mark.parametrize("prior", ["general", None])
@pytest.mark.parametrize("objective", [None, KeepAway(Sphere(0.1, Pose((-2, 0, 0))))], ids=["none", "met"])
def test_the_best_of_three_in_open_space_is_the_direct_motion(prior, objective):
    result = plan(SWING, using=planner(prior=prior), objective=objective, best=3)
    assert result.source == "direct" and is_straight(result)
    assert not any(other.source == "direct" or is_straight(other) for other in result.alternatives)


@pytest.mark.parametrize("prior", ["general", None])
@pytest.mark.parametrize("scene", [Scene(), Scene([WALL])], ids=["open", "wall"])
def test_a_bent_motion_is_not_direct_and_needs_a_prior_to_be_diffusion(prior, scene):
    objective = PassThrough(np.add(MIDWAY, (-0.1, 0, 0.35)))
    result = plan(SWING, scene, using=planner(prior=prior), objective=objective, best=3)
    for each in result, *result.alternatives:
        assert (each.source == "direct") == is_straight(each)
        assert prior or each.source != "diffusion"
