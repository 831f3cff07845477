"""The executor's races and faults, on the simulated arm and a clock of the test's own."""

from contextlib import suppress
from unittest.mock import Mock, patch

import numpy as np
import oracle
import pytest
from testbed import READY, ROBOTS, Testbed, box, move, turned

from stride_ros import HeldObject, JointGoal, Obstacle, Pose, Request, Scene, Sphere
from stride_ros.errors import (
    Cancelled,
    CertificationFailed,
    ControlFailed,
    ControllerUnavailable,
    InternalError,
    NotAtStart,
    PathBlocked,
    StaleScene,
    StaleState,
)
from stride_ros.execution import scene_check
from stride_ros.formats.live.extras import read_extras, with_extras, write_extras
from stride_ros.sim import waypoints as controller
from stride_ros.sim.faults import Faults

NAMES = ROBOTS["panda"].joint_names
AHEAD, BEHIND = Scene([box((0.05, 0.35, 0.5))]), Scene([box((0.307, -0.1, 0.56), (0.05, 0.05, 0.05))])


def moving(after=2.0, points=None, **options):
    bed = Testbed(**options)
    bed.submit(points or move(duration=6.0))
    bed.wait(after)
    assert bed.executor.job
    return bed


def ended(bed, error, text="", smoothly=True, within=1.5):
    """Check the one outcome, and that the arm then stays where it is."""
    outcome = bed.finish(within)
    assert (outcome.error, text in outcome.message) == (error, True), outcome
    if smoothly:
        bed.check_smooth()
    position, sent, count = bed.sim.arm.position, len(bed.sent), len(bed.outcomes)
    bed.sim.faults, bed.states, bed.feedback = Faults(), True, True
    with suppress(ControlFailed):
        bed.sim.recover()
    bed.wait(1)
    assert abs(bed.sim.arm.position - position).max() < 0.005, "the arm moved on"
    assert (len(bed.sent), len(bed.outcomes)) == (sent, count)
    return outcome


def test_a_cancel_brakes_and_only_then_ends():
    bed = moving(1.0, move())
    bed.executor.cancel("cancelled")
    assert len(bed.sent) == 2 and not bed.outcomes
    ended(bed, Cancelled, "braked along the path")
    assert bed.sim.arm.position[0] < 0.2 and not bed.cancels


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_a_cancel_at_speed_is_a_ramp(distro):
    bed = moving(0.1, move(turned(2.5), 2.5), max_speed=1.0, distro=distro)
    while bed.sim.arm.velocity[0] < 1.5:
        bed.wait(0.01)
    bed.executor.cancel("cancelled")
    ended(bed, Cancelled, "braked along the path")


@pytest.mark.parametrize("moment", [0, 0.009, 0.011, 0.013, 0.016, 0.03, 0.08, 0.3, 0.49, 0.53, 0.56])
@pytest.mark.parametrize(("outbound", "inbound"), [(0.002, 0.002), (0.03, 0.002), (0.002, 0.12)])
def test_a_cancel_at_any_stage_over_a_slow_link(moment, outbound, inbound):
    bed = Testbed(max_speed=1.0)
    bed.outbound, bed.inbound = outbound, inbound
    bed.submit(move(turned(0.3), 0.5))
    bed.wait(moment)
    bed.executor.cancel("cancelled")
    ended(bed, Cancelled)
    assert bool(bed.sent) == (moment > 0.01)


@pytest.mark.parametrize("ahead", [-0.15, 0.15])
def test_a_driver_whose_clock_differs_still_brakes_smoothly(ahead):
    bed = moving(ahead=ahead)
    bed.executor.cancel("cancelled")
    ended(bed, Cancelled, "braked")


def test_a_second_cancel_sends_no_second_brake():
    bed = moving()
    for _ in range(20):
        bed.executor.cancel("cancelled")
        bed.wait(0.005)
    ended(bed, Cancelled)
    assert len(bed.sent) == 2


