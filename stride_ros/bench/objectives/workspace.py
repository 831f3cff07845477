"""What every task has in common: a scene to pose problems in, and what counts as success."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.scenes import scene_of
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import PlanningError
from stride_ros.planning.goals import Goal, JointGoal
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.points import PassThrough, VisitInOrder
from stride_ros.planning.objectives.scores import Score
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.states import start_cell
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Shape
from stride_ros.trajectory.trajectory import Trajectory

TIME_FACTOR = 1.25
_GOAL_RADIUS = 0.03  # m


@dataclass(frozen=True)
class ObjectiveProblem:
    """A planning problem with an objective, and how to score the result.

    Attributes:
        metrics: Maps the tool's dense (N, 3) path to named scores from 0 to 1, one of which is `success`.
        max_duration: The longest motion that counts as a success [s]. It is the same for every method.
    """

    scene: Scene
    request: Request
    objective: Score
    metrics: Callable[[Floats], dict[str, float]]
    max_duration: float


class ObjectiveCell:
    """An arm on a table, among shapes. Its methods raise `PlanningError` for what the arm cannot reach."""

    def __init__(self, planner: Planner, random: np.random.Generator, shapes: Sequence[Shape]) -> None:
        self.planner, self.random = planner, random
        self.scene = scene_of([Box((2, 2, 0.04), Pose((0, 0, -0.03))), *shapes])
        self.cell = start_cell(planner.robot, self.scene, "ready", ())

    def plan_directly(self, start: Floats, goal: Goal) -> Trajectory:
        return self.planner.plan(self.scene, Request(start.tolist(), goal, timeout=0.5)).trajectory

    def tool_positions_at(self, configurations: Floats) -> Floats:
        positions: Floats = Motions(self.cell, configurations[None]).tool_positions[0]
        return positions

    def gold(self, stops: Floats, black_box: bool) -> ObjectiveProblem:
        """Go from the first of three configurations to the last, by where the second has the tool."""
        point, radius = self.tool_positions_at(stops)[1], _GOAL_RADIUS if black_box else 0.01

        def score(motions: Motions) -> Floats:
            scores: Floats = -np.linalg.norm(motions.tool_positions - point, axis=2).min(1)
            return scores

        return self._problem(
            stops,
            score if black_box else PassThrough(point),
            lambda tool: {"success": np.linalg.norm(tool - point, axis=1).min() <= radius},
        )

    def tour(self, stops: Floats) -> ObjectiveProblem:
        """Go from the first configuration to the last, by where each of the others has the tool, in turn."""
        points = self.tool_positions_at(stops)
        if min(np.linalg.norm(a - b) for a, b in combinations(points, 2)) < 0.15:
            raise PlanningError("the goals are too close together")

        def metrics(tool: Floats) -> dict[str, float]:
            near = np.linalg.norm(tool[:, None] - points[1:-1], axis=2) <= _GOAL_RADIUS
            found, first = near.any(0), near.argmax(0)
            both = combinations(range(len(found)), 2)
            pairs = float(np.mean([found[a] and found[b] and first[a] < first[b] for a, b in both]))
            return {"success": float(pairs == 1), "all_reached": found.all(), "ordered_pairs": pairs}

        return self._problem(stops, VisitInOrder(points[1:-1]), metrics)

    def _problem(
        self, stops: Floats, objective: Score, metrics: Callable[[Floats], dict[str, float]]
    ) -> ObjectiveProblem:
        """It allows 1.25 times the duration of stopping at each in turn, which also shows them reachable."""
        legs = [self.plan_directly(a, JointGoal(b.tolist())).duration for a, b in pairwise(stops)]
        request = Request(stops[0].tolist(), JointGoal(stops[-1].tolist()))
        return ObjectiveProblem(self.scene, request, objective, metrics, TIME_FACTOR * sum(legs))


def tool_path(cell: Workcell, trajectory: Trajectory) -> Floats:
    """Where the tool is every two milliseconds."""
    times = np.linspace(0, trajectory.duration, int(500 * trajectory.duration) + 2)
    positions: Floats = Motions(cell, trajectory.sample(times)[None]).tool_positions[0]
    return positions
