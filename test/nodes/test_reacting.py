"""`replan`, `preempt` and `follow_target`, through planner_node, executor_node and sim_arm_node."""

import numpy as np
import pytest
from ros_nodes import Graph, needs

needs("control_msgs", "moveit_msgs")

from executor_client import PATIENT, await_readiness, measured, place, tool
from rclpy.qos import qos_profile_sensor_data
from ros_problems import JOINTS, READY
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from stride_interfaces.action import FollowTarget, PlanTrajectory
from stride_interfaces.msg import MovingPose
from target_stream import follow, pointing_down, streaming, twist

Code = PlanTrajectory.Result


@pytest.fixture(scope="module")
def graph():
    with Graph() as graph:
        arm = graph.start("sim_arm_node", publish_frames=False)
        graph.start("planner_node", robot="panda", max_state_age=5.0)
        graph.start("executor_node", max_speed=0.3, **PATIENT)
        await_readiness(graph, lambda: measured(graph))
        yield graph
        assert "Reflex" not in arm.log


def turned(angle):
    return [angle, *READY[1:]]


def send(graph, angle, feedback=None, **fields):
    fields |= {"joint_positions": turned(angle), "execute": True}
    return graph.begin(PlanTrajectory, "plan_trajectory", feedback, **fields)


def arrive(graph, handle, angle):
    result = graph.finish(handle).result
    assert result.code == Code.SUCCESS, result.message
    assert abs(measured(graph) - turned(angle)).max() < 0.01
    return result


def test_the_gains_are_read_and_the_plan_is_timed_for_the_cap(graph):
    assert "commands efforts, with P (600.0," in graph.processes["executor_node"].log
    points = arrive(graph, send(graph, -1.0), -1.0).trajectory.points
    assert 0.28 < max(abs(point.velocities[0]) for point in points) / 2.175 <= 0.3


def test_replan_passes_a_new_obstacle_and_preempt_changes_the_goal_without_a_stop(graph):
    with graph.listening(JointState, "franka/joint_states", qos_profile_sensor_data) as states:
        first = send(graph, 2.5, replan=True)
        graph.until(lambda: states and states[-1].velocity[0] > 0.4)
        del states[:-1]
        place(graph, "post", tool(np.array(turned(0.7))), (0.06,) * 3)
        assert graph.finish(send(graph, 0.0)).result.code == Code.CONTROL_FAILED
        assert graph.finish(send(graph, 9.0, preempt=True)).result.code == Code.GOAL_STATE_INVALID
        graph.until(lambda: states[-1].position[0] > 0.7)
        second = send(graph, 2.0, preempt=True)
        result = graph.finish(first).result
        assert result.code == Code.PREEMPTED and "taken over" in result.message, result.message
        arrive(graph, second, 2.0)
    place(graph, "post")
    assert min(abs(np.array(state.velocity)).max() for state in states if state.position[0] < 1.7) > 0.1
    assert max(abs(np.subtract(state.position, READY))[1:].max() for state in states) > 0.05


def test_replan_waits_for_a_blocked_goal_but_not_for_ever(graph):
    place(graph, "cup", tool(np.array(turned(1.2))), (0.1,) * 3)
    assert graph.finish(send(graph, 1.2, replan=True, max_wait=0.2)).result.code == Code.GOAL_IN_COLLISION
    feedback = []
    handle = send(graph, 1.2, feedback, replan=True, max_wait=60.0)
    graph.until(lambda: any(item.stage == "waiting" for item in feedback))
    place(graph, "cup")
    arrive(graph, handle, 1.2)


def test_each_kind_of_target_is_followed_until_silence_and_a_stop(graph):
    running = send(graph, -2.0)
    graph.until(lambda: measured(graph, "velocity")[0] < -0.3)
    refused = graph.finish(graph.begin(FollowTarget, "follow_target")).result
    assert refused.code == Code.CONTROL_FAILED and "another goal" in refused.message
    handle, feedback = follow(graph, preempt=True)
    assert graph.finish(running).result.code == Code.PREEMPTED

    def reach(target, position):
        with streaming(graph, lambda: target):
            graph.until(lambda: np.linalg.norm(tool(measured(graph)) - position) < 0.003)

    reach(JointState(name=JOINTS[::-1], position=turned(0.4)[::-1]), tool(np.array(turned(0.4))))
    reach(pointing_down((0.35, 0.1, 0.45)), (0.35, 0.1, 0.45))
    reach(pointing_down((0.35, 0.05, 0.45), MovingPose), (0.35, 0.05, 0.45))
    with streaming(graph, lambda: twist(z=-0.03)):
        graph.until(lambda: tool(measured(graph))[2] < 0.42)
    graph.until(lambda: feedback[-1].stage == "silent")
    assert tool(measured(graph))[:2] == pytest.approx((0.35, 0.05), abs=0.005)
    assert graph.call(Trigger, "stop").success and graph.finish(handle).result.code == Code.PREEMPTED


def test_a_bad_goal_or_target_ends_with_its_cause(graph):
    for fields, code in (
        ({"link": "claw"}, -18),
        ({"velocity_scale": 2.0}, -16),
        ({"target_timeout": 0.0}, -16),
    ):
        assert graph.finish(graph.begin(FollowTarget, "follow_target", **fields)).result.code == code
    elsewhere = pointing_down((0.3, 0, 0.4))
    elsewhere.header.frame_id = "nowhere"
    for target, code in (elsewhere, -21), (twist(x=np.nan), -16), (JointState(position=[0.0]), -16):
        handle, _ = follow(graph)
        with streaming(graph, lambda target=target: target):
            assert graph.finish(handle).result.code == code
