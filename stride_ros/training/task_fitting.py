"""Teach a task's model its demonstrations."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from stride_ros.arrays import Floats, Ints
from stride_ros.tasks.domain import Demonstration, Step
from stride_ros.tasks.entities import HAND
from stride_ros.tasks.flow import Model, Variant
from stride_ros.tasks.proposals import empty_contexts
from stride_ros.tasks.task import Task
from stride_ros.tasks.tokens import TaskTokenizer
from stride_ros.training.flow_fitting import fit_flow

_VARIED = 20_000


def fit_task(
    task: Task,
    demonstrations: Sequence[Demonstration],
    steps: int,
    variant: Variant = "mask",
    seed: int = 0,
    seconds: float = float("inf"),
    checkpoint: Path | None = None,
    report: Callable[[float, float], None] = lambda share, loss: None,
) -> tuple[Model, Floats]:
    """`fit_flow` explains the other arguments and the result."""
    tokens = TaskTokenizer(task)
    random, copies = np.random.default_rng(seed), min(_VARIED, 4 * steps) // len(demonstrations) + 1
    windows = [
        tokens.windows(_varied(task, shown, random) if copy % 4 else shown).astype(np.int16)
        for shown in demonstrations
        for copy in range(copies)
    ]
    # A plan is mostly asked for from the beginning of a job, so those count twice.
    plans = np.concatenate([*windows, *(each[:1] for each in windows)])

    def draw(rng: Generator, count: int) -> tuple[Ints, Ints]:
        return empty_contexts(count), plans[rng.integers(len(plans), size=count)].astype(int)

    notes = tokens.names | {"demonstrations": hashlib.sha256(plans.tobytes()).hexdigest()[:16]}
    return fit_flow(
        tokens.network,
        draw,
        steps,
        variant,
        seed=seed,
        seconds=seconds,
        checkpoint=checkpoint,
        report=report,
        notes=notes,
        pins=tokens.pin_patterns(),
    )


def _varied(task: Task, shown: Demonstration, rng: Generator) -> Demonstration:
    """The same job with the bystanders elsewhere, and half the time done to another object.

    Without this, the model tells its few demonstrations apart by the bystanders, and ignores the goal.
    """
    names, first = list(task.objects), shown.states[0]
    still = [n for n in range(len(names)) if all(state[n] == first[n] != HAND for state in shown.states)]
    taken = {place for state in shown.states for n, place in enumerate(state) if n not in still}
    free = rng.permutation([name for name in task.stations if name not in taken]).tolist()
    scattered = dict(zip(still, free, strict=False))
    order = rng.permutation(len(names)).tolist() if rng.random() < 0.5 else range(len(names))
    renamed = {names[old]: name for name, old in zip(names, order, strict=True)}
    states = [(*(scattered.get(n, state[n]) for n in order), *state[len(names) :]) for state in shown.states]
    return Demonstration(states, [Step(skill, renamed.get(target, target)) for skill, target in shown.steps])
