"""trajectory_msgs/JointTrajectory, straight to and from Stride's arrays."""

from __future__ import annotations

from array import array

from builtin_interfaces.msg import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from stride_ros.errors import InvalidInput, InvalidTrajectory
from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import seconds_of
from stride_ros.trajectory.retiming import TimedWaypoints
from stride_ros.trajectory.trajectory import Trajectory

_COLUMNS = "positions", "velocities", "accelerations"


def trajectory_message(trajectory: Trajectory) -> JointTrajectory:
    """Its zero stamp tells a controller to start on receipt."""
    points, columns = [], (getattr(trajectory, key).tolist() for key in _COLUMNS)
    for time, *rows in zip(trajectory.times.tolist(), *columns, strict=True):
        sec, nanosec = divmod(round(time * NANOSECONDS), NANOSECONDS)
        fields = {key: array("d", row) for key, row in zip(_COLUMNS, rows, strict=True)}
        points.append(JointTrajectoryPoint(time_from_start=Duration(sec=sec, nanosec=nanosec), **fields))
    return JointTrajectory(joint_names=trajectory.joint_names, points=points)


def read_waypoints(message: JointTrajectory, joint_names: tuple[str, ...]) -> TimedWaypoints:
    """Any planner's points, with their joints in this order. Raises `InvalidTrajectory`."""
    times = [seconds_of(point.time_from_start) for point in message.points]
    columns = ([getattr(point, key) for point in message.points] for key in _COLUMNS)
    try:
        return TimedWaypoints.ordered(joint_names, message.joint_names, times, *columns)
    except InvalidInput as error:
        raise InvalidTrajectory(f"the trajectory is malformed: {error}") from None
