"""The `plan_sequence` action."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from stride_interfaces.action import PlanSequence
from stride_interfaces.msg import TaskMove

from stride_ros.errors import PlanningError
from stride_ros.nodes.codes import Code, error_code
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.planner.move_interface import RosMoveInterface
from stride_ros.nodes.planner.pipeline import PlanningPipeline
from stride_ros.nodes.planner.plan_action import read_start
from stride_ros.nodes.planner.request_server import OpenRequest
from stride_ros.nodes.planner.sequence_steps import read_steps
from stride_ros.nodes.planner.sequences import solve_sequence
from stride_ros.nodes.planner.start import StartState
from stride_ros.nodes.scene.server import SceneServer
from stride_ros.planning.picking.step import PickAndPlace
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.planning.sequences.move_runner import MoveRunner
from stride_ros.planning.sequences.plan import ArmMove, Move, SequencePlan
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.planning.sequences.steps import GraspObject, ReleaseObject, label_of


@dataclass
class _Progress:
    """The moves that are done, the one under way, and the largest share of it that has been reported."""

    done: list[Move] = field(default_factory=list)
    move: Move | None = None
    share: float = 0.0

    @property
    def step(self) -> int:
        if not isinstance(move := self.move, ArmMove):
            return move.steps[0] if move else 0
        return move.steps[bisect_left(move.arrivals[:-1], self.share * move.trajectory.duration)]


class SequenceAction:
    """Plans a sequence, and with `execute` makes its moves as one goal."""

    def __init__(self, pipeline: PlanningPipeline, scenes: SceneServer, states: JointStates) -> None:
        self._pipeline, self._interface = pipeline, partial(RosMoveInterface, pipeline, scenes, states)
        self._progress = dict[OpenRequest, _Progress]()
        pipeline.server.action(PlanSequence, "plan_sequence", self._serve, self._failure, _feedback)

    async def _serve(self, request: OpenRequest, goal: PlanSequence.Goal) -> PlanSequence.Result:
        pipeline, robot, interface = self._pipeline, self._pipeline.planner.robot, self._interface(request)
        compute = partial(pipeline.server.compute, request)
        start = StartState(read_start(goal, robot), use="exact")
        if goal.execute:
            pipeline.executor.claim(request)
        wanted = await compute(lambda: SequenceRequest(None, read_steps(goal.steps), goal.timeout))
        grips = any(isinstance(step, GraspObject | ReleaseObject | PickAndPlace) for step in wanted.steps)

        def solve() -> SequencePlan:
            context = pipeline.context(request, start)
            interface.version = context.version
            if grips:
                interface.require_fingers(context)
                context = replace(context, fingers_unknown=False)
            return solve_sequence(pipeline, request, context, wanted, goal.seed)

        request.report("planning", 0.0)
        plan = await compute(solve, wanted.timeout)
        text = f"planned {len(wanted.steps)} steps, with {plan.duration:.2f} s of motion"
        if goal.execute:
            await self._execute(request, MoveRunner(GripperModel(robot), interface), wanted, plan)
            text += ", and they are done"
        result = await compute(partial(_result, request, Code.SUCCESS, text, plan.moves))
        result.chosen_grasps = [choice.grasp for choice in plan.choices.values()]
        result.chosen_places = [choice.place for choice in plan.choices.values()]
        request.raise_if_stopped()
        self._progress.pop(request, None)
        return result

    async def _execute(
        self, request: OpenRequest, runner: MoveRunner, wanted: SequenceRequest, plan: SequencePlan
    ) -> None:
        progress, publish = self._progress.setdefault(request, _Progress()), request.report

        def report(stage: str, share: float) -> None:
            if stage == "moving":
                progress.share = max(progress.share, share)
            publish(stage, share, progress.step)

        request.report = report
        for move in plan.moves:
            progress.move, progress.share = move, 0.0
            try:
                await runner.make(move)
            except PlanningError as error:
                error.step, error.step_name = progress.step, label_of(wanted.steps[progress.step])
                raise
            progress.done.append(move)

    def _failure(self, request: OpenRequest, error: PlanningError) -> PlanSequence.Result:
        result = _result(
            request, error_code(error), str(error), self._progress.pop(request, _Progress()).done
        )
        result.failed_step = -1 if error.step is None else error.step
        return result


def _result(request: OpenRequest, code: int, text: str, moves: Sequence[Move]) -> PlanSequence.Result:
    messages = [from_dict(TaskMove, move.to_message()) for move in moves]
    return PlanSequence.Result(code=code, message=text, moves=messages, planning_time=request.planning_time)


def _feedback(stage: str, progress: float, step: int = 0) -> PlanSequence.Feedback:
    return PlanSequence.Feedback(stage=stage, progress=progress, step=step)
