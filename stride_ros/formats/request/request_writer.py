"""A `Request` as a moveit_msgs/MotionPlanRequest, held as dicts and lists, that reads back as the same."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from stride_ros.formats.request.pilz import write_path
from stride_ros.formats.scene.scene_writer import BOX, SPHERE, Fields, write_held, write_pose, write_state
from stride_ros.planning.constraints import Attitude, Upright
from stride_ros.planning.goals import EXACT, CombinedGoal, Goal, JointGoal, PoseGoal
from stride_ros.planning.request import Request
from stride_ros.planning.start_state import State
from stride_ros.planning.states import named_joints
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose


def write_request(request: Request, robot: Robot) -> Fields:
    """The robot names the joints of named states and of plain lists."""
    start = {} if request.start is None else named_joints(robot, request.start, "the start")
    message: Fields = {
        "group_name": request.group,
        "start_state": write_state(start, [write_held(item) for item in request.held]),
        "goal_constraints": [_goal(goal, robot) for goal in request.goals],
        "max_velocity_scaling_factor": request.velocity_scale,
        "max_acceleration_scaling_factor": request.acceleration_scale,
        "allowed_planning_time": request.timeout,
    }
    if isinstance(request.start, State):
        for key, given in (
            ("velocity", request.start.velocities),
            ("acceleration", request.start.accelerations),
        ):
            rates = named_joints(robot, given or {}, f"the start's {key}")
            message["start_state"]["joint_state"][key] = [rates.get(name, 0.0) for name in start]
    if request.max_cartesian_speed:
        message["max_cartesian_speed"] = request.max_cartesian_speed
        message["cartesian_speed_limited_link"] = request.speed_limited_link
    for key, line in ("retreat", request.retreat), ("approach", request.approach):
        if line:
            message[key] = {"shift": list(line.shift), "frame": line.frame}
    if isinstance(keep := request.keep, Upright):
        message["max_tilt"] = keep.max_tilt
    elif keep:
        message["path_constraints"] = _orientation(keep, keep.frame, keep.tolerance)
    return message | write_path(request.path)


def _goal(goal: Goal, robot: Robot) -> Fields:
    if isinstance(goal, CombinedGoal):
        merged: Fields = {}
        for part in goal.goals:
            for key, constraints in _goal(part, robot).items():
                merged.setdefault(key, []).extend(constraints)
        return merged
    if isinstance(goal, JointGoal):
        positions = named_joints(robot, goal.positions, "the goal")
        return {"joint_constraints": [_joint(goal, name, q) for name, q in positions.items()]}
    message = _position(goal) if goal.position is not None else {}
    if goal.quat_xyzw is not None:
        frame = goal.frame if goal.orientation_frame is None else goal.orientation_frame
        message |= _orientation(goal, frame, goal.orientation_tolerance)
    return message


def _joint(goal: JointGoal, name: str, position: float) -> Fields:
    tolerance = goal.tolerance
    below, above = tolerance.get(name, (EXACT, EXACT)) if isinstance(tolerance, Mapping) else [tolerance] * 2
    return {"joint_name": name, "position": position, "tolerance_below": below, "tolerance_above": above}


def _position(goal: PoseGoal) -> Fields:
    assert goal.position is not None
    size = goal.position_tolerance
    kind, dimensions = (BOX, [2 * half for half in size]) if isinstance(size, Sequence) else (SPHERE, [size])
    region = {
        "primitives": [{"type": kind, "dimensions": dimensions}],
        "primitive_poses": [write_pose(Pose(goal.position, goal.region_quat_xyzw))],
    }
    place = {"header": {"frame_id": goal.frame}, "link_name": goal.link, "constraint_region": region}
    return {"position_constraints": [place | {"target_point_offset": list(goal.offset)}]}


def _orientation(wanted: PoseGoal | Attitude, frame: str, tolerance: float | Sequence[float]) -> Fields:
    turn = {
        "header": {"frame_id": frame},
        "link_name": wanted.link,
        "orientation": list(wanted.quat_xyzw or ()),
        "parameterization": 0 if wanted.euler else 1,
    }
    axes = zip("xyz", np.broadcast_to(tolerance, 3).tolist(), strict=True)
    return {"orientation_constraints": [turn | {f"absolute_{axis}_axis_tolerance": t for axis, t in axes}]}
