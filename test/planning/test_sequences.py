"""Sequences and blends keep their promises, as the oracle measures them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import oracle
import pytest
from gantry import gantry
from random_problems import random_problem
from trials import (
    BENCH,
    BLOCK,
    FINGERS,
    LEFT,
    READY,
    RIGHT,
    TABLE,
    WALL,
    changed,
    plan,
    planner,
    sequence,
    tool_pose,
)

from stride_ros import (
    Arc,
    Box,
    Dwell,
    GraspObject,
    HeldObject,
    JointGoal,
    Line,
    MoveTo,
    Obstacle,
    PassThrough,
    Planner,
    Pose,
    PoseGoal,
    ReleaseObject,
    Request,
    Scene,
    SequenceRequest,
    Sphere,
    State,
    Upright,
    errors,
)
from stride_ros.bench.breadth.tabletop import Tabletop
from stride_ros.bench.breadth.work import waypoints as crossings
from stride_ros.bench.cycles.jobs import stops
from stride_ros.planning.blending import blender
from stride_ros.planning.sequences.summary import summary
from stride_ros.trajectory.retiming import stretched

UP, DOWN = Line((0, 0, 0.1)), Line((0, 0, -0.1))


def at(x, y, z, yaw=0.0):
    return PoseGoal((x, y, z), (np.cos(yaw / 2), np.sin(yaw / 2), 0, 0))


def joints_at(*place):
    return tuple(planner().plan(Scene(), Request(READY, at(*place))).trajectory.positions[-1])


def trace(trajectory, tick=0.002):
    times = np.arange(0, trajectory.duration + tick, tick)
    return times, np.array([tool_pose(q).translation for q in trajectory.sample(times)])


def off_line(points, start, end):
    way = np.subtract(end, start)
    along = np.clip((points - start) @ way / (way @ way), 0, 1)
    return np.linalg.norm(points - start - along[:, None] * way, axis=1)


def test_a_lift_a_carry_and_a_lowering_are_one_quick_motion():
    request = Request(joints_at(0.45, -0.3, 0.15), JointGoal(joints_at(0.45, 0.3, 0.15)))
    lifted = plan(replace(request, retreat=UP, approach=DOWN), Scene([TABLE])).trajectory
    assert stops(lifted) == 0
    assert lifted.duration < 1.6 * plan(request, Scene([TABLE])).trajectory.duration


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("twist", ["plain", "slow", "capped", "heavy"])
def test_lines_flow_in_clutter(seed, twist):
    problem = random_problem(oracle.panda(), seed, "lines")
    load = HeldObject("load", "panda_hand_tcp", Box((0.02, 0.02, 0.02)), FINGERS, weight=3.0)
    options = {
        "slow": {"velocity_scale": 0.3, "acceleration_scale": 0.05},
        "capped": {"max_cartesian_speed": 0.4},
        "heavy": {"held": [load]},
    }
    assert stops(plan(replace(problem.request, **options.get(twist, {})), problem.scene).trajectory) == 0


def test_the_planner_s_own_lift_flows():
    block = HeldObject("block", "panda_hand_tcp", touch_links=FINGERS)
    scene = Scene([TABLE, replace(BLOCK, shapes=Box((0.04, 0.04, 0.06), Pose((0.5, -0.2, 0.03))))])
    request = Request(joints_at(0.5, -0.2, 0.04), at(0.5, 0.2, 0.04), held=[block])
    motion = planner().plan(scene, request).trajectory
    assert stops(motion) == 0
    assert trace(motion)[1][:, 2].max() > 0.045
    assert (
        oracle.Problem(oracle.panda(), replace(scene, allowed=[("table", "block")]), request).faults(motion)
        == []
    )


def test_an_approach_flows_from_a_moving_start_and_among_moving_obstacles():
    moving = Request(State(RIGHT, [0.8, 0, 0, 0.3, 0, 0, 0]), JointGoal(LEFT), approach=DOWN)
    assert stops(plan(moving, Scene([WALL])).trajectory) == 0
    ball = Obstacle("ball", Sphere(0.08, Pose((0.6, 0, 0.95))), velocity=(0, 0, -0.4))
    assert stops(plan(replace(moving, start=RIGHT, retreat=UP), Scene([ball])).trajectory) == 0


def test_lines_flow_into_a_motion_that_an_objective_chose():
    request = Request(RIGHT, JointGoal(LEFT), retreat=UP, approach=DOWN)
    result = plan(request, objective=PassThrough((0.5, 0, 0.6)))
    assert stops(result.trajectory) == 0
    assert np.linalg.norm(trace(result.trajectory)[1] - (0.5, 0, 0.6), axis=1).min() < 0.02


@pytest.mark.parametrize("radius", [0.0005, 0.004, 0.03])
def test_lines_are_held_outside_their_radii(radius):
    corners = [
        tool_pose(READY).translation,
        (0.45, 0, 0.4),
        (0.45, 0.15, 0.4),
        (0.4, 0.05, 0.3),
        (0.5, 0, 0.3),
    ]
    steps = [MoveTo(at(*corner), "line", blend_radius=radius) for corner in corners[1:]]
    [move] = sequence(steps).moves
    assert stops(move.trajectory) == 0
    assert move.trajectory.duration < sequence([replace(step, blend_radius=0) for step in steps]).duration
    points = trace(move.trajectory)[1]
    outside = np.linalg.norm(points[:, None] - np.array(corners[1:-1]), axis=2).min(axis=1) > radius
    assert np.min([off_line(points[outside], *ends) for ends in pairwise(corners)], axis=0).max() < 0.001
    passed = [tool_pose(q).translation for q in move.trajectory.sample(move.arrivals)]
    assert np.linalg.norm(np.subtract(passed, corners[1:]), axis=1).max() < max(radius, 0.001)


def test_each_step_keeps_its_own_speed_and_scales():
    steps = [
        MoveTo(at(0.4, -0.1, 0.2), blend_radius=0.01, velocity_scale=0.4, acceleration_scale=0.3),
        MoveTo(at(0.5, -0.1, 0.2), "line", speed=0.1, blend_radius=0.01),
        MoveTo(at(0.5, 0.1, 0.2), Arc(via=(0.6, 0, 0.2)), speed=0.25, blend_radius=0.01),
        MoveTo(JointGoal(READY)),
    ]
    [move] = sequence(steps).moves
    (times, points), (reached, lined, arced, _) = trace(move.trajectory), move.arrivals
    speeds, arm = np.linalg.norm(np.diff(points, axis=0), axis=1) / np.diff(times), oracle.panda()
    for begin, end, speed in (reached, lined, 0.1), (lined, arced, 0.25):
        assert speeds[(times[:-1] >= begin) & (times[1:] <= end)].max() <= speed
        assert speeds[(times[:-1] > begin + 0.15) & (times[1:] < end - 0.15)].min() > 0.98 * speed
    on_arc = points[(times > lined + 0.1) & (times < arced)] - (0.5, 0, 0.2)
    assert np.hypot(np.hypot(*on_arc.T[:2]) - 0.1, on_arc[:, 2]).max() < 0.001
    assert on_arc[:, 0].max() > 0.099
    for order, most in (1, 0.4 * arm.velocity), (2, 0.3 * arm.acceleration):
        assert (abs(move.trajectory.sample(times[times <= reached], order)) <= most).all()
    assert speeds[times[:-1] > arced].max() > 0.5


@pytest.mark.parametrize("arm", ["panda", "fr3"])
def test_free_moves_pass_their_joint_waypoints_around_an_obstacle(arm):
    waypoints = [RIGHT, LEFT, changed(j3=0.6), READY]
    steps = [MoveTo(JointGoal(q), blend_radius=0.02) for q in waypoints]
    [move] = sequence(steps, Scene([WALL]), using=planner(arm)).moves
    assert stops(move.trajectory) == 0
    assert np.linalg.norm(move.trajectory.sample(move.arrivals) - waypoints, axis=1).max() < 0.1


def test_many_crossings_of_a_thin_wall_take_few_attempts(monkeypatch):
    attempts, optimised = [], blender.optimised
    monkeypatch.setattr(blender, "optimised", lambda *given: attempts.append(1) or optimised(*given))
    query = crossings(Tabletop(planner(), np.random.default_rng(0)), 16, "free")
    request = replace(SequenceRequest.from_message(query.job.message), timeout=600)
    [move] = planner().plan_sequence(query.scene, request).moves
    assert len(attempts) <= 2 and stops(move.trajectory) == 0


@pytest.mark.parametrize("path", ["free", "line"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
def test_a_long_blend_is_mended_only_around_its_fault(path, share, monkeypatch):
    motions, certify = [], blender.certify

    def refuse_the_first(cell, motion, *given, **options):
        motions.append(motion)
        if len(motions) == 1:
            raise errors.CertificationFailed("planted", share * motion.duration)
        certify(cell, motion, *given, **options)

    start = joints_at(0.45, 0.2, 0.3)
    steps = [MoveTo(at(0.45, 0.2 * (-1) ** n, 0.3 + 0.01 * n), path, blend_radius=0.03) for n in range(1, 17)]
    monkeypatch.setattr(blender, "certify", refuse_the_first)
    [move] = sequence(steps, Scene([TABLE]), start, timeout=600).moves
    first, mended = motions[0], move.trajectory
    kept = (abs(first.positions[:, None] - mended.positions).max(axis=2) < 1e-6).any(axis=1)
    assert 0.5 < kept.mean() < 0.97 and stops(mended) == 0
    assert mended.duration == pytest.approx(first.duration, rel=0.02)


def test_radii_that_overlap_are_shrunk():
    [move] = sequence([MoveTo(at(0.5, y, 0.3), blend_radius=5) for y in (0.3, -0.3, 0.3)]).moves
    heights = trace(move.trajectory)[1][:, 1]
    assert heights.min() < 0 < heights[: heights.argmin()].max()


def test_a_cycle_stops_only_for_the_gripper_and_the_dwell():
    steps = [
        MoveTo([at(2, 0, 0), at(0.5, -0.2, 0.04)], approach=DOWN, blend_radius=0.05),
        GraspObject("block", 0.04, mass=0.3),
        MoveTo(at(0.4, 0.3, 0.04), retreat=UP, approach=DOWN, keep=Upright(0.05)),
        Dwell(0.25),
        ReleaseObject(),
        MoveTo(UP, blend_radius=0.02),
        MoveTo(JointGoal("ready")),
    ]
    found = sequence(steps)
    reach, grasp, carry, dwell, release, leave = found.moves
    assert [stops(move.trajectory) for move in (reach, carry, leave)] == [0, 0, 0]
    assert found.goal_indices[0] == 1
    assert (grasp.command, grasp.width, release.command, dwell.trajectory.duration) == (
        "grasp",
        0.04,
        "open",
        0.25,
    )
    assert [(item.name, item.weight) for item in carry.before.held] == [("block", 0.3)]
    assert carry.before.joints["panda_finger_joint1"] == pytest.approx(0.02)
    assert not leave.before.held
    [block] = next(item.shapes for item in leave.before.obstacles if item.name == "block")
    assert block.pose.position == pytest.approx((0.4, 0.3, 0.0302), abs=2e-4)
    downs = [-tool_pose(q).rotation[2, 2] for q in carry.trajectory.sample(np.arange(0, 2, 0.005))]
    assert min(downs) > np.cos(0.05)


def test_what_is_held_at_the_start_can_be_released():
    held = HeldObject("block", "panda_hand_tcp", touch_links=FINGERS)
    found = sequence([MoveTo(UP), ReleaseObject(), MoveTo(UP)], start=joints_at(0.5, -0.2, 0.04), held=[held])
    [block] = next(item.shapes for item in found.moves[-1].after.obstacles if item.name == "block")
    assert block.pose.position[2] == pytest.approx(0.1302, abs=2e-4)


def test_a_goal_is_chosen_for_the_moves_after_it():
    near, on_the_way = at(0.35, -0.15, 0.45), at(0.3, 0.3, 0.4)
    first = MoveTo([near, on_the_way])
    assert sequence([first]).goal_indices == (0,)
    assert sequence([first, MoveTo(JointGoal(changed(j1=2.0)))]).goal_indices == (1, 0)


def test_a_configuration_is_chosen_for_the_lines_after_it():
    first, line = MoveTo(PoseGoal((0.5, 0, 0.5))), MoveTo(Line((0.35, 0, 0)))
    with pytest.raises(errors.LineBlocked):
        sequence([line], start=tuple(sequence([first]).trajectories[0].positions[-1]))
    assert len(sequence([first, line]).moves) == 2


def test_a_line_to_a_joint_goal_ends_at_those_joints():
    goal = changed(j1=0.4, j3=0.3, j4=-2.0)
    motion = plan(Request(READY, JointGoal(goal), path="line")).trajectory
    assert off_line(trace(motion)[1], tool_pose(READY).translation, tool_pose(goal).translation).max() < 0.001
    with pytest.raises(errors.LineBlocked, match="another configuration"):
        plan(Request(changed(j7=-2.8), JointGoal(changed(j7=-2.8 + 2 * np.pi - 0.6, j4=-2.2)), path="line"))


def test_a_waypoint_within_the_clearance_is_a_stop_that_the_summary_names():
    places = (0.4, 0, 0.1), (0.4, 0, 0.012), (0.4, 0.1, 0.012), (0.4, 0.1, 0.1)
    steps = [MoveTo(at(*place), "line", blend_radius=0.002) for place in places]
    found = planner().plan_sequence(BENCH, request := SequenceRequest(READY, steps))
    assert summary(request, found).count("no blend could be certified") == len(found.moves) - 1 > 0
    assert len(Planner(clearance=0.001).plan_sequence(BENCH, request).moves) == 1


def test_steps_that_go_nowhere_are_passed():
    there = MoveTo(at(0.4, 0, 0.3), "line", blend_radius=0.02)
    [move] = sequence([MoveTo(JointGoal(READY), blend_radius=0.1), there, there, MoveTo(UP)]).moves
    assert move.arrivals[0] == 0 < move.arrivals[1] == move.arrivals[2] < move.arrivals[3]
    assert sequence([MoveTo(JointGoal(READY))]).duration == 0


def test_an_arm_with_sliding_joints_and_no_fingers():
    using = Planner(gantry(), None, warm_for=())
    count = len(using.robot.joint_names)
    steps = [MoveTo(JointGoal([q] * count), blend_radius=0.02) for q in (0.3, 0.2)]
    steps[1] = replace(steps[1], goal=JointGoal([0.35, *[0.0] * (count - 1)]))
    move, release = using.plan_sequence(
        Scene(), SequenceRequest([0] * count, [*steps, ReleaseObject()])
    ).moves
    assert (stops(move.trajectory), release.command) == (0, "open")


@pytest.mark.parametrize(
    ("step", "kind", "text"),
    [
        (MoveTo(at(2, 0, 0), name="far"), errors.Unreachable, r"step 1 \(far\): no joint positions"),
        (MoveTo(at(0.5, 0, -0.02)), errors.GoalInCollision, r"step 1 \(free move\): .* table"),
        (MoveTo(Line((0, 0, -0.3))), errors.LineBlocked, r"step 1 \(line\): .* too close to table"),
        (MoveTo(at(0.5, 0, 0.2), Arc(via=(0.45, 0, 0.2))), errors.InvalidInput, r"\(arc\): .* one line"),
        (MoveTo(PoseGoal((0, 0, 1), link="nose"), "line"), errors.UnknownName, "no link 'nose'"),
        (GraspObject("block", 0.04), errors.GraspMissed, r"step 1 \(grasp\): 'block' is at least"),
        (GraspObject("blob", 0.04), errors.UnknownName, "blob"),
        (GraspObject("block", 0.2), errors.InvalidInput, "at most 0.08 m"),
    ],
)
def test_a_failure_names_its_step(step, kind, text):
    with pytest.raises(kind, match=text) as caught:
        sequence([MoveTo(at(0.4, 0, 0.2), blend_radius=0.01), step, MoveTo(JointGoal(READY))])
    assert caught.value.step == 1
    assert "table" not in text or caught.value.pair[1] == "table"


def test_a_sequence_can_be_cancelled_and_refuses_moving_obstacles():
    request = SequenceRequest(READY, [MoveTo(UP, blend_radius=0.01), MoveTo(JointGoal(LEFT))])
    stages = []
    with pytest.raises(errors.Cancelled):
        planner().plan_sequence(
            BENCH, request, on_stage=stages.append, should_stop=lambda: "refining" in stages
        )
    with pytest.raises(errors.Unsupported, match="moving obstacles"):
        planner().plan_sequence(Scene([replace(BLOCK, velocity=(0, 0, 1))]), request)


@pytest.mark.parametrize(
    "make",
    [
        lambda: MoveTo(at(0, 0, 1), blend_radius=-1),
        lambda: MoveTo(at(0, 0, 1), "spline"),
        lambda: MoveTo(at(0, 0, 1), speed=0),
        lambda: MoveTo(at(0, 0, 1), "line", approach=UP),
        lambda: MoveTo([at(0, 0, 1), at(0, 1, 1)], "line"),
        lambda: MoveTo(UP, Arc(via=(0, 0, 0))),
        lambda: Arc(),
        lambda: Dwell(float("nan")),
        lambda: GraspObject("", 0.04),
        lambda: SequenceRequest(READY, []),
        lambda: SequenceRequest(READY, [at(0, 0, 1)]),
        lambda: SequenceRequest(READY, [Dwell(1)] * 1001),
    ],
)
def test_bad_steps_are_refused(make):
    with pytest.raises(errors.InvalidInput):
        make()


def test_a_blend_that_is_slower_than_stopping_is_not_taken(monkeypatch):
    steps, optimised = [MoveTo(JointGoal(q)) for q in (RIGHT, LEFT, READY)], blender.optimised
    stopping = sequence(steps, Scene(), timeout=600).duration

    def dawdling(*given):
        motion, spline = optimised(*given)
        return stretched(motion, 2.0), spline

    monkeypatch.setattr(blender, "optimised", dawdling)
    blended = sequence([replace(step, blend_radius=0.05) for step in steps], Scene(), timeout=600)
    assert blended.duration == pytest.approx(stopping)
