"""Straight moves, kept orientations and queries, measured with pinocchio and SciPy."""

from dataclasses import replace

import numpy as np
import oracle
import pinocchio as pin
import pytest
from random_problems import pose_goal
from scipy.spatial.transform import Rotation
from trials import LEFT, READY, RIGHT, SWING, WALL, changed, plan, planner, table_below, tool_pose

from stride_ros import (
    Attitude,
    Box,
    JointGoal,
    Line,
    Obstacle,
    Planner,
    Pose,
    PoseGoal,
    Request,
    Sampling,
    Scene,
    Upright,
    errors,
)
from stride_ros.planning.queries import check_state, solve_pose

DOWN = (1, 0, 0, 0)


def tool_poses(trajectory):
    poses = [tool_pose(q) for q in trajectory.sample(np.arange(0, trajectory.duration + 0.002, 0.002))]
    return np.array([p.translation for p in poses]), Rotation.from_matrix([p.rotation for p in poses])


def off_polyline(points, corners):
    starts, steps = np.array(corners[:-1]), np.diff(corners, axis=0)
    apart = points[:, None] - starts
    shares = np.clip((apart * steps).sum(axis=2) / (steps**2).sum(axis=1), 0, 1)
    return np.linalg.norm(apart - shares[..., None] * steps, axis=2).min(axis=1).max()


@pytest.mark.parametrize("goal", [JointGoal(LEFT), pose_goal(tool_pose(LEFT))], ids=["joints", "pose"])
def test_a_lift_and_an_approach_are_straight_and_do_not_stop(goal):
    request = Request(RIGHT, goal, retreat=Line((0, 0, 0.12)), approach=Line((0.02, 0, 0.1), "tool"))
    trajectory = plan(request, Scene([WALL, table_below(RIGHT, 0.002)])).trajectory
    assert abs(trajectory.velocities[1:-1]).max(axis=1).min() > 0


def test_a_blocked_line_names_what_blocks_it():
    with pytest.raises(
        errors.LineBlocked, match=r"100 mm retreat is blocked \d+ mm from the start: panda_\w+finger .* table"
    ):
        planner().plan(Scene([table_below(RIGHT, 0.05)]), replace(SWING, retreat=Line((0, 0, -0.1))))
    with pytest.raises(errors.LineBlocked, match=r"approach is blocked .* the edge of its reach"):
        planner().plan(Scene(), replace(SWING, approach=Line((0, 0, -2))))


def test_a_line_of_no_length_changes_nothing():
    assert plan(replace(SWING, retreat=Line((0, 0, 0)), approach=Line((0, 0, 0)))).source == "direct"


@pytest.mark.parametrize("max_tilt", [0.3, 0.05, 0.01])
@pytest.mark.parametrize("goal", [JointGoal(LEFT), PoseGoal((0.2, 0.4, 0.6))], ids=["joints", "position"])
def test_upright_carrying_holds_all_the_way(max_tilt, goal):
    turns = tool_poses(plan(Request(RIGHT, goal, keep=Upright(max_tilt)), Scene([WALL])).trajectory)[1]
    assert np.arccos((turns * turns[0].inv()).apply([0, 0, 1])[:, 2].min()) <= max_tilt


def test_the_wall_would_tilt_a_free_motion():
    turns = tool_poses(plan(SWING, Scene([WALL])).trajectory)[1]
    assert np.arccos((turns * turns[0].inv()).apply([0, 0, 1])[:, 2].min()) > 0.05


@pytest.mark.parametrize("parameterization", [0, 1])
def test_a_moveit_orientation_constraint_holds_all_the_way(parameterization):
    tolerances = {
        f"absolute_{axis}_axis_tolerance": t for axis, t in zip("xyz", (0.05, 0.1, 3.14), strict=True)
    }
    constraint = {
        "link_name": "panda_hand",
        "orientation": DOWN,
        "parameterization": parameterization,
        **tolerances,
    }
    goal = {"joint_constraints": [{"joint_name": "panda_joint1", "position": 0.9}]}
    read = Request.from_message(
        {"goal_constraints": [goal], "path_constraints": {"orientation_constraints": [constraint]}}
    )
    turns = (
        Rotation.from_quat(DOWN).inv()
        * tool_poses(plan(replace(SWING, keep=read.keep), Scene([WALL])).trajectory)[1]
    )
    angles = turns.as_rotvec() if parameterization else turns.as_euler("XYZ")
    assert (abs(angles).max(axis=0)[:2] <= (0.05, 0.1)).all()


