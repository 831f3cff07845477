"""Solve a planning problem along a recorded route, if one leads from its start to its goal."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.routes import Routes
from stride_ros.diffusion.sampler import Sampling
from stride_ros.planning.escape_moves import lifting_move
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.pipeline import Solution, add_escapes, add_tool_axis_moves
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.result import Source
from stride_ros.planning.routes.detours import Detours
from stride_ros.planning.routes.matching import Match, match_routes
from stride_ros.planning.routes.polylines import separations, tool_curves
from stride_ros.planning.routes.tether import Tether
from stride_ros.trajectory.splines import even_weights, fit_path
from stride_ros.trajectory.trajectory import Trajectory

_SAMPLING = Sampling(samples=8, levels=(1.0, 0.85, 0.7, 0.5, 0.3), between=0, after=1)
_ON_ROUTE = 0.06  # m from a sample's tool to a recording's
_MOST_FIT_ERROR = 0.03  # m, past which a recording needs more control points
_EVALUATIONS = 100
_GOALS, _SEEDS, _SAMPLES_SHOWN, _POINTS = 4, 6, 4, 64


class _RouteSeed(NamedTuple):
    route: Floats
    recording: str
    source: Source


_Attempt = tuple[Trajectory | None, _RouteSeed, GoalState]


@dataclass(frozen=True)
class RouteFollower:
    """Plans with a prior that was tuned on recordings.

    Attributes:
        angle: The scene's rotation from the one in which they were recorded [rad].
        fallback: Whether to search for detours, and to try the recordings themselves after the samples.
    """

    prior: Prior
    routes: Routes
    angle: float
    fallback: bool

    def solve(
        self, otherwise: Callable[..., Solution], problem: PlanningProblem, max_iterations: int | None = None
    ) -> Solution:
        """As `pipeline.solve`, which is `otherwise`: it plans where no route applies or can be certified."""
        for free, seed, goal in self._attempts(problem):
            if free and (whole := problem.with_end_moves(free, goal)):
                problem.recording = seed.recording
                return Solution(problem, whole, seed.source, goal)
            if problem.clock.is_half_gone:
                break
        return otherwise(problem, max_iterations)

    def _attempts(self, problem: PlanningProblem) -> Iterator[_Attempt]:
        """Between the ends as they are, and again if tight ends can be given moves that leave them."""
        chosen = self._chosen(problem)
        if chosen and problem.cell.held and add_escapes(problem, lifting_move):
            chosen = self._chosen(problem)
        if not chosen:
            return
        yield from self._attempts_at(problem, *chosen)
        if add_tool_axis_moves(problem) and (chosen := self._chosen(problem)):
            yield from self._attempts_at(problem, *chosen)

    def _chosen(self, problem: PlanningProblem) -> tuple[GoalState, Match] | None:
        """The quickest goal state that a route leads to."""
        problem.goals.first()
        for goal in problem.goals.found[:_GOALS]:
            problem.clock.enter("sampling", 2)
            if match := match_routes(problem.cell, self.routes, problem.start, goal.q, self.angle):
                return _in_shown_posture(problem, match, goal), match
        return None

    def _attempts_at(self, problem: PlanningProblem, goal: GoalState, match: Match) -> Iterator[_Attempt]:
        match = replace(match, ends=np.array([problem.start, goal.q]))
        refiner = problem.new_refiner(problem.start, goal.q)
        for seed in islice(self._seeds(problem, refiner, match), _SEEDS):
            tether, detours = Tether(problem.cell, seed.route), Detours(problem, seed.route)
            paths = [seed.route.copy()]
            if detours.blocked:
                paths = _cheapest(problem, refiner, tether, [*paths, *detours.swerves()])
            yield refiner.refine(paths[0], improve=tether.improve), seed, goal
            if self.fallback and detours.blocked and (path := detours.searched()) is not None:
                yield refiner.refine(path, improve=tether.improve), seed._replace(source="search"), goal

    def _seeds(self, problem: PlanningProblem, refiner: Refiner, match: Match) -> Iterator[_RouteSeed]:
        """Draw routes, and for each give a sample of the prior that keeps to it, or else a recording of it.

        The samples are not ranked by their cost, or the quicker route would always win. One that keeps to no
        recording, as the average of two routes does not, is never given.
        """
        sampler = problem.new_sampler(self.prior, refiner, self.angle)
        paths = sampler.sample(_SAMPLING, lambda *_: 0.0, problem.random)
        problem.samples += paths[:_SAMPLES_SHOWN]
        curves = _tool_curves(match.cell, np.array(paths))
        turning = np.square(match.joints[:, [0, -1]] - match.ends).sum(axis=(1, 2))  # To take their postures.
        unused = list(range(len(paths)))
        for number in match.drawn(problem.random)[: 2 * _SEEDS]:
            alike = np.flatnonzero(match.alike[number])
            for sample in unused:
                if (apart := separations(curves[sample], match.tools[alike])).min() < _ON_ROUTE:
                    unused.remove(sample)
                    yield _RouteSeed(paths[sample], match.names[alike[apart.argmin()]], "diffusion")
                    break
            else:
                nearest = min(alike.tolist(), key=turning.__getitem__)
                turning[nearest] = np.inf
                if self.fallback and (path := _fitted(match, nearest)) is not None:
                    yield _RouteSeed(path, match.names[nearest], "search")


def _cheapest(
    problem: PlanningProblem, refiner: Refiner, tether: Tether, paths: list[Floats]
) -> list[Floats]:
    """The paths after a coarse descent, the cheapest first."""

    def cost(path: Floats) -> float:
        problem.clock.enter("refining")
        return tether.descend(path, refiner.weights(), 2, _EVALUATIONS)[0]

    return sorted(paths, key=cost)


def _in_shown_posture(problem: PlanningProblem, match: Match, goal: GoalState) -> GoalState:
    """For a pose goal, the solution nearest to where the recording that starts most alike ends."""
    if not (sampler := problem.goals.poses.get(goal.index)):
        return goal
    offsets = problem.start - match.joints[:, 0]
    nearest = abs(offsets).max(axis=1).argmin()
    q = sampler.nearest(problem.cell.space.arm.joints, match.joints[nearest, -1] + offsets[nearest])
    return (None if q is None else problem.goals.add(q, goal.index)) or goal


def _tool_curves(cell: Workcell, paths: Floats) -> Floats:
    return tool_curves(cell, even_weights(paths.shape[1], _POINTS) @ paths)


def _fitted(match: Match, number: int) -> Floats | None:
    """A recording between the new ends, with as many control points as its detail needs."""
    if (waypoints := match.waypoints(number)) is None:
        return None
    path = fit_path(waypoints, CONTROL_POINTS)
    error = separations(match.tools[number], _tool_curves(match.cell, path[None]))[0]
    return path if error < _MOST_FIT_ERROR else fit_path(waypoints, 2 * CONTROL_POINTS)
