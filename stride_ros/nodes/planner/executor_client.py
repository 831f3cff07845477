"""planner_node's client of `executor_node`."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Float64
from stride_interfaces.action import Grip, RunTrajectory
from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import ControlFailed
from stride_ros.execution.executor import PREEMPTED
from stride_ros.execution.limits import cruising_scales
from stride_ros.execution.trajectory_job import Freedom
from stride_ros.nodes.codes import raise_for_code
from stride_ros.nodes.executor.settings import MAX_SPEED_TOPIC
from stride_ros.nodes.planner.request_server import OpenRequest, RequestServer
from stride_ros.nodes.planner.start import StartResolver
from stride_ros.nodes.qos import DISCOVERY, LATCHED

_LOOK_AGAIN = 0.05  # [s] While the executor is being discovered.
_SILENCE = 10.0  # [s] Without feedback for this long, the executor is taken to be gone.


class ExecutorClient:
    """A request has to `claim` the arm before it moves it. A failure is raised once the arm is at rest."""

    def __init__(self, node: Node, server: RequestServer, starts: StartResolver) -> None:
        self._node, self._server, self._events, self._starts = node, server, server.events, starts
        self._clients = {
            name: ActionClient(node, kind, name)
            for name, kind in (("run_trajectory", RunTrajectory), ("grip", Grip))
        }
        self._max_speed = 1.0
        node.create_subscription(Float64, MAX_SPEED_TOPIC, self._hear_max_speed, LATCHED)

    @property
    def available(self) -> bool:
        return bool(self._clients["run_trajectory"].server_is_ready())

    def capped(self, scale: float) -> float:
        """A velocity or acceleration scale, lowered to what the executor runs. A wrong one stays wrong."""
        return min(self._max_speed, *cruising_scales(scale, scale)) if 0 < scale <= 1 else scale

    def claim(self, request: OpenRequest, preempt: bool = False) -> None:
        """With `preempt`, the requests that move the arm go on until this one's motion is ready."""
        others = tuple(other for other in self._server.open if other.moves)
        if others and not preempt:
            raise ControlFailed("another goal is moving the arm; cancel it, or wait for its result")
        request.moves, request.displaces = True, others

    async def run(
        self,
        request: OpenRequest,
        trajectory: JointTrajectory,
        scene_version: int,
        extras: str = "",
        halt: Callable[[], bool] = bool,
        freedom: Freedom | None = None,
    ) -> None:
        """Return once the arm has arrived. It brakes if `halt`, which is asked at each feedback, is true."""
        fields = (freedom or Freedom())._asdict() | {
            "scene_version": scene_version,
            "extra_obstacles": extras,
        }
        request.raise_if_stopped()
        for other in request.displaces:
            other.handing_over = True
        self._server.stop(request.displaces, PREEMPTED)
        try:
            await self._send(
                request, "run_trajectory", RunTrajectory.Goal(trajectory=trajectory, **fields), _SILENCE, halt
            )
        finally:
            self._end_handover(request)

    async def grip(self, request: OpenRequest, goal: Grip.Goal) -> None:
        """Return once the fingers have moved, and the scene shows it."""
        await self._send(request, "grip", goal, 2 * _SILENCE, bool)  # It sends no feedback.

    def _hear_max_speed(self, message: Float64) -> None:
        self._max_speed = message.data if 0 < message.data <= 1 else 1.0

    def _end_handover(self, request: OpenRequest) -> None:
        """The executor has had its say. Any motion that it has not ended is now cancelled."""
        for other in request.displaces:
            other.handing_over = False
        request.displaces = ()
        self._events.notify()

    async def _send(
        self, request: OpenRequest, action: str, goal: Any, silence: float, halt: Callable[[], bool]
    ) -> None:
        client, events, heard = self._clients[action], self._events, time.monotonic()
        while not (request.stop_reason or client.server_is_ready()):
            if time.monotonic() - heard > DISCOVERY:
                raise ControlFailed(
                    f"nothing serves {self._node.resolve_topic_name(action)}; start executor_node"
                )
            await events.wait(_LOOK_AGAIN)
        request.raise_if_stopped()

        def hear(message: Any) -> None:
            nonlocal heard
            heard = time.monotonic()
            self._end_handover(request)
            request.report(message.feedback.stage, message.feedback.progress)
            events.notify()

        async def wait(future: Future, give_up: Callable[[], bool] = bool) -> None:
            future.add_done_callback(events.notify)
            while not await events.wait_for(
                lambda: future.done() or give_up(), heard + silence - time.monotonic()
            ):
                if time.monotonic() - heard >= silence:
                    raise ControlFailed("executor_node has fallen silent, and the arm may still be moving")

        sent, heard = client.send_goal_async(goal, hear), time.monotonic()
        try:
            await wait(sent)
            if not sent.result().accepted:
                raise ControlFailed("executor_node rejected the goal")
            reply = sent.result().get_result_async()
            await wait(reply, lambda: (request.should_stop() and not request.handing_over) or halt())
            if not reply.done():
                sent.result().cancel_goal_async()
                await wait(reply)
        except Exception:  # Whatever ends the request, its motion must not go on.
            sent.add_done_callback(lambda _: sent.result().cancel_goal_async())
            raise
        self._starts.last_motion = time.monotonic()
        raise_for_code(reply.result().result.code, reply.result().result.message)
