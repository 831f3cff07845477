"""Detours, goals that take over, and streamed targets, through the executor's core on the simulated arm."""

import json

import numpy as np
import oracle
import pytest
from testbed import READY, ROBOTS, Testbed, box, move, turned

from stride_ros import (
    ControllerProfile,
    JointGoal,
    Line,
    Obstacle,
    Pose,
    PoseGoal,
    Request,
    Scene,
    Sphere,
    Upright,
)
from stride_ros.errors import (
    Cancelled,
    ControlFailed,
    GoalInCollision,
    InvalidTrajectory,
    PathBlocked,
    StaleScene,
    UnknownName,
)
from stride_ros.execution.follow_job import FollowJob, Target, Twist
from stride_ros.formats.request.request_writer import write_request
from stride_ros.sim.waypoints import Point, Waypoints

DOWN = (1, 0, 0, 0)
GOAL = turned(2.2)


def tool(q):
    return oracle.panda().link_pose("panda_hand_tcp", q, (0.04, 0.04))


def least_gap(bed, scene):
    problem = oracle.Problem(oracle.panda(), scene, Request(list(READY), JointGoal(list(READY))))
    return min(problem.gap(row[3], 0.01) for row in bed.trace[::20])


def slowest(bed, first, last):
    """The least speed of the fastest joint, between two milliseconds."""
    return 1000 * abs(np.diff([row[3] for row in bed.trace[first:last]], axis=0)).max(axis=1).min()


def at(q, name="box"):
    return Scene([box(tool(q).translation + np.array([0, 0, 0.05]), name=name)])


def under_way(after=0.5, **freedom):
    bed = Testbed(max_speed=1.0)
    bed.submit(move(GOAL, 3.0), **freedom)
    bed.wait(after)
    return bed


@pytest.mark.parametrize("state_topic", [True, False])
def test_an_obstacle_that_appears_is_passed_without_a_stop(state_topic):
    bed, scene = Testbed(state_topic=state_topic), at(turned(1.3))
    request = Request(list(READY), JointGoal(list(GOAL)), 0.25, 0.25, keep=Upright(0.1))
    text = json.dumps(write_request(request, bed.robot))
    bed.submit(bed.planner.plan(Scene(), request).trajectory, replan=True, request=text)
    bed.wait(0.5)
    bed.change(scene)
    assert bed.finish().error is None and abs(bed.sim.arm.position - GOAL).max() < 0.01
    assert least_gap(bed, scene) > 0 and slowest(bed, 300, -700) > 0.1
    assert min(-tool(row[3]).rotation[2, 2] for row in bed.trace[::50]) > np.cos(0.105)
    speeds = 1000 * abs(np.diff([row[3] for row in bed.trace], axis=0)) / bed.robot.limits.velocity
    assert speeds.max() < 0.28
    bed.check_smooth()


def test_a_moving_obstacle_is_dodged_where_it_will_be():
    bed, velocity = under_way(0.3, replan=True), np.array([0, 0, -0.3])
    centre, shown = tool(turned(1.1)).translation - 1.2 * velocity, len(bed.trace)

    def ball(seconds, **motion):
        return Scene([Obstacle("ball", Sphere(0.06, Pose(centre + seconds * velocity)), **motion)])

    bed.change(ball(0, velocity=velocity))
    assert bed.finish().error is None
    request = Request(list(READY), JointGoal(list(READY)))
    for tick in range(shown, len(bed.trace), 60):
        assert (
            oracle.Problem(oracle.panda(), ball((tick - shown) / 1000), request).gap(bed.trace[tick][3], 0.01)
            > 0
        )


@pytest.mark.parametrize("clears", [True, False])
def test_a_blocked_goal_is_waited_for_but_not_for_ever(clears):
    bed = under_way(replan=True, max_wait=1.0)
    bed.change(blocked := at(GOAL))
    while bed.executor.job.commander.moving:
        bed.wait(0.05)
    bed.wait(0.7)
    assert bed.executor.job.progress.stage == "waiting" and least_gap(bed, blocked) > 0
    if clears:
        bed.change(Scene())
    assert bed.finish(5).error is (None if clears else GoalInCollision)
    position, _ = bed.sim.arm.position, bed.change(Scene())
    bed.wait(1)
    assert abs(bed.sim.arm.position - (GOAL if clears else position)).max() < 0.005


