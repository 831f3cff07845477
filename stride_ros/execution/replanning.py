"""The request that finishes a motion from anywhere on its way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats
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
_STILL = 0.001  # [rad or m] A joint that moves less stands still.


def can_replan_in_motion(request: Request) -> bool:
    """Whether the `Replanner` can keep to everything that a request asks of its path."""
    return request.path == "free" and request.max_cartesian_speed is None


def goal_of(robot: Robot, path: Floats) -> JointGoal:
    """The end of an (N, dof) path. Of several arms, those that stand still are left out, and so stay idle."""
    moved = _moved_joints(robot, path)
    if len(robot.arms) == 1 or not moved:
        return JointGoal(path[-1].tolist())
    moved.update(*(own for own in robot.arms.values() if not moved.isdisjoint(own)))
    end = zip(robot.joint_names, path[-1].tolist(), strict=True)
    return JointGoal({name: q for name, q in end if name in moved})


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
        goal = goal_of(robot, planned.positions)
    approach = first.approach
    if approach and approach.frame != TOOL:
        axes = Pose(quat_xyzw=then.frame(scene, approach.frame).quat_xyzw)
        approach = replace(approach, shift=axes.apply(approach.shift), frame="")
    moved = _moved_joints(robot, planned.positions)
    tools = [tool for tool, own in robot.arms.items() if not moved.isdisjoint(own)] or robot.tool_links
    keep = first.keep and _remaining_constraint(first.keep, scene, then, RobotState.of(robot, now), tools)
    return replace(first, start=now, goal=goal, retreat=None, approach=approach, keep=keep)


def _moved_joints(robot: Robot, path: Floats) -> set[str]:
    return {name for name, way in zip(robot.joint_names, np.ptp(path, axis=0), strict=True) if way > _STILL}


def _remaining_constraint(
    keep: PathConstraint, scene: Scene, then: RobotState, now: RobotState, tools: Sequence[str]
) -> PathConstraint:
    if not isinstance(keep, Upright):
        wanted = then.frame(scene, keep.frame) * Pose(quat_xyzw=keep.quat_xyzw)
        return replace(keep, quat_xyzw=wanted.quat_xyzw, frame="")
    turns = (now.frame(scene, tool) * then.frame(scene, tool).inverse() for tool in tools)
    left = keep.max_tilt - float(np.arccos(np.clip(min(turn.matrix()[2, 2] for turn in turns), -1, 1)))
    if left < _LEAST_TILT:
        raise StartTilted("the arm has stopped with all of max_tilt used up")
    return Upright(left)
