"""The `pick_and_place` item of a sequence."""

from __future__ import annotations

from functools import partial
from typing import Any

from stride_ros.formats.files.fields import Layout, each, field
from stride_ros.formats.scene.shape_messages import read_pose, xyz
from stride_ros.planning.constraints import TOOL, Line, Upright
from stride_ros.planning.picking.step import GraspCandidate, PickAndPlace

_PLAIN = "grasp_frame place_frame force mass opening score_weight padding velocity_scale acceleration_scale"
_PICK = Layout("pick_and_place", f"object_id grasps places lift lower max_tilt {_PLAIN}")
_CANDIDATE = Layout("grasp", "pose width score approach")


def read_pick_and_place(message: Any, name: str) -> PickAndPlace:
    """`lift` and `lower` are shifts in the base frame, and a grasp's `approach` along the tool's axes."""
    message = _PICK.check(message)
    options = {key: message[key] for key in _PLAIN.split() if key in message}
    options |= {key: field(message, key, _line, None) for key in ("lift", "lower") if key in message}
    return PickAndPlace(
        message.get("object_id", ""),
        each(message, "grasps", _candidate),
        each(message, "places", read_pose),
        keep=field(message, "max_tilt", Upright, None),
        name=name,
        **options,
    )


def _line(message: Any, frame: str = "") -> Line:
    return Line(xyz(message), frame)


def _candidate(message: Any) -> GraspCandidate:
    fields: dict[str, Any] = {"pose": None, "width": None, **_CANDIDATE.check(message)}
    approach = field(fields, "approach", partial(_line, frame=TOOL), GraspCandidate.approach)
    return GraspCandidate(**{**fields, "pose": field(fields, "pose", read_pose, None), "approach": approach})
