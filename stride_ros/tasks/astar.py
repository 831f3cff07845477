"""A* over the symbolic states: the fallback planner, and the only proof that a goal is impossible."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count

from stride_ros.errors import ImpossibleGoal, NoPathFound
from stride_ros.tasks.domain import CLOSE, PICK, PLACE, State, Step
from stride_ros.tasks.entities import HAND, OPEN
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.preconditions import Preconditions, Skeleton

MAX_STATES = 500_000
"""The limit on expanded states and the frontier together."""

Heuristic = Callable[[TaskGoal, State], int]
"""An estimate of the steps that are left. It must be consistent: no step lowers it by more than 1."""


def shortest_skeleton(
    preconditions: Preconditions,
    start: State,
    goal: TaskGoal,
    check_stop: Callable[[], None],
    heuristic: Heuristic = TaskGoal.distance,
) -> Skeleton:
    """A shortest sequence of steps to the goal. `check_stop` is called often, and raises in order to stop.

    Raises:
        ImpossibleGoal: There is none.
        NoPathFound: There are too many states to tell.
    """
    reached = []
    for state, skeleton in _a_star(preconditions, start, lambda state: heuristic(goal, state)):
        check_stop()
        if not goal.distance(state):
            return skeleton
        reached.append(state)
    causes = "; ".join(_causes(preconditions, goal, sorted(reached, key=goal.distance)[:200])[:3])
    raise ImpossibleGoal(f"no order of steps reaches the goal: {causes}")


def check_relaxed_problems(
    preconditions: Preconditions, start: State, goal: TaskGoal, check_stop: Callable[[], None]
) -> None:
    """Raise `ImpossibleGoal` if an object or the drawers would fail even with the other objects gone.

    That takes a few states, where the whole task may have billions.
    """
    objects = range(len(preconditions.task.objects))
    for kept in [{n} for n in objects if n in goal.places] or [set()]:
        gone = set(objects) - kept
        relaxed = tuple("" if n in gone else place for n, place in enumerate(start))
        shortest_skeleton(preconditions, relaxed, goal.without(gone), check_stop)


def _a_star(
    preconditions: Preconditions, start: State, heuristic: Callable[[State], int]
) -> Iterator[tuple[State, Skeleton]]:
    """Each reachable state, with a shortest skeleton to it. An object whose place is "" is not there."""
    domain, order, seen = preconditions.task.domain, count(), {start}
    frontier: list[tuple[int, int, int, State, Skeleton, Step]] = []
    state, skeleton = start, Skeleton()
    while True:
        yield state, skeleton
        for step in domain.candidates(state):
            if not state[domain.moved_entity(state, step)] or domain.violation(state, step):
                continue
            if (after := domain.successor(state, step)) not in seen:
                heappush(
                    frontier,
                    (len(skeleton) + heuristic(after), -len(skeleton), next(order), state, skeleton, step),
                )
        if len(seen) + len(frontier) > MAX_STATES:
            raise NoPathFound(f"the goal is not among the nearest {MAX_STATES:,} states, and may lie beyond")
        # Geometric checks are slow, so they are lazy: made only when a step leaves the frontier.
        while state in seen:
            if not frontier:
                return
            *_, before, earlier, step = heappop(frontier)
            if (after := domain.successor(before, step)) not in seen and not preconditions.violation(
                before, step
            ):
                state, skeleton = after, (*earlier, step)
        seen.add(state)


def _causes(preconditions: Preconditions, goal: TaskGoal, nearest: Sequence[State]) -> list[str]:
    """What blocks the steps that would bring these states nearer to the goal. Geometric causes come first."""
    task, causes = preconditions.task, dict[str, bool]()
    for state in nearest:
        for entity in goal.unmet(state) or [state.index(HAND)]:
            name, places = task.domain.entities[entity], sorted(goal.places.get(entity, task.stations))
            if name in task.drawers:
                steps = [Step(OPEN if OPEN in places else CLOSE, name)]
            else:
                steps = (
                    [Step(PLACE, place) for place in places] if state[entity] == HAND else [Step(PICK, name)]
                )
            for step in steps:
                if step.skill not in task.skills:
                    causes[f"the task has no skill {step.skill!r}"] = False
                elif cause := preconditions.violation(state, step):
                    causes[f"cannot {task.domain.describe(state, step)}: {cause}"] = bool(
                        task.domain.violation(state, step)
                    )
    return [text for text, plain in causes.items() if plain == all(causes.values())]
