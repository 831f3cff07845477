"""Compile or load every kernel before the first request needs it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property

import numpy as np

from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import build_workcell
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
from stride_ros.simd.second_compiler import second_compiler
from stride_ros.trajectory.certify import CLEARANCE, colliding_pair, is_certified, violates_orientation
from stride_ros.trajectory.constraint_checks import path_deviation
from stride_ros.trajectory.limits import overloaded_joint
from stride_ros.trajectory.link_speed import link_speeds
from stride_ros.trajectory.splines import fit_path
from stride_ros.trajectory.timing import time_path
from stride_ros.trajectory.trajectory import standing

WARM_UP_FEATURES = "holding", "objectives", "moving", "following", "sequences"


def warm_up(robot: Robot, prior: Prior | None, extras: Collection[str] = WARM_UP_FEATURES) -> None:
    """Run every stage once. If any has to be compiled, another process begins from the last."""
    with second_compiler("stride_ros.planning.warm_up_backward", "general" if prior else "", *extras):
        for stage in SmallMotion(robot, prior, extras).stages():
            stage()


class SmallMotion:
    """The motion on which each stage of planning is tried. Whether the arm can make it does not matter."""

    def __init__(self, robot: Robot, prior: Prior | None, extras: Collection[str]) -> None:
        self._prior, self._extras, self._random = prior, extras, np.random.default_rng(0)
        self._names, self._start = robot.joint_names, np.clip(0, robot.limits.lower, robot.limits.upper)
        parcel = HeldObject("warm-up parcel", robot.tool_link, Box((0.01, 0.01, 0.01)))
        positions = dict(zip(self._names, self._start, strict=True))
        self._cell = build_workcell(robot, Scene(), positions, [parcel] * ("holding" in extras))
        self._space, self._joints = self._cell.space, self._cell.space.arm.joints
        self._goal = self._start + 0.1
        self._ends = np.array([self._start, self._goal])
        self._path = fit_path(evenly_spaced(self._ends), CONTROL_POINTS)

    def stages(self) -> list[Callable[[], None]]:
        """The stages, which run in any order. Neighbours share code, so that little is compiled twice."""
        features = self._holding, self._objectives, self._moving, self._following, self._sequences
        wanted = [run for name, run in zip(WARM_UP_FEATURES, features, strict=True) if name in self._extras]
        on_spheres = self._search, self._inverse_kinematics, self._optimiser
        return [
            self._hulls,
            self._certificate,
            self._timing,
            self._diffusion,
            self._refining,
            *on_spheres,
            *wanted,
        ]

    @cached_property
    def _refiner(self) -> Refiner:
        return Refiner(self._cell, self._start, self._goal, Clock())

    def _hulls(self) -> None:
        colliding_pair(self._cell, self._start)
        hull_clearances(self._space, self._ends, 0.01)

    def _search(self) -> None:
        RRTConnect(self._space, self._start, [self._goal], self._random).grow(1)
        margin = Margin(0.0, self._ends, np.zeros(2, np.float32))
        shortcut(self._space, margin, evenly_spaced(self._ends), self._random.random((1, 3)))

    def _certificate(self) -> None:
        still, poses = standing(self._names, self._start), np.ones((2, 4, 3))
        overloaded_joint(self._joints, self._start)
        is_certified(self._cell, still)
        upright = with_path_constraint(self._cell, Upright(0.1))
        violates_orientation(upright, self._start)
        is_certified(upright, still)
        project_onto_constraint(self._joints, upright.space.orientations, self._ends.copy())
        path_deviation(self._joints, still.curve, 1, poses[0], poses, 1e-3)
        link_speeds(self._joints, 1, np.zeros(3), self._ends, self._ends)

    def _refining(self) -> None:
        self._refiner.direct(self._path)
        self._refiner.unrefined(self._path)
        self._refiner.refine(self._path)

    def _inverse_kinematics(self) -> None:
        cell, poses = self._cell, np.ones((2, 4, 3))
        PoseSampler(cell, PoseGoal((0, 0, 0))).solve(self._joints, self._random, relaxed=False)
        follow_poses(self._joints, 1, poses[0], poses, self._start)
        if self._extras:
            in_place = PoseGoal(cell.link_pose("", self._start)[:3, 3].tolist())
            PoseSampler(cell, in_place).is_hopeless(cell, Clock(), True)

    def _timing(self) -> None:
        time_path(self._names, self._joints, self._path)
        time_path(self._names, self._joints, self._path, exact=True)

    def _optimiser(self) -> None:
        self._refiner.guide(self._path, 1)

    def _diffusion(self) -> None:
        prior, refiner, path = self._prior, self._refiner, self._path
        if prior:
            sampler = Sampler(prior, self._space, self._start, self._goal, refiner.end_clearances)
            sampler.sample(Sampling(1, (1.0,), 0, 1), refiner.guide, self._random)
        if prior and prior.routes:
            tool_curves(self._cell, path[None])
            Tether(self._cell, path).improve(path.copy(), refiner.weights(), 1, 1)

    def _holding(self) -> None:
        rough_volume(np.eye(3))

    def _objectives(self) -> None:
        cell, paths, weights = self._cell, self._path[None], self._refiner.weights()
        point = PassThrough((0, 0, 0))
        objective = point + KeepAway(Box((1, 1, 1))) + (lambda motions: motions.joints.sum((1, 2)))
        scorer = Scorer(objective, cell, None, [], Clock())
        tails = scorer.resting(paths[:, -1])
        scorer.slopes(paths, tails)
        scorer.of_trajectory(standing(self._names, self._start, 1.0), scorer.joints(paths, tails)[0])
        Guidance(self._space, scorer, 1.0, Clock(), self._random).descend(paths, tails, weights, 1)
        guidance = Guidance(self._space, Scorer(point, cell, None, [], Clock()), 1.0, Clock(), self._random)
        guidance.descend(guidance.bend(paths, tails), tails, weights, 1)
        PoseSampler(cell, PoseGoal((0, 0, 0))).slide(self._joints, paths[0], np.zeros((CONTROL_POINTS, 3)))

    def _moving(self) -> None:
        advanced(self._space.world.shapes, 0.0)
        start = self._start
        optimiser = SplineOptimiser(self._cell, np.array([start, 0 * start, 0 * start]), CLEARANCE, Clock())
        with suppress(CertificationFailed):
            optimiser.reach(self._goal, standing(self._names, start), 0.5)

    def _following(self) -> None:
        points = as_points(np.array([(0.005 * x, 0.001 * x * x, 0, 0, 0, 0, 1) for x in range(3)]))
        poses = frame_rows(poses_of(fit_smooth_path(points, TOLERANCE, True, Clock()).points))
        project_onto_poses(self._joints, 1, poses[0], poses.reshape(-1, 12), self._ends.copy())

    def _sequences(self) -> None:
        from stride_ros.perception.self_filter import on_shapes
        from stride_ros.planning.batch_ik import BatchIK, crowding
        from stride_ros.planning.blending.blender import load_kernels

        cell, start = self._cell, self._start
        load_kernels(cell)
        PoseSampler(cell, PoseGoal((0, 0, 0))).nearest(self._joints, start)
        BatchIK(cell, self._random).solutions(np.eye(4)[None], start[None], 1)
        crowding(cell, start[None].copy())
        on_shapes(np.zeros((1, 3), np.float32), [Box((1, 1, 1))], 0.0)
