"""`PlanTrajectory`'s goal as a `Request`, and a `Result` or an error as its result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from builtin_interfaces.msg import Duration
from stride_interfaces.action import PlanTrajectory
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from stride_ros.errors import InvalidInput
from stride_ros.files.fields import paired
from stride_ros.nodes.codes import Code, InvalidState, error_code
from stride_ros.planning.ends import named_joints
from stride_ros.planning.goals import Goal, JointGoal, Joints, PoseGoal, checked_joints
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.robot.robot import Robot
from stride_ros.trajectory.trajectory import Trajectory


def read_goal(
    message: PlanTrajectory.Goal, robot: Robot, current: Callable[[], Mapping[str, float]]
) -> tuple[Request, dict[str, float]]:
    """The request, and the positions assumed for joints that the current state lacks, such as fingers.

    `current` is only asked where the message's start leaves out a planned joint.
    """
    request = Request(
        _start(message, robot),
        _goal(message),
        message.velocity_scale,
        message.acceleration_scale,
        message.timeout,
    )
    assert isinstance(request.start, Mapping)
    if request.start.keys() >= set(robot.joint_names):
        return request, {}
    known = {**current(), **request.start}
    # Naming every joint keeps the state in the scene's file from standing in for a measured one.
    others = dict(zip(robot.other_joints, robot.other_positions(known), strict=True))
    try:
        return replace(request, start=known | others), {} if known.keys() & others.keys() else others
    except InvalidInput as error:
        raise InvalidState(f"the current state is unusable: {error}") from None


def _start(message: PlanTrajectory.Goal, robot: Robot) -> Mapping[str, float]:
    try:
        joints = _joints(message, "start_")
        return named_joints(robot, checked_joints(joints, "the start"), "the start") if joints else {}
    except InvalidInput as error:
        raise InvalidState(str(error)) from None


def _goal(message: PlanTrajectory.Goal) -> Goal:
    joints = _joints(message, "")
    pose_fields = [key for key in ("position", "quat_xyzw", "link", "frame") if getattr(message, key)]
    if joints and pose_fields:
        kind = "named_state" if message.named_state else "joint_positions"
        raise InvalidInput(f"the goal has both {kind} and a pose's {pose_fields[0]}; give one kind of goal")
    if joints:
        return JointGoal(joints)
    if not pose_fields:
        raise InvalidInput("the goal is empty; give named_state, joint_positions, or position or quat_xyzw")
    return PoseGoal(
        list(message.position) or None,
        list(message.quat_xyzw) or None,
        message.link,
        message.frame,
        message.position_tolerance,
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


def write_success(result: Result, assumed: Mapping[str, float]) -> PlanTrajectory.Result:
    text = f"planned a motion of {result.trajectory.duration:.3f} s"
    if assumed:
        text += "; not heard, so assumed: " + ", ".join(f"{name} at {q:g}" for name, q in assumed.items())
    return PlanTrajectory.Result(
        trajectory=write_trajectory(result.trajectory),
        code=Code.SUCCESS,
        message=text,
        source=result.source,
        planning_time=result.planning_time,
        stages=list(result.timings),
        stage_times=list(result.timings.values()),
    )


def write_failure(error: Exception, planning_time: float = 0.0) -> PlanTrajectory.Result:
    return PlanTrajectory.Result(code=error_code(error), message=str(error), planning_time=planning_time)


def write_trajectory(trajectory: Trajectory) -> JointTrajectory:
    message = trajectory.to_message()
    points = [
        JointTrajectoryPoint(**point | {"time_from_start": Duration(**point["time_from_start"])})
        for point in message["points"]
    ]
    return JointTrajectory(joint_names=message["joint_names"], points=points)
