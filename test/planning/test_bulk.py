"""Queries on arrays, against the oracle; and many plans on several processes."""

import os
import signal
from dataclasses import replace

import numpy as np
import oracle
import pinocchio as pin
import pytest
from distributed import Client, LocalCluster
from trials import READY, SWING, WALL, planner, stride, tool_pose
from two_arms import torso

from stride_ros import (
    BulkQueries,
    JointGoal,
    Obstacle,
    Pose,
    Request,
    Result,
    Scene,
    Sphere,
    errors,
    plan_many,
)
from stride_ros.locations import DATA
from stride_ros.planning.bulk import forking

SCENE = Scene([WALL, Obstacle("ball", Sphere(0.15, Pose((0.2, 0.4, 0.6))))])


@pytest.fixture(scope="module")
def queries():
    return BulkQueries(planner().robot, SCENE)


@pytest.fixture(scope="module")
def truth():
    return oracle.Problem(oracle.panda(), SCENE, Request(READY, JointGoal(READY)))


def anywhere(*shape):
    limits = planner().robot.limits
    return np.random.default_rng(0).uniform(limits.lower, limits.upper, (*shape, 7))


@pytest.mark.parametrize("link", ["panda_hand_tcp", "panda_link4", "panda_link0"])
def test_link_poses_keep_the_shape_of_the_configurations(queries, link):
    q = anywhere(3, 7)
    expected = [[tool_pose(row, link).homogeneous for row in rows] for rows in q]
    np.testing.assert_allclose(queries.link_poses(q, link), expected, atol=1e-5)
    assert queries.link_poses(q[0, 0]).shape == (4, 4) and queries.link_poses(q[:0]).shape == (0, 7, 4, 4)


def test_distances_never_exceed_those_of_the_true_meshes(queries, truth):
    q = anywhere(150)
    found, true = queries.distances(q, 0.1), np.array([max(truth.gap(row, 0.1), 0) for row in q])
    assert (found <= true + 1e-4).all() and np.median(true - found) < 0.003
    assert 0 < (true == 0).sum() <= queries.collides(q).sum() < len(q) / 2
    np.testing.assert_array_equal(queries.collides(q, 0.02), found <= 0.02)


def test_a_moving_obstacle_counts_where_it_stands():
    ball = Obstacle("ball", Sphere(0.05, Pose(tool_pose(READY).translation)), velocity=(0, 1, 0))
    assert BulkQueries(planner().robot, Scene([ball])).collides(READY)


def test_poses_that_the_arm_has_reached_are_solved_with_no_collision(queries, truth):
    q = anywhere(300)
    poses = queries.link_poses(q[~queries.collides(q, 0.005)])
    found, solved = queries.inverse_kinematics(poses, clearance=0.002)
    limits = planner().robot.limits
    assert solved.mean() > 0.99 and ((limits.lower <= found) & (found <= limits.upper))[solved].all()
    for row, pose in zip(found[solved][:60], poses[solved], strict=False):
        assert abs(tool_pose(row).homogeneous - pose).max() < 3e-4 and truth.gap(row, 0.01) > 0.0019


def test_poses_out_of_reach_or_inside_an_obstacle_are_missed(queries):
    down = [1, 0, 0, 0]
    poses = [[1.5, 0, 0.3, *down], [0.2, 0.4, 0.6, *down], pin.SE3ToXYZQUAT(tool_pose(READY))]
    found, solved = queries.inverse_kinematics(poses, near=READY)
    assert solved.tolist() == [False, False, True] and np.isnan(found[:2]).all()
    assert found[2] == pytest.approx(READY, abs=1e-3)


def test_one_hand_of_two_is_placed_with_the_other_arm_left_alone():
    queries, q = BulkQueries(torso()), np.r_[0.1, 0.2, np.zeros(6), -0.3, -0.5, 1.2, 0, 0.4, 0]
    found, solved = queries.inverse_kinematics(pose := queries.link_poses(q, "right_tool"), "right_tool")
    assert solved and not found[2:8].any()
    np.testing.assert_allclose(queries.link_poses(found, "right_tool"), pose, atol=3e-4)


