"""Teach a task's model its demonstrations."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from stride_ros.arrays import Floats, Ints
from stride_ros.tasks.demonstrations import Demonstration
from stride_ros.tasks.flow import Model, Variant
from stride_ros.tasks.proposals import no_contexts
from stride_ros.tasks.task import Task
from stride_ros.tasks.tokens import Tokens
from stride_ros.training.flow_fitting import fit_flow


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
    tokens = Tokens(task)
    windows = [tokens.windows(shown) for shown in demonstrations]
    # A plan is mostly asked for from the beginning of a job, so those count twice.
    plans = np.concatenate([*windows, *(each[:1] for each in windows)])

    def draw(rng: Generator, count: int) -> tuple[Ints, Ints]:
        return no_contexts(count), plans[rng.integers(len(plans), size=count)]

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
        pins=tokens.patterns(),
    )
