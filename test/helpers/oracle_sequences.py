"""An independent check of a planned sequence. It follows the objects itself, not by the plan's scenes."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pinocchio as pin
from oracle import Problem
from oracle_clearance import PERIOD
from oracle_motion import OFF_A_LINE, goes_straight, quintics
from oracle_solids import se3

from stride_ros import GraspObject, HeldObject, JointGoal, Line, MoveTo, Obstacle, PickAndPlace, Pose, Request

GOAL_TOLERANCE = 0.001  # m


def sequence_faults(arm, scene, request, plan, truth=None):
    """As `Problem.faults`, for steps whose goals and lines are in the base frame, and that move boxes."""
    q, found, steps, scene = request.start, [], request.steps, replace(scene, held=request.held)
    if sorted({n for move in plan.moves for n in move.steps}) != list(range(len(steps))):
        found.append("a step is left out")
    paths = defaultdict(list)  # One step may take several moves.
    for number, move in enumerate(plan.moves):
        if hasattr(move, "trajectory"):
            end = move.trajectory.positions[-1]
            faults = Problem(arm, scene, Request(q, JointGoal(end)), truth).faults(move.trajectory)
            q = end
            for n, positions in zip(move.steps, _legs(move), strict=True):
                paths[n].append(positions)
        else:
            scene, faults = _gripped(arm, scene, q, steps[move.steps[0]], move)
        found += [f"move {number}: {text}" for text in faults]
    return found + _waypoint_faults(arm, steps, paths)


def _legs(move):
    """The positions at each millisecond, up to each of a move's waypoints."""
    motion = move.trajectory
    if len(motion.times) == 1:
        return [motion.positions] * len(move.steps)
    curve = quintics(
        motion.times, np.stack([motion.positions, motion.velocities, motion.accelerations], axis=1)
    )
    return [curve(np.append(np.arange(*ends, PERIOD), ends[1])) for ends in pairwise((0.0, *move.arrivals))]


def _waypoint_faults(arm, steps, paths):
    """The tool passes each waypoint within its radius, and keeps to each line outside the radii."""
    found, corner, last_radius = [], None, 0.0
    for number, step in enumerate(steps):
        if not isinstance(step, MoveTo):
            corner, last_radius = None, 0.0
            continue
        poses = arm.mechanism.link_poses(
            arm.mechanism.frames(arm.full(np.concatenate(paths[number]))), arm.tool
        )
        path = poses[:, :3, 3]
        corner = corner if last_radius else path[0]
        if isinstance(step.goal, JointGoal):
            wanted = arm.link_pose(arm.tool, step.goal.positions).translation
        else:
            wanted = corner + step.goal.shift if isinstance(step.goal, Line) else np.array(step.goal.position)
        radius, way = step.blend_radius, wanted - corner
        outside = (np.linalg.norm(path - corner, axis=1) > last_radius) & (
            np.linalg.norm(path - wanted, axis=1) > radius
        )
        off = np.linalg.norm(np.cross(path[outside] - corner, way), axis=1).max(initial=0)
        for text, good in {
            "waypoint missed": np.linalg.norm(path[-1] - wanted) <= max(radius, GOAL_TOLERANCE) + 1e-5,
            "crooked line": step.path != "line" or off <= OFF_A_LINE * np.linalg.norm(way),
            "crooked retreat": not step.retreat or goes_straight(poses, np.array(step.retreat.shift)),
            "crooked approach": not step.approach
            or goes_straight(poses[::-1], -np.array(step.approach.shift)),
        }.items():
            found += [f"step {number}: {text}"] * (not good)
        corner, last_radius = wanted, radius
    return found


def _gripped(arm, scene, q, step, move):
    """The scene once the fingers have closed on an object or opened, and what is wrong with that."""
    tool, found = move.tool or arm.tool, []
    pose, hand = arm.link_pose(tool, q), arm.movers[arm.link(tool).parentJoint]
    fingers = {arm.model.names[n + 1]: move.width / 2 for n in arm.fingers if arm.movers[n + 1] == hand}
    obstacles, held = {item.name: item for item in scene.obstacles}, list(scene.held)
    if move.command == "grasp":
        assert isinstance(step, GraspObject | PickAndPlace)
        [shape] = obstacles.pop(step.object_id).shapes
        touching = {part.name for part in arm.solids if arm.movers[part.joint] == hand}
        held.append(HeldObject(step.object_id, tool, _moved(shape, pose.inverse()), touching, step.mass))
        found += ["grasp missed"] * bool(np.linalg.norm(held[-1].shapes[0].pose.position) > 0.05)
    else:
        for item in [item for item in held if item.link == tool]:
            obstacles[item.name] = Obstacle(item.name, shape := _moved(item.shapes[0], pose))
            held.remove(item)
            if isinstance(step, PickAndPlace):
                misses = [np.subtract(shape.pose.position, place.position) for place in step.places]
                found += ["place missed"] * bool(np.linalg.norm(misses, axis=1).min() > 2 * GOAL_TOLERANCE)
    return replace(scene, obstacles=list(obstacles.values()), held=held, joints=scene.joints | fingers), found


def _moved(box, by):
    numbers = pin.SE3ToXYZQUAT(by * se3(box.pose))
    return type(box)(box.size, Pose(numbers[:3], numbers[3:]))
