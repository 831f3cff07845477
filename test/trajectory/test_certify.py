"""The gate must turn away every kind of bad trajectory, whoever made it."""

import dataclasses

import numpy as np
import pytest
from gantry import gantry
from trials import violation

from stride_ros import Box, HeldObject, Obstacle, Pose, Robot, Scene, Sphere, Trajectory
from stride_ros.collision.workcell import build_workcell
from stride_ros.trajectory.limits import minimum_durations
from stride_ros.trajectory.splines import straight_path
from stride_ros.trajectory.timing import time_path

PANDA = Robot.load("panda")
READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])


def cell_at(start, *obstacles, robot=PANDA, held=()):
    return build_workcell(robot, Scene(obstacles, held), dict(zip(robot.joint_names, start, strict=True)))


def one_quintic(start, goal, duration, robot=PANDA):
    rest = np.zeros((2, len(start)))
    return Trajectory(robot.joint_names, [0, duration], [start, goal], rest, rest)


def moved(q, joint, by):
    return q + by * np.eye(len(q))[joint]


@pytest.mark.parametrize(
    ("joint", "by", "good", "bad", "text"),
    [
        # A rest-to-rest quintic peaks at 1.875 d / T, 5.7735 d / T² and 60 d / T³.
        (6, -3.0, 2.17, 2.14, "panda_joint7 reaches 100.7% of its velocity"),
        (6, -0.3, 0.296, 0.293, "of its acceleration"),
        (6, 0.0005, 0.0146, 0.0143, "panda_joint7 reaches 102.6% of its jerk"),
        (1, 0.005, 0.1, 0.065, "torque rate"),
    ],
)
def test_each_rate_limit_is_held(joint, by, good, bad, text):
    cell, goal = cell_at(READY), moved(READY, joint, by)
    assert violation(cell, one_quintic(READY, goal, good)) is None
    assert text in str(violation(cell, one_quintic(READY, goal, bad)))


def test_the_flange_can_outrun_its_limit_before_any_joint_does():
    start, goal = np.array([[0, -1.0, 0, -0.2, 0, 3, 0], [0, 1.0, 0, -2.2, 0, 3, 0]])
    assert "flange speed" in str(violation(cell_at(start), one_quintic(start, goal, 1.75)))
    assert violation(cell_at(start), one_quintic(start, goal, 2.6)) is None


def test_a_load_that_is_too_heavy_is_a_torque_fault():
    held = HeldObject("lead", "panda_hand_tcp", Sphere(0.01, Pose((0, 0, 0.1))), weight=20)
    assert "torque limit" in str(
        violation(cell_at(READY, held=[held]), one_quintic(READY, moved(READY, 0, 1), 9))
    )


def test_an_overshoot_between_points_is_a_position_fault():
    near = moved(READY, 0, 2.89)
    trajectory = Trajectory(
        PANDA.joint_names, [0, 1, 2], [near] * 3, np.outer([0, 0.2, 0], np.eye(7)[0]), np.zeros((3, 7))
    )
    assert str(violation(cell_at(near), trajectory)) == "panda_joint1 may leave [-2.8973, 2.8973]"


def test_ends_must_be_at_rest():
    trajectory = dataclasses.replace(
        one_quintic(READY, moved(READY, 0, 1), 3), velocities=np.full((2, 7), 1e-3)
    )
    assert "at rest" in str(violation(cell_at(READY), trajectory))


@pytest.mark.parametrize("robot", [PANDA, gantry()], ids=["panda", "gantry"])
def test_a_speck_is_found_anywhere_along_a_swing_at_just_the_clearance(robot):
    """A held ball sweeps a circle about the base, so its distance to a speck on a wider one is known."""
    start = READY if robot is PANDA else np.array([0, 0.3, 0, 0])
    others, ball = robot.other_positions({}), 0.01
    held = HeldObject("ball", robot.tool_link, Sphere(ball, Pose((0.25, 0, 0))), robot.link_names)
    swing = one_quintic(start, moved(start, 0, 2), 3, robot)
    axis, origin = robot.origins[0, :3, 2], robot.origins[0, :3, 3]
    for angle in np.random.default_rng(0).uniform(0.4, 1.6, 10):
        centre = (robot.link_pose(robot.tool_link, moved(start, 0, angle), others) @ [0.25, 0, 0, 1])[:3]
        outward = centre - origin - axis * (axis @ (centre - origin))
        for gap, safe in (0.0049, False), (0.0056, True):
            speck = Obstacle(
                "speck", Sphere(1e-5, Pose(centre + (ball + gap) * outward / np.linalg.norm(outward)))
            )
            fault = violation(cell_at(start, speck, robot=robot, held=[held]), swing)
            assert (fault is None) if safe else str(fault).startswith("ball comes too close to speck")


