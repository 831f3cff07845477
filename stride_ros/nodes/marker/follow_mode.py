"""Follow mode: stream the ghost's joints to executor_node, for as long as the user is there to stop it."""

from __future__ import annotations

from collections.abc import Mapping

from rclpy.node import Node
from sensor_msgs.msg import JointState
from stride_interfaces.action import FollowTarget

from stride_ros.nodes.marker.handles import FEEDBACK
from stride_ros.nodes.marker.stop_thread import StopThread

_BRAKE_AFTER, _END_AFTER = 0.5, 3.0  # [s] Of silence from this node.


class FollowMode:
    """It runs on the node's own thread, so if that hangs, the stream falls silent and the arm brakes."""

    def __init__(self, node: Node, stop_thread: StopThread) -> None:
        self._node, self._stop_thread, self._viewers = node, stop_thread, 0
        self._targets = node.create_publisher(JointState, "follow_target/joints", 1)

    def begin(self, clicked: float) -> None:
        """Switch it on, unless Stop has been clicked since the monotonic time `clicked`."""
        if not self._stop_thread.following:
            self._viewers = max(self._count_viewers(), 1)
            self._stop_thread.follow(
                FollowTarget.Goal(target_timeout=_BRAKE_AFTER, max_silence=_END_AFTER), clicked
            )

    def stream(self, joints: Mapping[str, float]) -> None:
        """Send the target, but only to this node's own goal. Stop if an RViz has gone."""
        if not self._stop_thread.following:
            return
        if (viewers := self._count_viewers()) < self._viewers:
            self._node.get_logger().warning("RViz has gone, so the arm stops following.")
            self._stop_thread.stop()
            return
        self._viewers, target = viewers, JointState(name=list(joints), position=list(joints.values()))
        target.header.stamp = self._node.get_clock().now().to_msg()
        self._targets.publish(target)

    def _count_viewers(self) -> int:
        return int(self._node.count_publishers(self._node.resolve_topic_name(FEEDBACK)))
