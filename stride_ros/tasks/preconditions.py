"""Which steps can be taken in a state, by all that is known so far about one planning problem."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from stride_ros.tasks.domain import PICK, PLACE, State, Step
from stride_ros.tasks.entities import HAND, OPEN
from stride_ros.tasks.obstruction import ObstructionCheck
from stride_ros.tasks.task import Task

Skeleton = tuple[Step, ...]
"""A sequence of steps whose motions are yet to be planned."""


class Preconditions:
    """Checks steps, the cheapest test first.

    A step must meet the domain's rules, must leave room for the hand, and must not have been banned by the
    feasibility check.
    """

    def __init__(self, task: Task, obstruction: ObstructionCheck) -> None:
        self.task, self._domain, self._find_obstruction = task, task.domain, cache(obstruction.find)
        self._bans: dict[Step, dict[State, str]] = {}
        self._allowed: dict[State, list[Step]] = {}

    def violation(self, state: State, step: Step) -> str:
        """Why the step cannot be taken, in words, or "" if it can."""
        if cause := self._domain.violation(state, step) or self._find_obstruction(state, step):
            return cause
        for pattern, cause in self._bans.get(step, {}).items():
            if all(wanted in ("", place) for wanted, place in zip(pattern, state, strict=True)):
                return cause
        return ""

    def allowed(self, state: State) -> list[Step]:
        """Every step that can be taken in a state."""
        if state not in self._allowed:
            self._allowed[state] = [
                step for step in self._domain.candidates(state) if not self.violation(state, step)
            ]
        return self._allowed[state]

    def blockers(self, state: State, step: Step) -> list[int]:
        """What blocks a step: its violation changes with that object gone, or that drawer open."""
        cause, objects = self.violation(state, step), len(self.task.objects)
        others = [
            n for n, place in enumerate(state) if place != HAND and self._domain.entities[n] != step.target
        ]
        changed = {n: (*state[:n], "" if n < objects else OPEN, *state[n + 1 :]) for n in others}
        return [n for n, other in changed.items() if self.violation(other, step) != cause]

    def ban(self, state: State, step: Step, cause: str) -> None:
        """Forbid the step in every state that matches this one, in which a place of "" matches any."""
        self._bans.setdefault(step, {})[state] = cause
        self._allowed.clear()

    def without_bystanders(self, state: State, step: Step) -> State:
        """The state with a place of "" for each object that the step does not move."""
        task, domain = self.task, self._domain
        own = (
            [domain.entities[domain.moved_entity(state, step)]]
            if step.skill in (PICK, PLACE)
            else task.contents(state, step.target)
        )
        return tuple(
            place * (name in own or name in task.drawers)
            for name, place in zip(domain.entities, state, strict=True)
        )

    def rollout(self, state: State, steps: Iterable[Step]) -> list[State]:
        """The states that the steps pass through, the first included, until a step cannot be taken."""
        states = [state]
        for step in steps:
            if self.violation(states[-1], step):
                break
            states.append(self._domain.successor(states[-1], step))
        return states
