"""The paper's three tasks on a table, and seeded problems for every task."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from stride_ros.bench.objectives import compartments
from stride_ros.bench.objectives.workspace import TIME_FACTOR, ObjectiveCell, ObjectiveProblem, tool_path
from stride_ros.collision.spheres import clearances
from stride_ros.errors import PlanningError
from stride_ros.planning.goals import JointGoal, PoseGoal
from stride_ros.planning.objectives.placing import Place
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Box, Cylinder, Shape, Sphere

_CLEARANCE = 0.02  # m around the arm at each end and point
_SPREADS = 1, 0.8, 0.5, 0.8, 0.7, 0.7, 0.7  # rad about the named state
_DOWN = (1.0, 0.0, 0.0, 0.0)
_HOVER = 0.08  # m above the table
# The paper's sites and radius, at half their distance from the middle of the table.
_SITES, _SITE_WEIGHTS, _SITE_RADIUS = np.array([(0.5, -0.4), (0.5, 0.2), (0.5, 0.4)]), (1, -1.5, 2), 0.1
_PANELS = 10


class TableScene(ObjectiveCell):
    """A table with eight posts and three hanging balls, and collision-free configurations among them.

    A crowded one also has ten tilted panels, and keeps only configurations close to an obstacle.
    """

    def __init__(self, planner: Planner, random: np.random.Generator, crowded: bool) -> None:
        shapes: list[Shape] = []
        for number in range(11):
            heading, away, height = random.uniform((-2, 0.35, 0.1), (2, 0.75, 0.55))
            x, y, width = away * np.cos(heading), away * np.sin(heading), random.uniform(0.03, 0.08)
            post = Cylinder(width / 2, height, Pose((x, y, height / 2)))
            shapes.append(post if number < 8 else Sphere(1.5 * width, Pose((x, y, 0.35 + height))))
        for _ in range(_PANELS * crowded):
            heading, away, height = random.uniform((-2, 0.45, 0.15), (2, 0.75, 0.9))
            place = Pose((away * np.cos(heading), away * np.sin(heading), height), random.normal(size=4))
            shapes.append(Box((*random.uniform(0.2, 0.4, 2), 0.01), place))
        super().__init__(planner, random, shapes)
        limits = planner.robot.limits
        drawn = np.array(self.cell.start.q) + random.normal(size=(1000, 7)) * _SPREADS
        drawn = drawn[((drawn > limits.lower + 0.1) & (drawn < limits.upper - 0.1)).all(1)]
        gaps = clearances(self.cell.space, drawn, 3 * _CLEARANCE)
        self.free = drawn[(gaps > _CLEARANCE) & (gaps < (2.5 * _CLEARANCE if crowded else np.inf))]


def _table(planner: Planner, random: np.random.Generator, crowded: bool) -> TableScene:
    table = TableScene(planner, random, crowded)
    if len(table.free) < 20:
        raise PlanningError("the table has too little room")
    return table


def _gold(
    planner: Planner, random: np.random.Generator, black_box: bool = False, crowded: bool = False
) -> ObjectiveProblem:
    table = _table(planner, random, crowded)
    start, goal, *others = table.free
    route = tool_path(table.cell, table.plan_directly(start, JointGoal(goal.tolist())))
    off = np.linalg.norm(table.tool_positions_at(np.array(others))[:, None] - route[::10], axis=2).min(1)
    chosen = abs(np.where(off <= 0.5, off, np.inf) - random.uniform(0.1, 0.5)).argmin()
    return table.gold(np.array([start, others[chosen], goal]), black_box)


def _place(planner: Planner, random: np.random.Generator) -> ObjectiveProblem:
    table = _table(planner, random, crowded=False)
    start, sites = table.free[0], _SITES * (1, random.choice([-1, 1]))
    local, best = (PoseGoal((*sites[n], _HOVER), _DOWN, orientation_tolerance=(0, 0, np.pi)) for n in (0, 2))
    region = PoseGoal((0.5, 0, _HOVER), _DOWN, "", "", (0.15, 0.5, 0), (0, 0, np.pi))
    return ObjectiveProblem(
        table.scene,
        Request(start.tolist(), region),
        Place(lambda places: -abs(places[:, None, :2] - sites).mean(2) @ _SITE_WEIGHTS),
        lambda tool: {"success": float(np.linalg.norm(tool[-1, :2] - sites[2]) <= _SITE_RADIUS)},
        2 * TIME_FACTOR * max(table.plan_directly(start, goal).duration for goal in (local, best)),
    )


def _tour(planner: Planner, random: np.random.Generator, crowded: bool = False) -> ObjectiveProblem:
    table = _table(planner, random, crowded)
    return table.tour(table.free[:6])


TASKS: dict[str, Callable[[Planner, np.random.Generator], ObjectiveProblem]] = {
    "black_box": partial(_gold, black_box=True),
    "gold": _gold,
    "place": _place,
    "four_goals": _tour,
    "gold_crowded": partial(_gold, crowded=True),
    "four_goals_crowded": partial(_tour, crowded=True),
    "wall": compartments.wall,
    "compartment": partial(compartments.compartment, black_box=False),
    "compartment_black_box": partial(compartments.compartment, black_box=True),
    "compartment_place": compartments.compartment_place,
    "compartment_tour": compartments.compartment_tour,
}


def problems(planner: Planner, task: str, seed: int) -> Iterator[ObjectiveProblem]:
    """Yield a task's problems, each in a new scene, skipping those whose points cannot be reached."""
    random = np.random.default_rng(seed)
    while True:
        with suppress(PlanningError):
            yield TASKS[task](planner, random)