@pytest.mark.parametrize(
    ("method", "value", "cause"),
    [
        ("collides", np.zeros((5, 6)), r"shape \(..., 7\)"),
        ("distances", [np.nan] * 7, "not finite"),
        ("inverse_kinematics", np.zeros((2, 7)), "pose number 0"),
        ("inverse_kinematics", [np.eye(4), 2 * np.eye(4)], "pose number 1"),
        ("inverse_kinematics", np.zeros(3), "shape"),
    ],
)
def test_bad_arrays_are_refused(queries, method, value, cause):
    with pytest.raises(errors.InvalidInput, match=cause):
        getattr(queries, method)(value)


def problems(count):
    goals = [
        replace(SWING, goal=JointGoal(q), timeout=60) for q in np.linspace(READY, SWING.goal.positions, count)
    ]
    return [(Scene([WALL]), request) for request in [*goals, replace(SWING, goal=JointGoal([9] * 7))]]


def assert_as_planned_alone(outcomes, given):
    assert isinstance(outcomes[-1], errors.GoalOutOfBounds)
    for outcome, problem in zip(outcomes, given, strict=True):
        try:
            alone = planner().plan(*problem, seed=3).trajectory
        except errors.PlanningError as error:
            assert (type(outcome), str(outcome)) == (type(error), str(error))
        else:
            np.testing.assert_array_equal(outcome.trajectory.positions, alone.positions)


@pytest.mark.parametrize("jobs", [1, 3])
def test_the_outcomes_do_not_depend_on_the_processes(monkeypatch, jobs):
    monkeypatch.setattr(forking, "_FORK", -np.inf)
    monkeypatch.setattr(forking, "_PACING", -1)
    monkeypatch.setattr(forking, "_SENDING", -1)
    outcomes = plan_many(planner(), given := problems(30), seed=3, jobs=jobs)
    assert_as_planned_alone(outcomes, given)
    results = [each for each in outcomes if isinstance(each, Result)]
    assert {each.tool_link for each in results} == {"panda_hand_tcp"}
    assert not any(each.trajectory.positions.flags.writeable for each in results)


def test_no_problems_have_no_outcomes():
    assert plan_many(planner(), iter(())) == []


def test_only_a_terminal_shows_the_progress(capsys, monkeypatch):
    plan_many(planner(), problems(3))
    assert not capsys.readouterr().err.strip()
    monkeypatch.setenv("FORCE_COLOR", "1")
    plan_many(planner(), problems(3))
    assert "4/4" in capsys.readouterr().err


class KillsOnce:
    """Ends the first worker that unpacks it."""

    def __init__(self, marker):
        self.marker = marker

    def __setstate__(self, state):
        if not state["marker"].exists():
            state["marker"].touch()
            os.kill(os.getpid(), signal.SIGKILL)


def test_the_work_of_a_killed_dask_worker_is_repeated(tmp_path, capsys):
    given, doomed = problems(12), Scene([WALL])
    given[:3] = [(SCENE, request) for _, request in given[:3]]
    vars(doomed)["fault"] = KillsOnce(tmp_path / "killed")
    given[6] = doomed, given[6][1]
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        outcomes = plan_many(planner(), given, seed=3, client=client)
        files = DATA / "examples/shelf/scene.yaml", DATA / "examples/shelf/requests.jsonl"
        for name, options in ("there", ["--cluster", cluster.scheduler_address]), ("here", []):
            assert stride(capsys, "plan-many", *files, "--out", tmp_path / name, *options)[0] == 0
    there, here = (sorted((tmp_path / name).read_text().splitlines()) for name in ("there", "here"))
    assert (tmp_path / "killed").exists() and there == here and len(here) > 2
    assert_as_planned_alone(outcomes, given)


def test_a_problem_that_is_no_pair_is_named():
    with pytest.raises(errors.InvalidInput, match="problem number 1"):
        plan_many(planner(), [(Scene(), SWING), SWING])
