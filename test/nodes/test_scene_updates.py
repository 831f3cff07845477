"""Floods, bursts and lost messages: a scene that may lack something is never planned or moved in."""

import signal
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from ros_nodes import PATIENCE, Graph, needs

needs("control_msgs", "moveit_msgs")

import moveit_messages as mm
from executor_client import PATIENT, await_readiness, line, measured, result_of, under_way
from moveit_msgs.msg import CollisionObject, PlanningSceneWorld
from rclpy.serialization import serialize_message
from ros_harness import Client, Code
from ros_problems import ACROSS, post_scene
from std_srvs.srv import Trigger
from stride_interfaces.action import PlanTrajectory

from stride_ros.nodes.scene import losses
from stride_ros.nodes.scene.inputs import QUEUE_DEPTH
from stride_ros.nodes.scene.subscriber import SceneSubscriber

PLANNER = {"robot": "panda", "prior": "none", "max_state_age": 5.0}
AT_THE_GOAL = mm.box("newcomer", (0.1, 0.1, 0.1), (0.11, -0.29, 0.5))


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with Client() as client:
        client.scene_file = post_scene(tmp_path_factory.mktemp("scene"))
        client.start("sim_arm_node", publish_frames=False)
        client.start("planner_node", **PLANNER)
        client.start("executor_node", simulated=True, **PATIENT)
        client.action = client.action_client(PlanTrajectory, "plan_trajectory")
        yield client


@pytest.fixture
def client(nodes):
    caught_up(nodes)
    assert mm.apply(nodes, mm.scene_of(is_diff=False))
    await_readiness(nodes, lambda: measured(nodes))
    return nodes


@contextmanager
def objects(client, depth):
    publisher = client.node.create_publisher(CollisionObject, "collision_object", depth)
    try:
        publisher_is_heard = mm.box("first", at=(3, 3, 3))
        client.until(lambda: publisher.publish(publisher_is_heard) or "first" in mm.object_names(client))
        # What was published before the two had matched may count as lost.
        assert client.call(Trigger, "confirm_scene").success
        yield publisher
    finally:
        client.node.destroy_publisher(publisher)


@contextmanager
def frozen(node):
    node.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        node.process.send_signal(signal.SIGCONT)


def caught_up(client):
    """The first answer but a refusal to plan while behind, which a busy machine can bring about."""
    results = []
    client.until(lambda: results.append(client.plan(**ACROSS)) or "behind" not in results[-1].message)
    return results[-1]


