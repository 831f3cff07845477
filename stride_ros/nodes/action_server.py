"""An action server that a node can wait for before it ends."""

from __future__ import annotations

import time
from typing import Any

from rclpy.action import ActionServer
from rclpy.node import Node

from stride_ros.nodes.qos import DISCOVERY


class PatientActionServer(ActionServer):  # type: ignore[misc]
    """Knows of the goals whose clients have yet to ask for the result.

    That is a call of its own, which comes late from a busy client, or from one that DDS is still discovering.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._unasked: dict[bytes, float] = {}  # For each goal, until when the call is expected.

    @property
    def expects_call(self) -> bool:
        return time.monotonic() < max(self._unasked.values(), default=0.0)

    async def execute(self, taken_data: dict[str, Any]) -> None:
        """rclpy calls this with the header and the message of each request that has come."""
        if goal := taken_data.get("goal"):
            now = time.monotonic()
            self._unasked = {key: until for key, until in self._unasked.items() if until > now}
            self._unasked[bytes(goal[1].goal_id.uuid)] = now + DISCOVERY
        if call := taken_data.get("result"):
            self._unasked.pop(bytes(call[1].goal_id.uuid), None)
        await super().execute(taken_data)


def results_are_owed(node: Node) -> bool:
    """Whether a client of one of the node's actions is still expected to ask for a result."""
    return any(isinstance(each, PatientActionServer) and each.expects_call for each in node.waitables)
