"""Solve a planning problem: try the scheduled seed strategies, and then RRT-Connect.

The order never depends on the time, so a plan repeats unless its deadline cuts in.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, count, cycle, islice
from typing import NamedTuple

from stride_ros.errors import DeadlineExceeded, NoPathFound
from stride_ros.planning.active_arms import each_arm
from stride_ros.planning.escape_moves import lifting_move, longer_move, random_escape_move
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.problem import EndMove, PlanningProblem
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.planning.result import Source
from stride_ros.planning.seeds.line import ClearLine
from stride_ros.planning.seeds.rrt_connect import RRTConnect
from stride_ros.planning.seeds.schedule import ROUNDS_BEFORE_RRT, Schedule
from stride_ros.planning.seeds.strategy import SeedStrategy
from stride_ros.planning.tight_pairs import explained
from stride_ros.trajectory.splines import fit_path
from stride_ros.trajectory.trajectory import Trajectory

_Attempt = tuple[Trajectory | None, Source, GoalState]

_TOOL_AXIS_ROUND, _RANDOM_ESCAPE_ROUND, _ROUNDS_WITHOUT_RRT = 2, 5, 100
_RANDOM_ESCAPE_ITERATION, _ITERATIONS_PER_PATH = 96, 32  # A random escape is a detour, so it comes late.
_FIRST_HULL_ITERATION, _HULL_PERIOD, _HULL_SAMPLES = 32, 6, 50
_TOOL_AXIS_ITERATION = 16
_MAX_RRT_GOALS, _MAX_SAMPLES_SHOWN = 64, 16


class Solution(NamedTuple):
    """A certified trajectory from the request's start to one of its goals, and the problem it solves."""

    problem: PlanningProblem
    trajectory: Trajectory
    source: Source
    goal: GoalState

    @property
    def has_end_moves(self) -> bool:
        """Whether it has a retreat or an approach, be it the request's or the planner's own."""
        retreat = self.problem.retreat
        return bool(self.goal.approach or (retreat and retreat.duration))


def solve(
    problem: PlanningProblem,
    max_iterations: int | None = None,
    *,
    schedule: Schedule,
    fallback: bool,
    polish: bool = True,
) -> Solution:
    """Return the first route that is certified.

    Args:
        max_iterations: Give up after so many iterations of RRT-Connect, or once half of the time has gone.
        fallback: Whether to use RRT-Connect and the other strategies whose source is "search".
        polish: Whether to make a slow motion quicker. That is wasted on one that only seeds another search.

    Raises:
        NoPathFound: With the reason why the last trajectory failed.
    """
    attempts = _scheduled(problem, schedule, fallback)
    searches = _rrt_connect(problem, max_iterations) if fallback else ()
    try:
        for free, source, goal in chain(attempts, searches):
            if free and (whole := problem.with_end_moves(free, goal)):
                return Solution(problem, (polish and _polished(problem, goal)) or whole, source, goal)
            if max_iterations and problem.clock.is_half_gone:
                break
    except DeadlineExceeded as error:
        raise explained(problem, error) from None
    tried = "the straight line" + (" and the prior's samples" if problem.prior else ", without a prior,")
    raise explained(problem, NoPathFound(f"{tried} gave no motion, and the fallback search is off"))


def _polished(problem: PlanningProblem, goal: GoalState) -> Trajectory | None:
    """A quicker motion than the one just certified. The deadline costs only that gain."""
    with suppress(DeadlineExceeded):
        if not problem.clock.is_half_gone and (free := problem.refiner(goal).polished()):
            return problem.with_end_moves(free, goal)
    return None