def test_less_clearance_is_allowed_only_near_an_end_that_has_less():
    held = HeldObject("cube", "panda_hand_tcp", Box((0.02, 0.02, 0.02), Pose((0, 0, 0.05))))
    start = np.array([0, -np.pi / 4, 0, -3 * np.pi / 4, 0, np.pi / 2, np.pi / 4])
    height = PANDA.link_pose("panda_hand_tcp", start, PANDA.other_positions({}))[2, 3] - 0.06
    table = Obstacle("table", Box((0.2, 1, 0.02), Pose((0.3, 0, height - 0.012))))
    cell = cell_at(start, table, held=[held])
    assert violation(cell, one_quintic(start, moved(start, 3, 0.3), 2)) is None  # Lifting from 2 mm.
    assert violation(cell, one_quintic(start, moved(start, 0, 0.8), 2))  # Skimming along at 2 mm.
    assert violation(cell, one_quintic(start, moved(start, 3, -0.003), 2)) is None  # To an end at 1 mm.


def test_the_lesser_clearance_ends_exactly_a_quarter_radian_from_the_end():
    held = HeldObject("bead", "panda_hand_tcp", Sphere(0.002, Pose((0, 0, 0.05))))
    centre = (PANDA.link_pose("panda_hand_tcp", READY, PANDA.other_positions({})) @ [0, 0, 0.05, 1])[:3]
    for angle, safe in (0.22, True), (0.255, False), (0.27, False):
        side = centre[0] * np.sin(angle)
        table = Box((0.2, 2 * side, 0.02), Pose(centre - (0, 0, 0.014)))
        cell = cell_at(READY, Obstacle("table", table), held=[held])
        assert (violation(cell, one_quintic(READY, moved(READY, 0, 0.8), 2)) is None) == safe


def test_the_arm_may_not_pass_through_itself():
    start, goal = (np.array([0, 0.6, side, -2.6, 0, 2.0, 0]) for side in (-2.0, 2.0))
    fault = violation(cell_at(start), one_quintic(start, goal, 6))
    assert str(fault).count("panda_") == 2
    assert 0 < fault.time < 6


@pytest.mark.parametrize("name", ["panda", "fr3"])
@pytest.mark.parametrize(("speed", "push"), [(1, 1), (0.1, 0.1), (0.05, 1), (1, 0.02)])
def test_straight_lines_are_timed_close_to_the_floor(name, speed, push):
    robot, random = Robot.load(name), np.random.default_rng(5)
    cell, ratios = cell_at(READY, robot=robot).slowed(speed, push), []
    joints = cell.space.arm.joints
    middle = READY + np.array([0, 0, 0, 0.3, 0, 0.2, 0])  # Clear of the self-collision reflex.
    for goal in middle + random.uniform(-0.6, 0.6, (20, 7)) * [3, 1, 1, 1, 2, 1, 3]:
        trajectory = time_path(robot.joint_names, joints, straight_path(READY, goal, 16))
        assert violation(cell, trajectory) is None
        assert (trajectory.positions[[0, -1]] == [READY, goal]).all()
        ratios.append(trajectory.duration / minimum_durations(joints, READY, goal[None])[0])
    assert min(ratios) >= 1
    assert np.mean(ratios) < 1.2


def test_a_long_motion_starts_and_ends_gently_and_a_jog_is_not_held_up():
    robot = Robot.load("panda")
    joints, turn = cell_at(READY).space.arm.joints, np.eye(7)[6]
    swing, jog = (
        time_path(robot.joint_names, joints, straight_path(READY - x * turn, READY + x * turn, 16))
        for x in (1.5, 0.005)
    )
    jerks = np.diff(swing.sample(np.arange(0, swing.duration, 0.001), 2), axis=0) / 0.001
    assert abs(jerks).max() == pytest.approx(swing.peak_jerk, rel=0.01)
    assert swing.peak_jerk < 300
    # With that jerk, the least time is 3 / 2.61 + 2.61 / 20 + 20 / 300.
    assert swing.duration < 1.035 * 1.347
    assert jog.duration < 2 * (0.01 / 20) ** 0.5 + 0.03
