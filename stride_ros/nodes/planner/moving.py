"""Running trajectories through `executor_node`, and planning again when the scene stops one."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future
from stride_interfaces.action import Grip, RunTrajectory
from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import Cancelled, PlanningError
from stride_ros.execution.replanning import resumed
from stride_ros.nodes.codes import Code, Failed, error_code
from stride_ros.nodes.planner.jobs import Job, Jobs
from stride_ros.nodes.planner.planning import Plan, Planning
from stride_ros.nodes.planner.start import StartState
from stride_ros.planning.objectives.message import PLAIN, Wish
from stride_ros.planning.request import Request

REPLANS = 5
"""How often a goal that asks for it is planned again, unless it gives a number."""

_DISCOVERY = 2.0  # [s]
_SILENCE = 10.0  # [s] Without feedback for this long, the executor is taken to be gone.


class Moving:
    """Its methods run on the executor's thread. A job has to `claim` the arm before it calls the others."""

    def __init__(self, node: Node, jobs: Jobs, planning: Planning) -> None:
        self._jobs, self._planning, self._log = jobs, planning, node.get_logger()
        self._clients = {
            name: ActionClient(node, kind, name)
            for name, kind in (("run_trajectory", RunTrajectory), ("grip", Grip))
        }
        self._resolved = node.resolve_topic_name

    @property
    def available(self) -> bool:
        return bool(self._clients["run_trajectory"].server_is_ready())

    def claim(self, job: Job) -> None:
        if any(other.moves for other in self._jobs.open):
            raise Failed(
                Code.CONTROL_FAILED, "another goal is moving the arm; cancel it, or wait for its result"
            )
        job.moves = True

    async def move(
        self,
        job: Job,
        start: StartState,
        request: Request,
        seed: int = 0,
        replans: int = 0,
        delay: float = 0.0,
        wish: Wish = PLAIN,
    ) -> Plan:
        """Plan and run, and return the plan that arrived. Each replan waits `delay` [s] after the stop."""
        jobs, planning = self._jobs, self._planning
        first = plan = await jobs.on_thread(planning.plan_from, job, start, request, seed, wish)
        again = replace(start, joints={}, placed_at=first.situation.joints)
        while True:
            try:
                await self.run(job, plan.trajectory, plan.situation.version, plan.situation.extras)
                return plan
            except Failed as error:
                if error.code != Code.MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE or replans <= 0:
                    raise
                self._log.info(f"Planning again: {error}")
            replans -= 1
            if delay > 0:
                await jobs.until(job.should_stop, delay)
            job.check()
            plan = await jobs.on_thread(self._replan, job, again, first, seed)

    async def run(self, job: Job, trajectory: JointTrajectory, scene_version: int, extras: str = "") -> None:
        """Return once the arm has arrived, or raise `Failed` once it is at rest elsewhere."""
        goal = RunTrajectory.Goal(trajectory=trajectory, scene_version=scene_version, extra_obstacles=extras)
        await self._send(job, "run_trajectory", goal, _SILENCE)

    async def grip(self, job: Job, goal: Grip.Goal) -> None:
        """Return once the fingers have moved and the scene shows it, or raise `Failed`."""
        await self._send(job, "grip", goal, 2 * _SILENCE)  # It sends no feedback.

    async def _send(self, job: Job, action: str, goal: Any, silence: float) -> None:
        jobs, client = self._jobs, self._clients[action]
        if not await jobs.until(lambda: job.ending or client.server_is_ready(), _DISCOVERY):
            raise Failed(Code.CONTROL_FAILED, f"nothing serves {self._resolved(action)}; start executor_node")
        job.check()
        heard = time.monotonic()

        def hear(message: Any) -> None:
            nonlocal heard
            heard = time.monotonic()
            if job in jobs.open:
                job.report(message.feedback.stage, message.feedback.progress)

        async def wait(future: Future, give_up: Callable[[], bool] = lambda: False) -> None:
            future.add_done_callback(jobs.wake)
            await jobs.until(lambda: future.done() or give_up() or time.monotonic() - heard > silence)
            if not future.done() and time.monotonic() - heard > silence:
                text = "executor_node has fallen silent, and the arm may still be moving"
                raise Failed(Code.CONTROL_FAILED, text)

        sent = client.send_goal_async(goal, hear)
        try:
            await wait(sent)
            if not sent.result().accepted:
                raise Failed(Code.CONTROL_FAILED, "executor_node rejected the goal")
            reply = sent.result().get_result_async()
            await wait(reply, lambda: job.should_stop() or job.halt())
            if not reply.done():
                sent.result().cancel_goal_async()
                await wait(reply)
        except Exception:  # Whatever ends the job, its motion must not go on.
            sent.add_done_callback(lambda _: sent.result().cancel_goal_async())
            raise
        self._planning.situations.last_motion = time.monotonic()
        result = reply.result().result
        if result.code != Code.SUCCESS:
            raise Failed(result.code, result.message)

    def _replan(self, job: Job, start: StartState, first: Plan, seed: int) -> Plan:
        planning = self._planning
        try:
            situation = planning.context(job, start)
            request = resumed(
                planning.planner.robot,
                first.situation.scene,
                first.request,
                first.result.trajectory,
                situation.joints,
            )
            return planning.plan(job, situation, request, seed, first.wish)
        except Cancelled:
            raise
        except PlanningError as error:
            raise Failed(
                error_code(error), f"a change of the scene stopped the arm, and from there: {error}"
            ) from None
