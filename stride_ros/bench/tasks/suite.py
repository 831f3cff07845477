"""Train GenPlan and cloning on the same demonstrations, and give every method the same goals."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from stride_ros.bench.intervals import paired_difference, proportion
from stride_ros.bench.report import align_columns
from stride_ros.bench.tasks.problems import ProblemGenerator, any_of
from stride_ros.bench.tasks.validation import TrajectoryValidator
from stride_ros.errors import PlanningError
from stride_ros.locations import DATA
from stride_ros.planning.planner import Planner
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.tasks.domain import State
from stride_ros.tasks.flow import Variant
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.planner import TaskPlanner
from stride_ros.tasks.proposals import Proposal, Proposer, Query, TaskModel
from stride_ros.tasks.task import Task
from stride_ros.tasks.tokens import HORIZON

_VARIANTS: dict[str, Variant] = {"genplan": "mask", "cloning": "cloning"}
_OPTIMAL = "breadth_first"
_SEARCHES = _OPTIMAL, "a_star"
_BUDGETS = 16, 32, 64, 128


class _TaskRecord(NamedTuple):
    """All but `seconds` are NaN for a failure."""

    seconds: float
    steps: float = np.nan
    samples: float = np.nan


class BreadthFirst(TaskPlanner):
    def _heuristic(self, goal: TaskGoal, state: State) -> int:
        return 0


class RandomSteps(NamedTuple):
    """A baseline that proposes any feasible first step, followed by any steps at all."""

    task: Task

    def propose(self, queries: Sequence[Query], rng: Generator) -> list[Proposal]:
        choices = [[query.allowed, *[self.task.domain.steps] * (HORIZON - 1)] for query in queries]
        return [Proposal(0.0, [any_of(rng, steps) for steps in row]) for row in choices]


def run(
    episodes: int,
    demonstrations: int,
    steps: int,
    samples: int,
    simulated: int,
    seed: int,
    announce: Callable[[str], None],
) -> dict[str, Any]:
    from stride_ros.training.task_fitting import fit_task

    task, planner = Task.load(DATA / "examples/drawer_shelf/task.yaml"), Planner()
    problems = ProblemGenerator(task, GripperModel(planner.robot))
    validator = TrajectoryValidator(planner)
    examples = problems.demonstrations(demonstrations, np.random.default_rng(seed))
    proposers: dict[str, Proposer | None] = {}
    training = {}
    for name, variant in _VARIANTS.items():
        announce(f"training {name}")
        began = time.perf_counter()
        proposers[name] = TaskModel(task, fit_task(task, examples, steps, variant, seed)[0])
        training[name] = time.perf_counter() - began
    proposers |= {"random": RandomSteps(task), **dict.fromkeys(_SEARCHES)}
    outcomes: dict[str, list[_TaskRecord]] = {name: [] for name in proposers}
    for number in range(episodes):
        if number % 20 == 0:
            announce(f"goal {number + 1} of {episodes}")
        episode = problems.episode(np.random.default_rng([seed, number, 1]))
        scene = task.arranged(task.named(episode.start))
        for name, proposer in proposers.items():
            kind = BreadthFirst if name == _OPTIMAL else TaskPlanner
            method, began = kind(task, proposer, planner, name in _SEARCHES, samples), time.perf_counter()
            try:
                plan = method.plan(episode.goal, scene, seed=seed + number, timeout=600)
            except PlanningError:
                outcomes[name].append(_TaskRecord(time.perf_counter() - began))
                continue
            outcomes[name].append(_TaskRecord(plan.planning_time, len(plan.steps), plan.samples))
            validator.check(plan, name == "genplan", number < simulated)
    settings = {"episodes": episodes, "demonstrations": demonstrations, "samples": samples}
    figures = _figures({name: _TaskRecord(*np.array(rows).T) for name, rows in outcomes.items()}, samples)
    return settings | figures | {"training_s": training, "trajectories": dict(validator.counts)}


def _figures(columns: dict[str, Any], samples: int) -> dict[str, Any]:
    def each(figure: Callable[[Any], Any], average: Callable[[Any], Any]) -> dict[str, float | None]:
        known = {name: (all_ := figure(column))[~np.isnan(all_)] for name, column in columns.items()}
        return {name: float(average(numbers)) if len(numbers) else None for name, numbers in known.items()}

    solved, shortest = {name: column.steps > 0 for name, column in columns.items()}, columns[_OPTIMAL].steps
    return {
        "shortest_steps": {int(n): int((shortest == n).sum()) for n in np.unique(shortest[shortest > 0])},
        "success": {name: float(hits.mean()) for name, hits in solved.items()},
        "success_interval": {name: (proportion(hits) or [])[1:] for name, hits in solved.items()},
        "genplan_less_cloning": paired_difference(solved["genplan"], solved["cloning"]),
        "success_within": {
            budget: {
                name: float((c.samples <= budget).mean())
                for name, c in columns.items()
                if name not in _SEARCHES
            }
            for budget in _BUDGETS
            if budget < samples
        },
        "median_samples": each(lambda c: c.samples, np.median),
        "length_over_shortest": each(lambda c: c.steps / shortest, np.mean),
        "eight_steps_s": each(lambda c: np.where(c.steps == 8, c.seconds, np.nan), np.median),
    }


def table(report: dict[str, Any]) -> str:
    columns = {
        "success": (report["success"], ".1%"),
        **{f"within {budget}": (shares, ".0%") for budget, shares in report["success_within"].items()},
        "median samples": (report["median_samples"], ".0f"),
        "length/shortest": (report["length_over_shortest"], ".3f"),
        "8 steps s": (report["eight_steps_s"], ".2f"),
        "training s": (report["training_s"], ".0f"),
    }
    rows = [
        [
            name,
            *(
                "-" if cells.get(name) is None else format(cells[name], form)
                for cells, form in columns.values()
            ),
        ]
        for name in report["success"]
    ]
    lengths = ", ".join(f"{count} of {steps}" for steps, count in report["shortest_steps"].items())
    head = "{episodes} goals ({} steps), {demonstrations} demonstrations, at most {samples} samples a goal"
    foot = (
        "trajectories: {uncertified} of {certified} fail certification,"
        " {refused} of {prepared} are refused by the executor, {reflexes} of {simulated} trip a reflex"
    )
    return "\n".join(
        [
            head.format(lengths, **report),
            *align_columns([["", *columns], *rows]),
            foot.format(**report["trajectories"]),
        ]
    )
