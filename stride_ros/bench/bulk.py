"""How much sooner `plan_many` is done on all cores than on one, and the rates of `BulkQueries`."""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from time import perf_counter, process_time
from typing import Any

import numpy as np
from joblib import cpu_count

from stride_ros.bench.breadth.tabletop import Tabletop
from stride_ros.bench.report import align_columns
from stride_ros.formats.scene.scene_writer import write_scene
from stride_ros.planning.bulk.many import plan_many
from stride_ros.planning.bulk.queries import BulkQueries
from stride_ros.planning.planner import Planner
from stride_ros.scene.scene import Scene

_TABLES, _QUERIED_TABLES = 100, 4
_REPEATS, _MOST_REPEATED = 3, 3000
_BOX = (-1, -1, -0.2), (1, 1, 1.2)  # m


def run(planner: Planner, plans: Sequence[int], queries: int, seed: int) -> dict[str, Any]:
    """Time jobs of so many `plans`, and so many `queries` in each of four scenes."""
    random = np.random.default_rng(seed)
    tables = [Tabletop(planner, random) for _ in range(min(max(plans), _TABLES))]
    return {
        "cores": cpu_count(),
        "plans": _jobs(planner, tables, plans),
        "queries": _queries(tables[:_QUERIED_TABLES], queries, random),
    }


def _jobs(planner: Planner, tables: Sequence[Tabletop], counts: Sequence[int]) -> list[dict[str, float]]:
    """Median wall-clock times. Each problem has a scene of its own, as in a data set."""
    messages, kept, rows = [(write_scene(table.scene()), table.request) for table in tables], [], []

    def seconds(count: int, jobs: int) -> float:
        problems = [(Scene.from_message(scene), request) for scene, request in islice(cycle(messages), count)]
        gc.collect()  # Or the job might pay for searching all the earlier ones' results.
        began = perf_counter()
        # All is kept, or a job would find its memory ready from the last one.
        kept.append(plan_many(planner, problems, jobs=jobs, progress=False))
        return perf_counter() - began

    for count in counts:
        repeats = range(_REPEATS if count <= _MOST_REPEATED else 1)
        one, every = np.median([[seconds(count, 1), seconds(count, 0)] for _ in repeats], 0).tolist()
        rows.append({"plans": count, "one_core_s": one, "all_cores_s": every})
    return rows


def _queries(
    tables: Sequence[Tabletop], count: int, random: np.random.Generator
) -> dict[str, dict[str, float | None]]:
    """For each kind: the least rate over the scenes by processor time, and the mean share that is solved."""
    found: dict[str, list[tuple[float, float | None]]] = {}
    for table in tables:
        queries, limits = BulkQueries(table.robot, table.scene()), table.robot.limits
        q = random.uniform(limits.lower, limits.upper, (count, len(limits.lower)))
        turns = random.normal(size=(count, 4))
        anywhere = np.c_[random.uniform(*_BOX, (count, 3)), turns / np.linalg.norm(turns, axis=1)[:, None]]
        calls: dict[str, partial[Any]] = {
            "link poses": partial(queries.link_poses, q),
            "collision checks": partial(queries.collides, q),
            "distances": partial(queries.distances, q),
            "IK of reachable poses": partial(
                queries.inverse_kinematics, queries.link_poses(q[~queries.collides(q)])
            ),
            "IK of random poses": partial(queries.inverse_kinematics, anywhere),
        }
        for name, call in calls.items():
            call.func(call.args[0][:1])  # It loads the kernels.
            found.setdefault(name, []).append(_rate(call, len(call.args[0])))
    return {
        name: {
            "per_second": min(rate for rate, _ in runs),
            "solved": None if runs[0][1] is None else float(np.mean([share or 0 for _, share in runs])),
        }
        for name, runs in found.items()
    }


def _rate(call: Callable[[], Any], count: int) -> tuple[float, float | None]:
    began = process_time()
    answer = call()
    return count / (process_time() - began), float(answer[1].mean()) if isinstance(answer, tuple) else None


def table(report: dict[str, Any]) -> str:
    jobs = [["plans", "one core, s", f"{report['cores']} cores, s", "ratio"]]
    for count, one, every in map(dict.values, report["plans"]):
        jobs.append([f"{count:,}", f"{one:.3f}", f"{every:.3f}", f"{one / every:.2f}"])
    queries = [["on one core", "a second", "solved"]]
    for name, row in report["queries"].items():
        solved = "-" if row["solved"] is None else f"{row['solved']:.2%}"
        queries.append([name, f"{row['per_second']:,.0f}", solved])
    return "\n".join([*align_columns(jobs), "", *align_columns(queries)])
