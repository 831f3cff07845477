"""Objects that move, from MoveIt's messages to plans and to the other nodes. The clock is the test's."""

import json
import subprocess
import sys
from pathlib import Path

import moveit_messages as mm
import numpy as np
import oracle
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from moveit_msgs.msg import CollisionObject, PlanningScene
from moveit_msgs.srv import GetCartesianPath
from ros_harness import Code, as_trajectory, connected
from ros_problems import ACROSS, LEFT, READY, RIGHT
from rosgraph_msgs.msg import Clock
from stride_interfaces.msg import SceneUpdate

from stride_ros import Box, JointGoal, Obstacle, Pose, Request, Scene
from stride_ros.nodes.clocks import header_at, seconds_of
from stride_ros.nodes.scene.subscriber import SceneSubscriber
from stride_ros.nodes.scene.topics import UPDATE_QOS, UPDATES

_DIAGNOSTICS = DiagnosticArray, "/diagnostics"
SIZE = 0.1, 0.1, 0.1
MIDWAY, AT_THE_GOAL = np.array([0.307, 0, 0.55]), np.array([0.11, -0.29, 0.5])


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failures")
    with connected(robot="panda", use_sim_time=True, failure_folder=folder) as client:
        client.clock, client.now = client.publisher(Clock, "/clock"), 100.0
        client.scenes = SceneSubscriber(client.node)
        yield client


@pytest.fixture
def client(node):
    assert mm.apply(node, PlanningScene())
    advance(node, 10.0)
    return node


def advance(client, seconds):
    client.now += seconds
    client.clock.publish(Clock(clock=header_at(client.now).stamp))
    with client.listening(*_DIAGNOSTICS) as heard:
        client.until(lambda: heard and seconds_of(heard[-1].header.stamp) > client.now - 1e-6)


def poses(client, end, velocity, operation=CollisionObject.MOVE):
    """The messages of a tracker that has followed a box until now."""
    for age in np.linspace(0.35, 0, 8):
        item = mm.box("box", SIZE, end - age * np.array(velocity))
        if age < 0.35 and operation == CollisionObject.MOVE:
            item = CollisionObject(id="box", operation=operation, pose=item.pose)
        item.header = header_at(client.now - age, "panda_link0")
        yield item


def track(client, end, velocity):
    for item in poses(client, end, velocity):
        assert mm.apply(client, mm.scene_of(item))


def least_gap(trajectory, place, velocity):
    gaps = []
    for time in np.linspace(0, trajectory.duration, 40):
        scene = Scene([Obstacle("box", Box(SIZE, Pose(place + np.multiply(velocity, time))))])
        problem = oracle.Problem(oracle.panda(), scene, Request(LEFT, JointGoal(RIGHT)))
        problem.pairs = [pair for pair in problem.pairs if pair[0].name == "box"]
        gaps.append(problem.gap(trajectory.sample(time), 0.3))
    return min(gaps)


@pytest.mark.parametrize("operation", [CollisionObject.ADD, CollisionObject.MOVE], ids=["add", "move"])
def test_other_nodes_get_the_motion_and_nothing_else(client, operation):
    assert mm.apply(client, mm.scene_of(*(mm.box(f"far {n}", at=(3, n, 0)) for n in range(50))))
    client.until(lambda: client.scenes.latest and len(client.scenes.latest.scene.obstacles) == 50)
    publisher = client.publisher(CollisionObject, "collision_object")
    with client.listening(SceneUpdate, UPDATES, UPDATE_QOS) as updates:
        client.until(lambda: updates)
        for item in poses(client, MIDWAY, (0, 0.3, 0), operation):
            publisher.publish(item)
        client.until(lambda: client.scenes.latest.stamp == client.now)
        moving = client.scenes.latest
        advance(client, 0.2)
        client.until(lambda: not client.scenes.latest.scene.moving)
    [box] = [item for item in moving.scene.obstacles if item.moving]
    np.testing.assert_allclose(box.velocity, (0, 0.3, 0), atol=1e-6)
    assert 0 < box.margin_rate < 0.05 and not moving.declared.moving
    assert client.scenes.latest.scene.obstacles[-1] == Obstacle("box", box.shapes, box.frame)
    assert {change.name for update in updates for change in update.changes} == {"box"}


def test_a_plan_avoids_where_an_object_will_be(client):
    direct = as_trajectory(client.plan(**ACROSS).trajectory)
    velocity = 0, 0, -0.5
    place = MIDWAY - np.multiply(velocity, direct.duration / 2 + 0.1)
    track(client, place, velocity)
    advance(client, 0.1)
    later = place + np.multiply(velocity, 0.1)
    assert least_gap(direct, later, (0, 0, 0)) > 0.005 >= least_gap(direct, later, velocity)
    for planned in (
        client.plan(**ACROSS).trajectory,
        mm.plan(client, mm.request()).trajectory.joint_trajectory,
    ):
        assert least_gap(as_trajectory(planned), later, velocity) > 0.005


def test_a_goal_is_free_only_while_the_object_is_seen_to_be_leaving(client):
    track(client, AT_THE_GOAL, (0, -0.4, 0))
    assert least_gap(as_trajectory(client.plan(**ACROSS).trajectory), AT_THE_GOAL, (0, -0.4, 0)) > 0
    advance(client, 0.2)
    assert client.plan(**ACROSS).code == Code.GOAL_IN_COLLISION


def test_a_cartesian_path_is_not_returned_through_where_an_object_will_be(client):
    end = mm.pose(0.307, 0.3, 0.487)
    end.orientation.x, end.orientation.w = 1.0, 0.0
    call = {"start_state": mm.state(READY), "waypoints": [end], "max_velocity_scaling_factor": 0.2}
    call |= {"link_name": "panda_hand_tcp"}
    free = client.call(GetCartesianPath, "compute_cartesian_path", **call)
    assert free.fraction == 1
    duration = as_trajectory(free.solution.joint_trajectory).duration
    track(client, np.array([0.307 + 0.3 * duration, 0.3, 0.5]), (-0.3, 0, 0))
    assert client.call(GetCartesianPath, "compute_cartesian_path", **call).fraction < 1


def test_a_failure_replays_with_the_motion(client):
    track(client, np.array([0.11, 0.29, 0.75]), (0, 0, -2.0))
    advance(client, 0.1)  # By which it has come down on the hand.
    result = client.plan(**ACROSS)
    assert result.code == Code.START_STATE_IN_COLLISION
    cause, _, command = result.message.partition("; replay it with: ")
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    assert (
        cause in subprocess.run(f"PATH={path} {command}", shell=True, capture_output=True, text=True).stderr
    )
    saved = Path(command.removeprefix("sh ")).with_name("scene.json")
    assert json.loads(saved.read_text())["world"]["collision_objects"][0]["age"] == pytest.approx(0.1)
    assert "has a velocity" in client.set_parameter("scene_file", str(saved)).reason