def test_an_end_that_breaks_the_attitude_is_refused():
    with pytest.raises(errors.StartTilted):
        planner().plan(Scene(), replace(SWING, keep=Attitude((0, 0, 0, 1), 0.5)))
    with pytest.raises(errors.GoalTilted):
        planner().plan(Scene(), Request(READY, JointGoal(changed(j6=2.0)), keep=Upright(0.2)))


def follow(corners, scene=None, turns=None):
    scene, first = scene or Scene(), tool_pose(READY)
    quats = turns or [pin.Quaternion(first.rotation).coeffs()] * len(corners)
    places = [first.translation + corner for corner in np.array(corners, float)]
    trajectory, share = planner().follow(
        scene, READY, [Pose(*pose) for pose in zip(places, quats, strict=True)]
    )
    problem = oracle.Problem(oracle.panda(), scene, Request(READY, JointGoal(trajectory.positions[-1])))
    assert problem.faults(trajectory, 0, 0.005) == []
    points = tool_poses(trajectory)[0]
    assert off_polyline(points, [first.translation, *places]) < 0.001
    return trajectory, share, points - first.translation


def test_following_a_square_stops_at_its_corners():
    trajectory, share, points = follow([(0.2, 0, 0), (0.2, 0.2, 0), (0, 0.2, 0), (0, 0, 0)])
    assert share == 1
    assert (abs(trajectory.velocities).max(axis=1) == 0).sum() == 5
    assert abs(points[-1]).max() < 1e-4


def test_following_a_circle_does_not_stop():
    angles = np.linspace(0, 2 * np.pi, 81)[1:]
    trajectory, share, _ = follow([(0.1 - 0.1 * np.cos(a), 0.1 * np.sin(a), 0) for a in angles])
    assert share == 1
    assert (abs(trajectory.velocities).max(axis=1) == 0).sum() == 2


def test_following_turns_the_tool_evenly():
    turned = Rotation.from_rotvec([0, 0.6, 0.4]) * Rotation.from_matrix(tool_pose(READY).rotation)
    trajectory, share, points = follow([(0.1, 0, 0)], turns=[turned.as_quat()])
    turns = tool_poses(trajectory)[1]
    assert share == 1
    np.testing.assert_allclose((turns * turns[0].inv()).as_rotvec(), points[:, :1] * [0, 6, 4], atol=0.015)


def test_following_ends_short_of_an_obstacle():
    _, share, points = follow([(0, 0, -0.2)], Scene([table_below(READY, 0.1)]))
    assert 0.08 < -points[-1, 2] <= 0.095
    assert share == pytest.approx(-points[-1, 2] / 0.2, abs=0.001)


def test_a_state_is_checked_and_its_pair_named():
    check_state(planner(), Scene(), READY)
    with pytest.raises(errors.InCollision) as caught:
        check_state(planner(), Scene([table_below(READY, -0.003)]), READY)
    assert caught.value.pair[1] == "table"


def test_ik_minds_obstacles_unless_told_not_to():
    goal = pose_goal(tool_pose(LEFT))
    scene = Scene([Obstacle("block", Box((0.1, 0.1, 0.1), Pose(goal.position)))])
    with pytest.raises(errors.GoalInCollision):
        solve_pose(planner(), scene, READY, goal, timeout=10)
    q = solve_pose(planner(), scene, READY, goal, avoid_collisions=False, timeout=10)
    assert tool_pose(q).isApprox(tool_pose(LEFT), 1e-3)


def test_the_candidates_join_the_same_ends():
    sampling = Planner(sampling=Sampling(4, (0.9, 0.55), 0, 1), warm_for=())
    candidates = np.array(plan(SWING, Scene([WALL]), using=sampling).candidates)
    np.testing.assert_allclose(candidates[:, [0, -1]], [[RIGHT, LEFT]] * len(candidates), atol=1e-9)
    assert np.ptp(candidates[:, 16], axis=0).max() > 0.01


def turning(quat_xyzw):
    """The tool starts exactly half a turn from the attitudes below."""
    home = np.pi / 4 * np.array([0, -1, 0, -3, 0, 2, 1])
    return Request(home, JointGoal(changed(home, j1=0.5)), keep=Attitude(quat_xyzw, (0.1, 0.1, np.pi)))


def test_half_a_turn_about_the_free_axis_is_planned():
    plan(turning((0, 1, 0, 0)))


def test_half_a_turn_about_another_is_refused():
    with pytest.raises(errors.StartTilted):
        planner().plan(Scene(), turning((0, 0, 0, 1)))
