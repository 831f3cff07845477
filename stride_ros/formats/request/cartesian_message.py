"""The request of moveit_msgs/GetCartesianPath."""

from __future__ import annotations

from itertools import accumulate
from operator import mul
from typing import Any

from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Layout, Message, each, field, header_frame, listed
from stride_ros.formats.scene.shape_messages import read_pose
from stride_ros.planning.pose_paths import MAX_POSES
from stride_ros.planning.request import Request

_SHARED = (
    "start_state group_name path_constraints max_velocity_scaling_factor max_acceleration_scaling_factor "
    "cartesian_speed_limited_link cartesian_speed_end_effector_link max_cartesian_speed "
    "max_tilt allowed_planning_time"  # These two are for files.
)
_OWN = {"speed": values.number, "tolerance": values.number, "free_roll": values.flag}
"""Stride's own fields, for files."""
_REQUEST = Layout(
    "GetCartesianPath request",
    f"{_SHARED} header link_name waypoints max_step jump_threshold prismatic_jump_threshold "
    f"revolute_jump_threshold avoid_collisions {' '.join(_OWN)}",
)


def as_motion_request(message: Any) -> dict[str, Any]:
    """What the message shares with a MotionPlanRequest, as one. Its goal is a placeholder."""
    values.at_most(listed(message := _REQUEST.check(message), "waypoints"), MAX_POSES, "waypoints")
    shared = {key: value for key, value in message.items() if key in _SHARED.split()}
    return shared | {"goal_constraints": [{"joint_constraints": [{"joint_name": "-"}]}]}


def follow_arguments(message: Message, request: Request, tip: str) -> dict[str, Any]:
    """The arguments of `Planner.follow`, but for the scene, the start, what is held and the timeout.

    Args:
        request: What `as_motion_request` reads as.
        tip: The link to move if the message names none.
    """
    link = values.text(message.get("link_name", ""), "link_name") or tip
    frame, poses = field(message, "header", header_frame, ""), each(message, "waypoints", read_pose)
    return {
        # As in MoveIt, each pose in the link's own frame is a step from the one before.
        "waypoints": list(accumulate(poses, mul)) if frame == link else poses,
        "link": link,
        "frame": frame,
        "velocity_scale": request.velocity_scale,
        "acceleration_scale": request.acceleration_scale,
        "keep": request.keep,
        "max_cartesian_speed": request.max_cartesian_speed,
        "speed_limited_link": request.speed_limited_link or link,
    } | {key: read(message[key], key) for key, read in _OWN.items() if key in message}