def test_new_goals_do_not_dent_a_motion():
    bed = moving(0.5)
    for _ in range(4):
        bed.submit(move(turned(-1)))
        assert bed.outcomes.pop().error is ControlFailed
        bed.wait(1)
    ended(bed, None, within=3)
    assert len(bed.sent) == 1


def test_withheld_results_cause_no_hang():
    bed = moving()
    bed.sim.faults = Faults(withhold_result=True)
    bed.executor.cancel("cancelled")
    ended(bed, Cancelled)
    bed.sim.faults = Faults(withhold_result=True)
    assert bed.run(move(READY, 2.0, bed.sim.arm.position)).error is None


def test_success_short_of_the_goal_names_the_joint():
    bed = moving(0.5, move(turned(0.5, 1), 2.0))
    bed.sim.faults = Faults(stop_short="panda_joint2")
    outcome = ended(bed, ControlFailed, "panda_joint2 is 0.", smoothly=False, within=3)
    assert "reported success" in outcome.message


def test_a_silent_controller_and_silent_states_end_the_goal_for_good():
    bed = moving()
    bed.sim.faults, bed.states = Faults(silent_controller=True), False
    ended(bed, ControlFailed, "NOT seen to come to rest", smoothly=False)


@pytest.mark.parametrize(("what", "text"), [("states", "stale"), ("feedback", "silent")])
def test_one_silence_brakes_along_the_path(what, text):
    bed = moving()
    setattr(bed, what, False)
    assert "braked along the path" in ended(bed, ControlFailed, text).message


def test_a_state_that_is_not_finite_brakes():
    bed = moving()
    bed.arm_state = lambda: bed._state._replace(q=READY * np.nan)
    ended(bed, ControlFailed, "not finite")


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_a_reflex_is_a_failure_and_recovery_resumes_nothing(distro):
    bed = moving(distro=distro)
    bed.sim.faults = Faults(trip_reflex="cartesian_reflex")
    ended(bed, ControlFailed, smoothly=False)


def test_a_blocked_joint_is_named_and_does_not_leap_when_freed():
    bed = moving()
    bed.sim.faults = Faults(blocked_joint="panda_joint1")
    ended(bed, ControlFailed, "panda_joint1 is", smoothly=False)
    assert not bed.sim.reflex


def test_a_goal_that_another_client_cancels_gets_no_brake():
    bed = moving()
    bed.sim.cancel(bed.sim.controller.run.goal)
    ended(bed, ControlFailed, "no brake was sent", smoothly=False)
    assert len(bed.sent) == 1


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_an_arm_that_another_client_has_taken_is_not_pulled_back(distro):
    bed = moving(distro=distro)
    elsewhere = bed.sim.arm.position - 0.3 * np.eye(7)[0]
    bed.sim.follow(controller.Waypoints(NAMES, [controller.Point(1.0, elsewhere, np.zeros(7))]))
    ended(bed, ControlFailed, smoothly=False, within=3)
    assert len(bed.sent) == 1 and abs(bed.sim.arm.position - elsewhere).max() < 0.005


def test_a_rejected_goal_fails():
    bed = Testbed()
    bed.rejecting = 1
    bed.submit(move())
    ended(bed, ControlFailed, "rejected")


def stall(bed, seconds):
    """The world goes on without the executor, whose next look comes before it has read any of the news."""
    unread = bed._state, bed._reference
    with patch.object(bed.executor, "update"):
        bed.wait(seconds)
    bed._state, bed._reference = unread


@pytest.mark.parametrize("where", ["between two looks", "while the brake is planned"])
def test_a_stall_of_the_executor_does_not_turn_a_brake_into_a_halt_with_no_ramp(where):
    bed = moving()
    if where == "between two looks":
        stall(bed, 0.2)
        bed.executor.cancel("cancelled")
        stall(bed, 0.1)
        bed.executor.update()
    else:
        replanner = bed.executor.job.replanner
        with patch.object(
            replanner, "command", lambda now, plan=replanner.command: stall(bed, 0.2) or plan(now)
        ):
            bed.executor.cancel("cancelled")
    ended(bed, Cancelled, "braked along the path")
    assert not bed.cancels


