"""Run the jobs, and sum their figures up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from stride_ros.bench.cycles.jobs import Jobs
from stride_ros.bench.tasks.validation import TrajectoryValidator
from stride_ros.planning.planner import Planner

_PERCENTILES = {"median": 50, "p95": 95, "worst": 100}


def run(planner: Planner, trials: int, simulated: int, seed: int) -> dict[str, Any]:
    """Each figure's spread over the trials, and the checks of the cycles' and the tasks' trajectories."""
    jobs, figures = Jobs(planner, seed), dict[str, list[float]]()
    for job in jobs.carry, jobs.picks, jobs.task, jobs.waypoints, jobs.process_paths:
        for _ in range(trials):
            for name, value in job():
                figures.setdefault(name, []).append(value)
    validator, every = TrajectoryValidator(planner), -(-len(jobs.moves) // max(simulated, 1))
    for number, move in enumerate(jobs.moves):
        validator.check_move(move, True, bool(simulated) and number % every == 0)
    rows = [
        {"figure": name, "count": len(values)}
        | {key: float(np.percentile(values, share)) for key, share in _PERCENTILES.items()}
        for name, values in figures.items()
    ]
    return {"rows": rows, "trajectories": dict(validator.counts)}


def table(report: dict[str, Any]) -> str:
    rows: Sequence[dict[str, Any]] = report["rows"]
    width = max(len(row["figure"]) for row in rows)
    lines = [" " * width + "".join(f"{key:>8}" for key in ("count", *_PERCENTILES))]
    for row in rows:
        figures = "".join(f"{row[key]:8.3g}" for key in _PERCENTILES)
        lines.append(f"{row['figure']:<{width}}{row['count']:8}{figures}")
    counts = ", ".join(f"{count} {key}" for key, count in report["trajectories"].items())
    return "\n".join([*lines, f"trajectories of the cycles and the tasks: {counts}"])
