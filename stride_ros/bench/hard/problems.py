"""Generate seeded problems that lead from one narrow passage to another."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from stride_ros.bench.hard.scenes import Family
from stride_ros.collision.workcell import build_workcell
from stride_ros.planning.clock import Clock
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.request import Request
from stride_ros.planning.states import home_positions
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.scene import Scene
from stride_ros.training.problems import in_hand, reach, solve_target
from stride_ros.training.scene_builder import SceneBuilder
from stride_ros.trajectory.certify import colliding_pair
from stride_ros.trajectory.splines import straight_path


def hard_problems(robot: Robot, family: Family, seed: int) -> Iterator[tuple[Scene, Request]]:
    """Yield one problem for each random scene, keeping those that optimising a straight line cannot solve."""
    random = np.random.default_rng([seed, *family.__name__.encode()])
    while True:
        b = SceneBuilder(random, reach(robot) / 0.9)
        b.move((0, 0, 0), (0, 0, b.uniform(-1.5, 1.5)))
        load = family(b)
        scene, held = Scene([Obstacle(family.__name__, b.shapes)]), [in_hand(robot, load)] if load else []
        cell = build_workcell(robot, scene, home_positions(robot), held)
        targets = (b.targets[n] for n in random.permutation(len(b.targets)))
        ends = list(islice((q for target in targets for q in solve_target(cell, target, random)), 2))
        if len(ends) == 2 and not any(colliding_pair(cell, q) for q in ends):
            start, goal = ends
            if not Refiner(cell, start, goal, Clock()).refine(straight_path(start, goal, CONTROL_POINTS)):
                yield scene, Request(start.tolist(), JointGoal(goal.tolist()), held=held)
