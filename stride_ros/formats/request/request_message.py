"""moveit_msgs/MotionPlanRequest."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from math import inf, isnan
from pathlib import Path
from typing import Any

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Layout, Message, each, field, refuse
from stride_ros.formats.request.goal_message import CONSTRAINTS, read_goals, read_keep
from stride_ros.formats.request.pilz import TOOL_SPEED, read_arc, read_planner
from stride_ros.formats.scene.shape_messages import xyz
from stride_ros.formats.scene.state_message import read_state
from stride_ros.planning.constraints import Line, PathConstraint, ToolPath, Upright
from stride_ros.planning.start_state import State

_REQUEST = Layout(
    "MotionPlanRequest",
    "workspace_parameters start_state goal_constraints path_constraints trajectory_constraints "
    "reference_trajectories pipeline_id planner_id group_name num_planning_attempts allowed_planning_time "
    "max_velocity_scaling_factor max_acceleration_scaling_factor cartesian_speed_limited_link "
    "cartesian_speed_end_effector_link max_cartesian_speed smoothness_level "
    "retreat approach max_tilt",  # These three are Stride's own, for files.
)
_SPEED_LIMITED_LINK = "cartesian_speed_limited_link", "cartesian_speed_end_effector_link"  # Jazzy, Humble
_LINE = Layout("line", "shift frame")
_TRAJECTORY_CONSTRAINTS = Layout("TrajectoryConstraints", "constraints")


def read_request(message: Any, folder: Path | None) -> dict[str, Any]:
    """The message as keyword arguments of `Request`. Mesh files are found relative to `folder`."""
    if isinstance(message, Mapping) and "world" in message:
        raise InvalidInput("this is a scene, not a request")
    if isinstance(message, Mapping) and "items" in message:
        raise InvalidInput("this is a sequence, not a single request; plan it with `stride sequence`")
    message = _REQUEST.check(message)
    planner = field(message, "planner_id", read_planner, "")
    path: ToolPath = "line" if planner else "free"
    keep: PathConstraint | None = None
    if planner == "CIRC":
        path = field({"path_constraints": None, **message}, "path_constraints", read_arc, path)
    else:
        keep = field(message, "path_constraints", read_keep, None)
    if max_tilt := _setting(message, "max_tilt"):
        if keep:
            raise Unsupported("give max_tilt or path_constraints, not both")
        keep = Upright(max_tilt)
    field(message, "trajectory_constraints", _check_trajectory_unconstrained, None)
    goals = [goal for alternatives in each(message, "goal_constraints", read_goals) for goal in alternatives]
    if not goals:
        raise InvalidInput("goal_constraints is missing or empty")
    group = message.get("group_name")
    parts = {
        "start": None,
        "keep": keep,
        "path": path,
        "retreat": field(message, "retreat", _line, None),
        "approach": field(message, "approach", _line, None),
        "goal": goals[0] if len(goals) == 1 else goals,
        "velocity_scale": _scale(message, "max_velocity_scaling_factor"),
        "acceleration_scale": _scale(message, "max_acceleration_scaling_factor"),
        "group": "" if group is None else values.text(group, "group_name"),
    }
    if (timeout := _setting(message, "allowed_planning_time")) > 0:
        parts["timeout"] = timeout
    if 0 < (speed := _setting(message, "max_cartesian_speed")) < inf:
        key = next(filter(message.get, _SPEED_LIMITED_LINK), "")
        parts |= {"max_cartesian_speed": speed, "speed_limited_link": values.text(message.get(key, ""), key)}
    if planner and (scale := _scale(message, "max_velocity_scaling_factor")) < 1:
        parts["max_cartesian_speed"] = min(speed if speed > 0 else inf, scale * TOOL_SPEED)
    parts.update(field(message, "start_state", partial(_start, folder=folder), ()))
    return parts


def _start(message: Any, folder: Path | None) -> dict[str, Any]:
    state = read_state(message, folder)
    return {
        "start": State(state.joints, *state.rates) if state.rates else state.joints or None,
        "held": state.held,
    }


def _line(message: Any) -> Line:
    message = _LINE.check(message)
    return Line(xyz(message.get("shift")), message.get("frame", ""))


def _setting(message: Message, key: str) -> float:
    value = values.real(message.get(key, 0.0), key)
    if isnan(value):
        raise values.wrong(key, "a number", value)
    return value


def _scale(message: Message, key: str) -> float:
    """MoveIt takes any factor outside (0, 1] for 1, which for 10, meant as 10%, is full speed."""
    if not 0 <= (scale := _setting(message, key)) <= 1:
        raise values.wrong(key, "from 0 to 1, where 0 means 1", scale)
    return scale or 1.0


def _check_unconstrained(message: Any) -> None:
    message = CONSTRAINTS.check(message)
    for key in sorted(message.keys() - {"name"}):
        refuse(message, key, "constraints on single points of the path are not supported")


def _check_trajectory_unconstrained(message: Any) -> None:
    each(_TRAJECTORY_CONSTRAINTS.check(message), "constraints", _check_unconstrained)
