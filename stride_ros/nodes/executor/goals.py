"""An action client whose goals are polled as `Command`s."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future

from stride_ros.execution.ports import Command
from stride_ros.nodes.clocks import now_on

_REMEMBERED = 16  # goals; rclpy would keep one that is never answered for ever
_ENDINGS = {
    GoalStatus.STATUS_SUCCEEDED: "ended the goal",
    GoalStatus.STATUS_CANCELED: "cancelled the goal",
    GoalStatus.STATUS_ABORTED: "aborted the goal",
}


@dataclass(eq=False)
class Goal(Command):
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


class Goals:
    """A goal succeeds only if both its status and its result say so: a cancelled one has error code 0.

    Args:
        read_result: Copies what matters into the command, and returns what is wrong with the result.
        read_feedback: Copies what matters into the command.
    """

    def __init__(
        self,
        node: Node,
        kind: Any,
        name: str,
        read_result: Callable[[Command, Any], str],
        read_feedback: Callable[[Command, Any], None] = lambda *_: None,
    ) -> None:
        self._clock, self._read_result, self._read_feedback = node.get_clock(), read_result, read_feedback
        self._client, self._name = ActionClient(node, kind, name), node.resolve_topic_name(name)
        self._recent: deque[Goal] = deque()

    def absence(self) -> str:
        return "" if self._client.server_is_ready() else f"nothing serves {self._name}"

    def send(self, message: Any) -> Goal:
        goal = Goal(time.monotonic())
        goal.futures.append(self._client.send_goal_async(message, partial(self._hear_feedback, goal)))
        goal.futures[0].add_done_callback(partial(self._hear_answer, goal))
        self._recent.append(goal)
        if len(self._recent) > _REMEMBERED:
            for future in self._recent.popleft().futures:
                future.cancel()
        return goal

    def _hear_feedback(self, goal: Goal, message: Any) -> None:
        goal.heard = time.monotonic()
        self._read_feedback(goal, message.feedback)

    def _hear_answer(self, goal: Goal, future: Future) -> None:
        if future.cancelled():
            return
        goal.handle, goal.heard = future.result(), time.monotonic()
        goal.accepted, goal.accepted_at = goal.handle.accepted, now_on(self._clock)
        if not goal.accepted:
            goal.report = "rejected the goal; is it active?"
            return
        goal.pass_on_cancel()
        goal.futures.append(result := goal.handle.get_result_async())
        result.add_done_callback(partial(self._hear_result, goal))

    def _hear_result(self, goal: Goal, future: Future) -> None:
        if future.cancelled():
            return
        status, flaw = future.result().status, self._read_result(goal, future.result().result)
        goal.succeeded = status == GoalStatus.STATUS_SUCCEEDED and not flaw
        goal.report = _ENDINGS.get(status, "lost the goal") + (f" ({flaw})" if flaw else "")