def far_box(number, z=0.0):
    return mm.box(f"box {number}", (0.02,) * 3, (2 + number % 40 / 20, number // 40 / 20, z))


def test_a_new_object_in_a_flood_of_repeated_ones_is_seen(client):
    assert mm.apply(client, mm.scene_of(*map(far_box, range(200))))
    rounds = [[serialize_message(far_box(n, z / 1000)) for n in range(10)] for z in range(200)]
    copy = SceneSubscriber(client.node)
    with objects(client, depth=100) as publisher:
        for number, messages in enumerate(rounds):
            for message in messages:
                publisher.publish(message)
            if number == 50:
                publisher.publish(AT_THE_GOAL)
            time.sleep(0.01)
        result = caught_up(client)
    assert result.code == Code.GOAL_IN_COLLISION and "newcomer" in result.message
    client.until(lambda: copy.latest and copy.latest.scene.locate("box 9")[1].position[2] == 0.199)
    assert len(copy.latest.scene.obstacles) == 202


def test_a_goal_waits_for_the_burst_that_was_sent_before_it(client):
    burst = [*map(far_box, range(999)), AT_THE_GOAL]
    with objects(client, depth=1000) as publisher:
        for message in burst:
            publisher.publish(message)
        result = caught_up(client)
    assert result.code == Code.GOAL_IN_COLLISION and "newcomer" in result.message


def test_the_arm_brakes_while_a_large_mesh_holds_up_the_updates(client):
    mesh, start = serialize_message(mm.tangle(0)), measured(client)
    with objects(client, depth=10) as publisher:
        handle, _ = under_way(client, line(start, -1.0, 30), 0.01)
        publisher.publish(mesh)
        publisher.publish(far_box(0))
        result = client.finish(handle).result
        assert result.code == Code.SENSOR_INFO_STALE and "behind" in result.message
        client.until(lambda: {"tangle", "box 0"} <= mm.object_names(client))
    await_readiness(client, lambda: measured(client))


@pytest.mark.parametrize("depth", [1, 2 * QUEUE_DEPTH], ids=["at the publisher", "in the planner's queue"])
def test_a_lost_message_leaves_the_scene_stale_until_it_is_confirmed(client, depth):
    message = serialize_message(far_box(0))
    mesh = serialize_message(mm.floor_mesh(225) if depth == 1 else mm.tangle(1))
    with objects(client, depth) as publisher:
        if depth == 1:
            with frozen(client.processes["planner_node"]):
                publisher.publish(mesh)
                publisher.publish(message)
        else:
            publisher.publish(mesh)
            for _ in range(2 * QUEUE_DEPTH):
                publisher.publish(message)
        client.until(lambda: "may have been lost" in client.plan(**ACROSS).message)
    assert client.plan(**ACROSS).code == Code.SENSOR_INFO_STALE
    assert result_of(client, line(measured(client), 0.0, 1)).code == Code.SENSOR_INFO_STALE
    if depth == 1:
        assert client.call(Trigger, "confirm_scene").success
    else:
        assert mm.apply(client, mm.scene_of(is_diff=False))
    assert client.plan(**ACROSS).code == Code.SUCCESS


def test_too_many_objects_on_a_topic_refuse_planning_until_the_whole_scene_comes(client):
    header, publisher = b"\0\1\0\0", client.publisher(PlanningSceneWorld, "planning_scene_world")
    message = header + (100_001).to_bytes(4, "little") + bytes(200_000)
    client.until(lambda: publisher.publish(message) or "100,001" in client.plan(**ACROSS).message)
    client.node.destroy_publisher(publisher)
    client.until(
        lambda: mm.apply(client, mm.scene_of(is_diff=False)) and caught_up(client).code == Code.SUCCESS
    )


def test_a_new_planner_waits_for_an_executor_that_is_found_with_the_second_announcement(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(losses, "time", clock)
    with Graph() as alone:
        tracker = losses.LossTracker(SimpleNamespace(node=alone.node), server_id=1)
        clock.now = 3.5
        assert "has not yet compared" in str(tracker.lost_in_restart())
        clock.now = 4.0
        assert tracker.lost_in_restart() is None


def test_last_a_restart_that_puts_a_moved_object_back_is_refused(client):
    def restart():
        old = client.processes.pop("planner_node").process
        old.terminate()
        old.wait(PATIENCE)
        client.until(lambda: not client.action.server_is_ready())
        client.start("planner_node", scene_file=client.scene_file, **PLANNER)
        client.action_client(PlanTrajectory, "plan_trajectory")
        client.until(lambda: "Ready" in client.processes["planner_node"].log)

    def executor_has_compared():
        result = result_of(client, line(measured(client), 0.0, 1))
        assert result.code == Code.SENSOR_INFO_STALE
        return "restarted" in result.message

    moved = mm.box(at=(0.5, 0, 0.275))
    assert client.set_parameter("scene_file", str(client.scene_file)).successful
    assert mm.apply(client, mm.scene_of(moved))
    await_readiness(client, lambda: measured(client))
    restart()
    client.until(executor_has_compared)
    for result in client.plan(**ACROSS), result_of(client, line(measured(client), 0.0, 1)):
        assert result.code == Code.SENSOR_INFO_STALE and "restarted without post" in result.message
    publisher = client.node.create_publisher(CollisionObject, "collision_object", 1)
    client.until(lambda: publisher.publish(moved) or client.plan(**ACROSS).code == Code.SUCCESS)
    assert result_of(client, line(measured(client), 0.0, 1)).code == Code.SUCCESS