def test_a_goal_that_is_accepted_too_late_is_cancelled():
    bed = Testbed()
    bed.outbound = 1.0
    bed.submit(move())
    bed.wait(0.1)
    bed.outbound = 0.002
    ended(bed, ControlFailed, "silent")
    assert bed.cancels and abs(bed.sim.arm.position - READY).max() < 1e-4


@pytest.mark.parametrize(("rejections", "error"), [(1, Cancelled), (9, ControlFailed)])
def test_a_rejected_brake_is_sent_again_and_then_the_goal_is_cancelled(rejections, error):
    bed = moving()
    bed.rejecting = rejections
    bed.executor.cancel("cancelled")
    ended(bed, error, smoothly=rejections == 1)
    assert bool(bed.cancels) == (rejections > 1) and bed.sim.arm.position[0] < 0.5


def test_a_box_on_the_rest_of_the_path_stops_the_arm_before_it():
    bed = moving(0.5, move(duration=1.6), max_speed=1.0)
    bed.change(AHEAD)
    assert len(bed.sent) == 2
    ended(bed, PathBlocked, "box")
    problem = oracle.Problem(oracle.panda(), AHEAD, Request(list(READY), JointGoal(list(READY))))
    assert min(problem.gap(row[3]) for row in bed.trace[::20]) > 0


def test_a_box_on_the_path_behind_the_arm_does_not_stop_it():
    assert Testbed(scene=BEHIND).run(move()).error is CertificationFailed
    bed = moving(3.5)
    bed.change(BEHIND)
    ended(bed, None, within=4)


def test_a_box_between_the_check_and_the_sending_means_no_motion():
    bed = Testbed()
    bed.submit(move())
    bed.change(AHEAD)
    ended(bed, PathBlocked)
    assert not bed.sent


@pytest.mark.parametrize("first", ["stop", "scene"])
def test_a_stop_is_never_reported_as_a_scene_change_which_invites_a_new_plan(first):
    bed = moving()
    events = [lambda: bed.executor.cancel("stop"), lambda: bed.change(AHEAD)]
    for event in events if first == "stop" else events[::-1]:
        event()
        bed.wait(0.02)
    ended(bed, Cancelled)


def test_a_scene_that_is_stale_or_unusable_brakes():
    bed = moving()
    bed.scene_problem = "no heartbeat"
    ended(bed, StaleScene, "no heartbeat")
    bed = moving()
    bed.change(Scene([Obstacle("ball", Sphere(0.1), "nowhere")]))
    ended(bed, StaleScene, "nowhere")


def test_the_asked_version_of_the_scene_is_waited_for():
    bed = Testbed()
    assert bed.run(move(), version=2).error is StaleScene
    bed.submit(move(turned(0.1), 0.5), version=2)
    bed.wait(0.3)
    assert not bed.sent
    bed.change(Scene())
    assert bed.finish().error is None
    bed.change(AHEAD)
    assert bed.run(move(start=turned(0.1)), version=2).error is PathBlocked


@pytest.mark.parametrize(
    ("change", "start", "error", "text"),
    [
        ({"states": False}, READY, StaleState, "stale"),
        ({"ahead": 5.0}, READY, StaleState, "use_sim_time"),
        ({"absent": "nothing serves it"}, READY, ControllerUnavailable, "nothing serves"),
        ({"scene_problem": "no scene"}, READY, StaleScene, "no scene"),
        ({}, turned(0.02, 2), NotAtStart, "panda_joint3"),
    ],
)
def test_nothing_is_sent_unless_all_is_ready(change, start, error, text):
    bed = Testbed()
    vars(bed).update(change)
    bed.wait(0.3)
    bed.submit(move(start=start))
    ended(bed, error, text)
    assert not bed.sent


