"""Encoding a task's steps, subgoals and states as the model's streams of tokens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from stride_ros.arrays import Bools, Ints
from stride_ros.tasks.domain import PICK, PLACE, Demonstration, State
from stride_ros.tasks.entities import AJAR, HAND, OPEN, SHUT
from stride_ros.tasks.flow import FREE, Network
from stride_ros.tasks.task import Task

HORIZON = 6
STEP, SUBGOAL_ENTITY, SUBGOAL_PLACE, STATE = range(4)
"""The streams: a step, the entity and the place of its subgoal, and then the state before it."""

Subgoal = tuple[int, str | None]
"""An entity, by its index in the state, and where it should be; None leaves that to the model."""


class TaskTokenizer:
    """Converts demonstrations and queries to tokens. Past a plan's end, each stream has its last value.

    Attributes:
        names: All that the tokens' meaning depends on. A model fits the tasks that have the same.
    """

    def __init__(self, task: Task) -> None:
        self.steps, self._objects = task.domain.steps, len(task.objects)
        self._domain, entities = task.domain, len(task.domain.entities)
        places = [*task.stations, HAND, OPEN, SHUT]
        self._places = {name: number for number, name in enumerate(places)} | {AJAR: len(places) - 1}
        self._ends = len(self.steps), entities, len(places)
        self.network = Network((1,), (*(end + 1 for end in self._ends), *[len(places)] * entities), HORIZON)
        self.names: dict[str, Any] = {
            "skills": list(task.skills),
            "objects": list(task.objects),
            "drawers": list(task.drawers),
            "stations": [f"{name} in {s.drawer}" if s.drawer else name for name, s in task.stations.items()],
        }

    def pins(self, state: State, subgoal: Subgoal | None) -> Ints:
        """The tokens of a plan of which only the first state is known, and perhaps the first subgoal."""
        plan = np.full((HORIZON, len(self.network.streams)), FREE)
        plan[0, STATE:] = [self._places[place] for place in state]
        if subgoal:
            plan[0, SUBGOAL_ENTITY:STATE] = subgoal[0], self._places[subgoal[1]] if subgoal[1] else FREE
        return plan

    def pin_patterns(self) -> list[Bools]:
        """The masks of known tokens that `pins` gives, about as often as it gives each."""
        state = (HAND,) * len(self._domain.entities)
        return [self.pins(state, subgoal) != FREE for subgoal in (None, (0, None), (0, HAND), (0, HAND))]

    def windows(self, demonstration: Demonstration) -> Ints:
        """Training examples: the (steps, horizon, streams) plans that begin at each step."""
        states = [[self._places[place] for place in state] for state in demonstration.states]
        subgoals = [
            (entity, self._places[place]) for entity, place in self._hindsight_subgoals(demonstration)
        ]
        rows = [
            [self.steps.index(step), *subgoal, *state]
            for step, subgoal, state in zip(demonstration.steps, subgoals, states, strict=False)
        ]
        rows += [[*self._ends, *states[-1]]] * HORIZON
        return np.array([rows[first : first + HORIZON] for first in range(len(demonstration.steps))])

    def _hindsight_subgoals(self, demonstration: Demonstration) -> Sequence[tuple[int, str]]:
        """Label each step with where the next object to be moved is left, or else with the drawer's end."""
        subgoals: list[tuple[int, str]] = []
        for step, before, after in reversed(
            [*zip(demonstration.steps, demonstration.states, demonstration.states[1:], strict=False)]
        ):
            entity = self._domain.moved_entity(before, step)
            on_the_way = subgoals and subgoals[-1][0] < self._objects and step.skill not in (PICK, PLACE)
            subgoals.append(
                subgoals[-1]
                if on_the_way or (subgoals and subgoals[-1][0] == entity)
                else (entity, after[entity])
            )
        return subgoals[::-1]
