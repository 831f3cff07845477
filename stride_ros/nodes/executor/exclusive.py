"""Make sure that only one executor serves a namespace: with two, both would act on every goal."""

from __future__ import annotations

import time
from math import inf

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import Int64

from stride_ros.errors import ControlFailed
from stride_ros.nodes.clocks import steady_timer
from stride_ros.nodes.qos import DISCOVERY

_TOPIC = "executor_heartbeat"
_PERIOD = 0.1  # [s]
_DEPTH = 10  # messages
_LISTENING = 0.5  # [s]
_SILENCE = 2.0  # [s] An executor that is in the graph, but silent for this long, has been killed.


class NamespaceClaim:
    """Each executor publishes a heartbeat: its start time in nanoseconds, negated until it serves.

    The graph alone would not do, since a killed node stays in it for 20 s. A serving executor outranks one
    that is starting, and otherwise the older wins. The loser's callback raises, which ends its node.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._id, self._serving, self._contested = node, time.time_ns(), False, -inf
        self._publisher = node.create_publisher(Int64, _TOPIC, 1)
        # Discovery begins now, while the node warms up.
        self._topic = node.create_subscription(Int64, _TOPIC, self._hear, _DEPTH).topic_name
        self._listening, self._discovered = False, time.monotonic() + DISCOVERY

    def acquire(self) -> None:
        """Listen for another executor. It spins the node, so call it before offering anything.

        Raises:
            ControlFailed: Another one has the namespace.
        """
        node, topic, executor = self._node, self._topic, SingleThreadedExecutor(context=self._node.context)
        executor.add_node(node)
        try:
            for _ in range(2 * _DEPTH):  # Drop the heartbeats from before: their executor may have ended.
                executor.spin_once(0)
            steady_timer(node, _PERIOD, self._beat)
            self._listening, began = True, time.monotonic()
            while (now := time.monotonic()) < self._discovered or now - began < (
                _SILENCE if node.count_publishers(topic) > 1 else _LISTENING
            ):
                executor.spin_once(_PERIOD)
        finally:
            executor.remove_node(node)
            executor.shutdown()
        self._serving = True
        self._beat()

    def require_sole(self) -> None:
        """Raises `ControlFailed` while another executor, which was out of reach, has yet to give way."""
        if time.monotonic() - self._contested < _LISTENING:
            raise self._conflict()

    def _beat(self) -> None:
        self._publisher.publish(Int64(data=self._id if self._serving else -self._id))

    def _hear(self, message: Int64) -> None:
        serving, other = message.data > 0, abs(message.data)
        if other == self._id or not self._listening:
            return
        if serving:
            self._contested = time.monotonic()
        if (serving, -other) > (self._serving, -self._id):
            raise self._conflict()

    def _conflict(self) -> ControlFailed:
        namespace = self._node.get_namespace()
        return ControlFailed(f"another executor_node serves {namespace}; stop it, or use another namespace")
