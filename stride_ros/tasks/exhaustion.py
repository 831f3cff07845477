"""Try every order of steps: the safety net, and the only proof that a goal is impossible."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from stride_ros.errors import ImpossibleGoal, NoPathFound
from stride_ros.tasks.checks import Checks, Route
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.parts import HAND, OPEN
from stride_ros.tasks.search import breadth_first
from stride_ros.tasks.skills import CLOSE, PICK, PLACE, State, Step

MOST_STATES = 200_000


def shortest_route(checks: Checks, start: State, goal: TaskGoal, look_up: Callable[[], None]) -> Route:
    """Raises `ImpossibleGoal`, or `NoPathFound` where there are too many states to tell."""
    reached = []
    for state, route in breadth_first(checks, start, checks.task.rules.sensible):
        look_up()
        if not goal.distance(state):
            return route
        reached.append(state)
        if len(reached) > MOST_STATES:
            raise NoPathFound(f"the goal is not among the nearest {MOST_STATES:,} states, and may lie beyond")
    causes = "; ".join(_causes(checks, goal, sorted(reached, key=goal.distance)[:200])[:3])
    raise ImpossibleGoal(f"the goal is in none of the {len(reached):,} states that can be reached: {causes}")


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
