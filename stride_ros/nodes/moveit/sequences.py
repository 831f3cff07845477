"""The sequence interfaces of MoveIt's Pilz pipeline."""

from __future__ import annotations

from functools import partial
from typing import Any

from moveit_msgs.action import MoveGroupSequence
from moveit_msgs.msg import MotionSequenceRequest, MotionSequenceResponse, PlanningOptions
from moveit_msgs.srv import GetMotionSequence

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import PlanningError
from stride_ros.nodes.messages import from_dict, to_dict
from stride_ros.nodes.moveit.conversion import (
    failure,
    read_start,
    with_options,
    write_code,
    write_feedback,
    write_start,
)
from stride_ros.nodes.planner.pipeline import PlanningPipeline
from stride_ros.nodes.planner.request_server import OpenRequest
from stride_ros.nodes.planner.sequences import solve_sequence
from stride_ros.nodes.planner.start import PlanningContext, StartState
from stride_ros.nodes.trajectories import trajectory_message
from stride_ros.planning.sequences.plan import SequencePlan
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.trajectory.certify import is_certified
from stride_ros.trajectory.trajectory import Trajectory, joined


class SequenceInterfaces:
    """`plan_sequence_path` and `sequence_move_group`."""

    def __init__(self, pipeline: PlanningPipeline) -> None:
        self._pipeline, self._server, self._robot = pipeline, pipeline.server, pipeline.planner.robot
        service, action = GetMotionSequence, MoveGroupSequence
        self._server.service(service, "plan_sequence_path", self._plan, partial(_failure, service.Response))
        self._server.action(
            action,
            "sequence_move_group",
            self._move,
            partial(_failure, action.Result),
            partial(write_feedback, action),
        )

    async def _plan(
        self, request: OpenRequest, call: GetMotionSequence.Request
    ) -> GetMotionSequence.Response:
        response = await self._answer(request, call.request, PlanningOptions(plan_only=True))
        return GetMotionSequence.Response(response=response)

    async def _move(self, request: OpenRequest, goal: MoveGroupSequence.Goal) -> MoveGroupSequence.Result:
        return MoveGroupSequence.Result(
            response=await self._answer(request, goal.request, goal.planning_options)
        )

    async def _answer(
        self, request: OpenRequest, message: MotionSequenceRequest, options: PlanningOptions
    ) -> MotionSequenceResponse:
        if not message.items:  # As in MoveIt.
            return from_dict(MotionSequenceResponse, write_code())
        if not options.plan_only:
            self._pipeline.executor.claim(request)
        start, wanted = await self._server.compute(request, partial(self._read, message, options))
        request.report("planning", 0.0)
        context, response = await self._server.compute(
            request, partial(self._solve, request, start, wanted), wanted.timeout
        )
        for planned in response.planned_trajectories if request.moves else ():
            await self._pipeline.executor.run(
                request, planned.joint_trajectory, context.version, context.extras
            )
        return response

    def _read(
        self, message: MotionSequenceRequest, options: PlanningOptions
    ) -> tuple[StartState, SequenceRequest]:
        fields = to_dict(message)
        first = fields["items"][0]["req"]
        start, first["start_state"] = read_start(self._robot, first["start_state"]), {}
        return with_options(self._robot, start, options), SequenceRequest.from_message(fields)

    def _solve(
        self, request: OpenRequest, start: StartState, wanted: SequenceRequest
    ) -> tuple[PlanningContext, MotionSequenceResponse]:
        context = self._pipeline.context(request, start)
        motions = self._as_one(solve_sequence(self._pipeline, request, context, wanted))
        response = write_code() | {
            "sequence_start": write_start(context),
            "planned_trajectories": [{"joint_trajectory": trajectory_message(each)} for each in motions],
            "planning_time": request.planning_time,
        }
        return context, from_dict(MotionSequenceResponse, response)

    def _as_one(self, plan: SequencePlan) -> list[Trajectory]:
        """One trajectory with its stops, as Pilz gives; or several, if a stop is within the clearance."""
        scene, planner = plan.moves[0].before, self._pipeline.planner
        if len(plan.moves) == 1:
            return plan.trajectories
        whole, cell = joined(plan.trajectories), build_workcell(self._robot, scene, scene.joints)
        return [whole] if is_certified(cell, whole, planner.clearance) else plan.trajectories


def _failure(kind: Any, request: OpenRequest, error: PlanningError) -> Any:
    return kind(response=failure(MotionSequenceResponse)(request, error))
