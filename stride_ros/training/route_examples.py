"""Training examples from a few recorded routes: each is carried to many new ends, among new obstacles."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.routes import Routes
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.planning.routes.matching import match_routes
from stride_ros.planning.routes.polylines import tool_curves
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Sphere
from stride_ros.training.examples import examples_of
from stride_ros.training.problems import random_cell
from stride_ros.training.workcell import TrainingCell
from stride_ros.training.workcell_checks import workcell_viewpoints
from stride_ros.trajectory.splines import fit_path

_QUERIES = 8  # in each scene
_BLOCKED = 0.4  # of the scenes have balls on the routes
_PARTIAL = 0.3  # of the queries begin or end along a route
_SPREADS = 0.05, 0.12, 0.25  # rad about a recorded end


def nearby_ends(cell: Workcell, route: Floats, spread: float, random: np.random.Generator) -> Floats:
    """A start and a goal about a route's own, within the joints' bounds."""
    joints = cell.space.arm.joints
    scale = spread * np.where(joints["prismatic"], 0.4, 1)
    ends: Floats = np.clip(random.normal(route[[0, -1]], scale), joints["lower"], joints["upper"])
    return ends


def route_examples(
    setup: TrainingCell, routes: Routes, random: np.random.Generator
) -> Iterator[list[tuple[Floats, Floats]]]:
    """Endless scenes' worth of conditions and paths.

    The paths ignore the added obstacles, so that the prior keeps to the route and refinement bends it.
    """
    viewpoints = workcell_viewpoints(setup.robot)
    while True:
        cell, examples = _cluttered(setup, routes, random), []
        for route in routes.joints[random.integers(len(routes.joints), size=_QUERIES)]:
            if random.random() < _PARTIAL:
                cut = int(random.uniform(0, 0.7) * len(route))
                route = route[cut:] if random.random() < 0.7 else route[: len(route) - cut]
            start, goal = nearby_ends(cell, route, random.choice(_SPREADS), random)
            match = match_routes(cell, routes, start, goal)
            if match and (waypoints := match.waypoints(match.drawn(random)[0])) is not None:
                examples += examples_of(viewpoints, cell.space, fit_path(waypoints, CONTROL_POINTS))
        yield examples


def _cluttered(setup: TrainingCell, routes: Routes, random: np.random.Generator) -> Workcell:
    scene = setup.cluttered(random)
    if random.random() < _BLOCKED:
        places = random.choice(routes.joints.reshape(-1, routes.joints.shape[2]), 2)
        centres = random.normal(tool_curves(setup.cell, places[None])[0], 0.05)
        balls = [Sphere(random.uniform(0.03, 0.12), Pose(centre)) for centre in centres]
        scene = replace(scene, obstacles=[*scene.obstacles, Obstacle("on the routes in training", balls)])
    return random_cell(setup.robot, scene, random)
