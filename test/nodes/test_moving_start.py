"""A start in motion through each of planner_node's interfaces, and the noisy copy that is none."""

import subprocess
import sys
from math import nan
from pathlib import Path

import moveit_messages as mm
import numpy as np
import oracle
import pytest
from moveit_msgs.action import MoveGroup
from moveit_msgs.msg import PlanningOptions
from moveit_msgs.srv import GetCartesianPath
from ros_harness import Code, as_trajectory, connected
from ros_problems import ACROSS, JOINTS, LEFT, RIGHT, post_scene

from stride_ros import JointGoal, Request, Scene, State

SPEEDS, ACCELERATIONS = [0.8, -0.3, 0.2, 0.3, -0.5, 0.0, 1.0], [-2.0, 1.0, 0.0, 0.5, 0.0, 3.0, 0.0]
NOISE = [0.03, -0.06, 0.0, 0.01, 0.0, 0.04, -0.02]
AT_LEFT = dict(zip(JOINTS, LEFT, strict=True)) | {"panda_finger_joint1": 0.0, "panda_finger_joint2": 0.0}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cell")
    path = post_scene(folder)
    with connected(robot="panda", scene_file=path, failure_folder=folder, max_state_age=5.0) as client:
        client.scene = Scene.load(path)
        yield client


def by_service(client, velocities):
    reply = mm.plan(client, mm.request(start_state=mm.state(LEFT, velocity=velocities)))
    return reply.trajectory.joint_trajectory, reply.trajectory_start


def by_move_action(client, velocities):
    wanted, options = (
        mm.request(start_state=mm.state(LEFT, velocity=velocities)),
        PlanningOptions(plan_only=True),
    )
    reply = client.finish(
        client.begin(MoveGroup, "move_action", request=wanted, planning_options=options)
    ).result
    return reply.planned_trajectory.joint_trajectory, reply.trajectory_start


def by_plan_trajectory(client, velocities):
    return client.plan(**ACROSS, start_joint_velocities=velocities).trajectory, None


INTERFACES = by_service, by_move_action, by_plan_trajectory


@pytest.mark.parametrize("ask", INTERFACES)
@pytest.mark.parametrize("measured", [SPEEDS, [0.0] * 7], ids=["moving", "resting"])
def test_a_plan_begins_with_the_velocities(client, ask, measured):
    with client.publishing(AT_LEFT, [*measured, 0.0, 0.0]):
        planned, start = ask(client, SPEEDS)
    trajectory = as_trajectory(planned)
    np.testing.assert_array_equal(trajectory.velocities[0], SPEEDS)
    assert start is None or list(start.joint_state.velocity) == [*SPEEDS, 0, 0]
    problem = oracle.Problem(oracle.panda(), client.scene, Request(State(LEFT, SPEEDS), JointGoal(RIGHT)))
    assert problem.faults(trajectory) == []


@pytest.mark.parametrize("ask", INTERFACES)
def test_noise_is_rest_only_where_the_arm_rests(client, ask):
    with client.publishing(AT_LEFT):
        assert not any(ask(client, NOISE)[0].points[0].velocities)
    with client.publishing(AT_LEFT | {"panda_joint1": 0.5}):
        assert list(ask(client, NOISE)[0].points[0].velocities) == NOISE


def test_accelerations_follow_the_names(client):
    rates = {"start_joint_velocities": SPEEDS[::-1], "start_joint_accelerations": ACCELERATIONS[::-1]}
    start = {"start_joint_names": JOINTS[::-1], "start_joint_positions": LEFT[::-1]}
    first = client.plan(joint_positions=RIGHT, **start, **rates).trajectory.points[0]
    assert (list(first.velocities), list(first.accelerations)) == (SPEEDS, ACCELERATIONS)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"start_joint_velocities": [1.0]}, "each of the 7"),
        ({"start_joint_accelerations": [nan] * 7}, "finite"),
        ({"start_joint_velocities": SPEEDS, "start_joint_positions": []}, "start_joint_positions"),
        ({"start_joint_velocities": [9.0] * 7}, "past its limit"),
        ({"start_joint_velocities": SPEEDS, "retreat": [0.0, 0.0, 0.1]}, "at rest"),
    ],
)
def test_a_refusal_names_the_cause(client, fields, cause):
    result = client.plan(**ACROSS | fields)
    assert result.code != Code.SUCCESS and cause in result.message


def test_a_cartesian_path_starts_at_rest(client):
    call = {"start_state": mm.state(LEFT, velocity=SPEEDS), "waypoints": [mm.pose(0.3, 0.3, 0.5)]}
    error = client.call(GetCartesianPath, "compute_cartesian_path", **call).error_code
    assert error.val == Code.START_STATE_INVALID


def test_a_failure_replays_from_the_moving_start(client):
    start = {"start_joint_positions": [2.88, *LEFT[1:]], "start_joint_velocities": [2.0] + [0.0] * 6}
    cause, _, command = client.plan(joint_positions=RIGHT, **start).message.partition("; replay it with: ")
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    replay = subprocess.run(f"PATH={path} {command}", shell=True, capture_output=True, text=True)
    assert "no motion from this state" in cause and cause in replay.stderr
