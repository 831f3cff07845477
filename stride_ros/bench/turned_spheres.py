"""Compare a workcell's prior with the general one, among 14 spheres that are rotated and given as a cloud."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from stride_ros.bench.scenes import panda_spheres, scene_of
from stride_ros.collision.spheres import clearances
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.scene.surfaces import surface_points
from stride_ros.training.evaluation import Query, evaluate_planners
from stride_ros.training.workcell import TrainingCell

_POINTS, _PER_SCENE = 100_000, 4
_CLEARANCE, _MIN_DISTANCE = 0.05, 1.83  # m and rad, as in Motion Planning Diffusion


def _queries(workcell: TrainingCell, random: np.random.Generator) -> Iterator[Query]:
    limits = workcell.robot.limits
    while True:
        cell = workcell.turned(random.uniform(-np.pi, np.pi)).cell
        scene = Scene.from_points(surface_points(cell.shapes, _POINTS, random))
        ends = random.uniform(limits.lower, limits.upper, (512, len(limits.lower)))
        ends = ends[clearances(cell.space, ends, 2 * _CLEARANCE) > _CLEARANCE]
        pairs = [
            (a, b)
            for a, b in zip(ends[::2], ends[1::2], strict=False)
            if np.linalg.norm(a - b) > _MIN_DISTANCE
        ]
        for start, goal in pairs[:_PER_SCENE]:
            yield scene, Request(start, JointGoal(goal))


def run(prior: str, count: int) -> str:
    """A table of both priors' results on `count` queries, with RRT-Connect turned off."""
    robot, (spheres, extras) = Robot.load("panda"), panda_spheres()
    queries = islice(
        _queries(TrainingCell(robot, scene_of(spheres + extras)), np.random.default_rng(2025)), count
    )
    priors = {"workcell": prior, "general": "general"}
    planners = {name: Planner(robot, each, fallback=False) for name, each in priors.items()}
    return evaluate_planners(planners, queries, np.inf, lambda _: None).text()
