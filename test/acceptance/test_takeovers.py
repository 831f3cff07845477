"""Others take the real controller, or a second executor appears, in mid-motion."""

import os
import signal

from franka_cell import PATIENT, Code  # isort: skip

import pytest
from builtin_interfaces.msg import Duration
from control_msgs import msg as control_msgs
from control_msgs.action import FollowJointTrajectory
from real_programs import prefix_of
from ros_nodes import START_UP, started
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint


def way_back(cell):
    """Another client's trajectory, against the running one, and where it takes the first joint."""
    target = cell.positions
    target[0] -= 1.5 * cell.states[-1].reference.velocities[0]
    point = JointTrajectoryPoint(
        positions=target.tolist(), velocities=[0.0] * 7, time_from_start=Duration(sec=3)
    )
    return JointTrajectory(joint_names=cell.joints, points=[point]), target[0]


@pytest.mark.parametrize("way", ["topic", "topic, then stop", "action"])
def test_another_clients_trajectory_is_not_undone_by_a_brake(cell, way):
    topic = cell.publisher(JointTrajectory, f"{cell.controller}/joint_trajectory", subscribers=2)
    action = cell.action_client(FollowJointTrajectory, f"{cell.controller}/follow_joint_trajectory")
    handle = cell.under_way()
    direction = cell.states[-1].reference.velocities[0]
    trajectory, target = way_back(cell)
    if way == "action":
        action.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory))
    else:
        topic.publish(trajectory)
    if way == "topic, then stop":
        cell.until(lambda: cell.states[-1].reference.velocities[0] * direction < 0)
        assert not cell.stop().success or cell.stays_still()
    assert cell.finish(handle).result.code == -4
    cell.await_rest()
    cell.assert_no_jump()
    if way == "action":
        assert cell.positions[0] == pytest.approx(target, abs=0.01)


@pytest.mark.parametrize("factor", [0.0, 0.5, 1.5])
def test_speed_scaling_causes_no_jump(cell, factor):
    topic = f"{cell.controller}/speed_scaling_input"
    if not (listeners := cell.node.get_subscriptions_info_by_topic(f"{cell.namespace}/{topic}")):
        pytest.skip("no controller_manager with speed scaling")
    scaling = cell.publisher(control_msgs.SpeedScalingFactor, topic, listeners[0].qos_profile.durability)
    handle = cell.under_way()
    try:
        scaling.publish(control_msgs.SpeedScalingFactor(factor=factor))
        cell.watch(1.0)
        stopped = cell.stop().success
        assert cell.finish(handle).result.code != Code.SUCCESS
    finally:
        scaling.publish(control_msgs.SpeedScalingFactor(factor=1.0))
    assert cell.stays_still(), "the motion went on" + " after a successful stop" * stopped
    cell.assert_no_jump()


def test_a_second_executor_refuses_to_serve(cell):
    executable = prefix_of("stride_ros") / "lib/stride_ros/executor_node"
    with started({"robot": "description", **PATIENT}, executable, cell.namespace) as second:
        cell.until(lambda: second.process.poll() is not None or "Ready" in second.log, START_UP)
        assert second.process.poll() == 1, second.log
    cell.move(named_state="ready")
    assert cell.stays_still()


def test_a_restarted_executor_stops_the_motion_that_it_finds(cell):
    cell.under_way(velocity_scale=0.01)
    os.kill(cell.launch.pids["executor_node"], signal.SIGKILL)
    cell.until(lambda: cell.launch.has_ended)
    cell.start_stride()
    assert not cell.stays_still(), "a killed executor cannot brake"
    response = cell.stop()
    assert response.success == cell.stays_still(), response.message
    cell.assert_no_jump()
