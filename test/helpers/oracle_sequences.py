"""An independent check of a planned sequence. It follows the objects itself, not by the plan's scenes."""

from dataclasses import replace

import numpy as np
import pinocchio as pin
from oracle import Problem
from oracle_motion import OFF_A_LINE, quintics
from oracle_solids import se3

from stride_ros import GraspObject, HeldObject, JointGoal, Line, MoveTo, Obstacle, PickAndPlace, Pose, Request

GOAL_TOLERANCE = 0.001  # m


def sequence_faults(arm, scene, request, plan, truth=None):
    """As `Problem.faults`, for steps whose goals are in the base frame and whose objects are boxes."""
    q, found, steps, scene = request.start, [], request.steps, replace(scene, held=request.held)
    if sorted({n for move in plan.moves for n in move.steps}) != list(range(len(steps))):
        found.append("a step is left out")
    for number, move in enumerate(plan.moves):
        own = [steps[n] for n in move.steps]
        if hasattr(move, "trajectory"):
            end = move.trajectory.positions[-1]
            lines = {
                "retreat": getattr(own[0], "retreat", None),
                "approach": getattr(own[-1], "approach", None),
            }
            problem = Problem(arm, scene, Request(q, JointGoal(end), **lines), truth)
            faults, q = problem.faults(move.trajectory) + _waypoint_faults(arm, own, move), end
        else:
            scene, faults = _gripped(arm, scene, q, own[0], move)
        found += [f"move {number}: {text}" for text in faults]
    return found


def _waypoint_faults(arm, steps, move):
    """The tool passes each waypoint within its radius, and keeps to each line outside the radii."""
    motion, found = move.trajectory, []
    if len(motion.times) < 2 or not all(isinstance(step, MoveTo) for step in steps):
        return found
    points = np.stack([motion.positions, motion.velocities, motion.accelerations], axis=1)
    curve, begin, last_radius = quintics(motion.times, points), 0.0, 0.0
    corner = arm.link_pose(arm.tool, motion.positions[0]).translation
    for step, arrival in zip(steps, move.arrivals, strict=True):
        q = curve(np.linspace(begin, arrival, 100))
        path = arm.mechanism.link_poses(arm.mechanism.frames(arm.full(q)), arm.tool)[:, :3, 3]
        if isinstance(step.goal, JointGoal):
            wanted = arm.link_pose(arm.tool, step.goal.positions).translation
        else:
            wanted = corner + step.goal.shift if isinstance(step.goal, Line) else np.array(step.goal.position)
        radius, way = step.blend_radius * (step is not steps[-1]), wanted - corner
        if np.linalg.norm(path[-1] - wanted) > max(radius, GOAL_TOLERANCE) + 1e-5:
            found.append("waypoint missed")
        if step.path == "line":
            outside = np.linalg.norm(path - corner, axis=1) > last_radius
            outside &= np.linalg.norm(path - wanted, axis=1) > radius
            off = np.linalg.norm(np.cross(path[outside] - corner, way), axis=1) / np.linalg.norm(way)
            found += ["crooked line"] * bool(off.max(initial=0) > OFF_A_LINE)
        corner, begin, last_radius = wanted, arrival, radius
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
