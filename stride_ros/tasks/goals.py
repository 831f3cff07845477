"""What a task should end with."""

from __future__ import annotations

from collections.abc import Collection
from copy import copy

from stride_ros.errors import ImpossibleGoal
from stride_ros.tasks.parts import HAND
from stride_ros.tasks.skills import State
from stride_ros.tasks.task import Task
from stride_ros.tasks.words import Wishes


class TaskGoal:
    """Things that it does not name may end anywhere, but not in the hand.

    Attributes:
        places: By a thing's number in the state, the places that would do.
    """

    def __init__(self, task: Task, wishes: Wishes) -> None:
        named, self._objects = task.words.wishes(wishes), len(task.objects)
        self.places = {task.rules.index[name]: named[name] for name in task.rules.things if name in named}
        for places in named.values():
            crowd = [name for name in task.objects if name in named and named[name] <= places]
            if len(crowd) > len(places):
                raise ImpossibleGoal(f"{', '.join(crowd)} cannot all be at {' or '.join(sorted(places))}")

    def without(self, things: Collection[int]) -> TaskGoal:
        rest = copy(self)
        rest.places = {number: places for number, places in self.places.items() if number not in things}
        return rest

    def unmet(self, state: State) -> list[int]:
        return [number for number, places in self.places.items() if state[number] not in places]

    def distance(self, state: State) -> int:
        """The steps that are left if nothing is in the way: 0 once the goal is met."""
        steps = int(HAND in state and state.index(HAND) not in self.places)
        for number in self.unmet(state):
            steps += 2 if number < self._objects and HAND not in (state[number], *self.places[number]) else 1
        return steps
