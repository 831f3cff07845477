"""Train every model on the same demonstrations, and try each on the same episodes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator, default_rng

from stride_ros.arrays import Floats, Ints
from stride_ros.bench.babyai.episodes import (
    Policy,
    demonstration,
    flow_plans,
    planning_policy,
    play,
    random_policy,
)
from stride_ros.bench.babyai.leap import actions_alone, leap_plans
from stride_ros.bench.babyai.levels import TASKS
from stride_ros.bench.babyai.tokens import NETWORK, trimmed
from stride_ros.bench.intervals import format_interval, paired_difference, proportion
from stride_ros.bench.report import align_columns
from stride_ros.errors import UnknownName
from stride_ros.tasks.flow import Model, Variant
from stride_ros.training.flow_fitting import fit_flow

_FIRST_TEST, _FIRST_DEMONSTRATION = 1234, 10**6  # Seeds of episodes.
_PAPER_S_METHODS = "mask", "uniform", "LEAP", "cloning"
_WATCHED = 50  # Episodes of the bot, from which the random policy learns which actions are of use.


class _Method(NamedTuple):
    variant: Variant
    entropy: float = 0
    samples: int = 4
    temperature: float = 1
    leap: bool = False


_METHODS = {
    "mask": _Method("mask", 0.3),
    "uniform": _Method("uniform", 0.3),
    "no entropy bound": _Method("mask"),
    "mask, one sample": _Method("mask", 0.3, samples=1),
    "LEAP": _Method("mask", leap=True),
    "cloning": _Method("cloning"),
    "cloning, one sample": _Method("cloning", samples=1),
    "cloning, greedy": _Method("cloning", samples=1, temperature=0),
}


def run(
    names: Sequence[str], work: Path, episodes: int, demonstrations: int, steps: int, seed: int
) -> dict[str, Any]:
    """Measure the named tasks, or all, and print the progress. Training goes on from `work`'s checkpoints."""
    for name in names:
        if name not in TASKS:
            raise UnknownName("task", name, TASKS)

    @cache
    def demonstrations_of(level: str, count: int) -> tuple[Ints, Ints]:
        print(f"{level}: recording the bot")
        each = [demonstration(level, _FIRST_DEMONSTRATION + n) for n in range(count)]
        contexts, plans = map(np.concatenate, zip(*each, strict=True))
        return trimmed(contexts), plans

    @cache
    def trained(level: str, variant: Variant, entropy: float, leap: bool) -> Model:
        contexts, plans = demonstrations_of(level, demonstrations)
        draw = partial(_draw, contexts, actions_alone(plans) if leap else plans)
        name = "LEAP" if leap else variant
        print(f"{level}: training {name}" + " with the entropy bound" * (entropy > 0))
        stem = "-".join(map(str, (*level.split(), name, entropy, demonstrations, steps, seed)))
        options: dict[str, Any] = {"seed": seed, "checkpoint": work / f"{stem}.safetensors"}
        return fit_flow(NETWORK, draw, steps, variant, entropy, pins=[np.array(False)], **options)[0]

    def policy(level: str, method: _Method) -> Policy:
        model = trained(level, method.variant, method.entropy, method.leap)
        sample, rng = leap_plans if method.leap else flow_plans, default_rng(seed)
        return planning_policy(lambda seen: sample(model, seen, rng, method.samples, method.temperature))

    tasks = {}
    for name in dict.fromkeys(names or TASKS):
        task, seeds = TASKS[name], range(_FIRST_TEST, _FIRST_TEST + episodes)
        policies = {label: policy(task.train_level, method) for label, method in _METHODS.items()}
        watched = demonstrations_of(task.test_level, min(demonstrations, _WATCHED))[1][:, 0, 0]
        policies["random"] = random_policy(watched, default_rng(seed))
        print(f"{name}: playing")
        lengths = {
            method: play(task.test_level, seeds, task.max_steps, each) for method, each in policies.items()
        }
        tasks[name] = {
            "table": task.table,
            "paper": {m: p / 100 for m, p in zip(_PAPER_S_METHODS, task.paper, strict=True)},
            "limits": {
                "paper": _figures(lengths, task.max_steps),
                "tight": _figures(lengths, task.tight_max_steps),
            },
        }
    settings = {"episodes": episodes, "demonstrations": demonstrations, "steps": steps, "seed": seed}
    return {"settings": settings, "tasks": tasks}


def _draw(contexts: Ints, plans: Ints, rng: Generator, count: int) -> tuple[Ints, Ints]:
    rows = rng.integers(len(plans), size=count)
    return contexts[rows], plans[rows]


def _figures(lengths: dict[str, Floats], max_steps: int) -> dict[str, Any]:
    """Each method's success, and how far mask is above it on the same episodes."""
    won = {method: steps <= max_steps for method, steps in lengths.items()}
    return {
        "steps": max_steps,
        "success": {method: proportion(each) for method, each in won.items()},
        "mask_gain": {
            method: paired_difference(won["mask"], won[method]) for method in won if method != "mask"
        },
    }


def table(report: dict[str, Any]) -> str:
    lines = []
    for name, task in report["tasks"].items():
        limits = task["limits"].values()
        rows = [[f"{name} ({task['table']})", "paper"]]
        for limit in limits:
            rows[0] += f"in {limit['steps']} steps", "mask's lead"
        for method in (*_METHODS, "random"):
            rows.append([method, f"{100 * task['paper'][method]:.1f}" if method in task["paper"] else "-"])
            for limit in limits:
                rows[-1].append(format_interval(limit["success"][method], 100, "{:.1f} ({:.0f}-{:.0f})"))
                rows[-1].append(
                    format_interval(limit["mask_gain"].get(method), 100, "{:+.1f} ({:+.0f}, {:+.0f})")
                )
        lines += [*align_columns(rows), ""]
    summary = "Success [%] in {episodes} episodes, from {demonstrations} demonstrations, with 95% intervals."
    lines += (
        summary.format(**report["settings"]),
        "The paper's figure for cloning is a Decision Transformer's.",
    )
    return "\n".join(lines)
