"""Serve actions and services: run their work on threads, stop it on demand, and give each one answer."""

from __future__ import annotations

import time
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import inf
from typing import Any, TypeVar

from rclpy.action import CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from stride_ros.errors import Cancelled, DeadlineExceeded, InternalError, NotReady, PlanningError
from stride_ros.nodes.action_server import PatientActionServer
from stride_ros.nodes.codes import error_code
from stride_ros.nodes.waiting import AsyncCondition

T = TypeVar("T")

MOST_GOALS, MOST_CALLS = 64, 256
"""How many goals, and how many service calls, may be open. One that waits holds no thread."""
BURST = QoSProfile(depth=MOST_CALLS)
"""The default depth of 10 would drop part of a burst unanswered."""

_THREADS = 4  # More plans at once would starve the node's own thread, and cancels would go unheard.
_RETRY = 0.05  # [s] Not every input tells of its changes.
_PROMPT = 0.01  # [s] A shorter wait for a thread does not count towards a timeout.
_CANCELLED = "the goal was cancelled"


@dataclass(eq=False)
class OpenRequest:
    """One goal or service call.

    Attributes:
        moves: Whether it is to move the arm. A stop then ends it, even while it is only planning.
        stop_reason: Why it has to end as soon as it can; empty until then.
        displaces: The requests that it is to take the arm from.
        handing_over: Whether the executor is about to end its motion for another's, so it must not brake.
        report: Tells the client of a stage, and of the share of the motion that is done.
        asked: When its present work was asked for, on the monotonic clock.
        queued: How long that work has waited for a thread [s].
    """

    moves: bool = False
    stop_reason: str = ""
    displaces: tuple[OpenRequest, ...] = ()
    handing_over: bool = False
    planning_time: float = 0.0
    report: Callable[..., None] = lambda stage, progress: None
    asked: float = 0.0
    queued: float = 0.0

    def should_stop(self) -> bool:
        return bool(self.stop_reason)

    def raise_if_stopped(self) -> None:
        if self.stop_reason:
            raise Cancelled(self.stop_reason) from None

    def time_left(self, timeout: float) -> float:
        return timeout if self.queued < _PROMPT else max(timeout - self.queued, 1e-9)


Serve = Callable[[OpenRequest, Any], Awaitable[Any]]
"""Gives the answer to a goal or a call, or raises. It runs on the node's thread."""
Fail = Callable[[OpenRequest, PlanningError], Any]
"""Gives the answer that reports an error."""