@pytest.mark.parametrize("replan", [False, True])
def test_an_obstacle_that_appears_too_late_to_be_avoided_is_no_success(replan):
    bed = under_way(1.5, replan=replan)
    behind = tool(bed.sim.arm.position - 0.03 * np.eye(7)[0]) * oracle.pin.SE3(
        np.eye(3), np.array([0, 0.1, -0.06])
    )
    bed.change(Scene([box(behind.translation, (0.01,) * 3)]))
    assert bed.finish().error is PathBlocked


def test_a_detour_has_to_keep_the_goals_constraint():
    def in_a_plane(cell, plan):
        if abs(plan.positions - READY)[:, 1:].max() > 0.01:
            raise InvalidTrajectory("that leaves the plane")

    bed = under_way(replan=True, max_wait=0.5, constraint=in_a_plane)
    bed.change(scene := at(turned(1.5)))
    assert "leaves the plane" in bed.finish().message and least_gap(bed, scene) > 0
    assert max(abs(row[3] - READY)[1:].max() for row in bed.trace) < 0.01


def test_a_goal_with_preempt_takes_over_in_mid_motion():
    bed, goal = under_way(1.2), turned(1.8) + 0.5 * np.eye(7)[1]
    request = Request(None, PoseGoal(tool(goal).translation), approach=Line((0, 0, -0.05)))
    bed.submit(move(goal, 2.0), preempt=True, request=json.dumps(write_request(request, bed.robot)))
    assert bed.outcomes == [(Cancelled, "another goal has taken over")]
    assert bed.finish().error is None and slowest(bed, 1000, 1500) > 0.3
    assert np.linalg.norm(tool(bed.sim.arm.position).translation - tool(goal).translation) < 0.003
    bed.check_smooth()


@pytest.mark.parametrize("moment", [0.0, 0.011, 0.02, 0.5, 3.05])
@pytest.mark.parametrize("stopping", [False, True])
def test_a_takeover_at_any_stage_gives_each_goal_one_result(moment, stopping):
    bed = under_way(moment)
    if stopping:
        bed.executor.cancel("cancelled")
    bed.submit(move(turned(-0.3), 0.5), preempt=True)
    bed.submit(move(turned(-0.5), 0.5), preempt=True)
    bed.finish()
    assert [ending.error for ending in bed.outcomes] == [Cancelled, Cancelled, None]
    assert abs(bed.sim.arm.position - turned(-0.5)).max() < 0.01
    bed.check_smooth()


def test_a_goal_that_has_taken_over_still_brakes_for_a_new_obstacle_or_a_scene_that_never_comes():
    bed = under_way()
    bed.submit(move(turned(2.4), 5.0), preempt=True)
    bed.wait(0.2)
    bed.change(scene := at(turned(1.5)))
    assert bed.finish().error is PathBlocked and least_gap(bed, scene) > 0
    bed = under_way()
    bed.submit(move(turned(-1.0)), version=7, preempt=True)
    assert bed.finish().error is StaleScene and 0.1 < bed.sim.arm.position[0] < 1.5


def test_an_arm_that_knows_of_a_newer_scene_brakes_before_it_reaches_what_that_may_hold():
    bed = under_way()
    ahead = bed.sim.arm.position[0] + 0.8 * bed.sim.arm.velocity[0]
    bed.submit(move(turned(-1.0)), version=7, preempt=True)
    assert bed.finish().error is StaleScene and bed.sim.arm.position[0] < ahead


def following(bed=None, preempt=False, **options):
    bed = bed or Testbed(max_speed=1.0)
    job = FollowJob(bed.executor.monitor, PoseGoal((0, 0, 0), DOWN), **options)
    bed.begin(job, preempt)
    return bed, job


def stream(bed, job, seconds, target):
    """Returns the tool's position after each of the targets, which `target` gives for each time."""
    places = []
    for cycle in range(round(seconds * 100)):
        job.hear(target(cycle / 100))
        bed.wait(0.01)
        places.append(tool(bed.sim.arm.position).translation.copy())
    return np.array(places)


def circle(time, told=False):
    angle = time / 0.75
    position = np.array([0.307 + 0.15 * np.sin(angle), 0.15 * (1 - np.cos(angle)), 0.487])
    return Target(
        PoseGoal(position, DOWN), 0.2 * np.array([np.cos(angle), np.sin(angle), 0]) if told else None
    )


@pytest.mark.parametrize(("told", "most"), [(False, 0.035), (True, 0.005)])
def test_a_moving_pose_is_chased_through_one_goal_of_the_controller(told, most):
    bed, job = following()
    places = stream(bed, job, 1.5, lambda time: circle(time, told))
    wanted = [circle(cycle / 100).goal.position for cycle in range(1, 151)]
    assert np.linalg.norm(places - wanted, axis=1)[70:].max() < most
    assert len(bed.sent) < 4 and len(bed.streamed) > 100
    bed.check_smooth()


