"""Compares a new prior with what would plan in its place, on held-out queries."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import PlanningError
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.seeds.schedule import FIRST_BATCH
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.training.general_problems import whole_problems
from stride_ros.training.workcell import TrainingCell

_STREAM = 2**31  # No shard has this number, so no query was trained on.
_PER_SCENE = 4
_FEWEST, _MOST, _MOST_SCENES = 100, 1000, 5000
_SEARCH_TIME = 0.5  # s

IN_A_CELL = "in the cell, turned at random and with things added; search off"
ANYWHERE = f"in generated scenes; search on, for up to {_SEARCH_TIME:g} s"

Query = tuple[Scene, Request]


@dataclass
class Evaluation:
    """Each planner's results, None where it failed, on the same queries.

    Attributes:
        dropped: The queries left out because no planner solved them, nor did the search.
        setting: Where and how they were planned.
    """

    results: dict[str, list[Result | None]] = field(default_factory=dict)
    dropped: int = 0
    setting: str = IN_A_CELL

    def text(self) -> str:
        first = next(iter(self.results.values()))
        shared = [all(row) for row in zip(*self.results.values(), strict=True)]
        lines = [
            f"{len(first)} fresh queries {self.setting}",
            f"{'prior':10}{'solved':>8}{'by first batch':>16}{'median ms':>11}{'p95 ms':>9}{'motion s':>10}",
        ]
        for name, results in self.results.items():
            solved, total = [result for result in results if result], max(1, len(results))
            at_once = sum(each.source != "search" and len(each.candidates) <= FIRST_BATCH for each in solved)
            line = f"{name:10}{len(solved) / total:8.1%}{at_once / total:16.1%}"
            if both := [result for result, kept in zip(results, shared, strict=True) if result and kept]:
                median, p95 = np.percentile([1e3 * result.planning_time for result in both], [50, 95])
                line += f"{median:11.2f}{p95:9.2f}{np.mean([r.trajectory.duration for r in both]):10.3f}"
            lines.append(line)
        statuses = [result.frame.status for result in first if result and result.frame]
        if statuses:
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
            yield _query(cell, start, goal)


def general_queries(robot: Robot, seed: int) -> Iterator[Query]:
    random = np.random.default_rng((seed, _STREAM))
    for _ in range(_MOST_SCENES):
        for problem in whole_problems(robot, random, _PER_SCENE):
            scene, request = _query(*problem)
            yield scene, replace(request, timeout=_SEARCH_TIME)


def _query(cell: Workcell, start: Floats, goal: Floats) -> Query:
    names = *cell.start.robot.joint_names, *cell.start.robot.other_joints
    joints = dict(zip(names, [*start, *cell.start.others], strict=True))
    return cell.scene, Request(joints, JointGoal(goal.tolist()), held=cell.held)


def evaluate_planners(
    planners: Mapping[str, Planner], queries: Iterator[Query], seconds: float, report: Callable[[float], None]
) -> Evaluation:
    """Plan up to a thousand queries, as `seconds` allow. The first planner has the new prior."""
    evaluation, began = Evaluation({name: [] for name in planners}), time.monotonic()
    own = next(iter(planners.values()))
    searcher = None if own.fallback else Planner(own.robot, None)
    for number, (scene, request) in enumerate(queries, 1):
        own.locate(scene)  # Once for each scene, so not a part of a plan's time.
        # The order alternates, since the first plan in a scene also pays for packing it.
        order = [*planners][:: 1 if number // _PER_SCENE % 2 else -1]
        results = {name: _planned(planners[name], scene, request) for name in order}
        brief = replace(request, timeout=_SEARCH_TIME)
        if any(results.values()) or (searcher and _planned(searcher, scene, brief)):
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
