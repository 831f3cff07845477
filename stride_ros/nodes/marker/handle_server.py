"""The interactive marker server, which shows the handles. `stop_thread` receives their feedback."""

from __future__ import annotations

from collections.abc import Iterable

from rclpy.node import Node
from rclpy.qos import QoSProfile
from visualization_msgs.msg import InteractiveMarker


class HandleServer:
    def __init__(self, node: Node, namespace: str) -> None:
        from interactive_markers import InteractiveMarkerServer

        # With the default depth of 1, the release pushes out a drag's last pose, and the handle jumps back.
        self._server = InteractiveMarkerServer(node, namespace, feedback_sub_qos=QoSProfile(depth=100))

    def update(self, shown: Iterable[InteractiveMarker], erased: Iterable[str]) -> None:
        for name in erased:
            self._server.erase(name)
        for marker in shown:
            self._server.insert(marker)
        self._server.applyChanges()

    def close(self) -> None:
        self._server.shutdown()
