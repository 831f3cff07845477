"""The supervisor's races and faults, on the simulated arm and a clock of the test's own."""

import numpy as np
import oracle
import pytest
from sim_rig import READY, ROBOTS, Rig, box, move, turned

from stride_ros import HeldObject, JointGoal, Obstacle, Pose, Request, Scene, Sphere
from stride_ros.execution import run
from stride_ros.execution.ports import Code
from stride_ros.formats.live.extras import read_extras, with_extras, write_extras
from stride_ros.sim import waypoints as controller
from stride_ros.sim.faults import Faults

NAMES = ROBOTS["panda"].joint_names
AHEAD, BEHIND = Scene([box((0.05, 0.35, 0.5))]), Scene([box((0.307, -0.1, 0.56), (0.05, 0.05, 0.05))])


def moving(after=2.0, points=None, **options):
    rig = Rig(**options)
    rig.submit(points or move(duration=6.0))
    rig.wait(after)
    assert rig.supervisor.job
    return rig


def ended(rig, code, text="", smoothly=True, within=1.5):
    """Check the one outcome, and that the arm then stays where it is."""
    outcome = rig.finish(within)
    assert (outcome.code, text in outcome.message) == (code, True), outcome
    if smoothly:
        steps = abs(np.diff([row[1] for row in rig.trace], axis=0))
        assert (steps * 1000 <= 0.91 * rig.robot.limits.acceleration).all(), "the setpoint's velocity jumps"
        assert not rig.sim.reflex
    position, sent, count = rig.sim.arm.position, len(rig.sent), len(rig.outcomes)
    rig.sim.faults, rig.states, rig.feedback = Faults(), True, True
    rig.sim.recover()
    rig.wait(1)
    assert abs(rig.sim.arm.position - position).max() < 0.005, "the arm moved on"
    assert (len(rig.sent), len(rig.outcomes)) == (sent, count)
    return outcome


def test_a_cancel_brakes_and_only_then_ends():
    rig = moving(1.0, move())
    rig.supervisor.stop("cancelled")
    assert len(rig.sent) == 2 and not rig.outcomes
    ended(rig, Code.PREEMPTED, "braked along the path")
    assert rig.sim.arm.position[0] < 0.2 and not rig.cancels


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_a_cancel_at_speed_is_a_ramp(distro):
    rig = moving(0.1, move(turned(2.5), 2.5), max_speed=1.0, distro=distro)
    while rig.sim.arm.velocity[0] < 1.5:
        rig.wait(0.01)
    rig.supervisor.stop("cancelled")
    ended(rig, Code.PREEMPTED, "braked along the path")


@pytest.mark.parametrize("moment", [0, 0.009, 0.011, 0.013, 0.016, 0.03, 0.08, 0.3, 0.49, 0.53, 0.56])
@pytest.mark.parametrize(("outbound", "inbound"), [(0.002, 0.002), (0.03, 0.002), (0.002, 0.12)])
def test_a_cancel_at_any_stage_over_a_slow_link(moment, outbound, inbound):
    rig = Rig(max_speed=1.0)
    rig.outbound, rig.inbound = outbound, inbound
    rig.submit(move(turned(0.3), 0.5))
    rig.wait(moment)
    rig.supervisor.stop("cancelled")
    ended(rig, Code.PREEMPTED)
    assert bool(rig.sent) == (moment > 0.01)


@pytest.mark.parametrize("ahead", [-0.15, 0.15])
def test_a_driver_whose_clock_differs_still_brakes_smoothly(ahead):
    rig = moving(ahead=ahead)
    rig.supervisor.stop("cancelled")
    ended(rig, Code.PREEMPTED, "braked")


def test_a_second_cancel_sends_no_second_brake():
    rig = moving()
    for _ in range(20):
        rig.supervisor.stop("cancelled")
        rig.wait(0.005)
    ended(rig, Code.PREEMPTED)
    assert len(rig.sent) == 2


def test_new_goals_do_not_dent_a_motion():
    rig = moving(0.5)
    for _ in range(4):
        rig.submit(move(turned(-1)))
        assert rig.outcomes.pop().code == Code.CONTROL_FAILED
        rig.wait(1)
    ended(rig, Code.SUCCESS, within=3)
    assert len(rig.sent) == 1


def test_withheld_results_cause_no_hang():
    rig = moving()
    rig.sim.faults = Faults(withhold_result=True)
    rig.supervisor.stop("cancelled")
    ended(rig, Code.PREEMPTED)
    rig.sim.faults = Faults(withhold_result=True)
    assert rig.run(move(READY, 2.0, rig.sim.arm.position)).code == Code.SUCCESS


