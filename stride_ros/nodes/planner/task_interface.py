"""A task's `TaskInterface`, over ROS."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from stride_interfaces.action import Grip, PlanTask

from stride_ros.errors import StaleState
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.planner.pipeline import PlanningPipeline
from stride_ros.nodes.planner.plan_action import read_start
from stride_ros.nodes.planner.request_server import OpenRequest
from stride_ros.nodes.planner.start import PlanningContext, StartState
from stride_ros.nodes.scene.server import SceneServer
from stride_ros.nodes.trajectories import trajectory_message
from stride_ros.planning.sequences.plan import GripperMove
from stride_ros.scene.scene import Scene
from stride_ros.tasks.plan import TaskPlan
from stride_ros.tasks.planner import TaskPlanner
from stride_ros.trajectory.trajectory import Trajectory

_HEARING = 0.5  # [s] For this node to hear of the fingers what the executor has.


class RosTaskInterface:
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
        self._pipeline, self._scenes, self._states, self._tasks = pipeline, scenes, states, tasks
        self._request, self._goal, self._compute = request, goal, partial(pipeline.server.compute, request)
        self._start, self._version = StartState(read_start(goal, tasks.planner.robot), use="exact"), 0

    async def plan(self) -> TaskPlan:
        self._request.report("planning", 0.0)
        return await self._compute(self._plan, self._goal.timeout)

    async def observe(self) -> Scene:
        context = await self._compute(self._context)
        return replace(context.live.complete(), joints=context.joints)

    def gap(self) -> float | None:
        states, robot = self._states, self._tasks.planner.robot
        return None if states.staleness(states.readings) else sum(robot.other_positions(states.latest()))

    async def run(self, trajectory: Trajectory, halt: Callable[[], bool]) -> None:
        await self._pipeline.executor.run(
            self._request, trajectory_message(trajectory), self._version, halt=halt
        )

    async def grip(self, move: GripperMove) -> None:
        self._request.report(move.command, 0.0)
        goal = from_dict(Grip.Goal, {"command": move.command, **move.to_message()})
        try:
            await self._pipeline.executor.grip(self._request, goal)
        finally:
            ended, states = time.monotonic(), self._states
            await self._pipeline.server.inputs.wait_for(
                lambda: all(reading.measured > ended for reading in states.readings.values()), _HEARING
            )

    async def lose(self, names: Sequence[str], at: Scene, reason: str) -> None:
        await self._compute(partial(self._scenes.lose, names, at.joints, reason))

    def _context(self) -> PlanningContext:
        context = self._pipeline.context(self._request, self._start)
        if context.fingers_unknown and self._request.moves:
            raise StaleState(
                "the fingers have never been heard, so no grasp can be checked; see joint_state_topics",
                self._states.patience,
            )
        return replace(context, fingers_unknown=False)

    def _plan(self) -> TaskPlan:
        request, goal, context = self._request, self._goal, self._context()
        # A task's steps have no set times, so it is left to the executor to check each against what moves.
        scene, began = context.scene.standing, time.perf_counter()
        self._version, self._start = context.version, replace(self._start, joints={})
        try:
            plan = self._tasks.plan(
                goal.goal,
                scene,
                context.joints,
                goal.seed,
                timeout=request.time_left(goal.timeout) if goal.timeout > 0 else goal.timeout,
                velocity_scale=goal.velocity_scale,
                acceleration_scale=goal.acceleration_scale,
                should_stop=request.should_stop,
            )
        finally:
            request.planning_time += time.perf_counter() - began
        self._pipeline.displays.show_task(context, plan)
        return plan
