"""An errand's `Crew`, over ROS."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from stride_interfaces.action import Grip, PlanTask
from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import StaleState
from stride_ros.execution.ports import Code, Refusal
from stride_ros.nodes.codes import Failed
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.planner.jobs import Job, Jobs
from stride_ros.nodes.planner.moving import Moving
from stride_ros.nodes.planner.plan_action import read_start
from stride_ros.nodes.planner.planning import Planning
from stride_ros.nodes.planner.start import PlanningContext, StartState
from stride_ros.nodes.scene.server import SceneServer
from stride_ros.scene.scene import Scene
from stride_ros.tasks.plan import GripperMove, TaskPlan
from stride_ros.tasks.planner import TaskPlanner
from stride_ros.trajectory.trajectory import Trajectory

_HEARING = 0.5  # [s] for this node to hear of the fingers what the executor has


class Means(NamedTuple):
    """The parts of the node that a task needs."""

    jobs: Jobs
    planning: Planning
    moving: Moving
    owner: SceneServer
    states: JointStates


class RosCrew:
    """For one goal. Its methods run on the executor's thread."""

    def __init__(self, means: Means, tasks: TaskPlanner, job: Job, goal: PlanTask.Goal) -> None:
        self._means, self._tasks, self._job, self._goal = means, tasks, job, goal
        self._start, self._version = StartState(read_start(goal, tasks.planner.robot), use="exact"), 0

    async def plan(self) -> TaskPlan:
        self._job.report("planning", 0.0)
        return await self._means.jobs.on_thread(self._plan)

    async def look(self) -> Scene:
        situation = await self._means.jobs.on_thread(self._situation)
        return replace(situation.live.complete(), joints=situation.joints)

    def gap(self) -> float | None:
        states, robot = self._means.states, self._tasks.planner.robot
        return None if states.staleness(states.readings) else sum(robot.other_positions(states.latest()))

    async def run(self, trajectory: Trajectory, halt: Callable[[], bool]) -> None:
        message, self._job.halt = from_dict(JointTrajectory, trajectory.to_message()), halt
        try:
            await _refusing(self._means.moving.run(self._job, message, self._version))
        finally:
            self._job.halt = bool

    async def grip(self, move: GripperMove) -> None:
        states = self._means.states
        self._job.report(move.command, 0.0)
        goal = from_dict(Grip.Goal, {"command": move.command, **move.to_message()})
        try:
            await _refusing(self._means.moving.grip(self._job, goal))
        finally:
            ended = time.monotonic()
            await self._means.jobs.until(
                lambda: all(r.measured > ended for r in states.readings.values()), _HEARING
            )

    async def lose(self, names: Sequence[str], at: Scene, reason: str) -> None:
        await self._means.jobs.on_thread(self._means.owner.lose, names, at.joints, reason)

    def _situation(self) -> PlanningContext:
        situation = self._means.planning.context(self._job, self._start)
        if situation.fingers_unknown and self._job.moves:
            raise StaleState(
                "the fingers have never been heard, so no grasp can be checked; see joint_state_topics"
            )
        return replace(situation, fingers_unknown=False)

    def _plan(self) -> TaskPlan:
        job, goal, planning, situation = self._job, self._goal, self._means.planning, self._situation()
        self._version, self._start, began = (
            situation.version,
            replace(self._start, joints={}),
            time.perf_counter(),
        )
        try:
            with planning.turn(job, goal.timeout) as timeout:
                plan = self._tasks.plan(
                    goal.goal,
                    situation.scene,
                    situation.joints,
                    goal.seed,
                    timeout=timeout,
                    velocity_scale=goal.velocity_scale,
                    acceleration_scale=goal.acceleration_scale,
                    should_stop=job.should_stop,
                )
        finally:
            job.planning_time += time.perf_counter() - began
        planning.displays.show_task(situation, plan)
        return plan


async def _refusing(move: Awaitable[None]) -> None:
    try:
        await move
    except Failed as error:
        raise Refusal(Code(error.code), str(error)) from None
