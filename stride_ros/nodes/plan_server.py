"""The `plan_trajectory` action server."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Semaphore

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.task import Future
from stride_interfaces.action import PlanTrajectory

from stride_ros.errors import Cancelled, PlanningError
from stride_ros.nodes.codes import Code
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.plan_messages import read_goal, write_failure, write_success
from stride_ros.planning.clock import Clock
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.scene.scene import Scene

MOST_GOALS = 64
"""How many goals may be open. Each has a thread, so one that waits still minds its deadline and a cancel."""

_MOST_PLANS = 4  # More at once would starve the executor, and cancels would go unheard.
_POLL = 0.02  # [s]
_BURST = QoSProfile(depth=4 * MOST_GOALS)  # The default depth of 10 would drop part of a burst unanswered.


class PlanServer:
    """Accepts every goal, since a rejection cannot carry a reason, and gives each exactly one result.

    Plans run on threads of their own. Goals change state only on the executor's one thread, where a
    cancel cannot race a success.

    Args:
        scene: Gives the scene for a goal that begins now.
        result_lifetime: How long a result is kept for a client to ask for it [s].
    """

    def __init__(
        self,
        node: Node,
        planner: Planner,
        scene: Callable[[], Scene],
        joint_states: JointStates,
        result_lifetime: int,
    ) -> None:
        self._node, self._planner, self._scene, self._joint_states = node, planner, scene, joint_states
        self._threads = ThreadPoolExecutor(MOST_GOALS, thread_name_prefix="plan")
        self._turns = Semaphore(_MOST_PLANS)
        self._closing = False
        self.open_goals = 0
        ActionServer(
            node,
            PlanTrajectory,
            "plan_trajectory",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            goal_service_qos_profile=_BURST,
            result_service_qos_profile=_BURST,
            cancel_service_qos_profile=_BURST,
            result_timeout=result_lifetime,
        )

    def close(self) -> None:
        """Have every goal, open or yet to come, end as soon as it can."""
        self._closing = True

    async def _execute(self, handle: ServerGoalHandle) -> PlanTrajectory.Result:
        if self.open_goals < MOST_GOALS:
            self.open_goals += 1
            answer = Future()
            self._threads.submit(self._answer, handle, self._scene(), answer)
            result = await answer
            self.open_goals -= 1
        else:
            result = write_failure(PlanningError(f"{MOST_GOALS} goals are open already; try again"))

        if handle.is_cancel_requested:
            handle.canceled()
            return write_failure(Cancelled("planning was cancelled"), result.planning_time)
        if result.code == Code.SUCCESS:
            handle.succeed()
            return result
        if result.code == Code.PREEMPTED:
            result.message = "the planner is shutting down"
        self._node.get_logger().warning(f"No trajectory (code {result.code}): {result.message}")
        handle.abort()
        return result

    def _answer(self, handle: ServerGoalHandle, scene: Scene, answer: Future) -> None:
        began = time.perf_counter()
        try:
            result = self._plan(handle, scene)
        except PlanningError as error:
            result = write_failure(error, time.perf_counter() - began)
        except Exception as error:
            self._node.get_logger().error(traceback.format_exc())
            result = write_failure(PlanningError(f"internal error: {error!r}"), time.perf_counter() - began)
        answer.set_result(result)
        self._node.executor.wake()

    def _plan(self, handle: ServerGoalHandle, scene: Scene) -> PlanTrajectory.Result:
        def should_stop() -> bool:
            return self._closing or bool(handle.is_cancel_requested)

        goal, planner = handle.request, self._planner
        request, assumed = read_goal(goal, planner.robot, lambda: self._joint_states.at_rest(should_stop))
        request = self._take_turn(request, should_stop)
        try:
            result = planner.plan(
                scene,
                request,
                goal.seed,
                should_stop=should_stop,
                on_stage=lambda stage: handle.publish_feedback(PlanTrajectory.Feedback(stage=stage)),
            )
        finally:
            self._turns.release()
        return write_success(result, assumed)

    def _take_turn(self, request: Request, should_stop: Callable[[], bool]) -> Request:
        """Wait until few enough plans are running, and take the wait off the request's timeout."""
        if self._turns.acquire(blocking=False):
            return request
        waiting = Clock(request.timeout, should_stop)
        while not self._turns.acquire(timeout=_POLL):
            waiting.enter("checking")
        return replace(request, timeout=max(request.timeout - waiting.timings()["checking"], 1e-9))
