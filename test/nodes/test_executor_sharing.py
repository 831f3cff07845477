"""executor_node beside other clients of its controller, other executors, and its own restart."""

import numpy as np
import pytest
from ros_nodes import PATIENCE, START_UP, Graph, needs, started

needs("control_msgs", "moveit_msgs")

from control_msgs.msg import JointTrajectoryControllerState, SpeedScalingFactor
from executor_client import PATIENT, Code, line, measured, result_of, under_way
from rclpy.qos import DurabilityPolicy
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from stride_ros import Scene
from stride_ros.nodes.scene.publisher import ScenePublisher

CONTROLLER = "panda_arm_controller"


def executor(graph):
    """A new one, whose exit does not fail the test."""
    return graph.enter_context(started(PATIENT | {"simulated": True}, "executor_node", graph.namespace))


@pytest.fixture(scope="module")
def graph():
    """Two executors start together, before the arm and the scene are there."""
    with Graph() as graph:
        pair = executor(graph), executor(graph)
        graph.until(lambda: any(node.process.poll() for node in pair), START_UP)
        graph.serving, graph.refused = sorted(pair, key=lambda node: node.process.poll() or 0)
        graph.until(lambda: "Waiting" in graph.serving.log, START_UP)
        assert "Ready" not in graph.serving.log
        arm = graph.start("sim_arm_node", publish_frames=False)
        ScenePublisher(graph.node).publish(Scene())
        graph.until(lambda: "Ready to move" in graph.serving.log, START_UP)
        yield graph
        assert "Reflex" not in arm.log


def test_the_first_goal_after_ready_is_run(graph):
    assert (result := result_of(graph, line(measured(graph), 0.1, 1))).code == Code.SUCCESS, result


def test_a_second_executor_refuses_to_serve(graph):
    """If discovery is slow, it ends once it hears the first, which runs no goal until it has gone."""
    late = executor(graph)
    graph.until(late.process.poll, START_UP)
    for node in graph.refused, late:
        assert node.process.poll() == 1 and "another executor_node serves" in node.log
    graph.until(lambda: result_of(graph, line(measured(graph), -0.1, 1)).code == Code.SUCCESS)


@pytest.mark.parametrize("how", ["topic", "scaling"])
def test_a_takeover_gets_no_brake(graph, how):
    topic = graph.publisher(JointTrajectory, f"{CONTROLLER}/joint_trajectory", subscribers=2)
    scaling = graph.publisher(
        SpeedScalingFactor, f"{CONTROLLER}/speed_scaling_input", DurabilityPolicy.TRANSIENT_LOCAL
    )
    start = measured(graph)
    with graph.listening(JointTrajectoryControllerState, f"{CONTROLLER}/controller_state", 1000) as states:
        handle, _ = under_way(graph, line(start, 1.0, 10), 0.1)
        if how == "topic":
            back = line(start, 0.0, 1)
            back.points = back.points[1:]
            topic.publish(back)
        else:
            scaling.publish(SpeedScalingFactor(factor=0.3))
        result = graph.finish(handle).result
    assert result.code == Code.CONTROL_FAILED and "braked" not in result.message, result
    times = [state.header.stamp.sec + state.header.stamp.nanosec / 1e9 for state in states]
    steps = abs(np.diff([state.reference.positions[0] for state in states]))
    assert (steps <= 0.005 + np.diff(times)).all()
    if how == "topic":
        graph.until(lambda: abs(measured(graph) - start).max() < 0.001)
    else:
        assert "speed scaling is 0.3" in result_of(graph, line(measured(graph), 0.1, 1)).message
        scaling.publish(SpeedScalingFactor(factor=1.0))
    assert result_of(graph, line(measured(graph), -0.1, 1)).code == Code.SUCCESS


def test_last_an_executor_that_was_killed_is_replaced_and_its_motion_stopped(graph):
    start = measured(graph)
    under_way(graph, line(start, 2.0, 150), 0.001)
    graph.serving.process.kill()
    graph.serving.process.wait(PATIENCE)
    successor = executor(graph)
    graph.until(lambda: "Ready to move" in successor.log or successor.process.poll(), START_UP)
    graph.until(lambda: measured(graph, "velocity")[0] > 0.001)
    reply = graph.call(Trigger, "stop")
    assert reply.success and "the controller's goal was cancelled" in reply.message, reply
    graph.until(lambda: abs(measured(graph, "velocity")).max() < 1e-4)
    assert measured(graph)[0] < start[0] + 1
