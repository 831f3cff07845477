"""Plans from a moving state and among moving obstacles, under the oracle's eye."""

import json
from dataclasses import replace

import numpy as np
import oracle
import pytest
from physics import curve_of
from trials import (
    LEFT,
    MIDWAY,
    READY,
    RIGHT,
    SWING,
    WALL,
    changed,
    plan,
    planner,
    stride,
    tool_pose,
    violation,
)

from stride_ros import (
    Box,
    HeldObject,
    JointGoal,
    Line,
    Obstacle,
    Pose,
    PoseGoal,
    Request,
    Scene,
    Sphere,
    State,
    errors,
)
from stride_ros.formats.request.request_writer import write_request
from stride_ros.formats.scene.scene_writer import write_scene
from stride_ros.planning.states import reachable_bounds, start_cell

NAMES = oracle.panda().joint_names
SPEEDS = (1.5, -0.5, 0.3, 0.8, -1.0, 0.0, 2.0)


def ball(centre=MIDWAY, **motion):
    return Obstacle("ball", Sphere(0.05, Pose(centre)), **motion)


def least_gap(obstacle, trajectory):
    """The oracle's least distance from a moving obstacle, less its growing margin."""
    gaps = []
    for time in np.linspace(0, trajectory.duration, 60):
        [shape] = obstacle.shapes
        then = replace(shape, pose=Pose(np.multiply(obstacle.velocity, time)) * shape.pose)
        problem = oracle.Problem(oracle.panda(), Scene([Obstacle("ball", then)]), SWING)
        problem.pairs = [pair for pair in problem.pairs if pair[0].name == "ball"]
        gaps.append(problem.gap(curve_of(trajectory)(time), 0.3) - obstacle.margin_rate * time)
    return min(gaps)


@pytest.mark.parametrize("robot", ["panda", "fr3"])
@pytest.mark.parametrize("seed", range(4))
def test_a_plan_continues_a_motion_exactly(robot, seed):
    using, scene, random = planner(robot), Scene([WALL]), np.random.default_rng(seed)
    running = using.plan(scene, SWING).trajectory
    state = State(*(running.sample(time := 0.15 + 0.2 * seed, order) for order in range(3)))
    goal = PoseGoal(random.uniform((0.3, -0.5, 0.45), (0.6, 0.5, 0.6)), (1, 0, 0, 0))
    trajectory = plan(Request(state, goal), scene, using=using, seed=seed).trajectory
    assert (trajectory.accelerations[0] == running.sample(time, 2)).all()


def test_going_on_is_quicker_than_starting_from_rest_and_turning_back_is_slower():
    ahead, rest, back = (
        plan(Request(State(RIGHT, {"panda_joint1": speed}), SWING.goal)).trajectory.duration
        for speed in (2.0, 0.0, -2.0)
    )
    assert ahead < rest - 0.04 and rest + 0.15 < back < rest + 0.3


def stops_on_the_way(request):
    trajectory = plan(request, using=planner("fr3")).trajectory
    return abs(trajectory.velocities[1:-1]).max(axis=1).min() < 1e-9


@pytest.mark.parametrize("joint", [0, 2, 4, 6])
def test_an_fr3_goes_on_to_a_goal_where_its_speed_envelope_is_narrow(joint):
    running = planner("fr3").plan(Scene(), SWING).trajectory
    state = State(*(running.sample(0.1 + 0.1 * joint, order) for order in range(3)))
    lower, upper = reachable_bounds(start_cell(planner("fr3").robot, Scene(), READY, ()).space.arm.joints)
    for bound in lower[joint] + 0.004, upper[joint] - 0.004:
        assert not stops_on_the_way(Request(state, JointGoal(changed(LEFT, **{f"j{joint + 1}": bound}))))


@pytest.mark.parametrize(
    ("positions", "velocities", "goal"),
    [
        (
            (0.3, -1, 0.4, -1, -0.2, 3.3, -0.3),
            (2.5, -0.9, -2, 1, -1.4, 0.8, 1.2),
            (1.7, 0.5, -0.8, -0.8, -2.7, 2.3, -0.8),
        ),
        (
            (-0.4, 0.9, -1, -1.5, -1.3, 1.4, 1.1),
            (1.9, 0.5, 2.1, 1, 1.1, 1.2, -1.4),
            (-2.4, 1.3, 2, -0.2, 2, 4.2, 2.9),
        ),
    ],
)
def test_an_arm_goes_on_with_a_load_that_takes_most_of_its_torque(positions, velocities, goal):
    load = HeldObject("load", "fr3_hand_tcp", Sphere(0.01, Pose((0, 0, 0.05))), weight=2.5)
    assert not stops_on_the_way(Request(State(positions, velocities), JointGoal(goal), held=[load]))


def test_an_arm_goes_on_under_a_speed_cap():
    state = State((0.6, -1.4, 0, -1.5, -2.1, 2.9, -1.5), (-0.3, 0.1, 0.5, -0.1, 0, 0.2, -0.1))
    goal = JointGoal((1.3, 0.6, 1.3, -0.8, -1.8, 0.7, -0.4))
    assert not stops_on_the_way(Request(state, goal, max_cartesian_speed=0.5))


