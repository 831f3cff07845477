"""Best-first search over symbolic states, in which a learned model proposes the steps to try."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from heapq import nsmallest
from itertools import combinations
from typing import NamedTuple

from numpy.random import Generator

from stride_ros.tasks.domain import PLACE, State, Step
from stride_ros.tasks.entities import HAND
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.preconditions import Preconditions, Skeleton
from stride_ros.tasks.proposals import Proposal, Proposer, Query

BATCH = 4

# An expansion costs the number of steps taken so far, plus these.
_HEURISTIC_WEIGHT = 3.0  # for each step that is left
_REPEAT_PENALTY = 4.0  # for each time that it has been tried
_NO_SUBGOAL_PENALTY = 4.0  # if it has no subgoal


class _Expansion(NamedTuple):
    """A request for steps from a state: to take an entity to its goal, or `aside`; or with no subgoal."""

    state: State
    entity: int | None
    aside: bool = False


def breadth_first(
    preconditions: Preconditions, start: State, steps: Callable[[State], Iterable[Step]]
) -> Iterator[tuple[State, Skeleton]]:
    """Each state that the allowed `steps` lead to, with a shortest skeleton, the nearest first."""
    seen, waiting = {start}, deque[tuple[State, Skeleton]]([(start, ())])
    while waiting:
        state, skeleton = waiting.popleft()
        yield state, skeleton
        for step in steps(state):
            if (
                not preconditions.violation(state, step)
                and (after := preconditions.task.domain.successor(state, step)) not in seen
            ):
                seen.add(after)
                waiting.append((after, (*skeleton, step)))


class GuidedSearch:
    """Joins the model's short plans into a long one. Proposed steps are kept when a ban forces a retry.

    Attributes:
        samples: The plans drawn so far.
    """

    def __init__(
        self, preconditions: Preconditions, start: State, goal: TaskGoal, proposer: Proposer, rng: Generator
    ) -> None:
        self._preconditions = preconditions
        self._start = start
        self._goal = goal
        self._proposer = proposer
        self._rng = rng
        self._proposed: dict[State, list[Step]] = {start: []}
        self._energy: dict[State, float] = {start: 0.0}
        self._tries = Counter[_Expansion]()
        # Expansions that clear a blocked step: their cost, and the expansions to resume afterwards.
        self._unblocking: dict[_Expansion, tuple[float, tuple[_Expansion, ...]]] = {}
        self.samples = 0

    def find_skeleton(self, max_samples: int, check_stop: Callable[[], None]) -> Skeleton | None:
        """Expand the cheapest states until one meets the goal, or return None once the samples are spent."""
        while True:
            check_stop()
            costs: dict[_Expansion, float] = {}
            for state, skeleton in breadth_first(
                self._preconditions, self._start, self._proposed.__getitem__
            ):
                if not (distance := self._goal.distance(state)):
                    return self._shortened(skeleton)
                for expansion in self._expansions(state):
                    costs[expansion] = (
                        len(skeleton)
                        + _HEURISTIC_WEIGHT * distance
                        + _NO_SUBGOAL_PENALTY * (expansion.entity is None)
                    )
            for expansion, (cost, _) in self._unblocking.items():
                if _Expansion(expansion.state, None) in costs:
                    costs[expansion] = min(cost, costs.get(expansion, cost))
            if not costs or self.samples >= max_samples:
                return None
            count = min(BATCH, max_samples - self.samples)
            ranks = {
                each: (cost + _REPEAT_PENALTY * self._tries[each], self._energy[each.state])
                for each, cost in costs.items()
            }
            best = nsmallest(count, ranks, ranks.__getitem__)
            queries = [self._query(expansion) for expansion in best]
            for expansion, proposal in zip(best, self._proposer.propose(queries, self._rng), strict=True):
                self._add_proposal(expansion, costs[expansion], proposal)
            self._tries.update(best)
            self.samples += len(best)

    def _expansions(self, state: State) -> list[_Expansion]:
        """The subgoals to ask about in a state. An object in the hand comes before any other."""
        unmet = self._goal.unmet(state)
        if HAND in state:
            aimed = [_Expansion(state, held := state.index(HAND), held not in unmet)]
        else:
            aimed = [_Expansion(state, entity) for entity in unmet]
        return [*aimed, _Expansion(state, None)] if self._preconditions.allowed(state) else []

    def _query(self, expansion: _Expansion) -> Query:
        (state, entity, aside), allowed = expansion, self._preconditions.allowed(expansion.state)
        if entity is None:
            return Query(state, None, allowed, False)
        place = None
        if not aside:
            places = sorted(self._goal.places[entity].difference(state) or self._goal.places[entity])
            place = places[self._rng.integers(len(places))]
        return Query(state, (entity, place), allowed, not self._tries[expansion])

    def _add_proposal(self, expansion: _Expansion, cost: float, proposal: Proposal) -> None:
        """Keep the steps that can be taken. If an entity blocks the next, plan to move that aside."""
        states = self._preconditions.rollout(expansion.state, proposal.steps)
        for before, step, after in zip(states, proposal.steps, states[1:], strict=False):
            if step not in self._proposed[before]:
                self._proposed[before].append(step)
            self._proposed.setdefault(after, [])
            self._energy[after] = min(proposal.energy, self._energy.get(after, proposal.energy))
        if (entity := expansion.entity) is None:
            return
        last = next((state for state in states[::-1] if HAND not in state), states[-1])
        waiting = self._unblocking.get(expansion, (cost, ()))[1]
        if last[entity] != expansion.state[entity]:
            if waiting and (waiting[-1].aside or waiting[-1].entity in self._goal.unmet(last)):
                self._unblocking.setdefault(waiting[-1]._replace(state=last), (cost, waiting[:-1]))
            return
        refused = proposal.steps[len(states) - 1 : len(states)] if HAND not in last else ()
        for other in self._preconditions.blockers(states[-1], refused[0]) if refused else ():
            self._unblocking.setdefault(_Expansion(last, other, True), (cost, (*waiting, expansion)))

    def _shortened(self, skeleton: Skeleton) -> Skeleton:
        for shorter in _shortcuts(skeleton):
            states = self._preconditions.rollout(self._start, shorter)
            if len(states) > len(shorter) and not self._goal.distance(states[-1]):
                return self._shortened(shorter)
        return skeleton


def _shortcuts(skeleton: Skeleton) -> Iterator[Skeleton]:
    """Shorter skeletons to try: less one step, less two, or with an object placed once in place of twice."""
    for i in range(len(skeleton)):
        yield skeleton[:i] + skeleton[i + 1 :]
    for i, j in combinations(range(len(skeleton)), 2):
        yield skeleton[:i] + skeleton[i + 1 : j] + skeleton[j + 1 :]
        if skeleton[i].skill == skeleton[j].skill == PLACE:
            yield (*skeleton[:i], skeleton[j], *skeleton[i + 1 : j - 1], *skeleton[j + 1 :])
