"""A node's health on `/diagnostics`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from stride_ros.nodes.clocks import steady_timer

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

_PERIOD = 1.0  # [s]


class Health(NamedTuple):
    """OK, WARN or ERROR, a line that says why, and figures by name."""

    level: bytes
    message: str
    values: Mapping[str, object]


def publish_diagnostics(node: Node, hardware: str, health: Callable[[], Health]) -> None:
    """Ask `health` once a second, on the executor's thread, and publish its answer under the node's name."""
    publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish() -> None:
        level, text, values = health()
        status = DiagnosticStatus(
            level=level,
            name=node.get_fully_qualified_name(),
            message=text,
            hardware_id=hardware,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(message)

    steady_timer(node, _PERIOD, publish)