@pytest.mark.parametrize(
    ("robot", "start", "text"),
    [
        ("fr3", State((2.7, *READY[1:]), {"fr3_joint1": 2}), "fr3_joint1 is 2, past the lower limit"),
        ("panda", State((0, 1.5, 0, -0.3, 0, 2, 0), (2, 1.5, 0, 0, 0, 0, 0)), "the flange's speed limit"),
    ],
)
def test_a_start_that_is_too_fast_for_its_place_is_named(robot, start, text):
    with pytest.raises(errors.StartOutOfBounds, match=text):
        planner(robot).plan(Scene(), Request(start, SWING.goal))


def test_a_moving_start_keeps_an_approach():
    plan(Request(State(READY, SPEEDS), SWING.goal, approach=Line((0, 0, -0.08))), Scene([WALL]))


@pytest.mark.parametrize(
    ("request_", "error", "text"),
    [
        (
            Request(State(READY, {"panda_joint2": 2.3}), SWING.goal),
            errors.StartOutOfBounds,
            "panda_joint2 is 2.3",
        ),
        (Request(State(READY, SPEEDS), SWING.goal, 0.5), errors.StartOutOfBounds, "past its limit"),
        (Request(State(READY, (1, 2)), SWING.goal), errors.InvalidInput, "7 joints"),
        (Request(State(READY, SPEEDS), SWING.goal, retreat=Line((0, 0, 0.1))), errors.Unsupported, "at rest"),
        (
            Request(State((2.88, *READY[1:]), {"panda_joint1": 2}), SWING.goal),
            errors.NoPathFound,
            "panda_joint1",
        ),
    ],
)
def test_a_start_that_cannot_be_continued_is_refused(request_, error, text):
    with pytest.raises(error, match=text):
        planner().plan(Scene(), request_)


@pytest.mark.parametrize("seed", range(6))
def test_the_certificate_sees_a_moving_obstacle_where_it_will_be(seed):
    random, swing = np.random.default_rng(seed), planner().plan(Scene(), SWING).trajectory
    velocity, offset = random.normal(0, 1, 3), random.normal(0, 0.1, 3)
    box = Box((0.02, 0.1, 0.05), Pose(MIDWAY + offset - velocity * swing.duration / 2, random.normal(size=4)))
    obstacle = Obstacle("ball", box, velocity=velocity, margin_rate=0.03 * (seed % 2))
    gap = least_gap(obstacle, swing)
    failure = violation(start_cell(planner().robot, Scene([obstacle]), RIGHT, ()), swing)
    assert abs(gap - 0.005) > 0.005 and bool(failure) == (gap < 0.005)


@pytest.mark.parametrize("margin_rate", [0.0, 0.05])
def test_a_plan_avoids_an_obstacle_that_will_cross_it(margin_rate):
    crossing = ball(np.add(MIDWAY, (0.25, 0, 0)), velocity=(-0.5, 0, 0), margin_rate=margin_rate)
    assert least_gap(crossing, planner().plan(Scene(), SWING).trajectory) < 0
    trajectory = planner().plan(Scene([crossing]), SWING).trajectory
    assert least_gap(crossing, trajectory) >= 0.005
    assert oracle.Problem(oracle.panda(), Scene(), SWING).faults(trajectory) == []


def test_an_obstacle_that_will_have_left_costs_nothing():
    assert planner().plan(Scene([ball(velocity=(2, 0, 0))]), SWING).source == "direct"


def test_a_goal_is_reached_once_an_obstacle_has_left_it():
    leaving = ball(tool_pose(LEFT).translation, velocity=(0, 0, -0.04))
    trajectory = planner().plan(Scene([leaving]), SWING).trajectory
    assert least_gap(leaving, trajectory) >= 0.005 and trajectory.duration < 2.5
    with pytest.raises(errors.GoalInCollision, match="ball"):
        planner().plan(Scene([replace(leaving, velocity=(0, 0, -1e-4))]), SWING)


def test_both_are_read_from_files(tmp_path, capsys):
    scene = Scene([ball(np.add(MIDWAY, (0.25, 0, 0)), velocity=(-0.5, 0, 0), margin_rate=0.01)])
    state = State(*(dict(zip(NAMES, row, strict=True)) for row in (RIGHT, SPEEDS, np.ones(7))))
    paths = [tmp_path / name for name in ("scene.json", "request.json", "out.json")]
    paths[0].write_text(json.dumps(write_scene(scene)))
    paths[1].write_text(json.dumps(write_request(Request(state, JointGoal(LEFT)), planner().robot)))
    assert Scene.load(paths[0]).obstacles == scene.obstacles and Request.load(paths[1]).start == state
    assert stride(capsys, "plan", *paths[:2], "--out", paths[2], "--plot", tmp_path / "plan.png")[0] == 0
    assert json.loads(paths[2].read_text())["points"][0]["velocities"] == list(SPEEDS)


@pytest.mark.parametrize("motion", [{"velocity": (1, 0)}, {"velocity": (1e3, 0, 0)}, {"margin_rate": -1}])
def test_a_bad_motion_is_refused(motion):
    with pytest.raises(errors.InvalidInput, match=next(iter(motion))):
        ball(**motion)
