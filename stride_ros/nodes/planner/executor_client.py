"""planner_node's client of `executor_node`."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future
from stride_interfaces.action import Grip, RunTrajectory
from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import ControlFailed
from stride_ros.nodes.codes import raise_for_code
from stride_ros.nodes.planner.request_server import OpenRequest, RequestServer
from stride_ros.nodes.planner.start import StartResolver

_DISCOVERY, _LOOK_AGAIN = 4.0, 0.05  # [s] DDS can take 3 s to repeat a lost announcement.
_SILENCE = 10.0  # [s] Without feedback for this long, the executor is taken to be gone.


class ExecutorClient:
    """A request has to `claim` the arm before it moves it. A failure is raised once the arm is at rest."""

    def __init__(self, node: Node, server: RequestServer, starts: StartResolver) -> None:
        self._node, self._server, self._events, self._starts = node, server, server.events, starts
        self._clients = {
            name: ActionClient(node, kind, name)
            for name, kind in (("run_trajectory", RunTrajectory), ("grip", Grip))
        }

    @property
    def available(self) -> bool:
        return bool(self._clients["run_trajectory"].server_is_ready())

    def claim(self, request: OpenRequest) -> None:
        if any(other.moves for other in self._server.open):
            raise ControlFailed("another goal is moving the arm; cancel it, or wait for its result")
        request.moves = True

    async def run(
        self,
        request: OpenRequest,
        trajectory: JointTrajectory,
        scene_version: int,
        extras: str = "",
        halt: Callable[[], bool] = bool,
    ) -> None:
        """Return once the arm has arrived. It brakes if `halt`, which is asked at each feedback, is true."""
        goal = RunTrajectory.Goal(trajectory=trajectory, scene_version=scene_version, extra_obstacles=extras)
        await self._send(request, "run_trajectory", goal, _SILENCE, halt)

    async def grip(self, request: OpenRequest, goal: Grip.Goal) -> None:
        """Return once the fingers have moved, and the scene shows it."""
        await self._send(request, "grip", goal, 2 * _SILENCE, bool)  # It sends no feedback.

    async def _send(
        self, request: OpenRequest, action: str, goal: Any, silence: float, halt: Callable[[], bool]
    ) -> None:
        client, events, heard = self._clients[action], self._events, time.monotonic()
        while not (request.stop_reason or client.server_is_ready()):
            if time.monotonic() - heard > _DISCOVERY:
                raise ControlFailed(
                    f"nothing serves {self._node.resolve_topic_name(action)}; start executor_node"
                )
            await events.wait(_LOOK_AGAIN)
        request.raise_if_stopped()

        def hear(message: Any) -> None:
            nonlocal heard
            heard = time.monotonic()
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
            await wait(reply, lambda: request.should_stop() or halt())
            if not reply.done():
                sent.result().cancel_goal_async()
                await wait(reply)
        except Exception:  # Whatever ends the request, its motion must not go on.
            sent.add_done_callback(lambda _: sent.result().cancel_goal_async())
            raise
        self._starts.last_motion = time.monotonic()
        raise_for_code(reply.result().result.code, reply.result().result.message)