def test_silent_fingers_may_be_anywhere_and_cause_a_warning():
    bed = Testbed(scene=Scene([box((0.307, 0, 0.487), (0.01, 0.01, 0.01), "bead")]))
    assert bed.run(move(READY, 0.1)).error is None and not bed.warnings
    bed.fingers = False
    assert "bead" in bed.run(move(READY, 0.1)).message and "not been heard" in bed.warnings[0]


def test_fingers_that_close_during_a_motion_are_checked_anew():
    bead = Scene([box((0.307, 0, 0.487), (0.004, 0.004, 0.004), "bead")])
    bed = moving(0.5, move(turned(0.3, 6)), scene=bead)
    bed.sim.gripper.command(0.0)
    ended(bed, PathBlocked, "bead")


def test_fingers_that_fall_silent_during_a_motion_brake():
    bed = moving(0.5)
    bed.other_joints = Mock(side_effect=StaleState("the fingers are stale"))
    ended(bed, ControlFailed, "fingers are stale")


def test_a_goals_own_obstacles_count_as_the_scenes_do():
    wall = box((0.307, 0.151, 0.56), (0.2, 0.02, 0.2))  # Within the hand's overshoot.

    def sent(shared, own):
        bed = Testbed(scene=shared, max_speed=1.0)
        bed.submit(move(turned(0.1), 0.1), extras=write_extras(shared, own))
        bed.wait(0.02)
        return bed.sent[0].duration if bed.sent else bed.outcomes[0].message

    free, near, touchable = Scene(), Scene([wall]), Scene([wall], contact_defaults={"box": True})
    assert sent(free, near) == sent(near, near) > sent(free, free) == sent(free, touchable)
    assert "the goal's box" in sent(Scene([box((2, 0, 0))]), Scene([box((0.307, 0.1, 0.56))]))


def test_a_goals_own_load_is_added_once_and_takes_nothing_away():
    def cup(z, weight):
        return HeldObject("cup", "panda_hand_tcp", Sphere(0.02, Pose((0, 0, z))), weight=weight)

    shared = Scene([box((1, 0, 0))], [cup(0.05, 1.0)])
    assert write_extras(shared, shared) == ""
    own = Scene(held=[cup(0.06, 1.5)], allowed=[("cup", "panda_link5"), ("box", "panda_link4")])
    both = with_extras(ROBOTS["panda"], shared, read_extras(write_extras(shared, own)))
    assert both.obstacles == shared.obstacles
    assert {item.name: item.weight for item in both.held} == {"cup": 1.0, "the goal's cup": 0.5}
    assert both.allowed == {("cup", "the goal's cup"), ("panda_link5", "the goal's cup")}


def test_a_paused_simulation_ends_the_goal_and_brakes_when_it_goes_on():
    bed = moving()
    bed.paused = True
    assert bed.finish(2).error is ControlFailed
    bed.paused = False
    bed.wait(1)
    ended(bed, ControlFailed, "braked")
    assert bed.sim.arm.position[0] < 0.4


def test_a_clock_that_jumps_back_cancels():
    bed = moving()
    bed.clock -= 100
    ended(bed, ControlFailed, "jumped", smoothly=False)
    assert len(bed.sent) == 1


def test_closing_brakes_and_refuses_further_goals():
    bed = moving()
    bed.executor.close()
    ended(bed, Cancelled, "shutting down")
    assert bed.run(move(start=bed.sim.arm.position)).error is Cancelled and len(bed.sent) == 2


def test_an_internal_error_brakes(monkeypatch):
    bed = moving()
    monkeypatch.setattr(scene_check, "with_fingers", lambda *_: 1 / 0)
    bed.change(Scene())
    assert "ZeroDivisionError" in bed.warnings.pop()
    ended(bed, InternalError, "braked")
