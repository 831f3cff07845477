"""The goal of a task, as a condition on the symbolic state."""

from __future__ import annotations

from collections.abc import Collection
from copy import copy

from stride_ros.errors import ImpossibleGoal
from stride_ros.tasks.domain import State
from stride_ros.tasks.entities import HAND
from stride_ros.tasks.task import Task
from stride_ros.tasks.vocabulary import StateDescription


class TaskGoal:
    """Where objects and drawers should end. What it does not name may end anywhere but in the hand.

    Attributes:
        places: By an entity's index in the state, the places that satisfy the goal.
    """

    def __init__(self, task: Task, description: StateDescription) -> None:
        named, self._objects = task.vocabulary.parse_state(description), len(task.objects)
        self.places = {task.domain.index[name]: named[name] for name in task.domain.entities if name in named}
        for places in named.values():
            crowd = [name for name in task.objects if name in named and named[name] <= places]
            if len(crowd) > len(places):
                raise ImpossibleGoal(f"{', '.join(crowd)} cannot all be at {' or '.join(sorted(places))}")

    def without(self, entities: Collection[int]) -> TaskGoal:
        """The goal with no condition on these entities."""
        rest = copy(self)
        rest.places = {number: places for number, places in self.places.items() if number not in entities}
        return rest

    def unmet(self, state: State) -> list[int]:
        """The entities that are not yet where the goal wants them."""
        return [number for number, places in self.places.items() if state[number] not in places]

    def distance(self, state: State) -> int:
        """A lower bound on the steps that are left, as if nothing were in the way. It is 0 at the goal."""
        steps = int(HAND in state and state.index(HAND) not in self.places)
        for number in self.unmet(state):
            steps += 2 if number < self._objects and HAND not in (state[number], *self.places[number]) else 1
        return steps
