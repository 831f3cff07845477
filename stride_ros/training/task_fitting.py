"""Trains a task's model on its demonstrations."""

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

_MOST_AUGMENTED = 20_000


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
    random, copies = np.random.default_rng(seed), min(_MOST_AUGMENTED, 4 * steps) // len(demonstrations) + 1
    windows = [
        tokens.windows(_augmented(task, demonstration, random) if copy % 4 else demonstration).astype(
            np.int16
        )
        for demonstration in demonstrations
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


def _augmented(task: Task, demonstration: Demonstration, rng: Generator) -> Demonstration:
    """The demonstration with the unmoved objects elsewhere, and half the time with the objects permuted.

    Without this, the model tells its few demonstrations apart by the unmoved objects, and ignores the goal.
    """
    names, first = list(task.objects), demonstration.states[0]
    unmoved = [
        n for n in range(len(names)) if all(state[n] == first[n] != HAND for state in demonstration.states)
    ]
    taken = {place for state in demonstration.states for n, place in enumerate(state) if n not in unmoved}
    free = rng.permutation([name for name in task.stations if name not in taken]).tolist()
    scattered = dict(zip(unmoved, free, strict=False))
    order = rng.permutation(len(names)).tolist() if rng.random() < 0.5 else range(len(names))
    renamed = {names[old]: name for name, old in zip(names, order, strict=True)}
    states = [
        (*(scattered.get(n, state[n]) for n in order), *state[len(names) :]) for state in demonstration.states
    ]
    return Demonstration(
        states, [Step(skill, renamed.get(target, target)) for skill, target in demonstration.steps]
    )
