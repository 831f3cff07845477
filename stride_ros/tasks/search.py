"""Join the model's short plans into a long one, in imagination only."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from heapq import nsmallest
from itertools import combinations
from typing import NamedTuple

from numpy.random import Generator

from stride_ros.tasks.checks import Checks, Route
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.parts import HAND
from stride_ros.tasks.proposals import Proposal, Proposer, Query
from stride_ros.tasks.skills import PLACE, State, Step

BATCH = 4

# A question's cost is counted in steps taken. These are what else adds to it.
_GREED = 3.0  # each step that is left to take
_BOREDOM = 4.0  # each time that it has been asked
_AIMLESS = 4.0  # having no aim


class _Question(NamedTuple):
    """How to go on from a state: with a `thing` to its goal, or else `aside`; or with no aim at all."""

    state: State
    thing: int | None
    aside: bool = False


def breadth_first(
    checks: Checks, start: State, steps: Callable[[State], Iterable[Step]]
) -> Iterator[tuple[State, Route]]:
    """Each state that allowed `steps` lead to, with a shortest route, the nearest first."""
    seen, waiting = {start}, deque[tuple[State, Route]]([(start, ())])
    while waiting:
        state, route = waiting.popleft()
        yield state, route
        for step in steps(state):
            if (
                not checks.objection(state, step)
                and (after := checks.task.rules.after(state, step)) not in seen
            ):
                seen.add(after)
                waiting.append((after, (*route, step)))


class Exploration:
    """Only steps that the model has proposed are followed. They are kept when a ban calls for a new route.

    Attributes:
        samples: The plans drawn so far.
    """

    def __init__(
        self, checks: Checks, start: State, goal: TaskGoal, proposer: Proposer, rng: Generator
    ) -> None:
        self._checks, self._start, self._goal, self._proposer, self._rng = checks, start, goal, proposer, rng
        self._proposed: dict[State, list[Step]] = {start: []}
        self._energy: dict[State, float] = {start: 0.0}
        self._asked = Counter[_Question]()
        # Questions that follow from a refusal: their cost, and the questions that they interrupt.
        self._pressing: dict[_Question, tuple[float, tuple[_Question, ...]]] = {}
        self.samples = 0

    def route(self, most_samples: int, look_up: Callable[[], None]) -> Route | None:
        """Ask the cheapest questions until a state meets the goal. `look_up` may raise, to stop."""
        while True:
            look_up()
            costs: dict[_Question, float] = {}
            for state, route in breadth_first(self._checks, self._start, self._proposed.__getitem__):
                if not (distance := self._goal.distance(state)):
                    return self._shortened(route)
                for question in self._questions(state):
                    costs[question] = len(route) + _GREED * distance + _AIMLESS * (question.thing is None)
            for question, (cost, _) in self._pressing.items():
                if _Question(question.state, None) in costs:
                    costs[question] = min(cost, costs.get(question, cost))
            if not costs or self.samples >= most_samples:
                return None
            count = min(BATCH, most_samples - self.samples)
            ranks = {
                q: (cost + _BOREDOM * self._asked[q], self._energy[q.state]) for q, cost in costs.items()
            }
            best = nsmallest(count, ranks, ranks.__getitem__)
            queries = [self._query(question) for question in best]
            for question, proposal in zip(best, self._proposer.propose(queries, self._rng), strict=True):
                self._follow(question, costs[question], proposal)
            self._asked.update(best)
            self.samples += len(best)

    def _questions(self, state: State) -> list[_Question]:
        """What is in the hand has to be seen to first."""
        unmet = self._goal.unmet(state)
        if HAND in state:
            aimed = [_Question(state, held := state.index(HAND), held not in unmet)]
        else:
            aimed = [_Question(state, thing) for thing in unmet]
        return [*aimed, _Question(state, None)] if self._checks.allowed(state) else []

    def _query(self, question: _Question) -> Query:
        (state, thing, aside), allowed = question, self._checks.allowed(question.state)
        if thing is None:
            return Query(state, None, allowed, False)
        place = None
        if not aside:
            places = sorted(self._goal.places[thing].difference(state) or self._goal.places[thing])
            place = places[self._rng.integers(len(places))]
        return Query(state, (thing, place), allowed, not self._asked[question])

    def _follow(self, question: _Question, cost: float, proposal: Proposal) -> None:
        """Keep the steps that pass the checks. If a thing stops the next, ask how to move that aside."""
        states = self._checks.walk(question.state, proposal.steps)
        for before, step, after in zip(states, proposal.steps, states[1:], strict=False):
            if step not in self._proposed[before]:
                self._proposed[before].append(step)
            self._proposed.setdefault(after, [])
            self._energy[after] = min(proposal.energy, self._energy.get(after, proposal.energy))
        if (thing := question.thing) is None:
            return
        last = next((state for state in states[::-1] if HAND not in state), states[-1])
        waiting = self._pressing.get(question, (cost, ()))[1]
        if last[thing] != question.state[thing]:
            if waiting and (waiting[-1].aside or waiting[-1].thing in self._goal.unmet(last)):
                self._pressing.setdefault(waiting[-1]._replace(state=last), (cost, waiting[:-1]))
            return
        refused = proposal.steps[len(states) - 1 : len(states)] if HAND not in last else ()
        for other in self._checks.in_the_way(states[-1], refused[0]) if refused else ():
            self._pressing.setdefault(_Question(last, other, True), (cost, (*waiting, question)))

    def _shortened(self, route: Route) -> Route:
        for shorter in _shortcuts(route):
            states = self._checks.walk(self._start, shorter)
            if len(states) > len(shorter) and not self._goal.distance(states[-1]):
                return self._shortened(shorter)
        return route


def _shortcuts(route: Route) -> Iterator[Route]:
    """The route less any step, less any two, or with a pick and its place done by an earlier place."""
    for i in range(len(route)):
        yield route[:i] + route[i + 1 :]
    for i, j in combinations(range(len(route)), 2):
        yield route[:i] + route[i + 1 : j] + route[j + 1 :]
        if route[i].skill == route[j].skill == PLACE:
            yield (*route[:i], route[j], *route[i + 1 : j - 1], *route[j + 1 :])
