"""Goals that start where the arm is."""

import json
from importlib.util import find_spec
from math import nan

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from gantry import gantry_urdf
from ros_harness import Code, as_trajectory, connected
from ros_nodes import Graph
from ros_problems import JOINTS, LEFT, READY, RIGHT, bead_scene
from sensor_msgs.msg import JointState

from stride_ros import Robot
from stride_ros.nodes.joint_states import JointStates

ARM = dict(zip(JOINTS, LEFT, strict=True))


@pytest.fixture(scope="module")
def client():
    with connected(robot="panda") as client:
        yield client


def start_of(result):
    assert result.code == Code.SUCCESS, result.message
    return as_trajectory(result.trajectory).positions[0]


@pytest.mark.parametrize("age", [0.0, None, -100.0])
def test_joints_are_matched_by_name(client, age):
    with client.publishing({"conveyor": 9.0, **dict(reversed(ARM.items()))}, [nan] * 8, age):
        np.testing.assert_allclose(start_of(client.plan(named_state="ready")), LEFT)


def test_one_round_of_the_executor_reads_up_to_the_newest_state():
    with Graph() as graph:
        states = JointStates(graph.node, Robot.load("panda"), ["states"], 1.0)
        publisher = graph.publisher(JointState, "states")
        for position in np.arange(4.0):  # Within a process, DDS delivers each before this returns.
            publisher.publish(JointState(name=JOINTS[:1], position=[position]))
        graph.until(states.latest)
        assert states.latest() == {JOINTS[0]: 3.0}


def test_the_current_state_fills_in_a_partial_start(client):
    with client.publishing(ARM):
        result = client.plan(named_state="ready", start_joint_names=JOINTS[:1], start_joint_positions=[-1.2])
    np.testing.assert_allclose(start_of(result), RIGHT)


@pytest.mark.parametrize("age", [None, -100.0])
def test_a_driver_that_has_fallen_silent(client, age):
    with client.publishing(ARM, age=age):
        pass
    client.until(lambda: client.plan(named_state="ready").code == Code.ROBOT_STATE_STALE)


@pytest.mark.parametrize(
    ("state", "code", "cause"),
    [
        ({"positions": ARM, "age": 10.0}, "ROBOT_STATE_STALE", "max_state_age"),
        ({"positions": ARM, "velocity": [0.0, 0.3] + [0.0] * 5}, "START_STATE_INVALID", "joint2 is moving"),
        ({"positions": ARM | {"panda_joint3": nan}}, "INVALID_ROBOT_STATE", "panda_joint3"),
    ],
)
def test_an_unusable_state(client, state, code, cause):
    with client.publishing(**state):
        result = client.plan(named_state="ready")
    assert result.code == getattr(Code, code)
    assert cause in result.message


def test_unheard_fingers_are_reported(client):
    with client.publishing(ARM):
        assert "room is kept for every opening" in client.plan(named_state="ready").message


def test_a_malformed_state_is_dropped_with_a_warning(client):
    names = [*JOINTS, "panda_finger_joint1", "panda_finger_joint2"]
    publisher = client.node.create_publisher(JointState, "joint_states", 10)
    timer = client.node.create_timer(0.01, lambda: publisher.publish(JointState(name=names, position=RIGHT)))
    client.until(lambda: "9 names (9 distinct), 7 positions" in client.server.log)
    with client.publishing(ARM):
        np.testing.assert_allclose(start_of(client.plan(named_state="ready")), LEFT)
    client.node.destroy_timer(timer)
    client.node.destroy_publisher(publisher)


def test_fingers_come_from_the_gripper_and_never_from_the_scene_file(tmp_path):
    parameters = {"scene_file": bead_scene(tmp_path), "joint_state_topics": "[arm, gripper]"}
    arm = dict(zip(JOINTS, READY, strict=True))
    with connected(**parameters) as client, client.publishing(arm, topic="arm"):
        unheard = client.plan(named_state="ready")
        assert unheard.code == Code.START_STATE_IN_COLLISION
        assert "finger at any opening collides with bead" in unheard.message
        assert "fingers have never been heard" in client.server.log

        with client.publishing({"panda_finger_joint1": 0.0}, topic="gripper"):
            assert client.plan(named_state="ready").code == Code.START_STATE_IN_COLLISION
        with client.publishing({"panda_finger_joint1": 0.035}, topic="gripper"):
            heard = client.plan(named_state="ready")
        assert heard.code == Code.SUCCESS
        assert "never been heard" not in heard.message

        client.until(lambda: client.plan(named_state="ready").code != Code.SUCCESS)
        silent = client.plan(named_state="ready")
        assert silent.code == Code.ROBOT_STATE_STALE
        assert "panda_finger_joint1" in silent.message


def test_a_second_arm_is_avoided_where_it_is_measured(tmp_path):
    """Its boom points away at zero, and lies in the way of the first arm's goal at half a turn."""
    boom = """<link name="boom"><collision><origin xyz="0.35 0 0"/>
      <geometry><box size="0.7 0.1 0.1"/></geometry></collision></link>
      <joint name="swing" type="revolute"><parent link="l0"/><child link="boom"/><origin xyz="1 0.2 0.35"/>
        <axis xyz="0 0 1"/><limit lower="-4" upper="4" velocity="1" effort="10"/></joint></robot>"""
    names = ["turn", "slide", "tilt", "roll"]
    group = '<robot name="gantry"><group name="arm"><chain base_link="l0" tip_link="l4"/></group></robot>'
    limits = {name: {"has_acceleration_limits": True, "max_acceleration": 4.0} for name in names}
    (tmp_path / "two.urdf").write_text(gantry_urdf().replace("</robot>", boom))
    (tmp_path / "two.srdf").write_text(group)
    (tmp_path / "joint_limits.yaml").write_text(json.dumps({"joint_limits": limits}))
    start = dict(zip(names, [2.0, 0.0, 0.0, 0.0], strict=True))
    goal = {"start_joint_positions": [*start.values()], "joint_positions": [0.0] * 4}

    def codes():
        yield client.plan(**goal).code
        if find_spec("moveit_msgs"):
            import moveit_messages as mm

            wanted = mm.request([*start.values()], [0.0] * 4, group_name="arm")
            wanted.start_state.joint_state.name = names
            for name, constraint in zip(names, wanted.goal_constraints[0].joint_constraints, strict=True):
                constraint.joint_name = name
            yield mm.plan(client, wanted).error_code.val

    with connected(robot=tmp_path / "two.urdf", prior="none") as client:
        assert set(codes()) == {Code.SUCCESS}
        with client.publishing({"swing": 3.14}):
            assert set(codes()) == {Code.GOAL_IN_COLLISION}
        with client.publishing(start):
            client.until(lambda: set(codes()) == {Code.ROBOT_STATE_STALE})
            assert "swing" in client.plan(**goal).message


def test_the_first_goal_waits_for_a_driver_that_starts_late():
    with connected(robot="panda", prior="none") as client:
        handle = client.wait(client.send(named_state="ready"))
        with client.listening(DiagnosticArray, "/diagnostics") as reports:
            # They come once a second, and a driver that has been heard is waited for no longer than that.
            client.until(lambda: sum(client.namespace in item.status[0].name for item in reports) == 2)
        with client.publishing(ARM):
            np.testing.assert_allclose(start_of(client.finish(handle).result), LEFT)
