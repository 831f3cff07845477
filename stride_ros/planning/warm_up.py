"""Compile or load every kernel before the first request needs it."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.errors import CertificationFailed
from stride_ros.planning.cartesian import TOLERANCE
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import Upright
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.ik import follow_poses, project_onto_poses
from stride_ros.planning.kinodynamic.optimiser import SplineOptimiser
from stride_ros.planning.objectives.keep_away import KeepAway
from stride_ros.planning.objectives.points import PassThrough
from stride_ros.planning.objectives.tree.guidance import Guidance
from stride_ros.planning.objectives.tree.scoring import Scorer
from stride_ros.planning.path_constraints import project_onto_constraint, with_path_constraint
from stride_ros.planning.pose_paths import as_points, poses_of
from stride_ros.planning.pose_sampler import PoseSampler
from stride_ros.planning.process.fitting import fit_smooth_path
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.routes.polylines import tool_curves
from stride_ros.planning.routes.tether import Tether
from stride_ros.planning.seeds.rrt_connect import RRTConnect
from stride_ros.planning.seeds.shortcut import evenly_spaced, shortcut
from stride_ros.planning.seeds.validity import Margin
from stride_ros.robot.cut_volumes import rough_volume
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.packed import advanced
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box
from stride_ros.simd.frames import frame_rows
from stride_ros.trajectory.certify import CLEARANCE, colliding_pair, is_certified, violates_orientation
from stride_ros.trajectory.constraint_checks import path_deviation
from stride_ros.trajectory.limits import overloaded_joint
from stride_ros.trajectory.link_speed import link_speeds
from stride_ros.trajectory.splines import fit_path
from stride_ros.trajectory.timing import time_path
from stride_ros.trajectory.trajectory import standing

WARM_UP_FEATURES = "holding", "objectives", "moving", "following", "sequences"


def warm_up(robot: Robot, prior: Prior | None, extras: Collection[str] = WARM_UP_FEATURES) -> None:
    """Run every stage once on a small motion. Whether the arm can really make it does not matter."""
    start, random = np.clip(0, robot.limits.lower, robot.limits.upper), np.random.default_rng(0)
    held = [HeldObject("warm-up parcel", robot.tool_link, Box((0.01, 0.01, 0.01)))] * ("holding" in extras)
    cell = build_workcell(robot, Scene(), dict(zip(robot.joint_names, start, strict=True)), held)
    space, goal = cell.space, start + 0.1
    colliding_pair(cell, start)
    overloaded_joint(space.arm.joints, start)
    PoseSampler(cell, PoseGoal((0, 0, 0))).solve(space.arm.joints, random, relaxed=False)
    RRTConnect(space, start, [goal], random).grow(1)
    ends = np.array([start, goal])
    waypoints = shortcut(
        space, Margin(0.0, ends, np.zeros(2, np.float32)), evenly_spaced(ends), random.random((1, 3))
    )
    refiner, path = Refiner(cell, start, goal, Clock()), fit_path(waypoints, CONTROL_POINTS)
    if prior:
        Sampler(prior, space, start, goal, refiner.end_clearances).sample(
            Sampling(1, (1.0,), 0, 1), refiner.guide, random
        )
    if prior and prior.routes:
        tool_curves(cell, path[None])
        Tether(cell, path).improve(path.copy(), refiner.weights(), 1, 1)
    hull_clearances(space, ends, 0.01)
    refiner.direct(path)
    refiner.unrefined(path)
    refiner.refine(path)
    time_path(robot.joint_names, space.arm.joints, path)
    still = standing(robot.joint_names, start)
    is_certified(cell, still)
    upright = with_path_constraint(cell, Upright(0.1))
    violates_orientation(upright, start)
    is_certified(upright, still)
    project_onto_constraint(space.arm.joints, upright.space.orientations, ends)
    poses = np.ones((2, 4, 3))
    follow_poses(space.arm.joints, 1, poses[0], poses, start)
    path_deviation(space.arm.joints, still.curve, 1, poses[0], poses, 1e-3)
    time_path(robot.joint_names, space.arm.joints, path, exact=True)
    link_speeds(space.arm.joints, 1, np.zeros(3), ends, ends)
    if extras:
        in_place = PoseGoal(cell.link_pose("", start)[:3, 3].tolist())
        PoseSampler(cell, in_place).is_hopeless(cell, Clock(), True)
    if "holding" in extras:
        rough_volume(np.eye(3))
    if "objectives" in extras:
        _objectives(cell, refiner, path, random)
    if "moving" in extras:
        _moving(cell, start, goal)
    if "sequences" in extras:
        from stride_ros.planning.blending.blender import load_kernels

        load_kernels(cell)
        _sequences(cell, start)
    if "following" in extras:
        _following(cell, ends)


def _sequences(cell: Workcell, start: Floats) -> None:
    from stride_ros.perception.self_filter import on_shapes
    from stride_ros.planning.batch_ik import BatchIK, crowding

    PoseSampler(cell, PoseGoal((0, 0, 0))).nearest(cell.space.arm.joints, start)
    BatchIK(cell, np.random.default_rng(0)).solutions(np.eye(4)[None], start[None], 1)
    crowding(cell, start[None].copy())
    on_shapes(np.zeros((1, 3), np.float32), [Box((1, 1, 1))], 0.0)


def _following(cell: Workcell, ends: Floats) -> None:
    points = as_points(np.array([(0.005 * x, 0.001 * x * x, 0, 0, 0, 0, 1) for x in range(3)]))
    poses = frame_rows(poses_of(fit_smooth_path(points, TOLERANCE, True, Clock()).points))
    project_onto_poses(cell.space.arm.joints, 1, poses[0], poses.reshape(-1, 12), ends.copy())


def _moving(cell: Workcell, start: Floats, goal: Floats) -> None:
    advanced(cell.space.world.shapes, 0.0)
    state, still = np.array([start, 0 * start, 0 * start]), standing(cell.start.robot.joint_names, start)
    with suppress(CertificationFailed):
        SplineOptimiser(cell, state, CLEARANCE, Clock()).reach(goal, still, 0.5)


def _objectives(cell: Workcell, refiner: Refiner, path: Floats, random: np.random.Generator) -> None:
    objective = (
        PassThrough((0, 0, 0)) + KeepAway(Box((1, 1, 1))) + (lambda motions: motions.joints.sum((1, 2)))
    )
    scorer = Scorer(objective, cell, None, [], Clock())
    tails = scorer.resting(path[-1:])
    scorer.slopes(path[None], tails)
    scorer.of_trajectory(
        standing(cell.start.robot.joint_names, path[0], 1.0), scorer.joints(path[None], tails)[0]
    )
    Guidance(cell.space, scorer, 1.0, Clock(), random).descend(path[None], tails, refiner.weights(), 1)
    guidance = Guidance(
        cell.space, Scorer(PassThrough((0, 0, 0)), cell, None, [], Clock()), 1.0, Clock(), random
    )
    guidance.descend(guidance.bend(path[None], tails), tails, refiner.weights(), 1)
    PoseSampler(cell, PoseGoal((0, 0, 0))).slide(cell.space.arm.joints, path, np.zeros((len(path), 3)))
