"""Try every order of steps: the safety net, and the only proof that a goal is impossible."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count

from stride_ros.errors import ImpossibleGoal, NoPathFound
from stride_ros.tasks.checks import Checks, Route
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.parts import HAND, OPEN
from stride_ros.tasks.skills import CLOSE, PICK, PLACE, State, Step

MOST_STATES = 500_000
"""Those that have been reached, and those that wait."""

Estimate = Callable[[TaskGoal, State], int]
"""Of the steps that are left. No step may lower it by more than 1."""


def shortest_route(
    checks: Checks,
    start: State,
    goal: TaskGoal,
    look_up: Callable[[], None],
    estimate: Estimate = TaskGoal.distance,
) -> Route:
    """Raises `ImpossibleGoal`, or `NoPathFound` where there are too many states to tell."""
    reached = []
    for state, route in _a_star(checks, start, lambda state: estimate(goal, state)):
        look_up()
        if not goal.distance(state):
            return route
        reached.append(state)
    causes = "; ".join(_causes(checks, goal, sorted(reached, key=goal.distance)[:200])[:3])
    raise ImpossibleGoal(f"no order of steps reaches the goal: {causes}")


def require_hope(checks: Checks, start: State, goal: TaskGoal, look_up: Callable[[], None]) -> None:
    """Raise `ImpossibleGoal` if an object or the drawers would fail even with the other objects gone.

    That takes a few states, where the whole task may have billions.
    """
    objects = range(len(checks.task.objects))
    for kept in [{n} for n in objects if n in goal.places] or [set()]:
        gone = set(objects) - kept
        alone = tuple("" if n in gone else place for n, place in enumerate(start))
        shortest_route(checks, alone, goal.without(gone), look_up)


def _a_star(checks: Checks, start: State, estimate: Callable[[State], int]) -> Iterator[tuple[State, Route]]:
    """Each state that can be reached, with a shortest route. An object whose place is "" is not there."""
    rules, order, seen = checks.task.rules, count(), {start}
    waiting: list[tuple[int, int, int, State, Route, Step]] = []
    state, route = start, Route()
    while True:
        yield state, route
        for step in rules.sensible(state):
            if not state[rules.moved(state, step)] or rules.objection(state, step):
                continue
            if (after := rules.after(state, step)) not in seen:
                heappush(
                    waiting, (len(route) + estimate(after), -len(route), next(order), state, route, step)
                )
        if len(seen) + len(waiting) > MOST_STATES:
            raise NoPathFound(f"the goal is not among the nearest {MOST_STATES:,} states, and may lie beyond")
        # The geometry is dear, so it is only asked about a step whose turn has come.
        while state in seen:
            if not waiting:
                return
            *_, before, earlier, step = heappop(waiting)
            if (after := rules.after(before, step)) not in seen and not checks.objection(before, step):
                state, route = after, (*earlier, step)
        seen.add(state)


def _causes(checks: Checks, goal: TaskGoal, nearest: Sequence[State]) -> list[str]:
    """What stops the steps that would bring these states nearer still. The arm's own causes come first."""
    task, causes = checks.task, dict[str, bool]()
    for state in nearest:
        for thing in goal.unmet(state) or [state.index(HAND)]:
            name, places = task.rules.things[thing], sorted(goal.places.get(thing, task.stations))
            if name in task.drawers:
                steps = [Step(OPEN if OPEN in places else CLOSE, name)]
            else:
                steps = (
                    [Step(PLACE, place) for place in places] if state[thing] == HAND else [Step(PICK, name)]
                )
            for step in steps:
                if step.skill not in task.skills:
                    causes[f"the task has no skill {step.skill!r}"] = False
                elif cause := checks.objection(state, step):
                    causes[f"cannot {task.rules.spelt(state, step)}: {cause}"] = bool(
                        task.rules.objection(state, step)
                    )
    return [text for text, plain in causes.items() if plain == all(causes.values())]
