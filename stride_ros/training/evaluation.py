"""Compares a workcell's prior with the general one on held-out queries, with the cell rotated at random."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from stride_ros.errors import PlanningError
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.seeds.schedule import FIRST_BATCH
from stride_ros.scene.scene import Scene
from stride_ros.training.workcell import TrainingCell

_STREAM = 2**31  # No shard has this number, so no query was trained on.
_PER_SCENE = 4
_FEWEST, _MOST = 100, 1000
_SEARCH_TIME = 0.5  # s

Query = tuple[Scene, Request]


@dataclass
class Evaluation:
    """Each planner's results, None where it failed, on the same queries.

    Attributes:
        dropped: The queries left out because no planner solved them, nor did the search.
    """

    results: dict[str, list[Result | None]] = field(default_factory=dict)
    dropped: int = 0

    def text(self) -> str:
        first = next(iter(self.results.values()))
        shared = [all(row) for row in zip(*self.results.values(), strict=True)]
        lines = [
            f"{len(first)} fresh queries in the cell, turned at random and with things added; search off",
            f"{'prior':10}{'solved':>8}{'by first batch':>16}{'median ms':>11}{'p95 ms':>9}{'motion s':>10}",
        ]
        for name, results in self.results.items():
            solved, total = [result for result in results if result], max(1, len(results))
            at_once = sum(len(result.candidates) <= FIRST_BATCH for result in solved)
            line = f"{name:10}{len(solved) / total:8.1%}{at_once / total:16.1%}"
            if both := [result for result, kept in zip(results, shared, strict=True) if result and kept]:
                median, p95 = np.percentile([1e3 * result.planning_time for result in both], [50, 95])
                line += f"{median:11.2f}{p95:9.2f}{np.mean([r.trajectory.duration for r in both]):10.3f}"
            lines.append(line)
        statuses = [result.frame.status for result in first if result and result.frame]
        lines.append("frame     " + ", ".join(f"{s} {statuses.count(s)}" for s in sorted(set(statuses))))
        if statuses.count("found") < len(statuses) / 2:
            lines.append(
                "The frame is seldom found, so the general prior, if the arm has one, will plan instead."
            )
        if self.dropped:
            lines.append(f"Left out: {self.dropped} more, which the search did not solve either.")
        return "\n".join(lines)


def held_out_queries(workcell: TrainingCell, seed: int) -> Iterator[Query]:
    random = np.random.default_rng((seed, _STREAM))
    while True:
        for cell, start, goal in islice(
            workcell.turned(random.uniform(-np.pi, np.pi)).problems(random), _PER_SCENE
        ):
            names = *workcell.robot.joint_names, *workcell.robot.other_joints
            joints = dict(zip(names, [*start, *cell.start.others], strict=True))
            yield cell.scene, Request(joints, JointGoal(goal.tolist()), held=cell.held)


def evaluate_planners(
    planners: Mapping[str, Planner], queries: Iterator[Query], seconds: float, report: Callable[[float], None]
) -> Evaluation:
    """Plan up to a thousand queries, as `seconds` allow. The first planner is the workcell's."""
    evaluation, began = Evaluation({name: [] for name in planners}), time.monotonic()
    own = next(iter(planners.values()))
    searcher = Planner(own.robot, None)
    for number, (scene, request) in enumerate(queries, 1):
        own.locate(scene)  # Once for each scene, so not a part of a plan's time.
        # The order alternates, since the first plan in a scene also pays for packing it.
        order = [*planners][:: 1 if number // _PER_SCENE % 2 else -1]
        results = {name: _planned(planners[name], scene, request) for name in order}
        if any(results.values()) or _planned(searcher, scene, replace(request, timeout=_SEARCH_TIME)):
            for name, result in results.items():
                evaluation.results[name].append(result)
        else:
            evaluation.dropped += 1
        share = max(number / _MOST, min((time.monotonic() - began) / seconds, number / _FEWEST))
        report(min(share, 1.0))
        if share >= 1:
            break
    return evaluation


def _planned(planner: Planner, scene: Scene, request: Request) -> Result | None:
    try:
        return planner.plan(scene, request)
    except PlanningError:
        return None
