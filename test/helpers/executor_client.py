"""What the executor's tests ask of it."""

import numpy as np
from builtin_interfaces.msg import Duration
from moveit_msgs.msg import CollisionObject
from moveit_msgs.srv import ApplyPlanningScene
from rclpy.qos import qos_profile_sensor_data
from ros_nodes import START_UP
from ros_problems import JOINTS
from sensor_msgs.msg import JointState
from stride_interfaces.action import RunTrajectory
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from stride_ros import Box, Obstacle, Pose, Robot
from stride_ros.formats.scene.scene_writer import write_object
from stride_ros.nodes.messages import from_dict

PANDA = Robot.load("panda")
Code = RunTrajectory.Result
PATIENT = {
    "robot": "panda",
    "max_state_age": 2.0,
    "controller_timeout": 2.0,
    "max_scene_age": 60.0,
    "max_scene_backlog": 60.0,
    "command_delay": 0.3,
}
"""Parameters with which a busy machine's stalls are not taken for faults."""


def line(start, angle, seconds, joint=0):
    """Two points with positions only."""
    ends = (start, 0), (start + angle * np.eye(7)[joint], seconds)
    points = [
        JointTrajectoryPoint(positions=list(map(float, q)), time_from_start=Duration(sec=t)) for q, t in ends
    ]
    return JointTrajectory(joint_names=JOINTS, points=points)


def under_way(graph, trajectory, progress=0.1):
    """The handle of a goal that has got this far, and its feedback."""
    feedback = []
    handle = graph.begin(RunTrajectory, "run_trajectory", feedback, trajectory=trajectory)
    reply = handle.get_result_async()
    graph.until(lambda: reply.done() or (feedback and feedback[-1].progress >= progress))
    assert not reply.done(), reply.result()
    return handle, feedback


def result_of(graph, trajectory):
    return graph.finish(graph.begin(RunTrajectory, "run_trajectory", trajectory=trajectory)).result


def await_readiness(graph, position):
    """Wait until the executor has discovered the driver and the scene, by asking it to stand still."""
    graph.until(lambda: result_of(graph, line(position(), 0.0, 1)).code == Code.SUCCESS, START_UP)


def measured(graph, field="position"):
    return np.array(getattr(graph.latest(JointState, "franka/joint_states", qos_profile_sensor_data), field))


def place(graph, name, position=None, size=(0.03, 0.03, 0.03)):
    """Add a box and return it, or remove it."""
    request = ApplyPlanningScene.Request()
    change = CollisionObject(id=name, operation=CollisionObject.REMOVE)
    if box := position is not None and Obstacle(name, Box(size, Pose(position))):
        change = from_dict(CollisionObject, write_object(name, "panda_link0", box.shapes))
    request.scene.is_diff = request.scene.robot_state.is_diff = True
    request.scene.world.collision_objects = [change]
    assert graph.call(ApplyPlanningScene, "apply_planning_scene", scene=request.scene).success
    return box


def tool(q):
    return PANDA.link_pose(PANDA.tool_link, q, PANDA.other_positions({}))[:3, 3]