def test_silence_brakes_and_the_next_target_moves_the_arm_again_until_the_goal_has_ended():
    bed, job = following(scales=(0.3, 0.3), max_silence=2.0)
    stream(bed, job, 0.3, lambda _: Target(JointGoal(list(GOAL))))
    bed.wait(1)
    assert job.progress.stage == "silent" and bed.sim.arm.position[0] < 0.5
    assert not job.hear(Target(JointGoal(list(GOAL)), age=0.3))
    stream(bed, job, 1.5, lambda _: Target(JointGoal(list(READY))))
    assert job.progress.stage == "arrived" and abs(bed.sim.arm.position - READY).max() < 0.01
    assert bed.finish(3).error is Cancelled
    stream(bed, job, 0.3, lambda _: Target(JointGoal(list(GOAL))))
    assert abs(bed.sim.arm.position - READY).max() < 0.01
    bed.check_smooth()


@pytest.mark.parametrize(("frame", "way"), [("", (0, 1, 0)), ("panda_hand_tcp", (0, -1, 0))])
def test_a_twist_moves_the_tool_in_a_line_and_zero_stops_it_where_it_is(frame, way):
    bed, job = following()
    places = stream(bed, job, 1.0, lambda _: Twist(np.array([0, 0.1, 0, 0, 0, 0]), frame))
    assert (places[-1] - places[49]) / 0.5 == pytest.approx(0.1 * np.array(way), abs=0.005)
    places = stream(bed, job, 0.6, lambda _: Twist(np.zeros(6)))
    assert (
        np.diff(places @ way).min() > -2e-4 and abs(places[-1] - tool(READY).translation) @ (1, 0, 1) < 0.002
    )
    assert abs(bed.sim.arm.velocity).max() < 0.02


@pytest.mark.parametrize("kind", ["twist", "pose"])
def test_a_stream_into_a_table_stops_short_and_comes_back(kind):
    def target(speed, top):
        if kind == "twist":
            return lambda _: Twist(np.array([0, 0, speed, 0, 0, 0]))
        return lambda time: Target(PoseGoal((0.307, 0, top + speed * time), DOWN))

    scene = Scene([box((0.4, 0, 0.4), (0.4, 0.4, 0.1), "table")])
    bed, job = following(Testbed(scene=scene))
    low = stream(bed, job, 1.3, target(-0.04, 0.487))[-1, 2]
    assert 0.0015 < least_gap(bed, scene) < 0.008 and bed.executor.job
    assert stream(bed, job, 1.3, target(0.04, 0.435))[-1, 2] > low + 0.015


def test_a_target_is_reached_round_an_obstacle_and_one_out_of_reach_is_waited_for():
    bed, job = following(Testbed(max_speed=1.0, scene=(scene := at(turned(0.8)))))
    stream(bed, job, 0.5, lambda _: Target(PoseGoal((2, 0, 0.5), DOWN)))
    assert job.progress.stage == "waiting" and job.progress.reason and not bed.sent
    stream(bed, job, 2.0, lambda _: Target(JointGoal(list(turned(1.6)))))
    assert job.progress.stage == "arrived" and least_gap(bed, scene) > 0


def test_a_stream_and_a_goal_take_over_from_each_other_and_a_bad_target_brakes():
    bed, job = following(under_way(0.8), preempt=True)
    stream(bed, job, 0.3, lambda _: Target(JointGoal(list(GOAL))))
    bed.submit(move(READY, 1.0, GOAL), preempt=True)
    assert [bed.finish().error, len(bed.outcomes)] == [None, 3]
    bed, job = following(bed)
    stream(bed, job, 0.3, lambda _: Target(JointGoal(list(GOAL))))
    job.hear(Target(PoseGoal((0, 0, 1), frame="nowhere")))
    assert bed.finish(2).error is UnknownName and bed.sim.arm.position[0] < 1.2
    bed.check_smooth()


@pytest.mark.parametrize("lost", [1, 2, 1000])
def test_streamed_commands_that_are_lost_do_not_jolt_the_arm_or_let_it_run_on(lost):
    bed, job = following()
    stream(bed, job, 0.4, lambda time: Target(JointGoal(list(turned(2 + time)))))
    bed.losing = lost
    stream(bed, job, 1.6, lambda _: Target(JointGoal(list(READY))))
    assert job.progress.stage == "arrived" and max(row[3][0] for row in bed.trace) < 1.3
    bed.check_smooth()


