"""executor_node between the real planner_node and sim_arm_node."""

import signal
import time

import numpy as np
import pytest
from ros_nodes import Graph, needs

needs("control_msgs", "moveit_msgs")

from action_msgs.msg import GoalStatus
from executor_client import PATIENT, Code, await_readiness, line, measured, place, result_of, tool, under_way
from moveit_msgs.srv import GetPlanningScene
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String
from std_srvs.srv import Trigger
from stride_interfaces.action import Grip

from stride_ros import Scene
from stride_ros.nodes.scene.publisher import ScenePublisher


@pytest.fixture(scope="module")
def graph():
    with Graph() as graph:
        arm = graph.start("sim_arm_node", publish_frames=False)
        graph.start("planner_node", robot="panda", prior="none", max_state_age=5.0)
        graph.start("executor_node", simulated=True, **PATIENT)
        await_readiness(graph, lambda: measured(graph))
        yield graph
        assert "Reflex" not in arm.log


def test_progress_is_streamed_and_a_second_goal_leaves_the_first_alone(graph):
    start = measured(graph)
    handle, feedback = under_way(graph, line(start, -0.6, 3))
    assert "another goal" in result_of(graph, line(start, 0.3, 1)).message
    reply = graph.finish(handle)
    assert (reply.status, reply.result.code) == (GoalStatus.STATUS_SUCCEEDED, Code.SUCCESS), reply
    assert abs(measured(graph)[0] - start[0] + 0.6) < 0.01
    progress = [item.progress for item in feedback]
    assert progress == sorted(progress) and "moving" in {item.stage for item in feedback}


@pytest.mark.parametrize("how", ["cancel", "service", "event"])
def test_each_way_to_stop_brakes_and_ends_at_rest(graph, how):
    events = graph.node.create_publisher(String, "trajectory_execution_event", 10)
    graph.until(lambda: events.get_subscription_count() >= 2)
    start = measured(graph)
    handle, _ = under_way(graph, line(start, 1.0, 10), 0.05)
    if how == "cancel":
        handle.cancel_goal_async()
    elif how == "service":
        assert graph.call(Trigger, "stop").success
    else:
        events.publish(String(data="stop"))
    reply = graph.finish(handle)
    assert reply.status == (GoalStatus.STATUS_CANCELED if how == "cancel" else GoalStatus.STATUS_ABORTED)
    assert reply.result.code == Code.PREEMPTED and "braked along the path" in reply.result.message
    assert abs(measured(graph, "velocity")).max() < 0.03 and measured(graph)[0] < start[0] + 0.9


def test_a_box_on_the_rest_of_the_path_stops_the_arm(graph):
    start = measured(graph)
    position = tool(start + 1.5 * np.eye(7)[0])
    handle, _ = under_way(graph, line(start, 1.5, 15), 0.02)
    place(graph, "intruder", position)
    result = graph.finish(handle).result
    place(graph, "intruder")
    assert result.code == Code.MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE and "intruder" in result.message
    assert measured(graph)[0] < start[0] + 1


def test_a_grasped_object_is_attached_carried_and_released(graph):
    def held():
        scene = graph.call(GetPlanningScene, "get_planning_scene").scene
        return [item.object.id for item in scene.robot_state.attached_collision_objects]

    def grip(**fields):
        return graph.finish(graph.begin(Grip, "grip", **fields)).result

    place(graph, "cube", tool(measured(graph)))
    assert graph.set_parameter("object_width", 0.03, node="sim_arm_node").successful
    assert grip().code == -16
    result = grip(command="grasp", object_id="cube", width=0.03, mass=0.1)
    assert result.code == Code.SUCCESS and result.width == pytest.approx(0.03), result
    assert held() == ["cube"]
    assert (result := result_of(graph, line(measured(graph), -0.2, 1))).code == Code.SUCCESS, result
    assert (result := grip(command="open")).code == Code.SUCCESS, result
    assert held() == []
    place(graph, "cube")


def test_ctrl_c_brakes_answers_and_exits_cleanly(graph):
    handle, _ = under_way(graph, line(measured(graph), -1.0, 10), 0.05)
    reply, executor = handle.get_result_async(), graph.processes["executor_node"]
    executor.process.send_signal(signal.SIGINT)
    result = graph.wait(reply).result
    assert result.code == Code.PREEMPTED and "shutting down; braked along the path" in result.message
    assert executor.process.wait(60) == 0 and "Traceback" not in executor.log


def test_it_runs_and_brakes_on_a_simulated_clock():
    with Graph() as graph:
        clock, began = graph.node.create_publisher(Clock, "clock", 10), time.monotonic()
        graph.node.create_timer(
            0.01,
            lambda: clock.publish(Clock(clock=Time(seconds=5 + 0.7 * (time.monotonic() - began)).to_msg())),
        )
        ScenePublisher(graph.node).publish(Scene())
        shared = {"remap": {"/clock": clock.topic_name}, "use_sim_time": True}
        arm = graph.start("sim_arm_node", publish_frames=False, **shared)
        graph.start("executor_node", **shared, **PATIENT)
        await_readiness(graph, lambda: measured(graph))
        handle, _ = under_way(graph, line(measured(graph), 1.0, 5), 0.05)
        handle.cancel_goal_async()
        result = graph.finish(handle).result
        assert result.code == Code.PREEMPTED and "braked along the path" in result.message, result
        assert "Reflex" not in arm.log
