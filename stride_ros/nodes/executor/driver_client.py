"""A driver's actions and services, whose answers are polled as `CommandHandle`s."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.client import Client
from rclpy.node import Node
from rclpy.task import Future

from stride_ros.errors import ControllerUnavailable
from stride_ros.execution.interface import CommandHandle
from stride_ros.nodes.clocks import now_on

_REMEMBERED = 16  # goals; rclpy would keep one that is never answered for ever
_ENDINGS = {
    GoalStatus.STATUS_SUCCEEDED: "ended the goal",
    GoalStatus.STATUS_CANCELED: "cancelled the goal",
    GoalStatus.STATUS_ABORTED: "aborted the goal",
}


@dataclass(eq=False)
class DriverGoal(CommandHandle):
    """A command that is an action's goal, so that it can be cancelled."""

    handle: Any = None
    unwanted: bool = False
    futures: list[Future] = field(default_factory=list)

    def cancel(self) -> None:
        if not self.unwanted:
            self.unwanted = True
            self.pass_on_cancel()

    def pass_on_cancel(self) -> None:
        if self.unwanted and self.accepted and self.succeeded is None:
            self.futures.append(self.handle.cancel_goal_async())


class DriverClient:
    """A goal succeeds only if both its status and its result say so: a cancelled one has error code 0.

    Args:
        read_result: Copies what matters of a result into the command, and returns whether it is a success.
        on_feedback: Given each feedback message.

    Attributes:
        name: The action's full name.
    """

    def __init__(
        self,
        node: Node,
        kind: Any,
        name: str,
        read_result: Callable[[CommandHandle, Any], bool],
        on_feedback: Callable[[Any], None] = lambda _: None,
    ) -> None:
        self._clock, self._read_result, self._on_feedback = node.get_clock(), read_result, on_feedback
        self._client, self.name = ActionClient(node, kind, name), node.resolve_topic_name(name)
        self._recent: deque[DriverGoal] = deque()

    @property
    def is_served(self) -> bool:
        return bool(self._client.server_is_ready())

    def require_server(self) -> None:
        if not self.is_served:
            raise ControllerUnavailable(f"nothing serves {self.name}")

    def destroy(self) -> None:
        self._client.destroy()

    def send(self, message: Any) -> DriverGoal:
        goal = DriverGoal(time.monotonic())
        goal.futures.append(self._client.send_goal_async(message, partial(self._hear_feedback, goal)))
        goal.futures[0].add_done_callback(partial(self._hear_answer, goal))
        self._recent.append(goal)
        if len(self._recent) > _REMEMBERED:
            for future in self._recent.popleft().futures:
                future.cancel()
        return goal

    def _hear_feedback(self, goal: DriverGoal, message: Any) -> None:
        goal.heard = time.monotonic()
        goal.on_change()
        self._on_feedback(message.feedback)

    def _hear_answer(self, goal: DriverGoal, future: Future) -> None:
        if future.cancelled():
            return
        goal.handle, goal.heard = future.result(), time.monotonic()
        goal.accepted, goal.accepted_at = goal.handle.accepted, now_on(self._clock)
        if goal.accepted:
            goal.pass_on_cancel()
            goal.futures.append(result := goal.handle.get_result_async())
            result.add_done_callback(partial(self._hear_result, goal))
        else:
            goal.report = "rejected the goal; is it active?"
        goal.on_change()

    def _hear_result(self, goal: DriverGoal, future: Future) -> None:
        if not future.cancelled():
            reply = future.result()
            goal.report = _ENDINGS.get(reply.status, "lost the goal")
            goal.succeeded = (
                self._read_result(goal, reply.result) and reply.status == GoalStatus.STATUS_SUCCEEDED
            )
            goal.on_change()


def call(client: Client, request: Any, succeeded: Callable[[Any], bool]) -> CommandHandle:
    """Call a service. `succeeded` judges its reply."""
    command = CommandHandle(time.monotonic())

    def hear(future: Future) -> None:
        command.succeeded = succeeded(future.result())
        command.report = "" if command.succeeded else "refused the request; see its log"
        command.on_change()

    client.call_async(request).add_done_callback(hear)
    return command
