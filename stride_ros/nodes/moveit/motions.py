"""MoveIt's interfaces that plan or run a motion."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from itertools import accumulate
from operator import mul
from typing import Any

from moveit_msgs.action import ExecuteTrajectory, MoveGroup
from moveit_msgs.msg import DisplayTrajectory, MotionPlanResponse, PlanningScene
from moveit_msgs.srv import GetCartesianPath, GetMotionPlan
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import PlanningError
from stride_ros.formats.files.fields import Message, convert, each, header_frame
from stride_ros.formats.scene.shape_messages import read_pose
from stride_ros.nodes.codes import Code, Failed
from stride_ros.nodes.messages import from_dict, to_dict
from stride_ros.nodes.moveit.conversion import failure, group_tip, read_start, write_code, write_start
from stride_ros.nodes.planner.jobs import Job, Jobs
from stride_ros.nodes.planner.moving import REPLANS, Moving
from stride_ros.nodes.planner.planning import Plan, Planning, patiently
from stride_ros.nodes.planner.start import PlanningContext, StartState
from stride_ros.planning.request import Request

_CARTESIAN_KEYS = (
    *("group_name", "path_constraints", "max_cartesian_speed"),
    *("max_velocity_scaling_factor", "max_acceleration_scaling_factor"),
)
_EXECUTING = "moving", "braking", "settling"
_NO_CHANGE = to_dict(PlanningScene())
_NO_STATE = _NO_CHANGE["robot_state"]


class Motions:
    def __init__(self, node: Node, jobs: Jobs, planning: Planning, moving: Moving, move_action: str) -> None:
        self._jobs, self._planning, self._moving, self._robot = jobs, planning, moving, planning.planner.robot
        self._display = node.create_publisher(DisplayTrajectory, "display_planned_path", 10)
        planning.displays.watchers.append(self._show)
        jobs.service(GetMotionPlan, "plan_kinematic_path", self._plan, _failed_plan)
        jobs.service(
            GetCartesianPath, "compute_cartesian_path", self._follow, failure(GetCartesianPath.Response)
        )
        for kind, name, serve in (
            (MoveGroup, move_action, self._move),
            (ExecuteTrajectory, "execute_trajectory", self._execute),
        ):
            jobs.action(kind, name, serve, failure(kind.Result), partial(_feedback, kind))

    def _read(self, message: Message) -> tuple[StartState, Request]:
        start = read_start(self._robot, message["start_state"])
        return start, Request.from_message({**message, "start_state": {}})

    def _plan(self, job: Job, call: GetMotionPlan.Request) -> GetMotionPlan.Response:
        plan = self._planning.plan_from(job, *self._read(to_dict(call.motion_plan_request)))
        response = _planned(job, plan, "trajectory") | {"group_name": plan.request.group}
        return from_dict(GetMotionPlan.Response, {"motion_plan_response": response})

    async def _move(self, job: Job, goal: MoveGroup.Goal) -> MoveGroup.Result:
        jobs, options = self._jobs, goal.planning_options
        if not options.plan_only:
            self._moving.claim(job)
        start, request = await jobs.on_thread(self._read_move, goal)
        if options.plan_only:
            plan = await jobs.on_thread(self._planning.plan_from, job, start, request)
        else:
            replans = (options.replan_attempts or REPLANS) * options.replan
            plan = await self._moving.move(job, start, request, 0, replans, options.replan_delay)
        result = _planned(job, plan, "planned_trajectory")
        if job.moves:
            result["executed_trajectory"] = result["planned_trajectory"]
        return await jobs.on_thread(from_dict, MoveGroup.Result, result)

    def _read_move(self, goal: MoveGroup.Goal) -> tuple[StartState, Request]:
        start, request = self._read(to_dict(goal.request))
        diff, diffs = to_dict(goal.planning_options.planning_scene_diff), list(start.diffs)
        if not goal.planning_options.plan_only:
            # As in MoveIt, a motion that is to run starts where the arm is, whatever the goal says.
            attached = diff["robot_state"]["attached_collision_objects"]
            diff["robot_state"] = _NO_STATE | {"is_diff": True, "attached_collision_objects": attached}
            start = StartState({})
        elif diff["robot_state"]["joint_state"]["name"]:
            start = replace(
                start, joints={**read_start(self._robot, diff["robot_state"]).joints, **start.joints}
            )
        if not _is_empty(diff):
            diffs.insert(0, diff)
        return replace(start, diffs=diffs), request

    async def _execute(self, job: Job, goal: ExecuteTrajectory.Goal) -> ExecuteTrajectory.Result:
        if goal.trajectory.multi_dof_joint_trajectory.points:
            raise Failed(Code.INVALID_MOTION_PLAN, "multi-DOF trajectories are not supported")
        self._moving.claim(job)
        version = await self._jobs.on_thread(
            patiently, job, partial(self._planning.situations.version, time.monotonic())
        )
        await self._moving.run(job, goal.trajectory.joint_trajectory, version)
        return from_dict(ExecuteTrajectory.Result, write_code())

    def _follow(self, job: Job, call: GetCartesianPath.Request) -> GetCartesianPath.Response:
        message, planning = to_dict(call), self._planning
        tip = group_tip(self._robot, call.group_name)
        link, frame = call.link_name or tip, header_frame(message["header"])
        poses = convert(lambda content: each(content, "waypoints", read_pose), message, "request")
        if frame == link:  # As in MoveIt, each is then a step from the one before.
            poses = list(accumulate(poses, mul))
        # What it shares with a MotionPlanRequest is read as one, which needs some goal.
        shared = {key: message[key] for key in (*_CARTESIAN_KEYS, "start_state") if key in message}
        start, request = self._read(
            shared | {"goal_constraints": [{"joint_constraints": [{"joint_name": "-"}]}]}
        )
        situation = planning.context(job, start)
        with planning.turn(job, request.timeout) as timeout:
            trajectory, fraction = planning.planner.follow(
                situation.scene,
                situation.joints,
                poses,
                link,
                frame,
                velocity_scale=request.velocity_scale,
                acceleration_scale=request.acceleration_scale,
                keep=request.keep,
                timeout=timeout,
            )
        solution = from_dict(JointTrajectory, trajectory.to_message())
        planning.displays.show(situation, solution)
        response = {"start_state": write_start(situation), "solution": {"joint_trajectory": solution}}
        return from_dict(GetCartesianPath.Response, response | write_code() | {"fraction": fraction})

    def _show(self, situation: PlanningContext, trajectory: JointTrajectory) -> None:
        if self._display.get_subscription_count():
            shown = {
                "model_id": self._robot.name,
                "trajectory": [{"joint_trajectory": trajectory}],
                "trajectory_start": write_start(situation),
            }
            self._display.publish(from_dict(DisplayTrajectory, shown))


def _is_empty(diff: Message) -> bool:
    flags = {"is_diff": False, "robot_state": {**diff["robot_state"], "is_diff": False}}
    return bool({**diff, **flags} == _NO_CHANGE)


def _planned(job: Job, plan: Plan, key: str) -> dict[str, Any]:
    return write_code(note=plan.workcell) | {
        "trajectory_start": write_start(plan.situation),
        key: {"joint_trajectory": plan.trajectory},
        "planning_time": job.planning_time,
    }


def _failed_plan(job: Job, error: PlanningError) -> GetMotionPlan.Response:
    return GetMotionPlan.Response(motion_plan_response=failure(MotionPlanResponse)(job, error))


def _feedback(kind: Any, stage: str, _: float) -> Any:
    return kind.Feedback(state="MONITOR" if stage in _EXECUTING or kind is ExecuteTrajectory else "PLANNING")
