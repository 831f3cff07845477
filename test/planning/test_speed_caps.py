"""`max_cartesian_speed`, measured with pinocchio."""

from dataclasses import replace

import numpy as np
import pytest
from trials import READY, RIGHT, SWING, WALL, plan, planner, tool_pose

from stride_ros import Line, Request, Scene, State, errors
from stride_ros.formats.request.request_writer import write_request
from stride_ros.planning.states import start_cell
from stride_ros.trajectory.certify import certify


def speeds(motion, link="panda_hand_tcp"):
    times = np.linspace(0, motion.duration, 800)
    points = [tool_pose(q, link).translation for q in motion.sample(times)]
    return np.linalg.norm(np.diff(points, axis=0), axis=1) / times[1]


@pytest.mark.parametrize(("link", "cap"), [("", 0.25), ("", 0.1), ("panda_link5", 0.2)])
def test_a_link_keeps_under_its_cap_and_close_to_it(link, cap):
    request = replace(SWING, max_cartesian_speed=cap, speed_limited_link=link, approach=Line((0, 0, -0.05)))
    found = speeds(plan(request, Scene([WALL])).trajectory, link or "panda_hand_tcp")
    assert 0.9 * cap < np.median(found) <= found.max() <= cap


def test_the_cap_holds_from_a_moving_start():
    start = State(RIGHT, (0.2, 0, 0, 0, 0, 0, 0))
    found = speeds(plan(replace(SWING, start=start, max_cartesian_speed=0.25)).trajectory)
    assert 0.2 < found.max() <= 0.25


def test_a_start_that_is_faster_than_the_cap_is_refused():
    with pytest.raises(errors.StartOutOfBounds, match="max_cartesian_speed"):
        plan(replace(SWING, start=State(RIGHT, (1, 0, 0, 0, 0, 0, 0)), max_cartesian_speed=0.1))


def test_the_certificate_checks_the_cap():
    motion, cell = plan(SWING).trajectory, start_cell(planner().robot, Scene(), RIGHT, ())
    certify(cell.capped(1.02 * speeds(motion).max()), motion)
    with pytest.raises(errors.CertificationFailed, match="Cartesian speed"):
        certify(cell.capped(0.99 * speeds(motion).max()), motion)


def test_the_cap_and_its_link_are_read_from_either_distributions_message():
    request = replace(SWING, max_cartesian_speed=0.1, speed_limited_link="panda_hand")
    jazzy = write_request(request, planner().robot)
    humble = dict(jazzy, cartesian_speed_end_effector_link="panda_hand", cartesian_speed_limited_link="")
    for read in map(Request.from_message, (jazzy, humble)):
        assert (read.max_cartesian_speed, read.speed_limited_link) == (0.1, "panda_hand")


def test_an_unknown_link_is_refused():
    with pytest.raises(errors.UnknownName, match="nozzle"):
        plan(replace(SWING, start=READY, max_cartesian_speed=0.1, speed_limited_link="nozzle"))
