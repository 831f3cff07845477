"""Compare schedules of denoising and guidance, on problems that optimising a straight line cannot solve.

One set of problems is from training's generator, with a seed that training does not use; the other is
`stride bench hard`'s. A schedule draws one batch of samples, and its cheapest one is refined.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from time import process_time
from typing import Any

import numpy as np

from stride_ros.bench.hard.problems import hard_problems
from stride_ros.bench.hard.scenes import FAMILIAR, UNSEEN
from stride_ros.bench.report import align_columns, format_cells
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.errors import PlanningError
from stride_ros.planning.clock import Clock
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.request import Request
from stride_ros.planning.states import joint_goal_positions, start_cell
from stride_ros.robot.robot import Robot
from stride_ros.training.general_problems import random_problems
from stride_ros.trajectory.splines import straight_path

SCHEDULES = (
    Sampling(1, (1.0,), between=0, after=1),
    Sampling(4, (0.9, 0.55), between=0, after=1),
    Sampling(4, (0.9, 0.55), between=6, after=1),
    Sampling(4, (0.9, 0.55), between=0, after=6),
    Sampling(4, (0.9, 0.55), between=3, after=3),
    Sampling(8, (0.9, 0.55), between=0, after=1),
    Sampling(8, (0.9, 0.65, 0.4), between=0, after=8),
    Sampling(8, (0.9, 0.65, 0.4), between=4, after=8),
)
_COLUMNS = {
    "samples": ("samples", "d"),
    "steps": ("denoising steps", "d"),
    "between": ("guidance between", "d"),
    "after": ("guidance after", "d"),
    "solved": ("solved", ".1%"),
    "mean_ms": ("mean ms", ".2f"),
}

_Problem = tuple[Workcell, Refiner]


def run(like_training: int, per_family: int) -> dict[str, list[dict[str, Any]]]:
    """For each set of problems, each schedule's success rate and mean processor time."""
    planner = Planner()
    sets = {
        "like training's": list(islice(_like_training(planner), like_training)),
        "hard": list(_hard(planner.robot, per_family)),
    }
    return {
        name: [_figures(planner, each, problems) for each in SCHEDULES] for name, problems in sets.items()
    }


def table(report: dict[str, list[dict[str, Any]]]) -> str:
    rows = [["problems", *(title for title, _ in _COLUMNS.values())]]
    rows += [[name, *format_cells(row, _COLUMNS)] for name, figures in report.items() for row in figures]
    return "\n".join(align_columns(rows))


def _like_training(planner: Planner) -> Iterator[_Problem]:
    """One problem from each scene, which the whole planner can solve."""
    random = np.random.default_rng(2**40)
    while True:
        for cell, start, goal in random_problems(planner.robot, random):
            refiner = Refiner(cell, start, goal, Clock())
            if refiner.refine(straight_path(start, goal, CONTROL_POINTS), 2):
                continue
            names = *planner.robot.joint_names, *planner.robot.other_joints
            joints = dict(zip(names, (*start, *cell.start.others), strict=True))
            try:
                planner.plan(
                    cell.scene, Request(joints, JointGoal(goal.tolist()), timeout=0.1, held=cell.held)
                )
            except PlanningError:
                continue
            yield cell, refiner
            break


def _hard(robot: Robot, per_family: int) -> Iterator[_Problem]:
    for family in FAMILIAR + UNSEEN:
        for scene, request in islice(hard_problems(robot, family, 0), per_family):
            cell = start_cell(robot, scene, request.start, request.held)
            assert isinstance(request.goal, JointGoal)
            goal = joint_goal_positions(cell, request.goal)
            yield cell, Refiner(cell, np.array(cell.start.q), goal, Clock())


def _figures(planner: Planner, schedule: Sampling, problems: Sequence[_Problem]) -> dict[str, Any]:
    assert planner.prior
    random, solved, began = np.random.default_rng(0), 0, process_time()
    for cell, refiner in problems:
        sampler = Sampler(planner.prior, cell.space, refiner.start, refiner.goal, refiner.end_clearances)
        solved += bool(refiner.refine(sampler.sample(schedule, refiner.guide, random)[0], 2))
    return {
        "samples": schedule.samples,
        "steps": len(schedule.levels),
        "between": schedule.between,
        "after": schedule.after,
        "solved": solved / len(problems),
        "mean_ms": 1e3 * (process_time() - began) / len(problems),
    }
