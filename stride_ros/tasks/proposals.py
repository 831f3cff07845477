"""Short plans that a task's learned model proposes to the search."""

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
from stride_ros.tasks.domain import State, Step
from stride_ros.tasks.flow import Model
from stride_ros.tasks.task import Task
from stride_ros.tasks.tokens import HORIZON, STEP, Subgoal, TaskTokenizer

_TEMPERATURE = 0.6  # Below 1, since a fifth of the demonstrations may have needless steps.


class Query(NamedTuple):
    """A request for a short plan from `state`. With no subgoal, the model chooses its own.

    Attributes:
        allowed: The steps that can be taken in that state.
        may_be_blocked: Whether the first step may be another, whose violation then shows what is in the way.
    """

    state: State
    subgoal: Subgoal | None
    allowed: Sequence[Step]
    may_be_blocked: bool


class Proposal(NamedTuple):
    """A short plan. The lower its energy, the more its steps are like the demonstrations'."""

    energy: float
    steps: Sequence[Step]


@runtime_checkable
class Proposer(Protocol):
    """Whatever proposes steps: a trained model, or a baseline."""

    def propose(self, queries: Sequence[Query], rng: Generator) -> list[Proposal]:
        """One for each query."""


class TaskModel:
    """A trained model, checked against the task that it proposes steps for. `source` names it in errors."""

    def __init__(self, task: Task, model: Model, source: object = "the model") -> None:
        self._tokens, self._model = TaskTokenizer(task), model
        for key, names in self._tokens.names.items():
            if (known := model.notes.get(key)) != names:
                theirs = ", ".join(map(str, known)) if isinstance(known, list) and known else "none"
                raise InvalidInput(
                    f"{source}: was trained for another task: its {key} are {theirs}, and those of"
                    f" {task.path} are {', '.join(names) or 'none'}; train one with `stride train`"
                )
        ours, network = self._tokens.network, model.network
        if any(vars(network).get(size) != vars(ours)[size] for size in ("features", "streams", "horizon")):
            raise InvalidInput(f"{source}: does not have the tokens of this task; train it again")

    @classmethod
    def load(cls, task: Task, path: FilePath | None = None) -> TaskModel:
        """Read a model's file, by default the one beside the task's."""
        if path is None and not default_model_path(task).exists():
            raise InvalidInput(
                f"{default_model_path(task)}: does not exist;"
                f" make it with `stride train {task.path} --demonstrations FILE`"
            )
        path = default_model_path(task) if path is None else path
        return cls(task, Model.load(path), path)

    def propose(self, queries: Sequence[Query], rng: Generator) -> list[Proposal]:
        steps, contexts = self._tokens.steps, empty_contexts(len(queries))
        pinned = np.array([self._tokens.pins(query.state, query.subgoal) for query in queries])
        banned = np.zeros((len(queries), HORIZON, len(steps) + 1), bool)
        banned[:, 0] = [
            [*(not (q.may_be_blocked or step in q.allowed) for step in steps), True] for q in queries
        ]
        plans = self._model.sample(contexts, rng, 1, pinned, {STEP: banned}, temperature=_TEMPERATURE)
        energies = self._model.energy(contexts, plans, pinned)[:, 0].tolist()
        return [
            Proposal(energy, decode_steps(steps, row))
            for energy, row in zip(energies, plans[:, 0, :, STEP], strict=True)
        ]


def decode_steps(steps: Sequence[Step], tokens: Ints) -> list[Step]:
    """The steps that tokens stand for, up to the first that ends the plan."""
    return [steps[token] for token in takewhile(len(steps).__gt__, tokens.tolist())]


def empty_contexts(count: int) -> Ints:
    """Contexts that say nothing: a task model gets its state and subgoal as pinned tokens."""
    return np.zeros((count, 1, 1), int)


def default_model_path(task: Task) -> Path:
    """Where a task's own model is kept."""
    return task.path.with_suffix(".safetensors")
