"""The requests of MoveIt's Pilz pipeline, whose `planner_id` prescribes the tool's path."""

from __future__ import annotations

from typing import Any

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files.fields import each, field, header_frame, refuse
from stride_ros.formats.request.goal_message import CONSTRAINTS, POSITION, VOLUME
from stride_ros.formats.scene.scene_writer import Fields, write_pose
from stride_ros.formats.scene.shape_messages import read_pose
from stride_ros.planning.constraints import Arc, ToolPath
from stride_ros.scene.pose import Pose

TOOL_SPEED = 1.0
"""The speed of which a LIN's or CIRC's velocity scaling is a fraction [m/s]: Pilz's usual `max_trans_vel`."""

_POINTS = {"interim": "via", "center": "center"}


def read_planner(name: Any) -> str:
    """A `planner_id` as "LIN" or "CIRC"; or empty, if it leaves the path to Stride."""
    name = name.strip().upper() if type(name) is str else ""
    if name == "POLYLINE":
        raise Unsupported("POLYLINE is not supported; give a sequence of LIN with blend radii")
    return name if name in ("LIN", "CIRC") else ""


def read_arc(message: Any) -> Arc:
    """The path constraints of a CIRC: one position, which they name its "interim" or its "center"."""
    message = CONSTRAINTS.check(message)
    for key in sorted(message.keys() - {"name", "position_constraints"}):
        refuse(message, key, "a CIRC takes only its one position constraint")
    name, points = message.get("name"), each(message, "position_constraints", _point)
    if not (isinstance(name, str) and name in _POINTS and len(points) == 1):
        raise InvalidInput('a CIRC needs path_constraints named "interim" or "center", with one position')
    return Arc(**{_POINTS[name]: points[0][0].position}, frame=points[0][1])


def _point(message: Any) -> tuple[Pose, str]:
    message = POSITION.check(message)
    poses = field(message, "constraint_region", _poses, [])
    if len(poses) != 1:
        raise InvalidInput("constraint_region needs the arc's point as its one entry in primitive_poses")
    return poses[0], field(message, "header", header_frame, "")


def _poses(message: Any) -> list[Pose]:
    return each(VOLUME.check(message), "primitive_poses", read_pose)


def write_path(path: ToolPath) -> Fields:
    """The fields of a request that ask for a path."""
    if not isinstance(path, Arc):
        return {"planner_id": "LIN"} if path == "line" else {}
    region = {"primitive_poses": [write_pose(Pose(path.via or path.center or ()))]}
    point = {"header": {"frame_id": path.frame}, "constraint_region": region}
    name = "center" if path.via is None else "interim"
    return {"planner_id": "CIRC", "path_constraints": {"name": name, "position_constraints": [point]}}
