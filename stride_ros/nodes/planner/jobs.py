"""Open goals and service calls: their threads, what stops them, and their one answer each."""

from __future__ import annotations

import time
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any, TypeVar

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.task import Future
from std_msgs.msg import String

from stride_ros.errors import Cancelled, PlanningError
from stride_ros.nodes.clocks import steady_timer
from stride_ros.nodes.codes import error_code

T = TypeVar("T")

MOST_GOALS = 64
"""How many jobs may be open. Each has a thread, so one that waits still minds its deadline and a cancel."""

BURST = QoSProfile(depth=4 * MOST_GOALS)
"""The default depth of 10 would drop part of a burst unanswered."""

_MOST_SERVED = 16  # Further service calls wait their turn, and leave room for goals.
_MOST_CALLS = 4 * MOST_GOALS  # With those that wait.
_TICK = 0.1  # [s]
_CANCELLED = "the goal was cancelled"


@dataclass(eq=False)
class Job:
    """One goal or service call.

    Attributes:
        moves: Whether it is to move the arm. A stop then ends it, even while it is only planning.
        ending: Why it has to end as soon as it can; empty until then.
        report: Tells the client of a stage, and of the share of the motion that is done.
        halt: Whether the present motion has to be braked, although the job goes on.
    """

    moves: bool = False
    ending: str = ""
    planning_time: float = 0.0
    report: Callable[..., None] = lambda stage, progress: None
    halt: Callable[[], bool] = bool

    def should_stop(self) -> bool:
        return bool(self.ending)

    def check(self) -> None:
        if self.ending:
            raise Cancelled(self.ending)


Serve = Callable[[Job, Any], Awaitable[Any]]
"""Gives the answer to a goal or a request, or raises. It runs on the executor's thread."""
Fail = Callable[[Job, PlanningError], Any]
"""Gives the answer that reports an error."""


class Jobs:
    """Accepts every goal, since a rejection cannot carry a reason, and gives each exactly one result.

    Work runs on threads of its own. Goals change state only on the executor's one thread, where a
    cancel cannot race a success.

    Args:
        result_lifetime: How long a result is kept for a client to ask for it [s].
    """

    def __init__(self, node: Node, result_lifetime: int) -> None:
        self._node, self._result_lifetime = node, result_lifetime
        self._threads = ThreadPoolExecutor(MOST_GOALS, thread_name_prefix="plan")
        self._group = ReentrantCallbackGroup()
        self._ending, self._waiting = "", list[Future]()
        self._calls = self._served = 0
        self._by_goal: dict[bytes, Job] = {}
        self.open: set[Job] = set()
        self.counts = Counter[str]()
        self.last_failure = ""
        steady_timer(node, _TICK, self.wake)
        node.create_subscription(String, "trajectory_execution_event", self._hear_event, 10)

    def close(self) -> None:
        """Have every job, open or yet to come, end as soon as it can."""
        self._ending = "the planner is shutting down"
        self._end(self.open, self._ending)

    def action(
        self, kind: Any, name: str, serve: Serve, fail: Fail, feedback: Callable[[str, float], Any]
    ) -> None:
        async def execute(handle: ServerGoalHandle) -> Any:
            key = bytes(handle.goal_id.uuid)
            self._by_goal[key] = job = Job(report=lambda *news: handle.publish_feedback(feedback(*news)))
            job.ending = _CANCELLED if handle.is_cancel_requested else ""
            answer, error = await self._attempt(name, job, serve, handle.request)
            del self._by_goal[key]
            if handle.is_cancel_requested:
                handle.canceled()
                return fail(job, error if error and job.moves else Cancelled(_CANCELLED))
            (handle.abort if error else handle.succeed)()
            return fail(job, error) if error else answer

        ActionServer(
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

    def service(self, kind: Any, name: str, work: Callable[[Job, Any], Any], fail: Fail) -> None:
        """Answer each request with `work`, on a thread."""

        async def respond(request: Any, _: Any) -> Any:
            job = Job()
            if self._calls >= _MOST_CALLS:
                return fail(job, PlanningError(f"{_MOST_CALLS} calls are open already; try again"))
            self._calls += 1
            await self.until(lambda: self._served < _MOST_SERVED)
            self._served += 1
            answer, error = await self._attempt(name, job, partial(self.on_thread, work), request)
            self._calls, self._served = self._calls - 1, self._served - 1
            return fail(job, error) if error else answer

        self._node.create_service(kind, name, respond, qos_profile=BURST, callback_group=self._group)

    async def on_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        done, running = Future(), self._threads.submit(work, *arguments)

        def finish(_: object) -> None:
            done.set_result(None)
            self._node.executor.wake()

        running.add_done_callback(finish)
        await done
        return running.result()

    async def until(self, condition: Callable[[], object], patience: float = inf) -> bool:
        """Whether the condition came to hold in time [s]. It is tested after each `wake`."""
        deadline = time.monotonic() + patience
        while not condition():
            if time.monotonic() > deadline:
                return False
            self._waiting.append(woken := Future())
            await woken
        return True

    def wake(self, *_: object) -> None:
        waiting, self._waiting = self._waiting, []
        for future in waiting:
            future.set_result(None)
            self._node.executor.wake()

    async def _attempt(
        self, name: str, job: Job, serve: Serve, request: Any
    ) -> tuple[Any, PlanningError | None]:
        job.ending = job.ending or self._ending
        try:
            if len(self.open) >= MOST_GOALS:
                raise PlanningError(f"{MOST_GOALS} goals are open already; try again")
            self.open.add(job)
            answer = await serve(job, request)
        except PlanningError as caught:
            error = Cancelled(job.ending) if isinstance(caught, Cancelled) else caught
        except Exception as caught:
            self._node.get_logger().error(traceback.format_exc())
            error = PlanningError(f"internal error: {caught!r}")
        else:
            self.counts["succeeded"] += 1
            return answer, None
        finally:
            self.open.discard(job)
            self.wake()
        self.counts["stopped" if job.ending else "failed"] += 1
        if job.ending != _CANCELLED:
            self.last_failure = f"{name} failed (code {error_code(error)}): {error}"
            self._node.get_logger().warning(self.last_failure)
        return None, error

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if job := self._by_goal.get(bytes(handle.goal_id.uuid)):
            self._end({job}, _CANCELLED)
        return CancelResponse.ACCEPT

    def _hear_event(self, message: String) -> None:
        if message.data == "stop":
            self._end({job for job in self.open if job.moves}, "the arm was told to stop")

    def _end(self, jobs: set[Job], reason: str) -> None:
        for job in jobs:
            job.ending = job.ending or reason
        self.wake()
