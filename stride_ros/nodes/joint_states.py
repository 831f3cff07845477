"""The arm's current state, from `sensor_msgs/JointState` topics."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from itertools import chain, repeat
from typing import NamedTuple

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from stride_ros.errors import Cancelled
from stride_ros.nodes.codes import MovingStart, StaleState
from stride_ros.robot.robot import Robot
from stride_ros.scene.state_message import RESTING_SPEED
from stride_ros.trajectory.trajectory_message import NANOSECONDS

_PATIENCE = 1.0  # [s] A client may discover this node before the node discovers the driver.
_POLL = 0.005  # [s]


class Reading(NamedTuple):
    """One joint, as it was `measured` at a time on the monotonic clock."""

    position: float
    velocity: float
    measured: float


class JointStates:
    """Keeps each joint's latest reading, since an arm and its gripper may publish separately."""

    def __init__(self, node: Node, robot: Robot, topics: Iterable[str], max_age: float) -> None:
        self._robot, self._max_age, self._clock = robot, max_age, node.get_clock()
        self._known = frozenset((*robot.joint_names, *robot.other_joints))
        self._readings: dict[str, Reading] = {}
        self._topics = [
            node.create_subscription(JointState, topic, self._hear, qos_profile_sensor_data).topic_name
            for topic in topics
        ]

    def at_rest(self, should_stop: Callable[[], bool]) -> dict[str, float]:
        """The positions of the planned joints, and of those other joints that have ever been heard.

        This waits briefly for fresh readings, so do not call it from the executor's thread.
        """
        deadline = time.monotonic() + _PATIENCE
        while staleness := self._staleness(readings := self._readings):
            if should_stop():
                raise Cancelled("planning was cancelled")
            if time.monotonic() > deadline:
                raise StaleState(staleness)
            time.sleep(_POLL)
        for name in self._robot.joint_names:
            if abs(speed := readings[name].velocity) > RESTING_SPEED:
                raise MovingStart(
                    f"{name} is moving, with a velocity of {speed:.3g}, and a plan starts at rest"
                )
        return {name: reading.position for name, reading in readings.items()}

    def _staleness(self, readings: dict[str, Reading]) -> str:
        if missing := [name for name in self._robot.joint_names if name not in readings]:
            return (
                f"no position of {', '.join(missing)} has been heard on {', '.join(self._topics)};"
                " start the driver, or give the goal a start"
            )
        oldest = min(readings, key=lambda name: readings[name].measured)
        if (age := time.monotonic() - readings[oldest].measured) > self._max_age:
            return (
                f"the position of {oldest} is {age:.3g} s old, and max_state_age is {self._max_age:g} s;"
                " check that the driver runs, and that its clock and use_sim_time agree with this node's"
            )
        return ""

    def _hear(self, message: JointState) -> None:
        if len(message.position) != len(message.name):
            return
        measured = time.monotonic()
        if stamp := message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec:
            measured -= max(self._clock.now().nanoseconds - stamp, 0) / NANOSECONDS
        rows = zip(message.name, message.position, chain(message.velocity, repeat(0.0)), strict=False)
        # A new dict each time: planning threads hold on to the old one.
        self._readings = self._readings | {
            name: Reading(position, velocity, measured)
            for name, position, velocity in rows
            if name in self._known
        }