class RequestServer:
    """Accepts every goal, since a rejection cannot carry a reason.

    Goals change state only on the node's one thread, where a cancel cannot race a success.

    Args:
        result_lifetime: How long a result is kept for a client to ask for it [s].

    Attributes:
        events: Notified when a request is told to stop, or its work ends.
        inputs: To be notified of new joint states and scenes.
    """

    def __init__(self, node: Node, result_lifetime: int) -> None:
        self._node, self._result_lifetime, self._group = node, result_lifetime, ReentrantCallbackGroup()
        self._planners, self._helpers = (ThreadPoolExecutor(_THREADS, name) for name in ("plan", "helper"))
        self.events, self.inputs = AsyncCondition(node), AsyncCondition(node)
        self._closing, self._goals, self._calls = "", dict[bytes, OpenRequest](), set[OpenRequest]()
        self.counts, self.last_failure = Counter[str](), ""
        node.create_subscription(String, "trajectory_execution_event", self._hear_event, 10)

    @property
    def open(self) -> list[OpenRequest]:
        return [*self._goals.values(), *self._calls]

    def close(self) -> None:
        """Have every request, open or yet to come, end as soon as it can."""
        self._closing = "the planner is shutting down"
        self.stop(self.open, self._closing)

    def action(
        self, kind: Any, name: str, serve: Serve, fail: Fail, feedback: Callable[[str, float], Any]
    ) -> None:
        async def execute(handle: ServerGoalHandle) -> Any:
            def report(*news: Any) -> None:
                if handle.is_active:
                    handle.publish_feedback(feedback(*news))

            key, request = bytes(handle.goal_id.uuid), OpenRequest(report=report)
            self._goals[key], request.stop_reason = request, _CANCELLED if handle.is_cancel_requested else ""
            try:
                if len(self._goals) > MOST_GOALS:
                    raise PlanningError(f"{MOST_GOALS} goals are open already; try again")
                answer = await self._answer(request, serve, handle.request)
                if handle.is_cancel_requested:
                    raise Cancelled(_CANCELLED)
            except PlanningError as error:
                self._record(name, request, error)
                (handle.canceled if handle.is_cancel_requested else handle.abort)()
                # How a motion ended matters even to a client that has cancelled it.
                return fail(
                    request,
                    Cancelled(_CANCELLED) if handle.is_cancel_requested and not request.moves else error,
                )
            finally:
                del self._goals[key]
            self.counts["succeeded"] += 1
            handle.succeed()
            return answer

        PatientActionServer(
            self._node,
            kind,
            name,
            execute,
            cancel_callback=self._cancel,
            goal_service_qos_profile=BURST,
            result_service_qos_profile=BURST,
            cancel_service_qos_profile=BURST,
            result_timeout=self._result_lifetime,
        )

    def service(self, kind: Any, name: str, serve: Serve, fail: Fail) -> None:
        async def respond(call: Any, _: Any) -> Any:
            self._calls.add(request := OpenRequest())
            try:
                if len(self._calls) > MOST_CALLS:
                    raise PlanningError(f"{MOST_CALLS} calls are open already; try again")
                answer = await self._answer(request, serve, call)
            except PlanningError as error:
                self._record(name, request, error)
                return fail(request, error)
            finally:
                self._calls.discard(request)
            self.counts["succeeded"] += 1
            return answer

        self._node.create_service(kind, name, respond, qos_profile=BURST, callback_group=self._group)

    async def compute(self, request: OpenRequest, work: Callable[[], T], timeout: float | None = None) -> T:
        """Run `work` on a thread. While it raises a `NotReady` worth waiting out, retry at each new input.

        Args:
            timeout: A plan's [s]. Plans have threads of their own, and their wait for one counts towards it.
        """
        request.asked, request.queued, since, patience = time.monotonic(), 0.0, inf, 0.0
        while True:
            try:
                return await self._on_thread(request, work, timeout)
            except Cancelled:
                request.raise_if_stopped()
                raise
            except NotReady as error:
                since = min(since, time.monotonic())
                patience = error.patience and max(patience, error.patience)
                if time.monotonic() - since >= patience:
                    raise
            await self.inputs.wait(_RETRY)
            request.raise_if_stopped()

    async def _on_thread(self, request: OpenRequest, work: Callable[[], T], timeout: float | None) -> T:
        def timed() -> T:
            request.queued += time.monotonic() - submitted
            return work()

        submitted = time.monotonic()
        running = (self._helpers if timeout is None else self._planners).submit(timed)
        running.add_done_callback(self.events.notify)
        if timeout is not None:
            left = max(_PROMPT, timeout - request.queued)
            await self.events.wait_for(lambda: running.done() or request.stop_reason, left)
            if running.cancel():
                request.raise_if_stopped()
                raise DeadlineExceeded(f"other plans took up all of the {timeout:g} s allowed")
        await self.events.wait_for(running.done)
        return running.result()

    async def _answer(self, request: OpenRequest, serve: Serve, message: Any) -> Any:
        request.stop_reason = request.stop_reason or self._closing
        try:
            return await serve(request, message)
        except PlanningError:
            raise
        except Exception as error:
            self._node.get_logger().error(traceback.format_exc())
            raise InternalError(f"internal error: {error!r}") from None

    def _record(self, name: str, request: OpenRequest, error: PlanningError) -> None:
        self.counts["stopped" if request.stop_reason else "failed"] += 1
        if request.stop_reason != _CANCELLED:
            self.last_failure = f"{name} failed (code {error_code(error)}): {error}"
            self._node.get_logger().warning(self.last_failure)

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if request := self._goals.get(bytes(handle.goal_id.uuid)):
            self.stop([request], _CANCELLED)
        return CancelResponse.ACCEPT

    def _hear_event(self, message: String) -> None:
        if message.data == "stop":
            self.stop([request for request in self.open if request.moves], "the arm was told to stop")

    def stop(self, requests: Iterable[OpenRequest], reason: str) -> None:
        """Have these end as soon as they can."""
        for request in requests:
            request.stop_reason = request.stop_reason or reason
        self.events.notify()
