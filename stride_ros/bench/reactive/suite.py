"""Run every scenario with both methods, and tabulate."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from stride_ros.bench.objectives.tasks import TableScene
from stride_ros.bench.reactive.baseline import StopAndReplan
from stride_ros.bench.reactive.episodes import EpisodeRecord, run_episode
from stride_ros.bench.reactive.scenarios import SCENARIOS, ReactiveEpisode
from stride_ros.bench.report import align_columns, format_cells
from stride_ros.errors import PlanningError
from stride_ros.execution.replanner import Replanner
from stride_ros.planning.planner import Planner

_METHODS: dict[str, type[Replanner | StopAndReplan]] = {
    "Replanner": Replanner,
    "stop and replan": StopAndReplan,
}
_COLUMNS = {
    "reached": ("reached", ".0%"),
    "arrival_over_floor": ("arrival/floor", ".2f"),
    "stopped": ("stopped", ".0%"),
    "untouched": ("untouched", ".0%"),
    "reflexes": ("reflexes", "d"),
    "error_mm": ("error mm", ".1f"),
    "lag_mm": ("lag mm", ".1f"),
    "median_ms": ("update ms", ".2f"),
    "p99_ms": ("p99", ".2f"),
}


def run(episodes: int, seed: int) -> list[dict[str, Any]]:
    """One row of figures for each scenario and method. Both methods get the same episodes."""
    planner, rows = Planner(), []
    for number, (scenario, make) in enumerate(SCENARIOS.items()):
        drawn = list(islice(_episodes(planner, make, np.random.default_rng([seed, number])), episodes))
        for name, method in _METHODS.items():
            records = [run_episode(planner, episode, method) for episode in drawn]
            rows.append({"scenario": scenario, "method": name, **_figures(records)})
    return rows


def _episodes(
    planner: Planner, make: Callable[[TableScene], ReactiveEpisode], random: np.random.Generator
) -> Iterator[ReactiveEpisode]:
    while True:
        with suppress(PlanningError):
            yield make(TableScene(planner, random, crowded=False))


def _figures(records: Sequence[EpisodeRecord]) -> dict[str, Any]:
    arrived = [record for record in records if record.arrival is not None]
    lags, updates = (
        [value for record in records for value in getattr(record, key)] for key in ("lags", "updates")
    )
    floors = sum(record.floor for record in arrived)
    return {
        "reached": None if lags else len(arrived) / len(records),
        "arrival_over_floor": sum(record.arrival or 0 for record in arrived) / floors if arrived else None,
        "stopped": float(np.mean([record.stopped for record in arrived])) if arrived else None,
        "untouched": float(np.mean([not record.touched for record in records])),
        "reflexes": sum(record.reflex for record in records),
        "error_mm": 1e3 * float(np.median([record.error for record in records])) or None,
        "lag_mm": 1e3 * float(np.mean(lags)) if lags else None,
        "median_ms": 1e3 * float(np.median(updates)),
        "p99_ms": 1e3 * float(np.percentile(updates, 99)),
    }


def table(rows: Sequence[dict[str, Any]]) -> str:
    lines = [["scenario", "method", *(title for title, _ in _COLUMNS.values())]]
    lines += [[row["scenario"], row["method"], *format_cells(row, _COLUMNS)] for row in rows]
    return "\n".join(align_columns(lines))
