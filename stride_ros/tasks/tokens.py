"""A task's steps, goals and states as the model's streams of tokens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from stride_ros.arrays import Bools, Ints
from stride_ros.tasks.demonstrations import Demonstration
from stride_ros.tasks.flow import FREE, Network
from stride_ros.tasks.parts import AJAR, HAND, OPEN, SHUT
from stride_ros.tasks.skills import PICK, PLACE, State
from stride_ros.tasks.task import Task

HORIZON = 6
TRAINING_STEPS = 3000
STEP, THING, PLACE_WANTED, STATE = range(4)
"""The streams: a step, the thing and the place of its goal, and from there on the state before it."""

Aim = tuple[int, str | None]
"""One thing, by its number in the state, and where it should be; None leaves that to the model."""


class Tokens:
    """Past a plan's end, the step and the goal each take their stream's last value.

    Attributes:
        names: All that the tokens' meaning depends on. A model fits the tasks that have the same.
    """

    def __init__(self, task: Task) -> None:
        self.steps, self._objects = task.rules.steps, len(task.objects)
        self._rules, things = task.rules, len(task.rules.things)
        places = [*task.stations, HAND, OPEN, SHUT]
        self._places = {name: number for number, name in enumerate(places)} | {AJAR: len(places) - 1}
        self._ends = len(self.steps), things, len(places)
        self.network = Network((1,), (*(end + 1 for end in self._ends), *[len(places)] * things), HORIZON)
        self.names: dict[str, Any] = {
            "skills": list(task.skills),
            "objects": list(task.objects),
            "drawers": list(task.drawers),
            "stations": [f"{name} in {s.drawer}" if s.drawer else name for name, s in task.stations.items()],
        }

    def pins(self, state: State, aim: Aim | None) -> Ints:
        """A plan of which only the first state is known, and perhaps the first goal."""
        plan = np.full((HORIZON, len(self.network.streams)), FREE)
        plan[0, STATE:] = [self._places[place] for place in state]
        if aim:
            plan[0, THING:STATE] = aim[0], self._places[aim[1]] if aim[1] else FREE
        return plan

    def patterns(self) -> list[Bools]:
        """What `pins` pins, about as often as it does."""
        state = (HAND,) * len(self._rules.things)
        return [self.pins(state, aim) != FREE for aim in (None, (0, None), (0, HAND), (0, HAND))]

    def windows(self, shown: Demonstration) -> Ints:
        """The (steps, horizon, streams) plans that begin at each step."""
        states = [[self._places[place] for place in state] for state in shown.states]
        aims = [(thing, self._places[place]) for thing, place in self._in_hindsight(shown)]
        rows = [
            [self.steps.index(step), *aim, *state]
            for step, aim, state in zip(shown.steps, aims, states, strict=False)
        ]
        rows += [[*self._ends, *states[-1]]] * HORIZON
        return np.array([rows[first : first + HORIZON] for first in range(len(shown.steps))])

    def _in_hindsight(self, shown: Demonstration) -> Sequence[tuple[int, str]]:
        """Each step's goal: where the next object to be moved is left; after the last, the drawer's end."""
        aims: list[tuple[int, str]] = []
        for step, before, after in reversed(
            [*zip(shown.steps, shown.states, shown.states[1:], strict=False)]
        ):
            thing = self._rules.moved(before, step)
            on_the_way = aims and aims[-1][0] < self._objects and step.skill not in (PICK, PLACE)
            aims.append(aims[-1] if on_the_way or (aims and aims[-1][0] == thing) else (thing, after[thing]))
        return aims[::-1]
