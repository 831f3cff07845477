"""The nodes with two arms under a controller each, and with an arm whose controller scales its time."""

import numpy as np
import pytest
from ros_nodes import START_UP, Graph, needs

needs("control_msgs", "moveit_msgs")

from builtin_interfaces.msg import Duration
from control_msgs.msg import JointTrajectoryControllerState, SpeedScalingFactor
from executor_client import PATIENT, Code, measured, result_of, under_way
from rclpy.qos import DurabilityPolicy
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from ur5 import UR5_JOINTS, UR5_SRDF, UR5_URDF

from stride_ros import Scene
from stride_ros.nodes.scene.publisher import ScenePublisher

SIDES = "left", "right"
PAIR = [f"{side}_fr3_joint{n}" for side in SIDES for n in range(1, 8)]
CONTROLLERS = [f"{side}_fr3_arm_controller" for side in SIDES]
WRISTS = np.tile(np.eye(7)[6], 2)


def serve(robot, sim, executor):
    with Graph() as graph:
        arm = graph.start("sim_arm_node", publish_frames=False, **robot, **sim)
        node = graph.start("executor_node", **PATIENT | robot | executor, simulated=True, prior="none")
        ScenePublisher(graph.node).publish(Scene())
        graph.until(lambda: "Ready to move" in node.log, START_UP)
        yield graph
        assert "Reflex" not in arm.log


@pytest.fixture(scope="module")
def pair():
    actions = ",".join(f"{name}/follow_joint_trajectory" for name in CONTROLLERS)
    groups = "left_fr3_arm,right_fr3_arm"
    yield from serve({"robot": "dual_fr3"}, {"controlled_groups": groups}, {"controller": actions})


@pytest.fixture(scope="module")
def ur5():
    robot = {"robot": UR5_URDF, "srdf": UR5_SRDF}
    yield from serve(robot, {"start_positions": [0.0, -1.5, 1.0, 0.0, 0.0, 0.0]}, {})


def line(names, start, shift, seconds):
    ends = (start, 0), (start + shift, seconds)
    points = [JointTrajectoryPoint(positions=q.tolist(), time_from_start=Duration(sec=t)) for q, t in ends]
    return JointTrajectory(joint_names=names, points=points)


def listening(graph, controller):
    return graph.listening(JointTrajectoryControllerState, f"{controller}/controller_state", 1000)


def test_two_controllers_start_and_brake_together(pair):
    start = measured(pair)
    with listening(pair, CONTROLLERS[0]) as left, listening(pair, CONTROLLERS[1]) as right:
        assert (result := result_of(pair, line(PAIR, start, 0.5 * WRISTS, 1))).code == Code.SUCCESS, result
        assert measured(pair) == pytest.approx(start + 0.5 * WRISTS, abs=0.01)
        handle, _ = under_way(pair, line(PAIR, measured(pair), -2 * WRISTS, 6), 0.1)
        handle.cancel_goal_async()
        assert "braked along the path" in pair.finish(handle).result.message
    wrists = [
        {(s.header.stamp.sec, s.header.stamp.nanosec): s.reference.positions[6] for s in arm}
        for arm in (left, right)
    ]
    both = np.array([[arm[stamp] for arm in wrists] for stamp in wrists[0].keys() & wrists[1].keys()])
    assert np.ptp(both[:, 0]) > 0.4 and abs(both[:, 0] - both[:, 1]).max() < 0.002


def test_one_arm_stops_when_another_client_takes_the_other(pair):
    topic = pair.publisher(JointTrajectory, f"{CONTROLLERS[0]}/joint_trajectory", subscribers=2)
    start = measured(pair)
    handle, _ = under_way(pair, line(PAIR, start, 1.5 * WRISTS, 20), 0.03)
    back = line(PAIR[:7], start[:7], 0.0, 1)
    back.points = back.points[1:]
    topic.publish(back)
    assert pair.finish(handle).result.code == Code.CONTROL_FAILED
    assert abs(measured(pair, "velocity")).max() < 0.02 and measured(pair)[13] < start[13] + 0.7


def test_a_ur5_is_followed_at_the_pace_of_its_speed_slider(ur5):
    slider = ur5.publisher(
        SpeedScalingFactor, "ur5_arm_controller/speed_scaling_input", DurabilityPolicy.TRANSIENT_LOCAL
    )
    start, shift = measured(ur5), 0.3 * np.eye(6)[0]
    handle, _ = under_way(ur5, line(UR5_JOINTS, start, shift, 1), 0.01)
    slider.publish(SpeedScalingFactor(factor=0.5))
    assert (result := ur5.finish(handle).result).code == Code.SUCCESS, result
    assert (result := result_of(ur5, line(UR5_JOINTS, start + shift, -shift, 1))).code == Code.SUCCESS, result
    assert measured(ur5) == pytest.approx(start, abs=0.001)
