"""The whole suite, from training to its figures as plain data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.bench.intervals import mean, paired_difference, proportion
from stride_ros.bench.scenes import panda_spheres, scene_of
from stride_ros.bench.spheres.evaluation import BUDGETS, SampleMetrics, plan_from_cloud, run_query
from stride_ros.bench.spheres.methods import SAMPLES, Method, all_methods
from stride_ros.bench.spheres.queries import SCENES, query_pairs
from stride_ros.bench.spheres.training import BaselineTrainer
from stride_ros.planning.planner import Planner


def run(
    folder: Path, queries: int, examples: int, steps: int, seed: int, announce: Callable[[str], None]
) -> dict[str, Any]:
    """`folder` keeps the comparison models and their examples. `seed` chooses the queries and the noise."""
    planner, (spheres, extras) = Planner("panda", "panda_spheres", fallback=False), panda_spheres()
    assert planner.prior and planner.frames
    methods = all_methods(
        BaselineTrainer(planner.robot, scene_of(spheres), folder, examples, steps, announce), planner.prior
    )
    outcomes, negative, plans = [], [], []
    for number, pair in enumerate(islice(query_pairs(planner.robot, spheres, extras, seed), queries)):
        if number % 20 == 0:
            announce(f"query {number + 1} of {queries}")
        stream = seed, 1, number
        outcomes.append([run_query(planner.frames, methods, query, stream) for query in pair])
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
                scene: _figures(methods, table[:, s, :, b], negatives[:, s]) for s, scene in enumerate(SCENES)
            }
            for b, budget in enumerate(BUDGETS)
        },
        "planner_from_cloud": {
            "success": proportion(solved > 0),
            "unsafe": int((safe == 0).sum()),
            "median_ms": float(np.median(times)),
        },
    }


def _figures(methods: Sequence[Method], table: Floats, negative: Bools) -> dict[str, dict[str, Any]]:
    """Each method's statistics, from a (queries, methods, fields of `SampleMetrics`) array."""
    fields = {
        method.name: dict(zip(SampleMetrics._fields, table[:, n].T, strict=True))
        for n, method in enumerate(methods)
    }
    figures = {}
    for method in methods:
        own, other = fields[method.name], fields.get(method.baseline or "")
        solved = own["free"] > 0
        figures[method.name] = {
            "success": proportion(solved),
            "success_on_negatives": proportion(solved[negative]),
            **{
                name: mean(own[name])
                for name in ("free", "clear", "smoothness", "path", "best", "milliseconds")
            },
            "against": method.baseline,
            "success_gained": paired_difference(solved, other["free"] > 0) if other else None,
            "best_gained": mean(own["best"] - other["best"]) if other else None,
        }
    return figures
