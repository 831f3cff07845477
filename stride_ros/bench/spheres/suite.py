"""The whole suite, from training to its figures as plain data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.bench.intervals import mean, share, share_gained
from stride_ros.bench.layouts import panda_spheres, scene_of
from stride_ros.bench.spheres.lessons import Lessons
from stride_ros.bench.spheres.queries import SCENES, query_pairs
from stride_ros.bench.spheres.rows import SAMPLES, Row, table_rows
from stride_ros.bench.spheres.trials import BUDGETS, Outcome, plan_from_cloud, run_query
from stride_ros.planning.planner import Planner


def run(
    folder: Path, queries: int, examples: int, steps: int, seed: int, announce: Callable[[str], None]
) -> dict[str, Any]:
    """`folder` keeps the comparison models and their examples. `seed` chooses the queries and the noise."""
    planner, (spheres, extras) = Planner("panda", "panda_spheres", fallback=False), panda_spheres()
    assert planner.prior and planner.frames
    rows = table_rows(
        Lessons(planner.robot, scene_of(spheres), folder, examples, steps, announce), planner.prior
    )
    outcomes, negative, plans = [], [], []
    for number, pair in enumerate(islice(query_pairs(planner.robot, spheres + extras, seed), queries)):
        if number % 20 == 0:
            announce(f"query {number + 1} of {queries}")
        stream = seed, 1, number
        outcomes.append([run_query(planner.frames, rows, query, stream) for query in pair])
        negative.append([query.negative for query in pair])
        plans.append(plan_from_cloud(planner, pair[-1], stream))
    table, negatives, (solved, safe, times) = np.array(outcomes), np.array(negative), np.array(plans).T
    return {
        "settings": {
            "queries": queries,
            "samples": SAMPLES,
            "examples": examples,
            "steps": steps,
            "seed": seed,
        },
        "negative_queries": int(negatives.sum()),
        "budgets": {
            budget: {
                scene: _figures(rows, table[:, s, :, b], negatives[:, s]) for s, scene in enumerate(SCENES)
            }
            for b, budget in enumerate(BUDGETS)
        },
        "planner_from_cloud": {
            "success": share(solved > 0),
            "unsafe": int((safe == 0).sum()),
            "median_ms": float(np.median(times)),
        },
    }


def _figures(rows: Sequence[Row], table: Floats, negative: Bools) -> dict[str, dict[str, Any]]:
    """Each row's figures, from (queries, rows, fields of `Outcome`)."""
    fields = {row.name: dict(zip(Outcome._fields, table[:, n].T, strict=True)) for n, row in enumerate(rows)}
    figures = {}
    for row in rows:
        own, other = fields[row.name], fields.get(row.against or "")
        solved = own["free"] > 0
        figures[row.name] = {
            "success": share(solved),
            "success_on_negatives": share(solved[negative]),
            **{name: mean(own[name]) for name in ("free", "smoothness", "path", "best", "milliseconds")},
            "against": row.against,
            "success_gained": share_gained(solved, other["free"] > 0) if other else None,
            "best_gained": mean(own["best"] - other["best"]) if other else None,
        }
    return figures
