"""From the tree search's best motions to a plan's result."""

from __future__ import annotations

from dataclasses import replace

from stride_ros.collision.workcell import Workcell
from stride_ros.errors import NoPathFound
from stride_ros.planning.objectives.tree.search import TreeSearch
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.result import Result
from stride_ros.trajectory.certify import is_certified


def best_result(
    search: TreeSearch, count: int, plain: Result, problem: PlanningProblem, cell: Workcell, scored: bool
) -> Result:
    """The best of up to `count` motions, with the others as its alternatives.

    Args:
        plain: The result without the search. It stands if the search finds nothing.
        cell: With its moving obstacles, which the search does not know of.
        scored: Whether there is an objective.
    """
    ranked = [
        replace(
            plain,
            trajectory=candidate.trajectory,
            source=candidate.source,
            goal_index=candidate.goal.index,
            score=candidate.score if scored else None,
            score_times=candidate.times if scored else None,
        )
        for candidate in search.best(count)
    ]
    clear = [
        each
        for each in ranked or [plain]
        if not cell.scene.moving or is_certified(cell, each.trajectory, problem.clearance)
    ]
    if not clear:
        raise NoPathFound("a moving obstacle crosses the best motions, which cannot wait for it")
    first, *others = clear
    return replace(first, timings=problem.clock.timings(), alternatives=tuple(others))
