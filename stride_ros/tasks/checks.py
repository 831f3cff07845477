"""Which steps are worth trying in a state, by all that one plan has found out so far."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from stride_ros.tasks.obstruction import Obstruction
from stride_ros.tasks.parts import HAND, OPEN
from stride_ros.tasks.skills import PICK, PLACE, State, Step
from stride_ros.tasks.task import Task

Route = tuple[Step, ...]


class Checks:
    """The skills' own sense, then the hand's room, then the steps that the arm has failed at."""

    def __init__(self, task: Task, obstruction: Obstruction) -> None:
        self.task, self._rules, self._obstruction = task, task.rules, cache(obstruction.find)
        self._bans: dict[Step, dict[State, str]] = {}
        self._allowed: dict[State, list[Step]] = {}

    def objection(self, state: State, step: Step) -> str:
        """Why the step cannot be taken, or nothing."""
        if cause := self._rules.objection(state, step) or self._obstruction(state, step):
            return cause
        for pattern, cause in self._bans.get(step, {}).items():
            if all(wanted in ("", place) for wanted, place in zip(pattern, state, strict=True)):
                return cause
        return ""

    def allowed(self, state: State) -> list[Step]:
        if state not in self._allowed:
            self._allowed[state] = [
                step for step in self._rules.sensible(state) if not self.objection(state, step)
            ]
        return self._allowed[state]

    def in_the_way(self, state: State, step: Step) -> list[int]:
        """The things that a refusal hangs on: it changes with that object gone, or that drawer open."""
        cause, objects = self.objection(state, step), len(self.task.objects)
        others = [
            n for n, place in enumerate(state) if place != HAND and self._rules.things[n] != step.target
        ]
        changed = {n: (*state[:n], "" if n < objects else OPEN, *state[n + 1 :]) for n in others}
        return [n for n, other in changed.items() if self.objection(other, step) != cause]

    def ban(self, state: State, step: Step, cause: str) -> None:
        """It holds wherever the objects are that have no place in this state."""
        self._bans.setdefault(step, {})[state] = cause
        self._allowed.clear()

    def alone(self, state: State, step: Step) -> State:
        """The state with no place for the objects that the step does not move."""
        task, rules = self.task, self._rules
        own = (
            [rules.things[rules.moved(state, step)]]
            if step.skill in (PICK, PLACE)
            else task.contents(state, step.target)
        )
        return tuple(
            place * (name in own or name in task.drawers)
            for name, place in zip(rules.things, state, strict=True)
        )

    def walk(self, state: State, steps: Iterable[Step]) -> list[State]:
        """The states on the way, from the first, until a step cannot be taken."""
        states = [state]
        for step in steps:
            if self.objection(states[-1], step):
                break
            states.append(self._rules.after(states[-1], step))
        return states
