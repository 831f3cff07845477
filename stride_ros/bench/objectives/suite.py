"""Run every method on the same problems, at the same number of network evaluations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from time import perf_counter
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench import intervals
from stride_ros.bench.objectives.tasks import TASKS, ObjectiveProblem, problems, tool_path
from stride_ros.planning.objectives.tree.settings import Tree
from stride_ros.planning.planner import Planner
from stride_ros.planning.states import start_cell

_TDP = Tree()
_FLAT = replace(_TDP, parents=_TDP.parents + _TDP.rounds * _TDP.children, rounds=0)
METHODS = {
    "one guided sample": replace(_FLAT, parents=1),
    "unguided best-of-N": replace(_FLAT, strength=0, repulsion=0),
    "MCSS": replace(_FLAT, repulsion=0),
    "TDP without children": _FLAT,
    "TDP without repulsion": replace(_TDP, repulsion=0),
    "TDP": _TDP,
}
SWEPT = "MCSS", "TDP"
STRENGTHS = tuple(round(_TDP.strength * 10 ** (n / 2), 1) for n in range(-2, 3))

Outcomes = dict[str, Floats]


def run(count: int, seed: int, sweep: bool) -> dict[str, Any]:
    planner, report = Planner(), dict[str, Any](problems=count, samples=_FLAT.parents, tasks={}, sweep={})
    for task in TASKS:
        problem_set = list(islice(problems(planner, task, seed), count))
        swept = {
            name: [replace(METHODS[name], strength=strength) for strength in STRENGTHS]
            for name in SWEPT * (sweep and task != "black_box")
        }
        trees = dict.fromkeys([*METHODS.values(), *(tree for row in swept.values() for tree in row)])
        found = {tree: _outcomes(planner, problem_set, tree) for tree in trees}
        baseline = found[METHODS["MCSS"]]
        report["tasks"][task] = {name: _figures(found[tree], baseline) for name, tree in METHODS.items()}
        if swept:
            report["sweep"][task] = {
                name: [{"strength": tree.strength, **_figures(found[tree], baseline)} for tree in row]
                for name, row in swept.items()
            }
    return report


def _outcomes(planner: Planner, problem_set: Sequence[ObjectiveProblem], tree: Tree) -> Outcomes:
    rows = []
    for problem in problem_set:
        began = perf_counter()
        result = planner.plan(problem.scene, problem.request, objective=problem.objective, tree=tree)
        seconds, motion = perf_counter() - began, result.trajectory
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
    }
    if "all_reached" in found:
        figures["all_reached"] = intervals.proportion(found["all_reached"] > 0)
        figures["ordered_pairs"] = intervals.mean(found["ordered_pairs"])
    return figures
