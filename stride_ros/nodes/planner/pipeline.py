"""The one way from every interface to `Planner.plan`, and on to the executor."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass, replace
from functools import partial

from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import Cancelled, GoalInCollision, PathBlocked, PlanningError, Unsupported
from stride_ros.execution.replanning import can_replan_in_motion, remaining_request
from stride_ros.execution.trajectory_job import Freedom
from stride_ros.formats.request.failures import FailureFolder
from stride_ros.formats.request.request_writer import write_request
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
"""How often a goal that has to stop for it is planned again, unless it gives a number."""

_RETRY = 0.1  # [s] Between looks at a goal that is blocked.


@dataclass(frozen=True)
class MotionQuery:
    """What any interface asks for. `start` is resolved into the request's start when planning begins.

    One that `waits` for a blocked goal does not count that as a failure.
    """

    start: StartState
    request: Request
    seed: int = 0
    wish: Wish = PLAIN
    waits: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether the executor can plan its rest from a moving state. It scores nothing."""
        return not self.wish.objective and can_replan_in_motion(self.request)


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
        turn = f" at {frame.angle:.3f} rad" if frame.status == "found" else ""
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
        self,
        request: OpenRequest,
        query: MotionQuery,
        freedom: Freedom,
        replans: int = REPLANS,
        delay: float = 0.0,
    ) -> PlannedMotion:
        """Return the plan that the arm set out on, once it has arrived.

        With `freedom.replan`, a motion that the executor cannot plan for itself is planned again from where
        it was stopped, `replans` times at most, and each time `delay` seconds after the stop.
        """
        wanted, capped = query.request, self.executor.capped
        if freedom.preempt and (wanted.retreat or not query.is_plain):
            raise Unsupported("preempt allows no retreat, objective or set path; stop the arm first")
        speed, acceleration = capped(wanted.velocity_scale), capped(wanted.acceleration_scale)
        wanted = replace(wanted, velocity_scale=speed, acceleration_scale=acceleration)
        query = replace(query, request=wanted, start=replace(query.start, anywhere=freedom.preempt))
        first = planned = await self._plan_when_clear(request, query, freedom.max_wait * freedom.replan)
        replans *= freedom.replan and not query.is_plain and wanted.path == "free"
        if query.is_plain and (freedom.replan or freedom.preempt):
            freedom = freedom._replace(request=self._for_executor(first))
        else:
            freedom = Freedom()
        while True:
            try:
                context = planned.context
                await self.executor.run(
                    request, planned.trajectory, context.version, context.extras, freedom=freedom
                )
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
            passing = isinstance(error, Cancelled) or (query.waits and isinstance(error, GoalInCollision))
            if self._failures and not passing:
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

    async def _plan_when_clear(
        self, request: OpenRequest, query: MotionQuery, patience: float
    ) -> PlannedMotion:
        """Plan, and for up to `patience` seconds wait for an obstacle to leave the goal."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            try:
                return await self.plan(request, replace(query, waits=True))
            except GoalInCollision as error:
                if set(error.pair) <= set(self.planner.robot.link_names):
                    break
            request.report("waiting", 0.0)
            await self.server.events.wait_for(request.should_stop, _RETRY)
            request.raise_if_stopped()
        return await self.plan(request, query)

    def _for_executor(self, planned: PlannedMotion) -> str:
        """The request, as the executor can finish it from any state and in its own copy of the scene."""
        robot, context = self.planner.robot, planned.context
        plan, shared = planned.result.trajectory, context.commit.snapshot.scene
        rest = remaining_request(robot, context.scene, planned.query.request, plan, context.joints, shared)
        group = rest.group if rest.group in robot.subgroups else ""  # Only one of several arms' matters.
        return json.dumps(write_request(replace(rest, held=(), group=group), robot))

    def _replan(self, request: OpenRequest, first: PlannedMotion) -> PlannedMotion:
        query, before = first.query, first.context
        context = self.context(request, replace(query.start, joints={}, rates=None, placed_at=before.joints))
        rest = remaining_request(
            self.planner.robot, before.scene, query.request, first.result.trajectory, context.joints
        )
        return self.solve(request, replace(query, request=rest), context)
