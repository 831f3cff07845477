"""A position controller that scales its own time, as UR's does."""

import numpy as np
import pytest
from testbed import READY, Testbed, box, move, turned
from trials import tool_pose

from stride_ros import Obstacle, Pose, Scene, Sphere
from stride_ros.errors import Cancelled, ControlFailed, PathBlocked
from stride_ros.sim.waypoints import Point, Waypoints

GOAL = turned(2.0)

each_controller = pytest.mark.parametrize(
    ("reports", "state_topic"), [(True, True), (False, True), (False, False)]
)


def scaled(factor, after=0.0, reports=False, state_topic=True, **freedom):
    """Joint 1 turns by 2 rad in 3 s of the trajectory's time, which is scaled from `after` on."""
    bed = Testbed(max_speed=1.0, position_control=True, state_topic=state_topic)
    bed.reports_scaling = reports
    bed.submit(move(GOAL, 3.0), **freedom)
    bed.wait(after)
    bed.sim.controller.speed_scaling = factor
    return bed


def largest_jump(bed):
    return np.reshape(bed.jumps, (-1, 2))[:, 0].max()


@each_controller
@pytest.mark.parametrize(("factor", "after"), [(0.5, 0.0), (0.3, 1.5), (0.95, 0.5)])
def test_it_is_followed_to_the_goal(factor, after, reports, state_topic):
    bed = scaled(factor, after, reports, state_topic)
    assert bed.finish(20).error is None and len(bed.sent) == 1
    assert bed.wall == pytest.approx(after + (3 - after) / factor, abs=0.4)
    assert abs(bed.sim.arm.position - GOAL).max() < 1e-4
    assert bed.run(move(READY, 2.0, GOAL)).error is None


@each_controller
@pytest.mark.parametrize("after", [0.0, 1.5, 2.7])
def test_a_pause_and_a_slider_that_keeps_moving_are_no_fault(after, reports, state_topic):
    bed = scaled(0.0, after, reports, state_topic)
    bed.wait(3)
    assert bed.executor.busy
    for factor in np.random.default_rng(0).uniform(0, 1, 40):
        bed.sim.controller.speed_scaling = factor
        bed.wait(0.083)
    assert bed.finish(30).error is None and abs(bed.sim.arm.position - GOAL).max() < 1e-4


@each_controller
@pytest.mark.parametrize("factor", [0.0, 0.3, 0.8])
def test_a_cancel_stops_it_for_good_with_no_jump(factor, reports, state_topic):
    bed = scaled(factor, 1.0, reports, state_topic)
    bed.wait(0.6)
    position = bed.sim.arm.position[0]
    bed.executor.cancel("cancelled")
    ending = bed.finish(3)
    assert ending.error is Cancelled and ("braked along the path" if factor else "paused") in ending.message
    stopped, bed.sim.controller.speed_scaling = bed.sim.arm.position[0], 1.0
    bed.wait(1)
    assert bed.sim.arm.position[0] == pytest.approx(stopped, abs=1e-3) and stopped < position + 0.2
    assert largest_jump(bed) < 0.001 and not bed.sim.reflex


@pytest.mark.parametrize("replan", [False, True])
def test_an_obstacle_that_appears_is_not_hit(replan):
    bed = scaled(0.4, replan=replan)
    bed.wait(2.0)
    bed.change(Scene([box(centre := tool_pose(turned(1.3)).translation, (0.05,) * 3)]))
    assert bed.finish(20).error is (None if replan else PathBlocked)
    assert (
        min(np.linalg.norm(np.subtract(tool_pose(row[3]).translation, centre)) for row in bed.trace[::50])
        > 0.03
    )
    assert largest_jump(bed) < 0.002 and not bed.cancels and not bed.sim.reflex


def test_a_moving_obstacle_is_expected_where_the_slow_arm_would_meet_it():
    bed = scaled(0.25, replan=True)
    bed.wait(2.0)
    meeting, velocity, began = (
        np.array(tool_pose(turned(1.0)).translation),
        np.array([0, 0, -0.3]),
        len(bed.trace),
    )
    bed.change(Scene([Obstacle("ball", Sphere(0.05, Pose(meeting - 4 * velocity)), velocity=velocity)]))
    assert bed.finish(30).error is None
    for tick in range(began, len(bed.trace), 50):
        ball = meeting + ((tick - began) / 1000 - 4) * velocity
        assert np.linalg.norm(tool_pose(bed.trace[tick][3]).translation - ball) > 0.05


@each_controller
def test_one_that_runs_fast_is_stopped(reports, state_topic):
    bed = scaled(1.5, 0.5, reports, state_topic)
    assert bed.finish(3).error is ControlFailed and bed.sim.arm.position[0] < 0.5


def test_another_client_that_holds_the_arm_is_not_taken_for_a_pause():
    bed = scaled(0.5)
    bed.wait(3)
    bed.sim.publish(Waypoints(bed.robot.joint_names, [Point(0.1, bed.sim.arm.position, np.zeros(7))]))
    assert bed.finish(3).error is ControlFailed
