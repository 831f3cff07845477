"""The tool's path and the goal's region, for pictures and summaries. It needs no Matplotlib."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import RobotState
from stride_ros.formats.files.values import Triple
from stride_ros.planning.goals import Goal, PoseGoal
from stride_ros.planning.result import Result
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Shape, Sphere
from stride_ros.trajectory.trajectory import Trajectory

_WIDE = 0.01  # m: a smaller tolerance is not worth drawing


def tool_positions(start: RobotState, path: Floats, tool: str = "") -> Floats:
    """A tool's (N, 3) positions at (N, dof) joints; by default the first tool's."""
    link = tool or start.robot.tool_link
    return np.array([start.robot.link_pose(link, q, start.others)[:3, 3] for q in path])


def tool_traces(start: RobotState, trajectory: Trajectory, count: int = 200) -> list[Floats]:
    """As `tool_trace`, for the tool of each arm."""
    return [tool_trace(start, trajectory, count, tool) for tool in start.robot.tool_links]


def tool_trace(start: RobotState, trajectory: Trajectory, count: int = 200, tool: str = "") -> Floats:
    """A tool's (count, 3) positions in the base frame, at equal steps of time."""
    return tool_positions(start, trajectory.sample(np.linspace(0, trajectory.duration, count)), tool)


def describe_misses(start: RobotState, result: Result, points: Sequence[Triple]) -> str:
    """How near the tool comes to each point. A plan succeeds even where that is far."""
    trace = tool_trace(start, result.trajectory, tool=result.tool_link)
    steps, offsets = np.diff(trace, axis=0), np.array(points)[:, None] - trace[:-1]
    shares = ((offsets * steps).sum(2) / ((steps**2).sum(1) + 1e-30)).clip(0, 1)
    misses = np.linalg.norm(offsets - shares[..., None] * steps, axis=2).min(1)
    return f"passed within {', '.join(f'{1e3 * miss:.1f}' for miss in misses)} mm"


def goal_regions(start: RobotState, scene: Scene, goals: Iterable[Goal]) -> list[Shape]:
    """The balls and boxes in which the motion may end."""
    regions: list[Shape] = []
    for goal in goals:
        if isinstance(goal, PoseGoal) and goal.position and np.max(size := goal.position_tolerance) >= _WIDE:
            pose = start.frame(scene, goal.frame) * Pose(goal.position, goal.region_quat_xyzw)
            sides = np.minimum(size, 10.0)
            regions.append(Box(2 * sides, pose) if sides.ndim else Sphere(float(sides), pose))
    return regions
