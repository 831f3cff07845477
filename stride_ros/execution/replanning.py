"""The request that finishes a motion from anywhere on its way."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from stride_ros.collision.workcell import RobotState
from stride_ros.errors import PathBlocked, StartTilted
from stride_ros.planning.constraints import TOOL, Arc, PathConstraint, Upright
from stride_ros.planning.goals import JointGoal, PoseGoal
from stride_ros.planning.request import Request
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory

_LEAST_TILT = 0.001  # rad


def can_replan_in_motion(request: Request) -> bool:
    """Whether the `Replanner` can keep to everything that a request asks of its path."""
    return request.path == "free" and request.max_cartesian_speed is None


def remaining_request(
    robot: Robot,
    scene: Scene,
    first: Request,
    planned: Trajectory,
    now: Mapping[str, float],
    later: Scene | None = None,
) -> Request:
    """The request `first`, which gave `planned` in `scene`, from the joints `now` and without its retreat.

    Whatever it gave relative to its start still refers to that start. A goal in a frame that the `later`
    scene lacks becomes the planned joint positions.
    """
    assert isinstance(first.start, Mapping)
    if isinstance(first.path, Arc):
        raise PathBlocked("the arc is blocked, and cannot be planned again from part of the way")
    then = RobotState.of(robot, first.start)

    def is_fixed(frame: str | None) -> bool:
        return (later or scene).locate(frame or "")[0] in robot.base_aliases

    goal = first.goal
    if not all(
        isinstance(g, PoseGoal) and is_fixed(g.frame) and is_fixed(g.orientation_frame) for g in first.goals
    ):
        goal = JointGoal(planned.positions[-1].tolist())
    approach = first.approach
    if approach and approach.frame != TOOL:
        axes = Pose(quat_xyzw=then.frame(scene, approach.frame).quat_xyzw)
        approach = replace(approach, shift=axes.apply(approach.shift), frame="")
    keep = first.keep and _remaining_constraint(first.keep, scene, then, RobotState.of(robot, now))
    return replace(first, start=now, goal=goal, retreat=None, approach=approach, keep=keep)


def _remaining_constraint(
    keep: PathConstraint, scene: Scene, then: RobotState, now: RobotState
) -> PathConstraint:
    if not isinstance(keep, Upright):
        wanted = then.frame(scene, keep.frame) * Pose(quat_xyzw=keep.quat_xyzw)
        return replace(keep, quat_xyzw=wanted.quat_xyzw, frame="")
    tool = then.robot.tool_link
    turn = now.frame(scene, tool) * then.frame(scene, tool).inverse()
    left = keep.max_tilt - float(np.arccos(np.clip(turn.matrix()[2, 2], -1, 1)))
    if left < _LEAST_TILT:
        raise StartTilted("the arm has stopped with all of max_tilt used up")
    return Upright(left)