def _scheduled(problem: PlanningProblem, schedule: Schedule, fallback: bool) -> Iterator[_Attempt]:
    cell, goals = problem.cell, problem.goals
    first = goals.first()
    if cell.held:
        if len(cell.supports_at(problem.start)) or len(cell.supports_at(first.q)):
            yield from _seeded(problem, first, [ClearLine()], fallback)
        add_escapes(problem, lifting_move)
    later = () if fallback else islice(cycle(schedule[ROUNDS_BEFORE_RRT:] or [()]), _ROUNDS_WITHOUT_RRT)
    for number, strategies in enumerate(chain(schedule[:ROUNDS_BEFORE_RRT], later)):
        if number:
            goals.sample_poses(2)
        if number == _TOOL_AXIS_ROUND:
            add_tool_axis_moves(problem)
        if number == _RANDOM_ESCAPE_ROUND:
            add_escapes(problem, partial(random_escape_move, random=problem.random))
        # A goal state that has not been tried is likelier to succeed than one that has already failed.
        for goal in problem.untried_goals[:2]:
            yield from _seeded(problem, goal, schedule[0], fallback)
        if number:
            yield from _seeded(problem, goals.found[(number - 1) % len(goals.found)], strategies, fallback)


def _seeded(
    problem: PlanningProblem, goal: GoalState, strategies: Iterable[SeedStrategy], fallback: bool
) -> Iterator[_Attempt]:
    for strategy in strategies:
        if fallback or strategy.source != "search":
            refiner = problem.refiner(goal)
            paths = strategy.paths(problem, refiner)
            if strategy.source == "diffusion":
                problem.samples += paths[: _MAX_SAMPLES_SHOWN - len(problem.samples)]
            for path in paths[: strategy.kept]:
                yield strategy.trajectory(problem, refiner, path), strategy.source, goal


def _rrt_connect(problem: PlanningProblem, max_iterations: int | None) -> Iterator[_Attempt]:
    """Search toward all goal states at once: on the spheres, and now and then on the hulls."""
    goals: list[GoalState] = []
    escape_after: float = _RANDOM_ESCAPE_ITERATION
    for number in count(1):
        if max_iterations and (number > max_iterations or problem.clock.is_half_gone):
            return
        if number == _TOOL_AXIS_ITERATION and add_tool_axis_moves(problem):
            goals = []
        if number > escape_after:
            escape_after, escape = float("inf"), partial(random_escape_move, random=problem.random)
            if add_escapes(problem, escape) | problem.goals.add_long_way_round():
                goals = []
        if not goals or (problem.goals.samplers and number.bit_count() == 1 and number >= 8):
            problem.goals.sample_poses(4)
            if problem.goals.found[:_MAX_RRT_GOALS] != goals:
                goals = problem.goals.found[:_MAX_RRT_GOALS]
                roots = problem.start, [goal.q for goal in goals]
                on_spheres, on_hulls = RRTConnect(problem.cell.space, *roots, problem.random), None
        problem.clock.enter("searching", 2)
        if found := on_spheres.grow():
            waypoints, goal = found[0], goals[found[1]]
            escape_after -= _ITERATIONS_PER_PATH
            for size in CONTROL_POINTS, 2 * CONTROL_POINTS:
                yield problem.refiner(goal).refine(fit_path(waypoints, size), rough=True), "search", goal
        if number >= _FIRST_HULL_ITERATION and number % _HULL_PERIOD == 0:
            problem.clock.enter("searching", 12)
            on_hulls = on_hulls or RRTConnect(problem.cell.space, *roots, problem.random, problem.clearance)
            if found := on_hulls.grow(_HULL_SAMPLES):
                waypoints, goal = found[0], goals[found[1]]
                refiner = problem.refiner(goal)
                yield refiner.refine(fit_path(waypoints, CONTROL_POINTS), rough=True), "search", goal
                # The spheres may have pushed that off the only way through.
                for size in 1, 2, 3:
                    yield refiner.unrefined(fit_path(waypoints, size * CONTROL_POINTS)), "search", goal


def add_tool_axis_moves(problem: PlanningProblem) -> bool:
    """`add_escapes`, with moves along the tool's axis at the ends that are tight."""
    lines = problem.retreat, problem.goals.found[0].approach
    return add_escapes(problem, partial(longer_move, lines=lines))


def add_escapes(problem: PlanningProblem, move: EndMove) -> bool:
    """Give the ends whatever moves one of `escape_moves` offers. Return whether any end changed."""
    moves = [
        partial(move, arm, clearance=problem.clearance, clock=problem.clock) for arm in each_arm(problem.cell)
    ]
    return sum(map(problem.add_end_moves, moves)) > 0
