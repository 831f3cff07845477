"""The `plan_task` action."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from stride_interfaces.action import PlanTask
from stride_interfaces.msg import TaskStep

from stride_ros.errors import InvalidInput, PlanningError, Unsupported
from stride_ros.nodes.codes import Code, error_code
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.planner.pipeline import REPLANS, PlanningPipeline
from stride_ros.nodes.planner.request_server import OpenRequest
from stride_ros.nodes.planner.task_interface import RosTaskInterface
from stride_ros.nodes.scene.server import SceneServer
from stride_ros.tasks.execution.task_executor import TaskExecutor
from stride_ros.tasks.plan import PlannedStep, TaskPlan
from stride_ros.tasks.planner import TaskPlanner


class TaskAction:
    """Without a task it still answers, so that a client learns why and does not wait for ever."""

    def __init__(
        self, pipeline: PlanningPipeline, scenes: SceneServer, states: JointStates, tasks: TaskPlanner | None
    ) -> None:
        self._pipeline = pipeline
        self._tasks = tasks
        self._interface = partial(RosTaskInterface, pipeline, scenes, states)
        self._executions = dict[OpenRequest, TaskExecutor]()
        pipeline.server.action(PlanTask, "plan_task", self._serve, self._failure, _feedback)

    async def _serve(self, request: OpenRequest, goal: PlanTask.Goal) -> PlanTask.Result:
        if not (tasks := self._tasks):
            raise Unsupported("planner_node has no task; start it with task_file")
        if goal.replan and not goal.execute:
            raise InvalidInput("replan needs execute")
        interface, compute = self._interface(tasks, request, goal), self._pipeline.server.compute
        if not goal.execute:
            plan = await interface.plan()
            text = f"planned {len(plan.steps)} steps, with {plan.duration:.1f} s of motion"
            return await compute(request, partial(_result, request, Code.SUCCESS, text, plan.steps, plan))
        self._pipeline.executor.claim(request)
        execution = TaskExecutor(tasks.task, tasks.gripper, interface, REPLANS * goal.replan)
        self._executions[request], report = execution, request.report
        request.report = lambda stage, progress: report(stage, progress, execution)
        await execution.execute()
        text = f"the goal is met, after {len(execution.done)} steps"
        result = await compute(request, partial(_account, request, Code.SUCCESS, text, execution))
        request.raise_if_stopped()
        del self._executions[request]
        return result

    def _failure(self, request: OpenRequest, error: PlanningError) -> PlanTask.Result:
        return _account(request, error_code(error), str(error), self._executions.pop(request, None))


def _account(request: OpenRequest, code: int, text: str, execution: TaskExecutor | None) -> PlanTask.Result:
    if not execution:
        return _result(request, code, text, (), None)
    text += "".join(f"; planned again after: {error}" for error in execution.recoveries)
    return _result(request, code, text, execution.done, execution.plan)


def _result(
    request: OpenRequest, code: int, text: str, steps: Sequence[PlannedStep], plan: TaskPlan | None
) -> PlanTask.Result:
    fields: list[dict[str, Any]] = [
        {**item.step._asdict(), "text": item.text, "moves": [move.to_message() for move in item.moves]}
        for item in steps
    ]
    return PlanTask.Result(
        code=code,
        message=text,
        steps=[from_dict(TaskStep, item) for item in fields],
        source=plan.source if plan else "",
        banned=list(plan.banned) if plan else [],
        planning_time=request.planning_time,
    )


def _feedback(stage: str, progress: float, execution: TaskExecutor | None = None) -> PlanTask.Feedback:
    done, left = (len(execution.done), execution.remaining) if execution else (0, [])
    step = left[0].text if left else ""
    return PlanTask.Feedback(
        stage=stage, progress=progress, step=step, steps_done=done, steps_total=done + len(left)
    )