def test_success_short_of_the_goal_names_the_joint():
    rig = moving(0.5, move(turned(0.5, 1), 2.0))
    rig.sim.faults = Faults(stop_short="panda_joint2")
    outcome = ended(rig, Code.CONTROL_FAILED, "panda_joint2 is 0.", smoothly=False, within=3)
    assert "reported success" in outcome.message


def test_a_silent_controller_and_silent_states_end_the_goal_for_good():
    rig = moving()
    rig.sim.faults, rig.states = Faults(silent_controller=True), False
    ended(rig, Code.CONTROL_FAILED, "NOT seen to come to rest", smoothly=False)


@pytest.mark.parametrize(("what", "text"), [("states", "stale"), ("feedback", "silent")])
def test_one_silence_brakes_along_the_path(what, text):
    rig = moving()
    setattr(rig, what, False)
    assert "braked along the path" in ended(rig, Code.CONTROL_FAILED, text).message


def test_a_state_that_is_not_finite_brakes():
    rig = moving()
    rig.arm = lambda: rig._state._replace(q=READY * np.nan)
    ended(rig, Code.CONTROL_FAILED, "not finite")


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_a_reflex_is_a_failure_and_recovery_resumes_nothing(distro):
    rig = moving(distro=distro)
    rig.sim.faults = Faults(trip_reflex="cartesian_reflex")
    ended(rig, Code.CONTROL_FAILED, smoothly=False)


def test_a_blocked_joint_is_named_and_does_not_leap_when_freed():
    rig = moving()
    rig.sim.faults = Faults(blocked_joint="panda_joint1")
    ended(rig, Code.CONTROL_FAILED, "panda_joint1 is", smoothly=False)
    assert not rig.sim.reflex


def test_a_goal_that_another_client_cancels_gets_no_brake():
    rig = moving()
    rig.sim.cancel(rig.sim.controller.run.goal)
    ended(rig, Code.CONTROL_FAILED, "no brake was sent", smoothly=False)
    assert len(rig.sent) == 1


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_an_arm_that_another_client_has_taken_is_not_pulled_back(distro):
    rig = moving(distro=distro)
    elsewhere = rig.sim.arm.position - 0.3 * np.eye(7)[0]
    rig.sim.follow(controller.Waypoints(NAMES, [controller.Point(1.0, elsewhere, np.zeros(7))]))
    ended(rig, Code.CONTROL_FAILED, smoothly=False, within=3)
    assert len(rig.sent) == 1 and abs(rig.sim.arm.position - elsewhere).max() < 0.005


def test_a_rejected_goal_fails():
    rig = Rig()
    rig.rejecting = 1
    rig.submit(move())
    ended(rig, Code.CONTROL_FAILED, "rejected")


def test_a_goal_that_is_accepted_too_late_is_cancelled():
    rig = Rig()
    rig.outbound = 1.0
    rig.submit(move())
    rig.wait(0.1)
    rig.outbound = 0.002
    ended(rig, Code.CONTROL_FAILED, "silent")
    assert rig.cancels and abs(rig.sim.arm.position - READY).max() < 1e-4


@pytest.mark.parametrize(("rejections", "code"), [(1, Code.PREEMPTED), (9, Code.CONTROL_FAILED)])
def test_a_rejected_brake_is_sent_again_and_then_the_goal_is_cancelled(rejections, code):
    rig = moving()
    rig.rejecting = rejections
    rig.supervisor.stop("cancelled")
    ended(rig, code, smoothly=rejections == 1)
    assert bool(rig.cancels) == (rejections > 1) and rig.sim.arm.position[0] < 0.5


def test_a_box_on_the_rest_of_the_path_stops_the_arm_before_it():
    rig = moving(0.5, move(duration=1.6), max_speed=1.0)
    rig.change(AHEAD)
    assert len(rig.sent) == 2
    ended(rig, Code.BLOCKED, "box")
    problem = oracle.Problem(oracle.panda(), AHEAD, Request(list(READY), JointGoal(list(READY))))
    assert min(problem.gap(row[3]) for row in rig.trace[::20]) > 0


def test_a_box_on_the_path_behind_the_arm_does_not_stop_it():
    assert Rig(scene=BEHIND).run(move()).code == Code.INVALID_PLAN
    rig = moving(3.5)
    rig.change(BEHIND)
    ended(rig, Code.SUCCESS, within=4)


def test_a_box_between_the_check_and_the_sending_means_no_motion():
    rig = Rig()
    rig.submit(move())
    rig.change(AHEAD)
    ended(rig, Code.BLOCKED)
    assert not rig.sent


