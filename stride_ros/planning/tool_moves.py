"""Move a link to a goal along a straight line or a circular arc."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed, LineBlocked
from stride_ros.planning.blending.blender import reshaped
from stride_ros.planning.blending.legs import Leg
from stride_ros.planning.cartesian import cartesian_move, line_end
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import Arc, Line
from stride_ros.planning.goals import EXACT, CombinedGoal, Goal, JointGoal, PoseGoal
from stride_ros.planning.pose_paths import arc_poses
from stride_ros.planning.states import joint_goal_positions, validate_state
from stride_ros.scene.pose import Pose
from stride_ros.trajectory.trajectory import Trajectory


def link_of(goal: Goal | Line) -> str:
    """The link that a goal is about; empty for the tool."""
    return goal.link if isinstance(goal, PoseGoal) else ""


def target_pose(cell: Workcell, goal: Goal | Line) -> Floats:
    """The (4, 4) pose in the base frame to which a goal takes its link. What it leaves free stays."""
    if isinstance(goal, JointGoal):
        return cell.link_pose("", joint_goal_positions(cell, goal))
    assert not isinstance(goal, CombinedGoal)
    link, state = link_of(goal), cell.start
    cell.mount(link)  # It raises if there is no such link.
    pose = cell.link_pose(link, np.array(state.q))
    if isinstance(goal, Line):
        return line_end(cell, pose, goal)
    point = pose[:3, :3] @ goal.offset + pose[:3, 3]
    if goal.position is not None:
        point = np.array((state.frame(cell.scene, goal.frame) * Pose(goal.position)).position)
    if goal.quat_xyzw is not None:
        frame = goal.frame if goal.orientation_frame is None else goal.orientation_frame
        pose = (state.frame(cell.scene, frame) * Pose(quat_xyzw=goal.quat_xyzw)).matrix()
    target = pose.copy()
    target[:3, 3] = point - pose[:3, :3] @ goal.offset
    return target


def tool_move(cell: Workcell, goal: Goal | Line, arc: Arc | None, clearance: float, clock: Clock) -> Leg:
    """The certified motion from the cell's start to a goal, along an arc or else a straight line.

    Raises:
        LineBlocked: The link cannot go all the way, or not so as to end at a joint goal's positions.
    """
    link, q, target = link_of(goal), np.array(cell.start.q), target_pose(cell, goal)
    poses = np.array([cell.link_pose(link, q), target])
    if arc:
        point = cell.start.frame(cell.scene, arc.frame) * Pose(arc.via or arc.center or ())
        poses = arc_poses(*poses, **{"center" if arc.via is None else "via": np.array(point.position)})
    if not isinstance(goal, JointGoal):
        motion, held = cartesian_move(cell, link, q, poses, clearance, clock)
        return Leg(cell, motion, link, held)
    validate_state(cell, end := joint_goal_positions(cell, goal), "goal")
    motion, held = cartesian_move(cell, link, q, poses, clearance, clock)
    if (miss := abs(end - motion.positions[-1]).max()) <= EXACT:
        return Leg(cell, motion, link, held)
    # A spare joint has ended elsewhere, so its difference is spread along the way.
    with suppress(CertificationFailed):
        if motion.duration:
            return reshaped(Leg(cell, _bent_to(motion, end), link, held), clearance, clock)
    reason = f"it ends with a joint {miss:.3g} rad from the goal's, in another configuration of the arm"
    raise LineBlocked(f"the path reaches the goal's pose, but {reason}; give a pose goal", None, reason, 1.0)


def _bent_to(motion: Trajectory, end: Floats) -> Trajectory:
    shift, u = end - motion.positions[-1], motion.times[:, None] / motion.duration
    positions = motion.positions + shift * u**3 * (10 - 15 * u + 6 * u * u)
    positions[-1] = end
    return replace(
        motion,
        positions=positions,
        velocities=motion.velocities + shift * 30 * (u * (1 - u)) ** 2 / motion.duration,
        accelerations=motion.accelerations + shift * 60 * u * (1 - u) * (1 - 2 * u) / motion.duration**2,
    )
