"""The `plan_task` action."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from stride_interfaces.action import PlanTask
from stride_interfaces.msg import TaskStep

from stride_ros.errors import InvalidInput, PlanningError, Unsupported
from stride_ros.execution.ports import Refusal
from stride_ros.nodes.codes import Code, Failed, error_code
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.planner.crew import Means, RosCrew
from stride_ros.nodes.planner.jobs import Job
from stride_ros.nodes.planner.moving import REPLANS
from stride_ros.tasks.execution.errand import Errand
from stride_ros.tasks.plan import PlannedStep, TaskPlan
from stride_ros.tasks.planner import TaskPlanner


class TaskAction:
    """Without a task it still answers, so that a client learns why and does not wait for ever."""

    def __init__(self, means: Means, tasks: TaskPlanner | None) -> None:
        self._means, self._tasks = means, tasks
        self._errands = WeakKeyDictionary[Job, Errand]()
        means.jobs.action(PlanTask, "plan_task", self._serve, self._failure, _feedback)

    async def _serve(self, job: Job, goal: PlanTask.Goal) -> PlanTask.Result:
        if not (tasks := self._tasks):
            raise Unsupported("planner_node has no task; start it with task_file")
        if goal.replan and not goal.execute:
            raise InvalidInput("replan needs execute")
        crew = RosCrew(self._means, tasks, job, goal)
        if not goal.execute:
            plan = await crew.plan()
            text = f"planned {len(plan.steps)} steps, with {plan.duration:.1f} s of motion"
            return await self._means.jobs.on_thread(_result, job, Code.SUCCESS, text, plan.steps, plan)
        self._means.moving.claim(job)
        self._errands[job] = errand = Errand(tasks.task, tasks.gripper, crew, REPLANS * goal.replan)
        report = job.report
        job.report = lambda stage, progress: report(stage, progress, errand)
        try:
            await errand.carry_out()
        except Refusal as refusal:
            raise Failed(int(refusal.outcome.code), str(refusal)) from None
        text = f"the goal is met, after {len(errand.done)} steps"
        return await self._means.jobs.on_thread(self._account, job, Code.SUCCESS, text)

    def _failure(self, job: Job, error: PlanningError) -> PlanTask.Result:
        return self._account(job, error_code(error), str(error))

    def _account(self, job: Job, code: int, text: str) -> PlanTask.Result:
        if not (errand := self._errands.get(job)):
            return _result(job, code, text, (), None)
        text += "".join(f"; planned again after {setback}" for setback in errand.setbacks)
        return _result(job, code, text, errand.done, errand.plan)


def _result(
    job: Job, code: int, text: str, steps: Sequence[PlannedStep], plan: TaskPlan | None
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
        planning_time=job.planning_time,
    )


def _feedback(stage: str, progress: float, errand: Errand | None = None) -> PlanTask.Feedback:
    done, left = (len(errand.done), errand.left) if errand else (0, [])
    step = left[0].text if left else ""
    return PlanTask.Feedback(
        stage=stage, progress=progress, step=step, steps_done=done, steps_total=done + len(left)
    )
