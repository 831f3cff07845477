"""The controller's `joint_trajectory` topic: our streamed commands, and other clients' trajectories."""

from __future__ import annotations

import struct
import time
from collections import deque
from math import inf

from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from stride_ros.nodes.qos import NEWEST

_STAMP = struct.Struct("<4xiI")  # How a serialized message begins. To unpack all its points would take 1 ms.
_REMEMBERED = 64  # messages


class TrajectoryTopic:
    """Our own messages are told from others' by their stamps.

    Attributes:
        overheard: When another client last published, on the monotonic clock.
    """

    def __init__(self, node: Node, controller: str) -> None:
        topic, self.overheard = f"{controller}/joint_trajectory", -inf
        self._ours = deque[tuple[int, int]](maxlen=_REMEMBERED)
        self._publisher = node.create_publisher(JointTrajectory, topic, 1)
        node.create_subscription(JointTrajectory, topic, self._hear, NEWEST, raw=True)

    @property
    def is_served(self) -> bool:
        """Whether anything but this node listens."""
        return bool(self._publisher.get_subscription_count() > 1)

    def publish(self, message: JointTrajectory) -> None:
        self._ours.append((message.header.stamp.sec, message.header.stamp.nanosec))
        self._publisher.publish(message)

    def _hear(self, serialized: bytes) -> None:
        if _STAMP.unpack_from(serialized) not in self._ours:
            self.overheard = time.monotonic()
