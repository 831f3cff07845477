"""Run every method on the same problems. MCSS gets at least as much time as the default."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from time import process_time
from typing import Any

import numpy as np

from stride_ros.bench import intervals
from stride_ros.bench.objectives.methods import DEFAULT, METHODS, Outcomes, mcss_at_equal_time
from stride_ros.bench.objectives.tasks import TASKS, problems
from stride_ros.bench.objectives.workspace import ObjectiveProblem, tool_path
from stride_ros.errors import UnknownName
from stride_ros.planning.objectives.tree.settings import Tree
from stride_ros.planning.planner import Planner
from stride_ros.planning.states import start_cell

SWEPT_TASKS = "four_goals_crowded", "wall", "compartment"
SWEPT = "MCSS", "TDP", DEFAULT
STRENGTHS = 5.0, 15.0, 35.0, 100.0, 300.0


def run(count: int, seed: int, sweep: bool, only: str = "") -> dict[str, Any]:
    """The figures for `count` problems of each task whose name holds `only`."""
    if not (tasks := [task for task in TASKS if only in task]):
        raise UnknownName("task", only, TASKS)
    planner, report = Planner(warm_for=["objectives"]), dict[str, Any](problems=count, tasks={}, sweep={})
    for task in tasks:
        outcomes = cache(partial(_outcomes, planner, list(islice(problems(planner, task, seed), count))))
        trees = METHODS | {"MCSS": mcss_at_equal_time(outcomes)}
        baseline = outcomes(trees["MCSS"])
        report["tasks"][task] = {name: _figures(outcomes(tree), baseline) for name, tree in trees.items()}
        if sweep and (only or task in SWEPT_TASKS):
            report["sweep"][task] = {
                name: [
                    {"strength": each, **_figures(outcomes(replace(trees[name], strength=each)), baseline)}
                    for each in STRENGTHS
                ]
                for name in SWEPT
            }
    return report


def _outcomes(planner: Planner, problem_set: Sequence[ObjectiveProblem], tree: Tree) -> Outcomes:
    rows = []
    for problem in problem_set:
        began = process_time()
        result = planner.plan(problem.scene, problem.request, objective=problem.objective, tree=tree)
        seconds, motion = process_time() - began, result.trajectory
        metrics = problem.metrics(tool_path(start_cell(planner.robot, problem.scene, "ready", ()), motion))
        in_time = motion.duration <= problem.max_duration
        rows.append(
            {name: value * in_time for name, value in metrics.items()}
            | {"seconds": seconds, "motion": motion.duration}
        )
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def _figures(found: Outcomes, baseline: Outcomes) -> dict[str, Any]:
    figures = {
        "success": intervals.proportion(found["success"] > 0),
        "gained_on_mcss": intervals.paired_difference(found["success"] > 0, baseline["success"] > 0),
        "motion_s": intervals.mean(found["motion"]),
        "median_ms": 1e3 * float(np.median(found["seconds"])),
        "mean_ms": 1e3 * float(found["seconds"].mean()),
    }
    if "all_reached" in found:
        figures["all_reached"] = intervals.proportion(found["all_reached"] > 0)
        figures["ordered_pairs"] = intervals.mean(found["ordered_pairs"])
    return figures
