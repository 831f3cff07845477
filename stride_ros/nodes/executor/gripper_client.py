"""A gripper's driver, which serves either of control_msgs' two gripper actions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from control_msgs import action
from rclpy.node import Node

from stride_ros.errors import InvalidInput
from stride_ros.execution.interface import CommandHandle
from stride_ros.nodes.executor.driver_client import DriverClient


class GripperClient:
    """Speaks GripperCommand, or ParallelGripperCommand to a server of that. `joints` are the driven ones."""

    def __init__(self, node: Node, name: str, joints: tuple[str, ...]) -> None:
        self._node, self._joints, self._parallel = node, joints, False
        self._client = DriverClient(node, action.GripperCommand, name, _read_result)

    def require_server(self) -> None:
        """Raises `ControllerUnavailable`."""
        if not (self._parallel or self._client.is_served):
            servers = self._node.get_publishers_info_by_topic(f"{self._client.name}/_action/feedback")
            if any("ParallelGripperCommand" in server.topic_type for server in servers):
                self._client.destroy()  # A node cannot have two clients of one name and unlike types.
                kind, self._parallel = action.ParallelGripperCommand, True
                self._client = DriverClient(self._node, kind, self._client.name, _read_result)
        self._client.require_server()

    def send(self, position: float, force: float) -> CommandHandle:
        if self._parallel:
            goal = action.ParallelGripperCommand.Goal()
            goal.command.name = self._joints[:1]
            goal.command.position = [position]
            goal.command.effort = [force]
        else:
            goal = action.GripperCommand.Goal()
            goal.command.position, goal.command.max_effort = position, force
        return self._client.send(goal)


def gripper_actions(tools: Sequence[str], listed: str) -> dict[str, str]:
    """Each hand's action, from a list with commas between that has them in the order of the tool links."""
    actions = {
        tool: name.strip() for tool, name in zip(tools, listed.split(","), strict=False) if name.strip()
    }
    for tool, name in actions.items():
        for own, other in ("left", "right"), ("right", "left"):
            # The other hand would open, and drop what it holds.
            if own in tool and other not in tool and other in name and own not in name:
                raise InvalidInput(
                    f"gripper_action: {name} cannot be meant for {tool};"
                    f" list one action, or an empty entry, for each of {', '.join(tools)}"
                )
    return actions


def _read_result(command: CommandHandle, result: Any) -> bool:
    command.position = next(iter(result.state.position), 0.0) if hasattr(result, "state") else result.position
    command.stalled = result.stalled
    if not (reached := bool(result.reached_goal or result.stalled)):
        command.report += " (it did not reach the width)"
    return reached
