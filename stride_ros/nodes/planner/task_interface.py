"""A task's `TaskInterface`, over ROS."""

from __future__ import annotations

import time
from dataclasses import replace

from stride_interfaces.action import PlanTask

from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.planner.move_interface import RosMoveInterface
from stride_ros.nodes.planner.pipeline import PlanningPipeline
from stride_ros.nodes.planner.plan_action import read_start
from stride_ros.nodes.planner.request_server import OpenRequest
from stride_ros.nodes.planner.start import PlanningContext, StartState
from stride_ros.nodes.scene.server import SceneServer
from stride_ros.scene.scene import Scene
from stride_ros.tasks.plan import TaskPlan
from stride_ros.tasks.planner import TaskPlanner


class RosTaskInterface(RosMoveInterface):
    """For one goal. Its methods run on the node's thread."""

    def __init__(
        self,
        pipeline: PlanningPipeline,
        scenes: SceneServer,
        states: JointStates,
        tasks: TaskPlanner,
        request: OpenRequest,
        goal: PlanTask.Goal,
    ) -> None:
        super().__init__(pipeline, scenes, states, request)
        self._tasks, self._goal = tasks, goal
        self._start = StartState(read_start(goal, tasks.planner.robot), use="exact")

    async def plan(self) -> TaskPlan:
        self._request.report("planning", 0.0)
        return await self._compute(self._plan, self._goal.timeout)

    async def observe(self) -> Scene:
        context = await self._compute(self._context)
        return replace(context.live.complete(), joints=context.joints)

    def _context(self) -> PlanningContext:
        self.require_fingers(context := self._pipeline.context(self._request, self._start))
        return replace(context, fingers_unknown=False)

    def _plan(self) -> TaskPlan:
        request, goal, context = self._request, self._goal, self._context()
        # A task's steps have no set times, so it is left to the executor to check each against what moves.
        scene, began = context.scene.standing, time.perf_counter()
        self.version, self._start = context.version, replace(self._start, joints={})
        capped = self._pipeline.executor.capped if request.moves else float
        try:
            plan = self._tasks.plan(
                goal.goal,
                scene,
                context.joints,
                goal.seed,
                timeout=request.time_left(goal.timeout) if goal.timeout > 0 else goal.timeout,
                velocity_scale=capped(goal.velocity_scale),
                acceleration_scale=capped(goal.acceleration_scale),
                should_stop=request.should_stop,
            )
        finally:
            request.planning_time += time.perf_counter() - began
        self._pipeline.displays.show_task(context, plan)
        return plan
