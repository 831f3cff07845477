"""Short plans from a task's learned model."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from stride_ros.arrays import Ints
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.documents import FilePath
from stride_ros.tasks.flow import Model
from stride_ros.tasks.skills import State, Step
from stride_ros.tasks.task import Task
from stride_ros.tasks.tokens import HORIZON, STEP, Aim, Tokens

_TEMPERATURE = 0.6  # Below 1, since a fifth of the demonstrations may have needless steps.


class Query(NamedTuple):
    """Asks for a plan from `state`. With no aim, the plan makes up its own.

    Attributes:
        allowed: The first steps that would pass the checks.
        probing: Whether another will do too, since its refusal shows what is in the aim's way.
    """

    state: State
    aim: Aim | None
    allowed: Sequence[Step]
    probing: bool


class Proposal(NamedTuple):
    """The lower the energy, the more the steps are like the demonstrations'."""

    energy: float
    steps: Sequence[Step]


@runtime_checkable
class Proposer(Protocol):
    def propose(self, queries: Sequence[Query], rng: Generator) -> list[Proposal]:
        """One for each query."""


class TaskModel:
    """A model together with the task that it was trained for. `source` begins any error."""

    def __init__(self, task: Task, model: Model, source: object = "the model") -> None:
        self._tokens, self._model = Tokens(task), model
        for key, names in self._tokens.names.items():
            if (known := model.notes.get(key)) != names:
                theirs = ", ".join(map(str, known)) if isinstance(known, list) and known else "none"
                raise InvalidInput(
                    f"{source}: was trained for another task: its {key} are {theirs}, and those of"
                    f" {task.path} are {', '.join(names) or 'none'}; train one with `stride train`"
                )
        ours, network = self._tokens.network, model.network
        if (network.features, network.streams, network.horizon) != (
            ours.features,
            ours.streams,
            ours.horizon,
        ):
            raise InvalidInput(f"{source}: does not have the tokens of this task; train it again")

    @classmethod
    def load(cls, task: Task, path: FilePath | None = None) -> TaskModel:
        """By default, the task's own."""
        if path is None and not own_model(task).exists():
            raise InvalidInput(
                f"{own_model(task)}: does not exist;"
                f" make it with `stride train {task.path} --demonstrations FILE`"
            )
        path = own_model(task) if path is None else path
        return cls(task, Model.load(path), path)

    def propose(self, queries: Sequence[Query], rng: Generator) -> list[Proposal]:
        steps, contexts = self._tokens.steps, no_contexts(len(queries))
        pinned = np.array([self._tokens.pins(query.state, query.aim) for query in queries])
        banned = np.zeros((len(queries), HORIZON, len(steps) + 1), bool)
        banned[:, 0] = [[*(not (q.probing or step in q.allowed) for step in steps), True] for q in queries]
        plans = self._model.sample(contexts, rng, 1, pinned, {STEP: banned}, temperature=_TEMPERATURE)
        energies = self._model.energy(contexts, plans, pinned)[:, 0].tolist()
        return [
            Proposal(energy, spelt(steps, row))
            for energy, row in zip(energies, plans[:, 0, :, STEP], strict=True)
        ]


def spelt(steps: Sequence[Step], tokens: Ints) -> list[Step]:
    """The steps that tokens stand for, up to the first that ends the plan."""
    return [steps[token] for token in takewhile(len(steps).__gt__, tokens.tolist())]


def no_contexts(count: int) -> Ints:
    """All that the model is told is in the plan's pinned tokens."""
    return np.zeros((count, 1, 1), int)


def own_model(task: Task) -> Path:
    return task.path.with_suffix(".safetensors")
