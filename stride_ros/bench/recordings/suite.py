"""Record, tune a prior, and measure how its plans between new ends keep to the raw recordings."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from stride_ros.arrays import Floats
from stride_ros.bench.recordings.guiding import ROUTES, SCENE, pointing_down, postures, record, station_poses
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import find_prior
from stride_ros.errors import PlanningError
from stride_ros.formats.files.atomic import made_folder
from stride_ros.planning.bulk.pools import local_pool
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.routes.polylines import tool_curves
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Sphere
from stride_ros.training.route_tuning import tune_on_recordings
from stride_ros.training.runs import TrainingRun
from stride_ros.training.workcell import TrainingCell

NEAR, BALL = 0.1, 0.06  # m
DRAWN = 30
"""So many queries, which the picture shows, have their balls in the same places."""

_BALL_SPREAD = np.array([0.02, 0.05, 0.02])  # m
_SHOWN = ["over"] * 28 + ["round"] * 12
_BENDING = 0.3  # m from a ball's centre, within which a plan need not keep to its route
_EXAMPLES, _SECONDS = 10**6, 300.0  # These leave the amount of training to its defaults.


@dataclass(frozen=True)
class Trial:
    """One plan, if there is one: its tool's curve, the nearest route and how far it strays from that [m]."""

    balls: Floats
    milliseconds: float
    result: Result | None = None
    curve: Floats | None = None
    route: str = ""
    distance: float = np.inf


@dataclass(frozen=True)
class RouteOutcome:
    """The tool's curve in each recording, and each planner's trials in each kind of scene."""

    shown: list[Floats]
    trials: dict[str, dict[str, list[Trial]]]
    training_seconds: tuple[float, float]
    """By the clock, and of the processor."""


def run(folder: Path, queries: int, steps: int, seed: int) -> RouteOutcome:
    """`folder` gets the recordings and the priors."""
    setup = TrainingCell(Robot.load("panda"), SCENE)
    shown = record(setup.cell, made_folder(folder / "recordings"), _SHOWN, np.random.default_rng((seed, 0)))
    curves = [tool_curves(setup.cell, q[None])[0] for q in shown]
    began = time.monotonic(), time.process_time()
    training = TrainingRun(folder / "work", _EXAMPLES, steps, seed, local_pool(1), lambda *_: None)
    tuned = tune_on_recordings(training, setup, folder / "recordings", _SECONDS)[0]
    general = find_prior("general", setup.robot)
    spent = time.monotonic() - began[0], time.process_time() - began[1]
    assert general
    priors = {"tuned": tuned, "untuned, with the recordings": replace(general, routes=tuned.routes)}
    planners = {"general": Planner(setup.robot, warm_for=())}
    for number, (name, prior) in enumerate(priors.items()):
        prior.save(path := folder / f"prior-{number}.safetensors")
        planners[name] = Planner(setup.robot, path, warm_for=())
    recordings = [KDTree(curve) for curve in curves]
    trials = {
        kind: {
            name: [
                _trial(planner, setup.cell, recordings, *query, number)
                for number, query in enumerate(islice(_queries(setup.cell, blocked, seed), queries))
            ]
            for name, planner in planners.items()
        }
        for kind, blocked in (("as shown", False), ("a ball on each route", True))
    }
    return RouteOutcome(curves, trials, spent)


def _queries(cell: Workcell, blocked: bool, seed: int) -> Iterator[tuple[Request, Floats]]:
    """Fresh ends at the stations, with joint and pose goals in turn, and the centres of any balls."""
    random = np.random.default_rng((seed, 1))
    for number in count():
        positions, yaws = station_poses(random)
        start, end = (postures(cell, positions[[n]], yaws[[n]], random)[0].tolist() for n in (0, 1))
        goal = pointing_down(positions[1], yaws[1]) if number % 2 else JointGoal(end)
        balls = random.normal([points[1] for points in ROUTES.values()], _BALL_SPREAD * (number >= DRAWN))
        yield Request(start, goal), balls[: len(balls) * blocked]


def _trial(
    planner: Planner, cell: Workcell, recordings: list[KDTree], request: Request, balls: Floats, seed: int
) -> Trial:
    added = [Obstacle(f"ball {n}", Sphere(BALL, Pose(centre))) for n, centre in enumerate(balls)]
    scene = Scene([*SCENE.obstacles, *added]) if added else SCENE
    planner.locate(scene)  # Once for each scene, so not a part of a plan's time.
    began = time.process_time()
    try:
        result = planner.plan(scene, request, seed)
    except PlanningError:
        return Trial(balls, 1e3 * (time.process_time() - began))
    milliseconds, motion = 1e3 * (time.process_time() - began), result.trajectory
    [curve] = tool_curves(cell, motion.sample(np.linspace(0, motion.duration, 200))[None])
    counted = curve[(np.linalg.norm(curve[:, None] - balls, axis=-1) > _BENDING).all(axis=1)]
    distances = np.array([recording.query(counted)[0].max() for recording in recordings])
    return Trial(balls, milliseconds, result, curve, _SHOWN[distances.argmin()], float(distances.min()))


def summarise(outcome: RouteOutcome) -> dict[str, Any]:
    return {
        "recordings": {route: _SHOWN.count(route) for route in ROUTES},
        "training_s": outcome.training_seconds[0],
        "training_cpu_s": outcome.training_seconds[1],
        "scenes": {
            kind: {name: _figures(trials) for name, trials in rows.items()}
            for kind, rows in outcome.trials.items()
        },
    }


def _figures(trials: list[Trial]) -> dict[str, float | None]:
    """Shares are of all the queries, and the rest is over those that were solved."""
    results = [each.result for each in trials if each.result]
    near = [each for each in trials if each.distance < NEAR]
    distances = [100 * each.distance for each in trials if each.result]
    return {
        "queries": len(trials),
        "solved": len(results) / len(trials),
        "near": len(near) / len(trials),
        "rarer": min(sum(each.route == route for each in near) for route in ROUTES) / len(trials),
        "median_cm": float(np.median(distances)) if results else None,
        "worst_cm": max(distances, default=None),
        "diffusion": sum(result.source == "diffusion" for result in results) / len(trials),
        "motion_s": float(np.mean([result.trajectory.duration for result in results])) if results else None,
        "median_ms": float(np.median([each.milliseconds for each in trials])),
        "worst_ms": max(each.milliseconds for each in trials),
    }
