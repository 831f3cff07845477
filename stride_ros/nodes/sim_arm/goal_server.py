"""An action server whose goals the simulator runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from action_msgs.msg import GoalInfo
from action_msgs.srv import CancelGoal
from rclpy.action import CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from stride_ros.nodes.action_server import PatientActionServer
from stride_ros.sim.goals import GoalRejected, GoalResult, SimulatedGoal
from stride_ros.sim.simulator import Simulator

_RESULT_LIFETIME = 10  # [s] As in rclcpp, which the real servers use.


class Action(Protocol):
    """Converts one action's messages."""

    kind: Any

    def begin(self, request: Any) -> SimulatedGoal:
        """Start on a goal, or raise `GoalRejected`."""

    def feedback(self, goal: SimulatedGoal) -> Any | None:
        """None if the goal is not running."""

    def result(self, outcome: GoalResult) -> Any: ...


class GoalServer:
    """Everything runs on the executor's one thread.

    Args:
        catch_up: Brings the simulator to the present.
    """

    def __init__(
        self, node: Node, name: str, action: Action, sim: Simulator, catch_up: Callable[[], None]
    ) -> None:
        self._node, self._name, self._action, self._sim, self._catch_up = node, name, action, sim, catch_up
        self._newest = SimulatedGoal()
        self._open: dict[bytes, tuple[ServerGoalHandle, SimulatedGoal, Future]] = {}
        self._canceller = node.create_client(CancelGoal, f"{name}/_action/cancel_goal")
        PatientActionServer(
            node,
            action.kind,
            name,
            self._finish,
            goal_callback=self._consider,
            handle_accepted_callback=self._open_goal,
            cancel_callback=self._cancel,
            result_timeout=_RESULT_LIFETIME,
        )

    def send_feedback(self) -> None:
        for handle, goal, _ in self._open.values():
            if (feedback := self._action.feedback(goal)) is not None:
                handle.publish_feedback(feedback)

    def send_results(self) -> None:
        for _, goal, ended in self._open.values():
            if goal.outcome and not ended.done():
                ended.set_result(goal.outcome)
                self._node.executor.wake()

    def _consider(self, request: Any) -> GoalResponse:
        self._catch_up()
        try:
            self._newest = self._action.begin(request)
        except GoalRejected as reason:
            self._node.get_logger().error(f"{self._name} rejects a goal: {reason}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _open_goal(self, handle: ServerGoalHandle) -> None:
        self._open[bytes(handle.goal_id.uuid)] = handle, self._newest, Future()
        handle.execute()
        self._catch_up()

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        self._catch_up()
        if entry := self._open.get(bytes(handle.goal_id.uuid)):
            self._sim.cancel(entry[1])
        return CancelResponse.ACCEPT

    async def _finish(self, handle: ServerGoalHandle) -> Any:
        key = bytes(handle.goal_id.uuid)
        outcome = await self._open[key][2]
        del self._open[key]
        if outcome.status == "succeeded":
            handle.succeed()
        elif outcome.status == "aborted":
            self._node.get_logger().warning(f"{self._name} aborts a goal: {outcome.message}")
            handle.abort()
        else:
            if not handle.is_cancel_requested:  # rclpy ends a goal as cancelled only upon a request.
                await self._canceller.call_async(
                    CancelGoal.Request(goal_info=GoalInfo(goal_id=handle.goal_id))
                )
            handle.canceled()
        return self._action.result(outcome)
