"""Other clients of the controller, motions that outlive an executor, and clocks that disagree."""

import numpy as np
import pytest
from testbed import READY, ROBOTS, Testbed, move, turned

from stride_ros.errors import Cancelled, ControlFailed
from stride_ros.sim.faults import Faults
from stride_ros.sim.waypoints import Point, Waypoints

NAMES = ROBOTS["panda"].joint_names


def moving(**options):
    """Joint 1 at about 0.7 rad/s."""
    bed = Testbed(max_speed=1.0, **options)
    bed.submit(move(turned(2.0), 5.0))
    bed.wait(2.003)
    return bed


def toward(position, seconds):
    return Waypoints(NAMES, [Point(seconds, position, np.zeros(7))])


def largest_step(bed, since):
    """Of the setpoint, in one millisecond."""
    return abs(np.diff([row[0] for row in bed.trace[since:]], axis=0)).max()


@pytest.mark.parametrize("state_topic", [True, False])
@pytest.mark.parametrize("distro", ["humble", "jazzy"])
@pytest.mark.parametrize("shift", [(-0.3, 0), (0.2, 0), (0.6, 0.2)], ids=["back", "on our path", "aside"])
def test_a_trajectory_on_the_topic_is_left_alone(shift, distro, state_topic):
    bed = moving(distro=distro, state_topic=state_topic)
    elsewhere = bed.sim.arm.position + np.r_[shift, np.zeros(5)]
    bed.sim.publish(toward(elsewhere, 1.0))
    ending = bed.finish(3)
    assert ending.error is ControlFailed and "another client" in ending.message
    bed.wait(1)
    assert len(bed.sent) == 1 and not bed.cancels and not bed.sim.reflex
    assert abs(bed.sim.arm.position - elsewhere).max() < 0.002


@pytest.mark.parametrize("delay", [0.0, 0.004, 0.012, 0.025, 0.06, 0.3])
@pytest.mark.parametrize("how", ["topic", "scaling"])
def test_a_stop_just_after_a_takeover_does_not_yank_the_arm(how, delay):
    bed = moving()
    if how == "topic":
        bed.sim.publish(toward(bed.sim.arm.position - 0.3 * np.eye(7)[0], 1.0))
    else:
        bed.sim.controller.speed_scaling = 0.3
    bed.wait(0.001)
    since = len(bed.trace)
    bed.wait(delay)
    bed.halt()
    position = bed.sim.arm.position
    bed.wait(2)
    assert largest_step(bed, since) < 0.02 and not bed.sim.reflex
    assert abs(bed.sim.arm.position - position).max() < 0.003


@pytest.mark.parametrize("state_topic", [True, False])
@pytest.mark.parametrize("factor", [0.0, 0.5, 0.9, 1.5])
@pytest.mark.parametrize("after", [0.0, 2.0])
def test_a_scaled_effort_controller_is_cancelled_and_never_goes_on(after, factor, state_topic):
    bed = Testbed(max_speed=1.0, state_topic=state_topic)
    bed.submit(move(turned(2.0), 5.0))
    bed.wait(after)
    bed.sim.controller.speed_scaling, start = factor, bed.sim.arm.position
    ending = bed.finish(3)
    assert ending.error is ControlFailed and "speed scaled" in ending.message and len(bed.sent) == 1
    bed.sim.controller.speed_scaling = 1.0
    bed.wait(2)
    assert -0.02 < bed.sim.arm.position[0] - start[0] < 0.25 and not bed.sim.reflex


def test_a_takeover_during_the_brake_gets_no_hold():
    bed = moving()
    bed.executor.cancel("cancelled")
    bed.wait(0.06)
    elsewhere = bed.sim.arm.position - 0.3 * np.eye(7)[0]
    bed.sim.publish(toward(elsewhere, 1.0))
    assert bed.finish(3).error is ControlFailed
    bed.wait(1)
    assert len(bed.sent) == 2 and abs(bed.sim.arm.position - elsewhere).max() < 0.002


def test_with_no_word_of_the_setpoint_or_the_arm_no_brake_is_sent():
    bed = moving()
    bed.states = bed.feedback = False
    assert "told to cancel" in bed.finish(3).message and len(bed.sent) == 1


@pytest.mark.parametrize("after", [0.05, 2.0])
@pytest.mark.parametrize("busy", [False, True])
def test_a_stop_halts_the_motion_of_an_executor_that_was_killed(after, busy):
    bed = Testbed(max_speed=1.0)
    bed.submit(move(turned(2.0), 5.0))
    bed.wait(after)
    bed.restart()
    position = bed.sim.arm.position
    if busy:
        bed.submit(move(start=turned(-1)))
    assert bed.halt().error is None and abs(bed.sim.arm.velocity).max() < 0.02
    bed.wait(5)
    assert abs(bed.sim.arm.position - position).max() < 0.01


@pytest.mark.parametrize("angle", [2.0, 0.05])
def test_a_stop_says_so_if_the_arm_moves_on(angle):
    bed = Testbed()
    bed.sim.publish(toward(turned(angle), 8.0))
    bed.wait(1)
    ending = bed.halt()
    assert ending.error is ControlFailed and "still moving" in ending.message


def test_a_stop_vouches_only_for_an_arm_that_it_can_see():
    bed = Testbed()
    assert bed.halt() == (None, "no goal was running")
    bed.states = False
    bed.wait(0.3)
    assert "NOT seen to come to rest" in bed.halt().message


def test_a_goal_that_follows_a_stop_at_once_is_run_and_can_be_stopped():
    bed = Testbed()
    bed.executor.halt("stop")
    bed.submit(move())
    bed.wait(2)
    assert bed.sim.arm.velocity[0] > 0.1
    assert "braked along the path" in bed.halt().message


def test_a_stop_reports_a_fault_of_the_goal_that_it_ends():
    bed = moving()
    bed.sim.faults, bed.states = Faults(silent_controller=True), False
    assert bed.halt().error is ControlFailed


@pytest.mark.parametrize("state_topic", [True, False])
@pytest.mark.parametrize("ahead", [-0.24, -0.2, -0.05, 0.2])
@pytest.mark.parametrize("after", [0.04, 0.2, 2.0])
def test_a_brake_is_as_prompt_and_as_smooth_whatever_the_clocks_say(after, ahead, state_topic):
    def stopped_at(ahead):
        bed = Testbed(max_speed=1.0, ahead=ahead, state_topic=state_topic)
        bed.submit(move(turned(2.0), 2.0 + after))
        bed.wait(after)
        bed.executor.cancel("cancelled")
        assert bed.finish().error is Cancelled and not bed.cancels
        bed.check_smooth()
        return bed.sim.controller.reference.position[0] - READY[0]

    assert stopped_at(ahead) == pytest.approx(stopped_at(0.0), abs=0.005)
