"""Seeded problems for each task, and what counts as success."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.scenes import scene_of
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import PlanningError
from stride_ros.planning.goals import Goal, JointGoal, PoseGoal
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.placing import Place
from stride_ros.planning.objectives.points import PassThrough, VisitInOrder
from stride_ros.planning.objectives.scores import Score
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.states import start_cell
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Cylinder, Shape, Sphere
from stride_ros.trajectory.trajectory import Trajectory

_CLEARANCE = 0.02  # m around the arm at each end and point
_DOWN = (1.0, 0.0, 0.0, 0.0)
_HOVER = 0.08  # m above the table
# The paper's sites and radius, at half their distance from the middle of the table.
_SITES, _SITE_WEIGHTS, _SITE_RADIUS = np.array([(0.5, -0.4), (0.5, 0.2), (0.5, 0.4)]), (1, -1.5, 2), 0.1
_GOAL_RADIUS = 0.03
_TIME_FACTOR = 1.25
_PANELS = 10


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


class TableScene:
    """A table with eight posts and three hanging balls, and collision-free configurations among them.

    A crowded one also has ten tilted panels, and keeps only configurations close to an obstacle.
    """

    def __init__(self, planner: Planner, random: np.random.Generator, crowded: bool) -> None:
        self.planner, self.random = planner, random
        shapes: list[Shape] = [Box((2, 2, 0.04), Pose((0, 0, -0.03)))]
        for number in range(11):
            heading, away, height = random.uniform((-2, 0.35, 0.1), (2, 0.75, 0.55))
            x, y, width = away * np.cos(heading), away * np.sin(heading), random.uniform(0.03, 0.08)
            post = Cylinder(width / 2, height, Pose((x, y, height / 2)))
            shapes.append(post if number < 8 else Sphere(1.5 * width, Pose((x, y, 0.35 + height))))
        for _ in range(_PANELS * crowded):
            heading, away, height = random.uniform((-2, 0.45, 0.15), (2, 0.75, 0.9))
            place = Pose((away * np.cos(heading), away * np.sin(heading), height), random.normal(size=4))
            shapes.append(Box((*random.uniform(0.2, 0.4, 2), 0.01), place))
        self.scene = scene_of(shapes)
        self.cell = start_cell(planner.robot, self.scene, "ready", ())
        limits = planner.robot.limits
        drawn = np.array(self.cell.start.q) + random.normal(size=(1000, 7)) * (
            1,
            0.8,
            0.5,
            0.8,
            0.7,
            0.7,
            0.7,
        )
        drawn = drawn[((drawn > limits.lower + 0.1) & (drawn < limits.upper - 0.1)).all(1)]
        gaps = clearances(self.cell.space, drawn, 3 * _CLEARANCE)
        self.free = drawn[(gaps > _CLEARANCE) & (gaps < (2.5 * _CLEARANCE if crowded else np.inf))]

    def plan_directly(self, start: Floats, goal: Goal) -> Trajectory:
        return self.planner.plan(self.scene, Request(start.tolist(), goal, timeout=0.5)).trajectory

    def max_duration(self, stops: Floats) -> float:
        """1.25 times the duration of stopping at each in turn. Planning that also shows them reachable."""
        return _TIME_FACTOR * sum(
            self.plan_directly(a, JointGoal(b.tolist())).duration for a, b in pairwise(stops)
        )

    def tool_positions_at(self, configurations: Floats) -> Floats:
        positions: Floats = Motions(self.cell, configurations[None]).tool_positions[0]
        return positions


def tool_path(cell: Workcell, trajectory: Trajectory) -> Floats:
    """Where the tool is every two milliseconds."""
    times = np.linspace(0, trajectory.duration, int(500 * trajectory.duration) + 2)
    positions: Floats = Motions(cell, trajectory.sample(times)[None]).tool_positions[0]
    return positions


def _gold(table: TableScene, black_box: bool) -> ObjectiveProblem:
    start, goal, *others = table.free
    route = tool_path(table.cell, table.plan_directly(start, JointGoal(goal.tolist())))
    points = table.tool_positions_at(np.array(others))
    off = np.linalg.norm(points[:, None] - route[::10], axis=2).min(1)
    chosen = abs(np.where(off <= 0.5, off, np.inf) - table.random.uniform(0.1, 0.5)).argmin()
    point, radius = points[chosen], 0.03 if black_box else 0.01

    def score(motions: Motions) -> Floats:
        scores: Floats = -np.linalg.norm(motions.tool_positions - point, axis=2).min(1)
        return scores

    return ObjectiveProblem(
        table.scene,
        Request(start.tolist(), JointGoal(goal.tolist())),
        score if black_box else PassThrough(point),
        lambda tool: {"success": np.linalg.norm(tool - point, axis=1).min() <= radius},
        table.max_duration(np.array([start, others[chosen], goal])),
    )


def _place(table: TableScene) -> ObjectiveProblem:
    start, sites = table.free[0], _SITES * (1, table.random.choice([-1, 1]))
    local, best = (PoseGoal((*sites[n], _HOVER), _DOWN, orientation_tolerance=(0, 0, np.pi)) for n in (0, 2))
    region = PoseGoal((0.5, 0, _HOVER), _DOWN, "", "", (0.15, 0.5, 0), (0, 0, np.pi))
    return ObjectiveProblem(
        table.scene,
        Request(start.tolist(), region),
        Place(lambda places: -abs(places[:, None, :2] - sites).mean(2) @ _SITE_WEIGHTS),
        lambda tool: {"success": float(np.linalg.norm(tool[-1, :2] - sites[2]) <= _SITE_RADIUS)},
        2 * _TIME_FACTOR * max(table.plan_directly(start, goal).duration for goal in (local, best)),
    )


def _tour(table: TableScene) -> ObjectiveProblem:
    stops = table.free[:6]
    points = table.tool_positions_at(stops[1:-1])
    if (
        len(stops) < 6
        or min(np.linalg.norm(a - b) for a, b in combinations(table.tool_positions_at(stops), 2)) < 0.15
    ):
        raise PlanningError("the goals are too close together")

    def metrics(tool: Floats) -> dict[str, float]:
        near = np.linalg.norm(tool[:, None] - points, axis=2) <= _GOAL_RADIUS
        found, first = near.any(0), near.argmax(0)
        pairs = np.mean([found[a] and found[b] and first[a] < first[b] for a, b in combinations(range(4), 2)])
        return {"success": float(pairs == 1), "all_reached": found.all(), "ordered_pairs": float(pairs)}

    request = Request(stops[0].tolist(), JointGoal(stops[-1].tolist()))
    return ObjectiveProblem(table.scene, request, VisitInOrder(points), metrics, table.max_duration(stops))


TASKS: dict[str, Callable[[TableScene], ObjectiveProblem]] = {
    "black_box": lambda table: _gold(table, black_box=True),
    "gold": lambda table: _gold(table, black_box=False),
    "place": _place,
    "four_goals": _tour,
    "gold_crowded": lambda table: _gold(table, black_box=False),
    "four_goals_crowded": _tour,
}


def problems(planner: Planner, task: str, seed: int) -> Iterator[ObjectiveProblem]:
    """Yield a task's problems, each in a new scene, skipping those whose points cannot be reached."""
    random = np.random.default_rng(seed)
    while True:
        table = TableScene(planner, random, task.endswith("crowded"))
        if len(table.free) >= 20:
            try:
                yield TASKS[task](table)
            except PlanningError:
                continue
