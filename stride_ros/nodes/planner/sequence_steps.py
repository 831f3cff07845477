"""stride_interfaces/SequenceStep."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from stride_ros.errors import InvalidInput, PlanningError, UnknownName
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import convert
from stride_ros.formats.request.pick_message import read_pick_and_place
from stride_ros.nodes.messages import to_dict
from stride_ros.nodes.planner.plan_action import read_goal, read_line
from stride_ros.planning.constraints import Arc, Line, ToolPath, Upright
from stride_ros.planning.sequences.steps import (
    MAX_STEPS,
    Dwell,
    GraspObject,
    MoveTo,
    ReleaseObject,
    SequenceStep,
)

_GOAL = "named_state joint_positions joint_names position quat_xyzw link"
_GOAL += " position_tolerance orientation_tolerance"
_MOVE = "group frame blend_radius speed velocity_scale acceleration_scale max_tilt"
_PICK = "object_id grasps places grasp_frame place_frame force mass lift lower"
_PICK += " score_weight velocity_scale acceleration_scale"
_FIELDS = {
    "free": f"{_GOAL} {_MOVE} links poses region retreat retreat_frame approach approach_frame",
    "line": f"{_GOAL} {_MOVE} shift",
    "arc": f"{_GOAL} {_MOVE} via center",
    "grasp": "object_id width force mass riders tool",
    "release": "width tool",
    "dwell": "duration",
    "pick_and_place": f"{_PICK} width max_tilt",
}


def read_steps(messages: Sequence[Any]) -> list[SequenceStep]:
    """An error names the step that is wrong."""
    values.at_most(messages, MAX_STEPS, "steps")
    steps: list[SequenceStep] = []
    for number, message in enumerate(messages):
        try:
            steps.append(_step(message))
        except PlanningError as error:
            error.step, error.step_name = number, message.name or message.kind
            raise
    return steps


def _step(message: Any) -> SequenceStep:
    kind, name, blank = message.kind, message.name, type(message)()
    if kind not in _FIELDS:
        raise UnknownName("kind of step", kind, _FIELDS)
    given = [
        key for key in message.get_fields_and_field_types() if getattr(message, key) != getattr(blank, key)
    ]
    if stray := [key for key in given if key not in ("kind", "name", *_FIELDS[kind].split())]:
        raise InvalidInput(f"a step of the kind {kind!r} has no {stray[0]}")
    if kind == "grasp":
        held = {"force": message.force, "mass": message.mass, "riders": list(message.riders)}
        return GraspObject(message.object_id, message.width, tool=message.tool, name=name, **held)
    if kind == "release":
        return ReleaseObject(message.width or None, tool=message.tool, name=name)
    if kind == "dwell":
        return Dwell(message.duration, name=name)
    if kind == "pick_and_place":
        fields = to_dict(message)
        optional = {"opening": message.width, "max_tilt": message.max_tilt}
        item = {key: fields[key] for key in _PICK.split()} | {
            k: value for k, value in optional.items() if value
        }
        return convert(partial(read_pick_and_place, name=name), item, kind)
    if message.shift and set(given) & set(_GOAL.split()):
        raise InvalidInput("give a line a shift or a goal, not both")
    path: ToolPath = kind
    if kind == "arc":
        path = Arc(list(message.via) or None, list(message.center) or None, message.frame)
    return MoveTo(
        Line(list(message.shift), message.frame) if message.shift else read_goal(message),
        path,
        blend_radius=message.blend_radius,
        speed=message.speed or None,
        velocity_scale=message.velocity_scale,
        acceleration_scale=message.acceleration_scale,
        retreat=read_line(message, "retreat"),
        approach=read_line(message, "approach"),
        keep=Upright(message.max_tilt) if message.max_tilt else None,
        group=message.group,
        name=name,
    )
