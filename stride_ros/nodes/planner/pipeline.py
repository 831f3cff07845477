"""The one way from every interface to `Planner.plan`, and on to the executor."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from functools import partial

from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import Cancelled, PathBlocked, PlanningError
from stride_ros.execution.replanning import remaining_request
from stride_ros.formats.request.failures import FailureFolder
from stride_ros.nodes.planner.displays import Displays
from stride_ros.nodes.planner.executor_client import ExecutorClient
from stride_ros.nodes.planner.request_server import OpenRequest, RequestServer
from stride_ros.nodes.planner.start import PlanningContext, StartResolver, StartState
from stride_ros.nodes.trajectories import trajectory_message
from stride_ros.planning.objectives.message import PLAIN, Wish
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result

REPLANS = 5
"""How often a goal that asks for it is planned again, unless it gives a number."""


@dataclass(frozen=True)
class MotionQuery:
    """What any interface asks for. `start` is resolved into the request's start when planning begins."""

    start: StartState
    request: Request
    seed: int = 0
    wish: Wish = PLAIN


@dataclass(frozen=True)
class PlannedMotion:
    """A query as it was planned, from its context's joints, and the result."""

    query: MotionQuery
    context: PlanningContext
    result: Result
    trajectory: JointTrajectory

    @property
    def workcell(self) -> str:
        """What a workcell's prior made of the scene; empty for any other prior."""
        if not (frame := self.result.frame):
            return ""
        turn = f" at {frame.angle:.3f} rad" * (frame.status == "found")
        return (
            f"workcell {frame.status}{turn}, with a confidence of {frame.confidence:.2f},"
            f" so the {self.result.prior} prior was used"
        )


class PlanningPipeline:
    """Its coroutines run on the node's thread, and its other methods inside `RequestServer.compute`."""

    def __init__(
        self,
        node: Node,
        server: RequestServer,
        planner: Planner,
        starts: StartResolver,
        failures: FailureFolder | None,
    ) -> None:
        self.server, self.planner, self.starts, self._failures = server, planner, starts, failures
        self.executor, self.displays = ExecutorClient(node, server, starts), Displays(node)
        self._log = node.get_logger()

    async def plan(self, request: OpenRequest, query: MotionQuery) -> PlannedMotion:
        return await self.server.compute(request, partial(self.solve, request, query), query.request.timeout)

    async def plan_and_execute(
        self, request: OpenRequest, query: MotionQuery, replans: int = 0, delay: float = 0.0
    ) -> PlannedMotion:
        """Return the plan that arrived. Each of the `replans` waits `delay` [s] after the stop."""
        first = planned = await self.plan(request, query)
        while True:
            try:
                context = planned.context
                await self.executor.run(request, planned.trajectory, context.version, context.extras)
                return planned
            except PathBlocked as error:
                if (replans := replans - 1) < 0:
                    raise
                self._log.info(f"Planning again: {error}")
            await self.server.events.wait_for(request.should_stop, delay if delay > 0 else 0)
            request.raise_if_stopped()
            try:
                again = partial(self._replan, request, first)
                planned = await self.server.compute(request, again, query.request.timeout)
            except PlanningError as error:
                error.note("that is from where a change of the scene had stopped the arm")
                raise

    def context(self, request: OpenRequest, start: StartState) -> PlanningContext:
        """The scene and the joints to begin from. Raises `NotReady`."""
        return self.starts.resolve(replace(start, asked=request.asked), request.moves)

    def solve(
        self, request: OpenRequest, query: MotionQuery, context: PlanningContext | None = None
    ) -> PlannedMotion:
        """Plan and show the result, or save the failure."""
        context = context or self.context(request, query.start)
        wanted, wish, scene = replace(query.request, start=context.start), query.wish, context.scene
        timeout, began = request.time_left(wanted.timeout), time.perf_counter()
        try:
            result = self.planner.plan(
                scene,
                wanted if timeout == wanted.timeout else replace(wanted, timeout=timeout),
                query.seed,
                objective=wish.objective,
                best=wish.best,
                should_stop=request.should_stop,
                on_stage=lambda stage: request.report(stage, 0.0),
                frame=context.frame,
            )
        except PlanningError as error:
            request.planning_time += time.perf_counter() - began
            if self._failures and not isinstance(error, Cancelled):
                try:
                    script = self._failures.save(scene, wanted, query.seed, error, context.frame, wish)
                    error.note(f"replay it with: sh {script}")
                except (PlanningError, OSError) as trouble:
                    error.note(f"it could not be saved: {trouble}")
            raise
        request.planning_time += result.planning_time
        trajectory = trajectory_message(result.trajectory)
        self.displays.show(context, trajectory, (wanted, wish, result))
        return PlannedMotion(replace(query, request=wanted), context, result, trajectory)

    def _replan(self, request: OpenRequest, first: PlannedMotion) -> PlannedMotion:
        query, before = first.query, first.context
        context = self.context(request, replace(query.start, joints={}, rates=None, placed_at=before.joints))
        rest = remaining_request(
            self.planner.robot, before.scene, query.request, first.result.trajectory, context.joints
        )
        return self.solve(request, replace(query, request=rest), context)
