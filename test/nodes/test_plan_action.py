"""Goals and results of plan_trajectory."""

from math import nan

import numpy as np
import pytest
from ros_harness import Code, as_trajectory, connected
from ros_problems import ACROSS, JOINTS, LEFT, READY, RIGHT, post_scene
from stride_interfaces.action import PlanTask

from stride_ros import JointGoal, Planner, Request, Robot, Scene

TURNED = {"joint_names": ["panda_joint1"], "joint_positions": [1.5]}


@pytest.fixture(scope="module")
def scene_file(tmp_path_factory):
    return post_scene(tmp_path_factory.mktemp("scene"))


@pytest.fixture(scope="module")
def client(scene_file):
    with connected(robot="panda", scene_file=scene_file) as client:
        yield client


def end_pose(result, link="panda_hand_tcp"):
    assert result.code == Code.SUCCESS, result.message
    robot = Robot.load("panda")
    return robot.link_pose(link, as_trajectory(result.trajectory).positions[-1], robot.other_positions({}))


def test_the_action_gives_the_librarys_trajectory(client, scene_file):
    result = client.plan(**ACROSS, seed=3)
    expected = Planner().plan(Scene.load(scene_file), Request(LEFT, JointGoal(RIGHT)), seed=3)
    assert as_trajectory(result.trajectory).to_message() == expected.trajectory.to_message()
    assert result.source == expected.source != "direct"
    assert result.stages == list(expected.timings)
    assert sum(result.stage_times) == pytest.approx(result.planning_time)


def test_feedback_names_the_stages(client):
    stages = []
    handle = client.wait(client.send(stages, **ACROSS))
    client.until(lambda: "certifying" in stages)
    result = client.wait(handle.get_result_async()).result
    assert stages == result.stages[: len(stages)]


@pytest.mark.parametrize(
    ("goal", "end"),
    [
        (TURNED, [1.5, *READY[1:]]),
        ({"joint_names": JOINTS[::-1], "joint_positions": RIGHT[::-1]}, RIGHT),
        ({"named_state": "extended"}, [0, 0, 0, -0.2, 0, *READY[5:]]),
        ({"joint_positions": LEFT}, LEFT),
    ],
)
def test_joint_goals(client, goal, end):
    trajectory = as_trajectory(client.plan(start_joint_positions=LEFT, **goal).trajectory)
    np.testing.assert_allclose(trajectory.positions[[0, -1]], [LEFT, end], atol=1e-6)


def test_a_pose_goal(client):
    goal = {"position": [0.3, -0.4, 0.3], "quat_xyzw": [1.0, 0.0, 0.0, 0.0], "link": "panda_hand"}
    pose = end_pose(client.plan(start_named_state="extended", **goal), "panda_hand")
    np.testing.assert_allclose(pose[:3, 3], goal["position"], atol=1e-3)
    np.testing.assert_allclose(pose[:3, :3], np.diag([1, -1, -1]), atol=2e-3)


def test_an_omitted_orientation_is_free_and_not_the_identity(client):
    pose = end_pose(client.plan(start_joint_positions=LEFT, position=[0.15, 0.35, 0.4]))
    np.testing.assert_allclose(pose[:3, 3], [0.15, 0.35, 0.4], atol=1e-3)
    assert pose[2, 2] < 0


def test_a_position_in_a_frame_of_the_scene(client):
    pose = end_pose(client.plan(start_joint_positions=LEFT, position=[0.0, -0.3, 0.0], frame="post"))
    np.testing.assert_allclose(pose[:3, 3], [0.35, -0.3, 0.275], atol=1e-3)


def test_scaling(client):
    trajectory = as_trajectory(client.plan(**ACROSS, velocity_scale=0.2, acceleration_scale=0.1).trajectory)
    limits = Robot.load("panda").limits
    assert (abs(trajectory.velocities) <= 0.2 * limits.velocity).all()
    assert (abs(trajectory.accelerations) <= 0.1 * limits.acceleration).all()


@pytest.mark.parametrize(
    ("goal", "code", "cause"),
    [
        ({}, "INVALID_GOAL_CONSTRAINTS", "the goal is empty"),
        ({**TURNED, "named_state": "ready"}, "INVALID_GOAL_CONSTRAINTS", "not both"),
        ({**TURNED, "position": [0.3, 0.3, 0.3]}, "INVALID_GOAL_CONSTRAINTS", "one kind of goal"),
        ({"named_state": "ready", "link": "panda_hand"}, "INVALID_GOAL_CONSTRAINTS", "one kind of goal"),
        ({"frame": "post"}, "INVALID_GOAL_CONSTRAINTS", "needs a position"),
        ({"joint_names": JOINTS}, "INVALID_GOAL_CONSTRAINTS", "joint_positions has 0"),
        (
            {"joint_names": JOINTS[:1] * 2, "joint_positions": [0.0, 1.0]},
            "INVALID_GOAL_CONSTRAINTS",
            "joint1",
        ),
        ({"joint_positions": [0.0]}, "INVALID_GOAL_CONSTRAINTS", "7 joints"),
        ({"joint_positions": [nan] * 7}, "INVALID_GOAL_CONSTRAINTS", "nan"),
        ({"named_state": "home"}, "INVALID_GOAL_CONSTRAINTS", "choose from ready"),
        ({"position": [0.3, 0.3]}, "INVALID_GOAL_CONSTRAINTS", "position"),
        ({"quat_xyzw": [0.0] * 4}, "INVALID_GOAL_CONSTRAINTS", "orientation"),
        ({**TURNED, "velocity_scale": 0.0}, "INVALID_GOAL_CONSTRAINTS", "velocity_scale"),
        ({**TURNED, "timeout": -1.0}, "INVALID_GOAL_CONSTRAINTS", "timeout"),
        ({"position": [0.3, 0.3, 0.3], "link": "tcp"}, "INVALID_LINK_NAME", "panda_hand_tcp"),
        ({"position": [0.3, 0.3, 0.3], "frame": "map"}, "FRAME_TRANSFORM_FAILURE", "panda_link0"),
        ({"position": [2.0, 0.0, 0.3]}, "NO_IK_SOLUTION", "nearest"),
        ({"named_state": "ready"}, "GOAL_IN_COLLISION", "post"),
        ({"joint_positions": [3.5, *READY[1:]]}, "GOAL_STATE_INVALID", "upper bound"),
        ({**TURNED, "start_joint_positions": READY}, "START_STATE_IN_COLLISION", "post"),
        ({**TURNED, "start_joint_positions": [3.5, *READY[1:]]}, "START_STATE_INVALID", "upper bound"),
        ({**TURNED, "start_joint_positions": [nan] * 7}, "INVALID_ROBOT_STATE", "nan"),
        ({**TURNED, "start_joint_positions": [0.0]}, "INVALID_ROBOT_STATE", "7 joints"),
        ({**TURNED, "start_named_state": "ready"}, "INVALID_ROBOT_STATE", "not both"),
        ({**TURNED, "start_joint_positions": []}, "ROBOT_STATE_STALE", "joint_states"),
    ],
)
def test_a_refusal_names_its_cause(client, goal, code, cause):
    result = client.plan(**{"start_joint_positions": LEFT, **goal})
    assert result.code == getattr(Code, code), result.message
    assert cause in result.message


def test_plan_task_says_when_there_is_no_task(client):
    result = client.finish(client.begin(PlanTask, "plan_task", goal="drawer open")).result
    assert result.code == Code.INVALID_GOAL_CONSTRAINTS and "task_file" in result.message


def test_a_result_that_nobody_filled_in_is_a_failure():
    assert Code().code == Code.FAILURE
