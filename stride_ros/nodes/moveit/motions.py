"""MoveIt's interfaces that plan or run a motion."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from moveit_msgs.action import ExecuteTrajectory, MoveGroup
from moveit_msgs.msg import DisplayTrajectory, MotionPlanResponse
from moveit_msgs.srv import GetCartesianPath, GetMotionPlan
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import InvalidTrajectory, NotAtStart, PlanningError
from stride_ros.execution.trajectory_job import Freedom
from stride_ros.formats.files.fields import Message, convert
from stride_ros.formats.request.cartesian_message import as_motion_request, follow_arguments
from stride_ros.nodes.messages import from_dict, to_dict
from stride_ros.nodes.moveit.conversion import (
    failure,
    read_start,
    with_options,
    write_code,
    write_feedback,
    write_start,
)
from stride_ros.nodes.planner.pipeline import REPLANS, MotionQuery, PlannedMotion, PlanningPipeline
from stride_ros.nodes.planner.request_server import OpenRequest
from stride_ros.nodes.planner.start import PlanningContext
from stride_ros.nodes.trajectories import trajectory_message
from stride_ros.planning.request import Request
from stride_ros.trajectory.retiming import LONGEST


class MotionInterfaces:
    """`plan_kinematic_path`, `compute_cartesian_path`, the MoveGroup action and `execute_trajectory`."""

    def __init__(self, node: Node, pipeline: PlanningPipeline, move_action: str) -> None:
        self._pipeline, self._server, self._robot = pipeline, pipeline.server, pipeline.planner.robot
        self._display = node.create_publisher(DisplayTrajectory, "display_planned_path", 10)
        pipeline.displays.watchers.append(self._show)
        self._server.service(GetMotionPlan, "plan_kinematic_path", self._plan, _failed_plan)
        self._server.service(
            GetCartesianPath, "compute_cartesian_path", self._follow, failure(GetCartesianPath.Response)
        )
        for kind, name, serve in (
            (MoveGroup, move_action, self._move),
            (ExecuteTrajectory, "execute_trajectory", self._execute),
        ):
            self._server.action(kind, name, serve, failure(kind.Result), partial(write_feedback, kind))

    def _read(self, message: Message) -> MotionQuery:
        start = read_start(self._robot, message["start_state"])
        return MotionQuery(start, Request.from_message({**message, "start_state": {}}))

    async def _plan(self, request: OpenRequest, call: GetMotionPlan.Request) -> GetMotionPlan.Response:
        def respond() -> GetMotionPlan.Response:
            response = _planned(request, self._pipeline.solve(request, query), "trajectory")
            response["group_name"] = query.request.group
            return from_dict(GetMotionPlan.Response, {"motion_plan_response": response})

        query = self._read(to_dict(call.motion_plan_request))
        return await self._server.compute(request, respond, query.request.timeout)

    async def _move(self, request: OpenRequest, goal: MoveGroup.Goal) -> MoveGroup.Result:
        pipeline, options = self._pipeline, goal.planning_options
        if not options.plan_only:
            pipeline.executor.claim(request)
        query = await self._server.compute(request, partial(self._read_move, goal))
        if options.plan_only:
            planned = await pipeline.plan(request, query)
        else:
            replans, delay = max(options.replan_attempts, 0) or REPLANS, options.replan_delay
            freedom = Freedom(options.replan)
            if replans * delay > freedom.max_wait:
                freedom = freedom._replace(max_wait=min(replans * delay, LONGEST))
            planned = await pipeline.plan_and_execute(request, query, freedom, replans, delay)
        result = _planned(request, planned, "planned_trajectory")
        if request.moves:
            result["executed_trajectory"] = result["planned_trajectory"]
        return await self._server.compute(request, partial(from_dict, MoveGroup.Result, result))

    def _read_move(self, goal: MoveGroup.Goal) -> MotionQuery:
        query = self._read(to_dict(goal.request))
        return replace(query, start=with_options(self._robot, query.start, goal.planning_options))

    async def _execute(self, request: OpenRequest, goal: ExecuteTrajectory.Goal) -> ExecuteTrajectory.Result:
        if goal.trajectory.multi_dof_joint_trajectory.points:
            raise InvalidTrajectory("multi-DOF trajectories are not supported")
        self._pipeline.executor.claim(request)
        version = await self._server.compute(request, lambda: self._pipeline.starts.version(request.asked))
        await self._pipeline.executor.run(request, goal.trajectory.joint_trajectory, version)
        return from_dict(ExecuteTrajectory.Result, write_code())

    async def _follow(
        self, request: OpenRequest, call: GetCartesianPath.Request
    ) -> GetCartesianPath.Response:
        message, pipeline = to_dict(call), self._pipeline
        tip, query = self._robot.group_tool(call.group_name), self._read(as_motion_request(message))
        wanted = query.request
        arguments = convert(lambda content: follow_arguments(content, wanted, tip), message, "request")

        def respond() -> GetCartesianPath.Response:
            context = pipeline.context(request, query.start)
            if context.rates:
                raise NotAtStart(
                    "the start has velocities, and a Cartesian path starts at rest", patience=0.0
                )
            timeout = request.time_left(wanted.timeout)
            followed = pipeline.planner.follow(context.scene, context.joints, timeout=timeout, **arguments)
            planned = trajectory_message(followed.trajectory)
            pipeline.displays.show(context, planned)
            response = {"start_state": write_start(context), "solution": {"joint_trajectory": planned}}
            response |= write_code(
                note=f"the path is blocked {followed.blockage}" if followed.blockage else ""
            )
            return from_dict(GetCartesianPath.Response, response | {"fraction": followed.fraction})

        return await self._server.compute(request, respond, wanted.timeout)

    def _show(self, context: PlanningContext, trajectory: JointTrajectory) -> None:
        if self._display.get_subscription_count():
            shown = {
                "model_id": self._robot.name,
                "trajectory": [{"joint_trajectory": trajectory}],
                "trajectory_start": write_start(context),
            }
            self._display.publish(from_dict(DisplayTrajectory, shown))


def _planned(request: OpenRequest, planned: PlannedMotion, key: str) -> dict[str, Any]:
    return write_code(note=planned.workcell) | {
        "trajectory_start": write_start(planned.context),
        key: {"joint_trajectory": planned.trajectory},
        "planning_time": request.planning_time,
    }


def _failed_plan(request: OpenRequest, error: PlanningError) -> GetMotionPlan.Response:
    return GetMotionPlan.Response(motion_plan_response=failure(MotionPlanResponse)(request, error))
