"""Compare the executed motion with the planned one, on MotionBenchMaker's problems."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from stride_ros.bench.execution import set_out, simulate
from stride_ros.bench.mbm import MbmProblem
from stride_ros.bench.measure import PlanRecord
from stride_ros.bench.report import align_columns, format_cells
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.states import start_cell
from stride_ros.scene.scene import Scene

_COLUMNS = {"motion_s": ("mean s", ".3f"), "motion_over_floor": ("motion/floor", ".3f")}
_STAGES = "planned", "commanded", "executed"


def run(planner: Planner, problems: Sequence[MbmProblem], records: Sequence[PlanRecord]) -> dict[str, Any]:
    """Run each solved problem's plan on the simulated arm. The durations are over those that arrived."""
    counts, durations, floor = dict.fromkeys(("plans", "refused", "reflexes", "arrived"), 0), [], 0.0
    for problem, record in zip(problems, records, strict=True):
        if not isinstance(record.outcome, Result):
            continue
        counts["plans"] += 1
        request, plan = Request.load(problem.request), record.outcome.trajectory
        cell = start_cell(planner.robot, Scene.load(problem.scene), request.start, request.held)
        if (replanner := set_out(planner, cell, plan)) is None:
            counts["refused"] += 1
            continue
        simulated = simulate(replanner, plan)
        counts["reflexes"] += simulated.reflex
        if simulated.arrival is not None:
            counts["arrived"] += 1
            durations.append((plan.duration, simulated.duration, simulated.arrival))
            floor += record.floor
    totals = {stage: sum(row[n] for row in durations) for n, stage in enumerate(_STAGES)}
    return counts | {
        stage: {
            "motion_s": total / len(durations) if durations else None,
            "motion_over_floor": total / floor if floor else None,
        }
        for stage, total in totals.items()
    }


def table(figures: dict[str, Any]) -> str:
    rows = [["motion", *(title for title, _ in _COLUMNS.values())]]
    rows += [[stage, *format_cells(figures[stage], _COLUMNS)] for stage in _STAGES]
    summary = "of {plans} plans, {arrived} arrived, {refused} were refused and {reflexes} tripped a reflex"
    return "\n".join([*align_columns(rows), summary.format(**figures)])
