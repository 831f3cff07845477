"""Join the model's short plans into a long one, in imagination only."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

from numpy.random import Generator

from stride_ros.tasks.checks import Checks, Route
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.proposals import Proposer
from stride_ros.tasks.skills import PLACE, State, Step
from stride_ros.tasks.tokens import Aim

BATCH = 16

_GREED = 3.0  # steps taken that one step less to go is worth
_BOREDOM = 3.0  # steps that each batch drawn from a state counts against it
_AIMLESS = 0.25, 0.75  # the share of plans that make up their own goal: in a state's first batch, and later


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
        self._batches = Counter[State]()
        self._energy: dict[State, float] = {start: 0.0}
        self.samples = 0

    def route(self, most_samples: int, look_up: Callable[[], None]) -> Route | None:
        """Draw from the most promising state until one meets the goal. `look_up` may raise, to stop."""
        while True:
            look_up()
            merits = []
            for state, route in breadth_first(self._checks, self._start, self._proposed.__getitem__):
                if not (distance := self._goal.distance(state)):
                    return self._shortened(route)
                cost = len(route) + _GREED * distance + _BOREDOM * self._batches[state]
                merits.append((cost, self._energy[state], state))
            best = next((state for *_, state in sorted(merits) if self._checks.allowed(state)), None)
            if best is None or self.samples >= most_samples:
                return None
            self._draw(best, min(BATCH, most_samples - self.samples))

    def _draw(self, state: State, count: int) -> None:
        unmet = self._goal.unmet(state)
        aimed = count - round(count * _AIMLESS[self._batches[state] > 0]) if unmet else 0
        aims = [
            self._aim(state, unmet[(self._batches[state] + n) % len(unmet)]) if n < aimed else None
            for n in range(count)
        ]
        for energy, steps in self._proposer.propose(state, aims, self._checks.allowed(state), self._rng):
            states = self._checks.walk(state, steps)
            for before, step, after in zip(states, steps, states[1:], strict=False):
                if step not in self._proposed[before]:
                    self._proposed[before].append(step)
                self._proposed.setdefault(after, [])
                self._energy[after] = min(energy, self._energy.get(after, energy))
        self._batches[state] += 1
        self.samples += count

    def _aim(self, state: State, thing: int) -> Aim:
        places = sorted(self._goal.places[thing].difference(state) or self._goal.places[thing])
        return thing, places[self._rng.integers(len(places))]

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
