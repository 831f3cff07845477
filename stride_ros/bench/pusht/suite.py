"""Train GenPlan and its baselines on the same demonstrations, and try each on the same episodes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.random import default_rng

from stride_ros.arrays import Floats
from stride_ros.bench.intervals import format_interval, mean, proportion
from stride_ros.bench.pusht.demonstrations import demonstrated_goal, training_set
from stride_ros.bench.pusht.episodes import play
from stride_ros.bench.pusht.frames import GOAL, Frame
from stride_ros.bench.report import align_columns
from stride_ros.tasks.skill.episodes import Episodes
from stride_ros.tasks.skill.settings import Learning
from stride_ros.tasks.skill.skill import Skill
from stride_ros.training.skill_fitting import fit_skill

_FIRST_TEST = 1000  # The seed of an episode. Each method's settings were chosen on those from 10,000.
_COVERED = 0.95


class SkillMethod(NamedTuple):
    """How a skill is trained and sampled, and how many of a plan's actions are taken."""

    learning: Learning
    executed: int
    temperature: float = 1.0


METHODS = {
    "GenPlan": SkillMethod(Learning("mask"), 2, 0.2),
    "cloning": SkillMethod(Learning("cloning"), 1, 0.4),
    "regression": SkillMethod(Learning("regression"), 1),
}


def run(
    demonstrations: Episodes,
    work: Path,
    frame: Frame,
    episodes: int,
    steps: int,
    seed: int,
    progress: Callable[[str], None],
) -> dict[str, Any]:
    """Measure each method at gym-pusht's goal and at the demonstrations'. Skills are kept in `work`."""
    examples, shown = training_set(demonstrations, frame), demonstrated_goal(demonstrations)
    goals = {"gym-pusht's goal": GOAL} | (
        {} if np.allclose(shown, GOAL) else {"the demonstrated goal": shown}
    )
    seeds, digest = range(_FIRST_TEST, _FIRST_TEST + episodes), crc32(b"".join(a.tobytes() for a in examples))
    results: dict[str, dict[str, Floats]] = {place: {} for place in goals}
    for name, method in METHODS.items():
        learning = replace(method.learning, steps=steps, seed=seed)
        path = work / f"{name}-{frame}-{crc32(repr(learning).encode(), digest):08x}.safetensors"
        if not path.exists():
            progress(f"{name}: training {path}")
            fit_skill(*examples, learning=learning).save(path)
        progress(f"{name}: playing")
        for place, goal in goals.items():
            results[place][name] = play(_policy(Skill.load(path), method, seed), seeds, goal, frame)
    settings = {
        "episodes": episodes,
        "demonstrations": len(demonstrations.ends),
        "frame": frame,
        "seed": seed,
    }
    return {
        "settings": settings,
        "goals": {
            place: {"pose": goals[place].tolist(), "methods": _figures(each)}
            for place, each in results.items()
        },
    }


def _policy(skill: Skill, method: SkillMethod, seed: int) -> Callable[[Floats], Floats]:
    rng = default_rng(seed)
    return lambda seen: skill.plan(seen, rng, method.temperature)[:, : method.executed]


def _figures(results: dict[str, Floats]) -> dict[str, Any]:
    """Each method's means, and how far GenPlan's final coverage is above it on the same episodes."""
    return {
        name: {
            "final_coverage": mean(rows[:, 0]),
            "genplan_lead": None if name == "GenPlan" else mean(results["GenPlan"][:, 0] - rows[:, 0]),
            "greatest_coverage": mean(rows[:, 1]),
            "covered": proportion(rows[:, 0] > _COVERED),
            "steps": mean(rows[:, 2]),
            "worst": float(rows[:, 0].min()),
        }
        for name, rows in results.items()
    }


_COLUMNS = {
    "final_coverage": ("final coverage", 1, "{0:.3f} ± {3:.3f}"),
    "genplan_lead": ("GenPlan's lead", 1, "{0:+.3f} ± {3:.3f}"),
    "greatest_coverage": ("greatest", 1, "{0:.3f}"),
    "covered": ("covered %", 100, "{:.0f} ({:.0f}-{:.0f})"),
    "steps": ("steps", 1, "{0:.0f} ± {3:.0f}"),
}


def table(report: dict[str, Any]) -> str:
    lines = []
    for place, goal in report["goals"].items():
        title = "{} ({:g}, {:g})".format(place, *goal["pose"])
        rows = [[title, *(column[0] for column in _COLUMNS.values()), "worst"]]
        for name, figures in goal["methods"].items():
            cells = (format_interval(figures[key], scale, form) for key, (_, scale, form) in _COLUMNS.items())
            rows.append([name, *cells, f"{figures['worst']:.2f}"])
        lines += [*align_columns(rows), ""]
    summary = (
        "{episodes} episodes, from {demonstrations} demonstrations in the {frame}'s frame; 95% intervals."
    )
    lines += summary.format(**report["settings"]), "GenPlan's authors report 0.73, and 0.70 for VQ-BeT."
    return "\n".join(lines)