@pytest.mark.parametrize("first", ["stop", "scene"])
def test_a_stop_is_never_reported_as_a_scene_change_which_invites_a_new_plan(first):
    rig = moving()
    events = [lambda: rig.supervisor.stop("stop"), lambda: rig.change(AHEAD)]
    for event in events if first == "stop" else events[::-1]:
        event()
        rig.wait(0.02)
    ended(rig, Code.PREEMPTED)


def test_a_scene_that_is_stale_or_unusable_brakes():
    rig = moving()
    rig.scene_problem = "no heartbeat"
    ended(rig, Code.SCENE_STALE, "no heartbeat")
    rig = moving()
    rig.change(Scene([Obstacle("ball", Sphere(0.1), "nowhere")]))
    ended(rig, Code.SCENE_STALE, "nowhere")


def test_the_asked_version_of_the_scene_is_waited_for():
    rig = Rig()
    assert rig.run(move(), version=2).code == Code.SCENE_STALE
    rig.submit(move(turned(0.1), 0.5), version=2)
    rig.wait(0.3)
    assert not rig.sent
    rig.change(Scene())
    assert rig.finish().code == Code.SUCCESS
    rig.change(AHEAD)
    assert rig.run(move(start=turned(0.1)), version=2).code == Code.BLOCKED


@pytest.mark.parametrize(
    ("change", "start", "code", "text"),
    [
        ({"states": False}, READY, Code.STATE_STALE, "stale"),
        ({"ahead": 5.0}, READY, Code.STATE_STALE, "use_sim_time"),
        ({"absent": "nothing serves it"}, READY, Code.CONTROL_FAILED, "nothing serves"),
        ({"scene_problem": "no scene"}, READY, Code.SCENE_STALE, "no scene"),
        ({}, turned(0.02, 2), Code.START_INVALID, "panda_joint3"),
    ],
)
def test_nothing_is_sent_unless_all_is_ready(change, start, code, text):
    rig = Rig()
    vars(rig).update(change)
    rig.wait(0.3)
    rig.submit(move(start=start))
    ended(rig, code, text)
    assert not rig.sent


def test_silent_fingers_may_be_anywhere_and_cause_a_warning():
    rig = Rig(scene=Scene([box((0.307, 0, 0.487), (0.01, 0.01, 0.01), "bead")]))
    assert rig.run(move(READY, 0.1)).code == Code.SUCCESS and not rig.warnings
    rig.fingers = False
    assert "bead" in rig.run(move(READY, 0.1)).message and "not been heard" in rig.warnings[0]


def test_fingers_that_close_during_a_motion_are_checked_anew():
    bead = Scene([box((0.307, 0, 0.487), (0.004, 0.004, 0.004), "bead")])
    rig = moving(0.5, move(turned(0.3, 6)), scene=bead)
    rig.sim.gripper.command(0.0)
    ended(rig, Code.BLOCKED, "bead")


def test_fingers_that_fall_silent_during_a_motion_brake():
    rig = moving(0.5)
    rig.others = lambda: "the fingers are stale"
    ended(rig, Code.CONTROL_FAILED, "fingers are stale")


def test_a_goals_own_obstacles_count_as_the_scenes_do():
    wall = box((0.307, 0.151, 0.56), (0.2, 0.02, 0.2))  # Within the hand's overshoot.

    def sent(shared, own):
        rig = Rig(scene=shared, max_speed=1.0)
        rig.submit(move(turned(0.1), 0.1), extras=write_extras(shared, own))
        rig.wait(0.02)
        return rig.sent[0].duration if rig.sent else rig.outcomes[0].message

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
    rig = moving()
    rig.paused = True
    assert rig.finish(2).code == Code.CONTROL_FAILED
    rig.paused = False
    rig.wait(1)
    ended(rig, Code.CONTROL_FAILED, "braked")
    assert rig.sim.arm.position[0] < 0.4


def test_a_clock_that_jumps_back_cancels():
    rig = moving()
    rig.clock -= 100
    ended(rig, Code.CONTROL_FAILED, "jumped", smoothly=False)
    assert len(rig.sent) == 1


def test_closing_brakes_and_refuses_further_goals():
    rig = moving()
    rig.supervisor.close()
    ended(rig, Code.PREEMPTED, "shutting down")
    assert rig.run(move(start=rig.sim.arm.position)).code == Code.PREEMPTED and len(rig.sent) == 2


def test_an_internal_error_brakes(monkeypatch):
    rig = moving()
    monkeypatch.setattr(run, "present_cell", lambda *_: 1 / 0)
    rig.change(Scene())
    assert "ZeroDivisionError" in rig.warnings.pop()
    ended(rig, Code.FAILURE, "braked")
