"""moveit_msgs/Constraints, as goals."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Constants, Layout, each, field, header_frame, listed, refuse
from stride_ros.formats.scene.shape_messages import primitive_parts, read_placed, xyz, xyzw
from stride_ros.planning.constraints import Attitude
from stride_ros.planning.goals import EXACT, CombinedGoal, Goal, JointGoal, PoseGoal, checked_tolerance
from stride_ros.scene.pose import Pose

CONSTRAINTS = Layout(
    "Constraints",
    "name joint_constraints position_constraints orientation_constraints visibility_constraints",
)
_JOINT = Layout("JointConstraint", "joint_name position tolerance_above tolerance_below weight")
POSITION = Layout("PositionConstraint", "header link_name target_point_offset constraint_region weight")
VOLUME = Layout("BoundingVolume", "primitives primitive_poses meshes mesh_poses")
_AXES = [f"absolute_{axis}_axis_tolerance" for axis in "xyz"]
_ORIENTATION = Layout(
    "OrientationConstraint", f"header orientation link_name {' '.join(_AXES)} parameterization weight"
)
_PARAMETERIZATIONS = Constants("parameterization", xyz_euler_angles=0, rotation_vector=1)
_REGIONS = "a goal region must be a sphere or a box"
_MOST_COMBINATIONS = 1000

Arguments = dict[str, Any]
"""Some of `PoseGoal`'s keyword arguments."""


def read_goals(message: Any) -> list[Goal]:
    """One Constraints message as a goal, or as one goal for each region of its position constraints."""
    message = CONSTRAINTS.check(message)
    refuse(message, "visibility_constraints", "visibility constraints are not supported")
    joints = each(message, "joint_constraints", _joint)
    positions = each(message, "position_constraints", _position)
    turns = each(message, "orientation_constraints", _orientation)
    if not (joints or positions or turns):
        raise InvalidInput("the goal has no constraints")
    parts: list[Sequence[JointGoal | PoseGoal]] = [[_joint_goal(joints)]] if joints else []
    for link in dict.fromkeys([*(regions[0]["link"] for regions in positions), *(t["link"] for t in turns)]):
        places = [regions for regions in positions if regions[0]["link"] == link]
        parts.append(_pose_goals(places, [turn for turn in turns if turn["link"] == link]))
    if len(parts) == 1:
        return list(parts[0])
    if prod(map(len, parts)) > _MOST_COMBINATIONS:
        raise Unsupported(f"the links' regions give more than {_MOST_COMBINATIONS} combinations")
    return [CombinedGoal(combination) for combination in product(*parts)]


def _pose_goals(positions: list[list[Arguments]], turns: list[Arguments]) -> list[PoseGoal]:
    """One link's alternatives."""
    if len(positions) > 1 or len(turns) > 1:
        raise Unsupported(
            "one goal can have one position and one orientation constraint at most for each link"
        )
    if not positions:
        return [PoseGoal(**turns[0])]
    return [PoseGoal(**_combine(region, turns[0]) if turns else region) for region in positions[0]]


def read_keep(message: Any) -> Attitude | None:
    """One Constraints message as what to keep along the path."""
    message = CONSTRAINTS.check(message)
    for key in sorted(message.keys() - {"name", "orientation_constraints"}):
        refuse(message, key, "along the path, only an orientation constraint is supported")
    turns = each(message, "orientation_constraints", _orientation)
    if len(turns) > 1:
        raise Unsupported("a path can have one orientation constraint at most")
    return Attitude(tolerance=turns[0].pop("orientation_tolerance"), **turns[0]) if turns else None


def _joint(message: Any) -> tuple[str, float, tuple[float, float] | None]:
    message = _JOINT.check(message)
    tolerance = None
    if "tolerance_below" in message or "tolerance_above" in message:
        below = checked_tolerance(message.get("tolerance_below", 0.0), "tolerance_below")
        tolerance = below, checked_tolerance(message.get("tolerance_above", 0.0), "tolerance_above")
    name = values.name(message.get("joint_name"), "joint_name")
    return name, values.number(message.get("position", 0.0), "position"), tolerance


def _joint_goal(joints: list[tuple[str, float, tuple[float, float] | None]]) -> JointGoal:
    positions = {name: position for name, position, _ in joints}
    if len(positions) < len(joints):
        values.distinct([name for name, _, _ in joints], "joint_constraints")
    tolerances = {name: pair for name, _, pair in joints if pair and pair != (EXACT, EXACT)}
    return JointGoal(positions, tolerances or EXACT)


def _target(message: Any) -> Arguments:
    link = values.text(message.get("link_name", ""), "link_name")
    return {"link": link, "frame": field(message, "header", header_frame, "")}


def _position(message: Any) -> list[Arguments]:
    message = POSITION.check(message)
    regions = field(message, "constraint_region", _regions, None)
    if not regions:
        raise InvalidInput("constraint_region needs a sphere or a box")
    offset = values.triple(field(message, "target_point_offset", xyz, (0.0, 0.0, 0.0)), "target_point_offset")
    return [{**region, **_target(message), "offset": offset} for region in regions]


def _regions(message: Any) -> list[Arguments]:
    message = VOLUME.check(message)
    refuse(message, "meshes", _REGIONS)
    regions = read_placed(message, "primitives", "primitive_poses", _region)
    if len(regions) != len(listed(message, "primitive_poses")):
        raise InvalidInput("each of the primitives needs its place in primitive_poses")
    return regions


def _region(message: Any, pose: Pose) -> Arguments:
    kind, size = primitive_parts(message)
    if kind not in ("sphere", "box"):
        raise Unsupported(f"{_REGIONS}, not a {kind}")
    sizes = values.numbers(size, "dimensions", 1 if kind == "sphere" else 3)
    if min(sizes) < 0:
        raise values.wrong("dimensions", "0 or more", size)
    if kind == "sphere":
        return {"position": pose.position, "position_tolerance": sizes[0]}
    half_sides = [side / 2 for side in sizes]
    return {"position": pose.position, "position_tolerance": half_sides, "region_quat_xyzw": pose.quat_xyzw}


def _orientation(message: Any) -> Arguments:
    message = _ORIENTATION.check(message)
    return {
        **_target(message),
        "quat_xyzw": values.quaternion(field(message, "orientation", xyzw, None), "orientation"),
        "orientation_tolerance": [checked_tolerance(message.get(key, 0.0), key) for key in _AXES],
        "euler": _PARAMETERIZATIONS.read(message.get("parameterization", 0)) == "xyz_euler_angles",
    }


def _combine(region: Arguments, turn: Arguments) -> Arguments:
    return {
        **turn,
        **region,
        "orientation_frame": None if turn["frame"] == region["frame"] else turn["frame"],
    }
