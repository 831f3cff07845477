"""Demonstrations of one object at a time, and goals that none of them contains."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from numpy.random import Generator

from stride_ros.errors import ImpossibleGoal
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.tasks.astar import shortest_skeleton
from stride_ros.tasks.domain import CLOSE, PICK, PLACE, Demonstration, State, Step
from stride_ros.tasks.entities import OPEN, SHUT
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.obstruction import ObstructionCheck
from stride_ros.tasks.preconditions import Preconditions
from stride_ros.tasks.task import Task

T = TypeVar("T")

LONGEST_DEMONSTRATION = 6


class Episode(NamedTuple):
    """A start, a goal, and the number of steps in a `shortest` plan between them."""

    start: State
    goal: dict[str, str]
    shortest: int


class ProblemGenerator:
    """Generates demonstrations and test episodes for a task with one drawer."""

    def __init__(self, task: Task, hand: GripperModel) -> None:
        self._task, (self._drawer,) = task, task.drawers
        self._checks = Preconditions(task, ObstructionCheck(task, hand, task.scene, task.initial_state))
        self._open, self._close = Step(OPEN, self._drawer), Step(CLOSE, self._drawer)

    def demonstrations(self, count: int, rng: Generator) -> list[Demonstration]:
        """Every fifth has two needless steps. None moves a second object, so none clears the way."""
        found: list[Demonstration] = []
        while len(found) < count:
            start, steps = self._job(rng, needless=len(found) % 5 == 4)
            if len(states := self._checks.rollout(start, steps)) > len(steps):
                found.append(Demonstration(states, steps))
        return found

    def episode(self, rng: Generator) -> Episode:
        """Two to four objects to move: one into or out of the shut drawer, and one that is blocked."""
        task = self._task
        while True:
            start, end = self._state(rng, SHUT), self._state(rng, SHUT)
            named = rng.permutation(len(task.objects))[: rng.integers(2, 5)].tolist()
            ends = [place for n in named for place in (start[n], end[n])]
            if any(start[n] == end[n] for n in named) or all(
                task.domain.is_accessible(start, place) for place in ends
            ):
                continue
            opened = task.domain.successor(start, self._open)
            if not any(self._checks.violation(opened, Step(PICK, task.domain.entities[n])) for n in named):
                continue
            # Any place in the drawer will do.
            goal = {task.domain.entities[n]: task.stations[end[n]].drawer or end[n] for n in named} | {
                self._drawer: SHUT
            }
            wanted = TaskGoal(task, goal)
            if len(wanted.unmet(start)) < len(named):
                continue
            try:
                shortest = len(shortest_skeleton(self._checks, start, wanted, lambda: None))
            except ImpossibleGoal:
                continue
            if shortest > LONGEST_DEMONSTRATION:
                return Episode(start, goal, shortest)

    def _state(self, rng: Generator, drawer: str) -> State:
        """A random state in which nothing would keep the drawer from shutting."""
        while True:
            places = rng.permutation(list(self._task.stations))[: len(self._task.objects)].tolist()
            if not self._checks.violation((*places, OPEN), self._close):
                return (*places, drawer)

    def _job(self, rng: Generator, needless: bool) -> tuple[State, list[Step]]:
        """Move an object, opening the drawer if it takes that, and then perhaps closing it; or only that."""
        task, start = self._task, self._state(rng, any_of(rng, (OPEN, SHUT)))
        there_and_back = [self._open, self._close][:: 1 if start[-1] == SHUT else -1]
        if rng.random() < 0.1:
            return start, there_and_back * needless + there_and_back[:1]
        pick = Step(PICK, any_of(rng, list(task.objects)))
        free = [name for name in task.stations if name not in start]
        stops = [any_of(rng, free)]
        detour = needless and rng.random() < 0.5
        if detour:
            stops.insert(0, any_of(rng, [name for name in free if name != stops[0]]))
        inside = any(task.stations[name].drawer for name in (task.domain.station(start, pick), *stops))
        steps = there_and_back * (needless and not detour) + [self._open] * (inside and start[-1] == SHUT)
        steps += [step for stop in stops for step in (pick, Step(PLACE, stop))]
        return start, steps + [self._close] * (inside and rng.random() < 0.5)


def any_of(rng: Generator, choices: Sequence[T]) -> T:
    return choices[int(rng.integers(len(choices)))]
