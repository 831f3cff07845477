"""Straight moves beside something closer than the clearance, and what a timeout says."""

from dataclasses import replace

import oracle
import pytest
from trials import SWING, WALL, plan, planner

from stride_ros import Box, HeldObject, JointGoal, Line, Obstacle, Pose, PoseGoal, Request, Scene, errors
from stride_ros.planning.states import start_cell
from stride_ros.trajectory.certify import certify

AWAY = (1.5, -0.5, 0, -1.8, 0, 1.4, 0.785)
BOX = HeldObject("box", "panda_hand", Box((0.24, 0.26, 0.12), Pose((0, 0, 0.175))), weight=0.5)
LOWERING = Request(AWAY, PoseGoal((0.48, 0, 0.15), quat_xyzw=(1, 0, 0, 0)), held=[BOX])


def slot(height, layers=1):
    """Neighbours 4 mm to either side of the box at the goal."""
    return Scene(
        [
            Obstacle(f"{side}{n}", Box((0.2, 0.02, height), Pose((0.48, y, height * (n + 0.5)))))
            for side, y in (("left", 0.144), ("right", -0.144))
            for n in range(layers)
        ]
    )


@pytest.mark.parametrize(("height", "length"), [(0.12, 0.17), (0.3, 0.35), (0.3, 0.05), (0.3, None)])
def test_a_box_is_lowered_into_a_slot_and_lifted_out(height, length):
    down, up = (length and Line((0, 0, sign * length)) for sign in (-1, 1))
    end = plan(replace(LOWERING, approach=down), slot(height)).trajectory.positions[-1]
    plan(Request(end, JointGoal(AWAY), held=[BOX], retreat=up), slot(height))


def test_neighbours_may_be_stacked():
    request = replace(LOWERING, approach=Line((0, 0, -0.35)))
    motion = planner().plan(slot(0.1, layers=3), request).trajectory
    assert oracle.Problem(oracle.panda(), slot(0.3), request).faults(motion) == []


def test_a_straight_run_may_not_come_closer_than_it_is_at_its_end():
    motion = plan(replace(LOWERING, approach=Line((0, 0, -0.35))), slot(0.3)).trajectory
    lip = Obstacle("lip", Box((0.2, 0.02, 0.01), Pose((0.48, 0.142, 0.3))))
    cell = start_cell(planner().robot, Scene([*slot(0.3).obstacles, lip]), AWAY, [BOX])
    with pytest.raises(errors.CertificationFailed) as caught:
        certify(cell, motion)
    assert caught.value.pair == ("box", "lip")


def test_a_timeout_names_the_pair_that_is_tight_at_the_goal():
    lips = [Obstacle("lips", [Box((0.3, 0.04, 0.01), Pose((0.48, y, 0.16))) for y in (-0.14, 0.14)])]
    ends = [Obstacle("ends", [Box((0.02, 0.3, 0.15), Pose((x, 0, 0.075))) for x in (0.34, 0.62)])]
    floor = [Obstacle("floor", Box((0.3, 0.3, 0.01), Pose((0.48, 0, 0))))]
    scene = Scene([*slot(0.15).obstacles, *lips, *ends, *floor])
    with pytest.raises(
        errors.DeadlineExceeded, match=r"at the goal, box is 4.0 mm from (left|right)"
    ) as caught:
        planner().plan(scene, replace(LOWERING, timeout=0.5))
    assert caught.value.pair[0] == "box"


def test_a_failure_between_open_ends_names_what_lies_between():
    with pytest.raises(errors.NoPathFound, match="on the direct way") as caught:
        planner(prior=None, fallback=False).plan(Scene([WALL]), SWING)
    assert caught.value.pair[1] == "wall"
