"""The `plan_trajectory` action."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from stride_interfaces.action import PlanTrajectory
from trajectory_msgs.msg import JointTrajectory

from stride_ros.collision.workcell import RobotState
from stride_ros.errors import InvalidInput, InvalidState, PlanningError, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import paired
from stride_ros.nodes.codes import Code, error_code
from stride_ros.nodes.messages import from_dict, to_dict
from stride_ros.nodes.planner.jobs import Job, Jobs
from stride_ros.nodes.planner.moving import REPLANS, Moving
from stride_ros.nodes.planner.planning import Plan, Planning
from stride_ros.nodes.planner.start import UNHEARD_FINGERS, StartState
from stride_ros.planning.constraints import Line, Upright
from stride_ros.planning.goals import Goal, JointGoal, Joints, PoseGoal, checked_joints
from stride_ros.planning.objectives.message import PLAIN, Wish
from stride_ros.planning.request import Request
from stride_ros.planning.states import named_joints
from stride_ros.plotting.traces import describe_misses
from stride_ros.robot.robot import Robot


def serve_plan_trajectory(jobs: Jobs, planning: Planning, moving: Moving) -> None:
    async def serve(job: Job, goal: PlanTrajectory.Goal) -> PlanTrajectory.Result:
        start, request = StartState(read_start(goal, planning.planner.robot), use="exact"), _request(goal)
        if goal.execute:
            moving.claim(job)
        # Users' code may take its time, so it runs on a thread, and before the deadline begins.
        wish = await jobs.on_thread(_wish, goal) if goal.objectives else replace(PLAIN, best=goal.best)
        if goal.execute:
            plan = await moving.move(job, start, request, goal.seed, REPLANS * goal.replan, wish=wish)
        else:
            plan = await jobs.on_thread(planning.plan_from, job, start, request, goal.seed, wish)
        return _success(job, plan) if wish == PLAIN else await jobs.on_thread(_success, job, plan)

    def feedback(stage: str, progress: float) -> PlanTrajectory.Feedback:
        return PlanTrajectory.Feedback(stage=stage, progress=progress)

    jobs.action(PlanTrajectory, "plan_trajectory", serve, _failure, feedback)


def _request(message: PlanTrajectory.Goal) -> Request:
    if message.replan and not message.execute:
        raise InvalidInput("replan needs execute")
    return Request(
        None,
        _goal(message),
        message.velocity_scale,
        message.acceleration_scale,
        message.timeout,
        retreat=_line(message, "retreat"),
        approach=_line(message, "approach"),
        keep=Upright(message.max_tilt) if message.max_tilt else None,
    )


def _wish(message: PlanTrajectory.Goal) -> Wish:
    wish = Wish.from_message([to_dict(item) for item in message.objectives])
    if message.replan and not wish.resumable:
        raise Unsupported(
            "replan allows only the objectives place and keep_away;"
            " any other could send the arm back over the part of the motion that is done"
        )
    return replace(wish, best=message.best)


def _line(message: PlanTrajectory.Goal, key: str) -> Line | None:
    shift, frame = list(getattr(message, key)), getattr(message, f"{key}_frame")
    return Line(values.triple(shift, key), frame) if shift or frame else None


def read_start(message: PlanTrajectory.Goal, robot: Robot) -> Mapping[str, float]:
    """The joints that a goal gives for its start. PlanTask has the same fields."""
    try:
        joints = _joints(message, "start_")
        return named_joints(robot, checked_joints(joints, "the start"), "the start") if joints else {}
    except InvalidInput as error:
        raise InvalidState(str(error)) from None


def _goal(message: PlanTrajectory.Goal) -> Goal:
    joints = _joints(message, "")
    pose_fields = [
        key for key in ("position", "quat_xyzw", "link", "frame", "region") if getattr(message, key)
    ]
    if joints and pose_fields:
        kind = "named_state" if message.named_state else "joint_positions"
        raise InvalidInput(f"the goal has both {kind} and a pose's {pose_fields[0]}; give one kind of goal")
    if joints:
        return JointGoal(joints)
    if not pose_fields:
        raise InvalidInput("the goal is empty; give named_state, joint_positions, or position or quat_xyzw")
    sides = values.triple(message.region, "region") if message.region else ()
    if sides and (min(sides) < 0 or not message.position):
        raise values.wrong("region", "three sides of 0 or more, about a position", list(sides))
    return PoseGoal(
        list(message.position) or None,
        list(message.quat_xyzw) or None,
        message.link,
        message.frame,
        [side / 2 for side in sides] or message.position_tolerance,
        message.orientation_tolerance,
    )


def _joints(message: PlanTrajectory.Goal, prefix: str) -> Joints:
    """The start's or the goal's joints; empty if it gives none."""
    state, names, positions = (prefix + key for key in ("named_state", "joint_names", "joint_positions"))
    lists = {key: list(getattr(message, key)) for key in (names, positions)}
    if name := getattr(message, state):
        if any(lists.values()):
            raise InvalidInput(f"give {state} or {positions}, not both")
        return str(name)
    return paired(lists, names, positions) if lists[names] else lists[positions]


def _success(job: Job, plan: Plan) -> PlanTrajectory.Result:
    result = plan.result
    text = f"planned a motion of {result.trajectory.duration:.3f} s" + ", and the arm has arrived" * job.moves
    if points := plan.wish.marks.points:
        start = RobotState.of(plan.situation.live.robot, plan.situation.joints)
        text += f"; the points are {describe_misses(start, result.trajectory, points)}"
    text += f"; {plan.workcell}" if plan.workcell else ""
    return PlanTrajectory.Result(
        trajectory=plan.trajectory,
        code=Code.SUCCESS,
        message=text + f"; {UNHEARD_FINGERS}" * plan.situation.fingers_unknown,
        source=result.source,
        planning_time=job.planning_time,
        stages=list(result.timings),
        stage_times=list(result.timings.values()),
        score=result.score if result.score is not None else math.nan if plan.wish.objective else 0.0,
        alternatives=[from_dict(JointTrajectory, r.trajectory.to_message()) for r in result.alternatives],
        alternative_scores=[r.score for r in result.alternatives if r.score is not None],
    )


def _failure(job: Job, error: PlanningError) -> PlanTrajectory.Result:
    return PlanTrajectory.Result(code=error_code(error), message=str(error), planning_time=job.planning_time)
