"""The `plan_trajectory` action."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from stride_interfaces.action import PlanTrajectory

from stride_ros.collision.workcell import RobotState
from stride_ros.errors import InvalidInput, InvalidState, PlanningError, Unsupported
from stride_ros.execution.trajectory_job import Freedom
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import convert, paired
from stride_ros.formats.scene.shape_messages import read_pose
from stride_ros.nodes.codes import Code, error_code
from stride_ros.nodes.messages import to_dict
from stride_ros.nodes.planner.pipeline import MotionQuery, PlannedMotion, PlanningPipeline
from stride_ros.nodes.planner.request_server import OpenRequest
from stride_ros.nodes.planner.start import UNHEARD_FINGERS, StartState
from stride_ros.nodes.trajectories import trajectory_message
from stride_ros.planning.constraints import Line, Upright
from stride_ros.planning.goals import CombinedGoal, Goal, JointGoal, Joints, PoseGoal, checked_joints
from stride_ros.planning.objectives.message import PLAIN, Wish
from stride_ros.planning.request import Request
from stride_ros.planning.states import named_joints
from stride_ros.plotting.traces import describe_misses
from stride_ros.robot.robot import Robot

_ONE_POSE = "position", "quat_xyzw", "link", "region"


def serve_plan_trajectory(pipeline: PlanningPipeline) -> None:
    server = pipeline.server

    async def serve(request: OpenRequest, goal: PlanTrajectory.Goal) -> PlanTrajectory.Result:
        start, wanted = _start(goal, pipeline.planner.robot), _request(goal)
        freedom = Freedom(goal.replan, goal.preempt, goal.max_wait).checked()
        if goal.execute:
            pipeline.executor.claim(request, goal.preempt)
        wish = replace(PLAIN, best=goal.best)
        if goal.objectives:
            # Users' code may take its time, so it runs on a thread, before the deadline begins.
            wish = await server.compute(request, partial(_wish, goal))
        query = MotionQuery(start, wanted, goal.seed, wish)
        if goal.execute:
            planned = await pipeline.plan_and_execute(request, query, freedom)
        else:
            planned = await pipeline.plan(request, query)
        answer = partial(_success, request, planned)
        return answer() if wish == PLAIN else await server.compute(request, answer)

    def feedback(stage: str, progress: float) -> PlanTrajectory.Feedback:
        return PlanTrajectory.Feedback(stage=stage, progress=progress)

    server.action(PlanTrajectory, "plan_trajectory", serve, _failure, feedback)


def _request(message: PlanTrajectory.Goal) -> Request:
    if (message.replan or message.preempt) and not message.execute:
        raise InvalidInput(f"{'replan' if message.replan else 'preempt'} needs execute")
    return Request(
        None,
        read_goal(message),
        message.velocity_scale,
        message.acceleration_scale,
        message.timeout,
        retreat=read_line(message, "retreat"),
        approach=read_line(message, "approach"),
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


def read_line(message: PlanTrajectory.Goal, key: str) -> Line | None:
    shift, frame = list(getattr(message, key)), getattr(message, f"{key}_frame")
    return Line(values.triple(shift, key), frame) if shift or frame else None


def read_start(message: PlanTrajectory.Goal, robot: Robot) -> Mapping[str, float]:
    """The joints that a goal gives for its start. PlanTask has the same fields."""
    try:
        joints = _joints(message, "start_")
        return named_joints(robot, checked_joints(joints, "the start"), "the start") if joints else {}
    except InvalidInput as error:
        raise InvalidState(str(error)) from None


def _start(message: PlanTrajectory.Goal, robot: Robot) -> StartState:
    joints, count = read_start(message, robot), len(message.start_joint_positions)
    velocities, accelerations = rates = dict[str, float](), dict[str, float]()
    for named, key in zip(rates, ("start_joint_velocities", "start_joint_accelerations"), strict=True):
        given = getattr(message, key)
        if given and not (len(given) == count and all(map(math.isfinite, given))):
            raise InvalidState(f"{key} needs a finite number for each of the {count} start_joint_positions")
        named.update(zip(message.start_joint_names or robot.joint_names, given, strict=False))
    moving = any(velocities.get(name) or accelerations.get(name) for name in robot.joint_names)
    return StartState(joints, use="exact", rates=rates if moving else None)


def read_goal(message: PlanTrajectory.Goal) -> Goal:
    """A SequenceStep has the same fields."""
    joints = _joints(message, "")
    pose_fields = [key for key in (*_ONE_POSE, "frame", "links", "poses") if getattr(message, key)]
    if joints and pose_fields:
        kind = "named_state" if message.named_state else "joint_positions"
        raise InvalidInput(f"the goal has both {kind} and a pose's {pose_fields[0]}; give one kind of goal")
    if joints:
        return JointGoal(joints)
    if not pose_fields:
        raise InvalidInput("the goal is empty; give named_state, joint_positions, or position or quat_xyzw")
    if message.links or message.poses:
        return _pose_for_each_link(message)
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


def _pose_for_each_link(message: PlanTrajectory.Goal) -> Goal:
    if stray := [key for key in _ONE_POSE if getattr(message, key)]:
        raise InvalidInput(f"the goal has both poses and {stray[0]}; give one kind of goal")
    if len(message.links) != len(message.poses):
        raise InvalidInput(f"the goal has {len(message.links)} links and {len(message.poses)} poses")
    settings = message.frame, message.position_tolerance, message.orientation_tolerance
    poses = (convert(read_pose, to_dict(pose), "poses") for pose in message.poses)
    parts = [
        PoseGoal(pose.position, pose.quat_xyzw, link, *settings)
        for link, pose in zip(message.links, poses, strict=True)
    ]
    return CombinedGoal(parts) if len(parts) > 1 else parts[0]


def _joints(message: PlanTrajectory.Goal, prefix: str) -> Joints:
    """The start's or the goal's joints; empty if it gives none."""
    state, names, positions = (prefix + key for key in ("named_state", "joint_names", "joint_positions"))
    lists = {key: list(getattr(message, key)) for key in (names, positions)}
    if name := getattr(message, state):
        if any(lists.values()):
            raise InvalidInput(f"give {state} or {positions}, not both")
        return str(name)
    return paired(lists, names, positions) if lists[names] else lists[positions]


def _success(request: OpenRequest, planned: PlannedMotion) -> PlanTrajectory.Result:
    result = planned.result
    text = f"planned a motion of {result.trajectory.duration:.3f} s"
    text += ", and the arm has arrived" if request.moves else ""
    if points := planned.query.wish.marks.points:
        start = RobotState.of(planned.context.live.robot, planned.context.joints)
        text += f"; the points are {describe_misses(start, result, points)}"
    text += f"; {planned.workcell}" if planned.workcell else ""
    text += f"; it takes the route of {result.recording}" if result.recording else ""
    text += f"; {UNHEARD_FINGERS}" if planned.context.fingers_unknown else ""
    return PlanTrajectory.Result(
        trajectory=planned.trajectory,
        code=Code.SUCCESS,
        message=text,
        source=result.source,
        planning_time=request.planning_time,
        stages=list(result.timings),
        stage_times=list(result.timings.values()),
        score=result.score if result.score is not None else math.nan if planned.query.wish.objective else 0.0,
        alternatives=[trajectory_message(r.trajectory) for r in result.alternatives],
        alternative_scores=[r.score for r in result.alternatives if r.score is not None],
    )


def _failure(request: OpenRequest, error: PlanningError) -> PlanTrajectory.Result:
    return PlanTrajectory.Result(
        code=error_code(error), message=str(error), planning_time=request.planning_time
    )
