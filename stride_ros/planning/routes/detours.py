"""Ways round the obstacles on a route. Left to itself, the optimiser may hook the arm round the far side."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.routes.polylines import resampled
from stride_ros.planning.seeds.rrt_connect import RRTConnect
from stride_ros.trajectory.splines import even_weights, fit_path

_ROOM = 0.02  # m of clearance where a detour leaves the route and rejoins it
_SWERVES, _SWERVE = 2, 0.3  # pairs of opposite ones; rad in each joint
_ITERATIONS = 12


class Detours:
    """Control points that leave those of a route only where it is blocked.

    Attributes:
        blocked: The first and last waypoint of each stretch that is.
    """

    def __init__(self, problem: PlanningProblem, route: Floats) -> None:
        self._problem, self._count = problem, len(route)
        self._waypoints = even_weights(len(route), 4 * len(route)) @ route
        self._waypoints[[0, -1]] = route[[0, -1]]
        gaps = clearances(problem.cell.space, self._waypoints, 2 * _ROOM)
        roomy = np.unique([0, *np.flatnonzero(gaps > _ROOM), len(gaps) - 1])
        self.blocked = [(a, b) for a, b in pairwise(roomy) if gaps[a:b].min() < min(0, *gaps[[a, b]])]

    def swerves(self) -> list[Floats]:
        """Random ones, which need not be clear."""
        offsets = np.zeros((_SWERVES, *self._waypoints.shape))
        for first, last in self.blocked:
            arch = np.sin(np.linspace(0, np.pi, last + 1 - first))[:, None]
            offsets[:, first : last + 1] = arch * self._problem.random.normal(
                0, _SWERVE, offsets[:, :1].shape
            )
        return [self._fitted(self._waypoints + offset) for offset in (*offsets, *-offsets)]

    def searched(self) -> Floats | None:
        """One that RRT-Connect finds, if it soon does."""
        problem, waypoints = self._problem, self._waypoints.copy()
        for first, last in self.blocked:
            search = RRTConnect(problem.cell.space, waypoints[first], [waypoints[last]], problem.random)
            for _ in range(_ITERATIONS):
                problem.clock.enter("searching", 2)
                if found := search.grow():
                    waypoints[first : last + 1] = resampled(found[0], last + 1 - first)
                    break
            else:
                return None
        return self._fitted(waypoints)

    def _fitted(self, waypoints: Floats) -> Floats:
        return fit_path(resampled(waypoints, len(waypoints)), self._count)
