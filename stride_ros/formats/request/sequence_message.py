"""moveit_msgs/MotionSequenceRequest. In files, an item may also be a step of any other kind."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import FieldError, Layout, each, field, listed
from stride_ros.formats.request.pick_message import read_pick_and_place
from stride_ros.formats.request.request_message import read_request
from stride_ros.planning.sequences.steps import (
    MAX_STEPS,
    Dwell,
    GraspObject,
    MoveTo,
    ReleaseObject,
    SequenceStep,
)
from stride_ros.planning.start_state import State

_SEQUENCE = Layout("MotionSequenceRequest", "items")
_KINDS = "req", "grasp", "release", "dwell", "pick_and_place"
_ITEM = Layout("MotionSequenceItem", f"{' '.join(_KINDS)} blend_radius name")  # Only two are MoveIt's.
_GRASP = Layout("grasp", "object_id width force mass riders tool")
_RELEASE = Layout("release", "width tool")
_SHARED = "goal", "path", "velocity_scale", "acceleration_scale", "retreat", "approach", "keep"


class _Item(NamedTuple):
    step: SequenceStep
    request: dict[str, Any]


def read_sequence(message: Any, folder: Path | None) -> dict[str, Any]:
    """The message as keyword arguments of `SequenceRequest`. Mesh files are found relative to `folder`."""
    if isinstance(message, Mapping) and ("world" in message or "goal_constraints" in message):
        raise InvalidInput(f"this is a {'scene' if 'world' in message else 'single request'}, not a sequence")
    values.at_most(listed(message := _SEQUENCE.check(message), "items"), MAX_STEPS, "steps")
    items = each(message, "items", partial(_item, folder=folder))
    if not items:
        raise InvalidInput("items is missing or empty")
    requests = {number: item.request for number, item in enumerate(items) if item.request}
    first, *later = requests or [0]
    start = requests.get(first, {})
    for number in later:
        if requests[number]["start"] or requests[number].get("held"):
            error = InvalidInput("only the first request may have one; the others begin where the last ends")
            raise FieldError(f"items[{number}].req.start_state", error)
    if isinstance(start.get("start"), State):
        raise FieldError(f"items[{first}].req.start_state", Unsupported("a sequence must start at rest"))
    groups = sorted({request["group"] for request in requests.values()} - {""})
    steps = [item.step for item in items]
    if len(groups) > 1:
        for number, step in enumerate(steps):
            if isinstance(step, MoveTo):
                steps[number] = replace(step, group=requests[number]["group"])
        groups = []
    parts = {"start": start.get("start"), "held": start.get("held", ()), "group": "".join(groups)}
    if timeout := sum(request.get("timeout", 0.0) for request in requests.values()):
        parts["timeout"] = timeout
    return {**parts, "steps": steps}


def _item(message: Any, folder: Path | None) -> _Item:
    message = _ITEM.check(message)
    kinds, name = [kind for kind in _KINDS if kind in message], values.text(message.get("name", ""), "name")
    if len(kinds) != 1:
        raise InvalidInput(f"an item needs exactly one of {', '.join(_KINDS)}")
    radius = values.number(message.get("blend_radius", 0.0), "blend_radius")
    if request := field(message, "req", partial(read_request, folder=folder), None):
        move = MoveTo(
            **{key: request[key] for key in _SHARED},
            blend_radius=radius,
            speed=request.get("max_cartesian_speed"),
            speed_limited_link=request.get("speed_limited_link", ""),
            name=name,
        )
        return _Item(move, request)
    if radius:
        raise InvalidInput(f"a {kinds[0]} has no blend_radius")
    readers: dict[str, Callable[..., SequenceStep]] = {
        "grasp": _grasp,
        "release": _release,
        "dwell": Dwell,
        "pick_and_place": read_pick_and_place,
    }
    step: Any = field(message, kinds[0], partial(readers[kinds[0]], name=name), None)
    return _Item(step, {})


def _grasp(message: Any, name: str) -> GraspObject:
    message = _GRASP.check(message)
    given: dict[str, Any] = {"object_id": None, "width": None, **message, "riders": listed(message, "riders")}
    return GraspObject(**given, name=name)


def _release(message: Any, name: str) -> ReleaseObject:
    """As in the `grip` action, a width of 0 opens fully."""
    message = _RELEASE.check(message)
    width = values.number(message.get("width", 0.0), "width")
    return ReleaseObject(width or None, tool=message.get("tool", ""), name=name)