@pytest.mark.parametrize("how", ["cancel", "silence"])
def test_a_brake_that_a_streamed_command_overtakes_is_sent_again(how):
    bed, job = following(scales=(0.3, 0.3), timeout=0.015)
    bed.queued = 0.03
    stream(bed, job, 0.8, lambda time: Target(JointGoal(list(turned(2 + time / 10)))))
    if how == "cancel":
        bed.executor.cancel("cancelled")
    bed.wait(1.5)
    assert bed.sim.arm.position[0] < 0.8 and abs(bed.sim.arm.velocity).max() < 0.02
    assert bed.outcomes[-1].error is Cancelled if how == "cancel" else job.progress.stage == "silent"
    assert sum(motion.plan.duration < 0.3 for motion in bed.plans) == 2


def test_a_command_that_took_too_long_to_find_is_not_sent(monkeypatch):
    bed, job = following()
    stream(bed, job, 0.4, lambda _: Target(JointGoal(list(GOAL))))
    command, stalls = job.replanner.command, [0.07]

    def slowly(now):
        found, update, bed.executor.update = command(now), bed.executor.update, lambda: None
        bed.wait(stalls.pop() if stalls else 0)
        bed.executor.update = update
        return found

    monkeypatch.setattr(job.replanner, "command", slowly)
    stream(bed, job, 1.5, lambda _: Target(JointGoal(list(READY))))
    assert job.progress.stage == "arrived" and not stalls
    bed.check_smooth()


@pytest.mark.parametrize("moving", [False, True])
def test_a_stream_leaves_another_clients_trajectory_alone(moving):
    bed, job = following()
    stream(bed, job, 0.3 if moving else 1.2, lambda _: Target(JointGoal(list(turned(0.8)))))
    elsewhere = bed.sim.arm.position + 0.3 * np.eye(7)[1]
    bed.sim.publish(Waypoints(ROBOTS["panda"].joint_names, [Point(1.0, elsewhere, np.zeros(7))]))
    stream(bed, job, 0.15, lambda _: Target(JointGoal(list(turned(0.8)))))
    stream(bed, job, 0.2, lambda _: Target(JointGoal(list(READY))))
    assert bed.finish(3).error is ControlFailed
    bed.wait(1)
    assert abs(bed.sim.arm.position - elsewhere).max() < 0.003


def test_a_stream_does_not_undo_a_trajectory_that_has_yet_to_show():
    bed, job = following()
    stream(bed, job, 1.0, circle)
    bed.wait(0.004)  # For the last command to arrive.
    elsewhere = bed.sim.arm.position + 0.3 * np.eye(7)[1]
    bed.sim.publish(Waypoints(ROBOTS["panda"].joint_names, [Point(1.0, elsewhere, np.zeros(7))]))
    bed.published = bed.wall
    stream(bed, job, 0.5, lambda time: circle(1 + time))
    assert bed.finish(3).error is ControlFailed
    bed.wait(1)
    assert abs(bed.sim.arm.position - elsewhere).max() < 0.003


def test_a_controller_that_takes_positions_gets_the_plan_from_its_own_setpoint():
    bed = Testbed()
    bed.profile = ControllerProfile()
    for start, end in (0, 0.3), (0.3, 0):
        assert bed.run(move(turned(end), 2.0, turned(start))).error is None
    assert (bed.sent[0].positions[:, 1:] == READY[1:]).all()
    bed.check_smooth((1e-9, 1e-9))


@pytest.mark.parametrize("scale", [0.8, 1.2])
def test_gains_that_are_not_as_told_are_found_out(scale):
    bed = Testbed(max_speed=1.0)
    bed.sim.controller.stiffness, bed.sim.controller.damping = (
        scale * np.array(gains) for gains in (bed.profile.stiffness, bed.profile.damping)
    )
    plan = bed.planner.plan(Scene(), Request(list(READY), JointGoal(list(GOAL)))).trajectory
    assert bed.run(plan).error is None and not bed.sim.reflex
    assert max(abs(row[3] - READY)[1:].max() for row in bed.trace) < 0.004


def test_an_arm_that_is_dragged_on_is_slowed_along_its_path():
    bed, goal = Testbed(max_speed=1.0), GOAL + 0.9 * np.eye(7)[1]
    bed.submit(move(goal, 3.0))
    bed.wait(1.0)
    bed.sim.arm.friction[1, 1] = 20
    assert bed.finish().error is None and bed.plans[-1].arrival > 4
    along = bed.plans[-1].plan.positions - READY
    assert along[:, 1] == pytest.approx(along[:, 0] * 0.9 / 2.2)
