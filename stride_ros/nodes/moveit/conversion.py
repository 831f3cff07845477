"""What MoveIt's requests and responses share: robot states, trajectories and error codes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

from moveit_msgs.action import ExecuteTrajectory
from moveit_msgs.msg import PlanningOptions, PlanningScene

from stride_ros.errors import InvalidInput, InvalidState
from stride_ros.formats.files.fields import Message, convert
from stride_ros.formats.live.report import robot_state
from stride_ros.formats.scene.scene_writer import Fields
from stride_ros.formats.scene.state_message import read_state
from stride_ros.nodes.codes import Code, error_code
from stride_ros.nodes.messages import from_dict, to_dict
from stride_ros.nodes.planner.request_server import Fail
from stride_ros.nodes.planner.start import PlanningContext, StartState
from stride_ros.planning.states import named_joints
from stride_ros.robot.robot import Robot

SOURCE = "stride"

_EXECUTING = "moving", "waiting", "braking", "settling"
_NO_CHANGE = to_dict(PlanningScene())
_NO_STATE = _NO_CHANGE["robot_state"]


def read_start(robot: Robot, state: Message, use: Literal["plan", "query"] = "plan") -> StartState:
    """A RobotState. Its attached objects come on top of the scene's, whatever `is_diff` says."""
    attached = state["attached_collision_objects"]
    try:
        read = convert(
            lambda bare: read_state(bare, None), {**state, "attached_collision_objects": []}, "state"
        )
        joints = read.joints
        if joints.keys() >= set(robot.joint_names):  # A copy of joint_states may have other devices' joints.
            joints = {
                name: q for name, q in joints.items() if name in (*robot.joint_names, *robot.other_joints)
            }
        named_joints(robot, joints, "the state")
    except InvalidInput as error:
        raise InvalidState(str(error)) from None
    diffs = [{"robot_state": {"is_diff": True, "attached_collision_objects": attached}}] if attached else []
    if use == "query" or not read.rates or read.moving.keys().isdisjoint(robot.joint_names):
        return StartState(joints, diffs, use)
    # Noise in a joint that is not planned, such as one that carries the arm, is no motion.
    counted = joints.keys() & {*robot.joint_names, *read.moving}
    velocities = {name: speed for name, speed in read.rates[0].items() if name in counted}
    return StartState(joints, diffs, use, rates=(velocities, {}))


def with_options(robot: Robot, start: StartState, options: PlanningOptions) -> StartState:
    """An action's start, with the scene diff of its planning options."""
    diff, diffs = to_dict(options.planning_scene_diff), list(start.diffs)
    if not options.plan_only:
        # As in MoveIt, a motion that is to run starts where the arm is, whatever the goal says.
        attached = diff["robot_state"]["attached_collision_objects"]
        diff["robot_state"] = _NO_STATE | {"is_diff": True, "attached_collision_objects": attached}
        start = StartState({})
    elif diff["robot_state"]["joint_state"]["name"]:
        start = replace(start, joints={**read_start(robot, diff["robot_state"]).joints, **start.joints})
    flags = {"is_diff": False, "robot_state": {**diff["robot_state"], "is_diff": False}}
    return replace(start, diffs=diffs if {**diff, **flags} == _NO_CHANGE else [diff, *diffs])


def write_start(context: PlanningContext) -> Fields:
    state = robot_state(context.live, context.joints)
    if context.rates:
        joint_state = state["joint_state"]
        joint_state["velocity"] = [context.rates[0].get(name, 0.0) for name in joint_state["name"]]
    return state


def write_code(error: Exception | None = None, note: str = "") -> dict[str, Any]:
    """A response's `error_code` field. Humble's has no room for the text."""
    value, text = (error_code(error), str(error)) if error else (Code.SUCCESS, note)
    return {"error_code": {"val": value, "message": text, "source": SOURCE}}


def failure(kind: Any) -> Fail:
    """What makes a response of this type out of an error."""
    return lambda request, error: from_dict(
        kind, write_code(error) | {"planning_time": request.planning_time}
    )


def write_feedback(kind: Any, stage: str, _: float) -> Any:
    """An action's feedback at one of the planner's or the executor's stages."""
    return kind.Feedback(state="MONITOR" if stage in _EXECUTING or kind is ExecuteTrajectory else "PLANNING")
