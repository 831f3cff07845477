"""Plan each hard problem once with each planner variant, and report success against the time budget."""

from __future__ import annotations

from copy import copy
from itertools import islice
from time import thread_time
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.hard.problems import hard_problems
from stride_ros.bench.hard.scenes import FAMILIAR, UNSEEN
from stride_ros.errors import PlanningError
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.seeds.diffusion import Diffusion
from stride_ros.planning.seeds.schedule import GUESS, default_schedule, first_round
from stride_ros.scene.scene import Scene

BASELINE = "no prior"
BUDGETS = [scale * step for scale in (1, 10) for step in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)] + [100]  # ms
_FEWEST_MOTIONS = 10


def planner_variants(planner: Planner) -> dict[str, Planner]:
    """Planners that share the optimiser, RRT-Connect and the certificate, and differ in their seeds."""
    others = {
        "guess, then search": (first_round(Diffusion(GUESS)), ()),
        BASELINE: default_schedule(with_prior=False),
    }
    planners = {"default": planner}
    for name, schedule in others.items():
        planners[name] = copy(planner)
        planners[name].schedule = schedule
    return planners


def run(planner: Planner, per_family: int, seed: int) -> dict[str, Any]:
    """The statistics of each family, of the familiar and the unseen families together, and of all."""
    planners, random = planner_variants(planner), np.random.default_rng(seed)
    names, groups = list(planners), {}
    for family in *FAMILIAR, *UNSEEN:
        rows = np.empty((per_family, len(names), 2))
        for row, problem in zip(
            rows, islice(hard_problems(planner.robot, family, seed), per_family), strict=True
        ):
            for n in random.permutation(len(names)):  # Whoever goes first finds the caches cold.
                row[n] = _timed(planners[names[n]], *problem, seed)
        groups[family.__name__] = rows
    for name, families in ("familiar", FAMILIAR), ("unseen", UNSEEN), ("all", FAMILIAR + UNSEEN):
        groups[name] = np.concatenate([groups[family.__name__] for family in families])
    return {
        "budgets_ms": BUDGETS,
        "groups": {group: summarise(names, rows) for group, rows in groups.items()},
    }


def _timed(planner: Planner, scene: Scene, request: Request, seed: int) -> tuple[float, float]:
    """Processor time [ms], which other work on the machine does not add to, and the motion's duration [s]."""
    began = thread_time()
    try:
        result = planner.plan(
            scene, request, seed, should_stop=lambda: thread_time() - began > BUDGETS[-1] / 1e3
        )
    except PlanningError:
        return np.inf, np.nan
    return 1e3 * (thread_time() - began), result.trajectory.duration


def summarise(names: list[str], rows: Floats) -> dict[str, Any]:
    """From (problems, contenders, 2) times and durations, figures with an entry for each budget.

    A motion is compared with the baseline's on the same problem, so those that it never solves are left out.
    """
    baseline, figures = rows[:, names.index(BASELINE)], {}
    for name, (times, durations) in zip(names, rows.transpose(1, 2, 0), strict=True):
        solved = times <= np.array(BUDGETS)[:, None]
        median = float(np.median(times))
        figures[name] = {
            "problems": len(times),
            "solved": solved.sum(axis=1).tolist(),
            "median_ms": median if median < np.inf else None,
            "motion_over_baseline": [
                float(durations[both].sum() / baseline[both, 1].sum())
                if both.sum() >= _FEWEST_MOTIONS
                else None
                for both in solved & (baseline[:, 0] <= BUDGETS[-1])
            ],
        }
    return figures
