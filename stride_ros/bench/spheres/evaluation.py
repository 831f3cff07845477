"""Run each method on a query, and measure the paths that it proposes."""

from __future__ import annotations

from collections.abc import Sequence
from time import process_time
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.spheres.methods import ROUND, SAMPLES, Method, SamplingContext
from stride_ros.bench.spheres.queries import SpheresQuery
from stride_ros.bench.spheres.teacher import is_clear
from stride_ros.canonical.predictor import FramePredictor
from stride_ros.errors import PlanningError
from stride_ros.planning.clock import Clock
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.request import Request
from stride_ros.scene.scene import Scene
from stride_ros.scene.surfaces import surface_points
from stride_ros.trajectory.certify import is_certified
from stride_ros.trajectory.splines import PINNED, evaluate, path_knots, straight_path
from stride_ros.trajectory.timing import time_path

STEPS = 0, 5, 10, 30, 60
REFINED = "60 + refinement"
BUDGETS = *map(str, STEPS), REFINED
"""Steps of guidance for each sample. In the last, the planner's own refinement follows them."""

_WAYPOINTS, _SECONDS = 64, 5.0  # MPD's costs are those of so many waypoints, over this time.
_FRAME_POINTS, _CLOUD_POINTS = 4000, 100_000


class SampleMetrics(NamedTuple):
    """One method's results on one query.

    Attributes:
        free: The share of the samples that is certified. If it is 0, the costs are NaN.
        clear: The share of the proposed paths that misses the training spheres, which shows whether a model
            knows them. NaN if the straight line misses them too.
    """

    free: float
    clear: float
    smoothness: float
    path: float
    best: float
    milliseconds: float


def costs(path: Floats) -> tuple[float, float]:
    """MPD's smoothness and path costs: the lengths of the curves of velocity and of position."""
    q, slope, _ = evaluate(path_knots(len(path)), path, np.linspace(0, 1, _WAYPOINTS))
    smoothness, length = (np.linalg.norm(np.diff(x, axis=0), axis=1).sum() for x in (slope / _SECONDS, q))
    return float(smoothness), float(length)


def run_query(
    frames: FramePredictor, methods: Sequence[Method], query: SpheresQuery, seed: Sequence[int]
) -> Floats:
    """Returns (methods, budgets, fields of `SampleMetrics`). All start from the same random numbers."""
    began = process_time()
    frame = frames.locate(surface_points(query.cell.shapes, _FRAME_POINTS, np.random.default_rng(seed)))
    locating, outcomes = process_time() - began, []
    for method in methods:
        angle = frame.angle if method.uses_frame else 0.0
        for steps in STEPS:
            began = process_time() - locating * method.uses_frame
            refiner = Refiner(query.cell, query.start, query.goal, Clock())
            paths = method.propose(
                SamplingContext(query, refiner, angle, steps // ROUND, np.random.default_rng(seed))
            )
            for path in paths:
                _clamp(query, path)
            proposing = process_time() - began
            outcomes.append(
                _metrics(query, paths, [path for path in paths if _certified(query, path)], began)
            )
        began = process_time() - proposing
        outcomes.append(_metrics(query, paths, [path for path in paths if refiner.refine(path)], began))
    return np.reshape(outcomes, (len(methods), len(BUDGETS), -1))


def _clamp(query: SpheresQuery, path: Floats) -> None:
    """Bring a path within the real arm's bounds, and undo the rounding of its ends."""
    limits = query.cell.start.robot.limits
    np.clip(path, limits.lower, limits.upper, out=path)
    path[:PINNED], path[-PINNED:] = query.start, query.goal


def _certified(query: SpheresQuery, path: Floats) -> bool:
    cell = query.cell
    trajectory = time_path(cell.start.robot.joint_names, cell.space.arm.joints, path)
    return trajectory is not None and is_certified(cell, trajectory)


def _metrics(
    query: SpheresQuery, paths: Sequence[Floats], free: Sequence[Floats], began: float
) -> SampleMetrics:
    milliseconds = 1e3 * (process_time() - began)
    table = np.array([costs(path) for path in free] or [(np.nan, np.nan)])
    smoothness, length = table.mean(axis=0)
    telling = paths and not is_clear(query.trained, straight_path(query.start, query.goal, CONTROL_POINTS))
    clear = float(np.mean([is_clear(query.trained, path) for path in paths])) if telling else np.nan
    return SampleMetrics(
        len(free) / SAMPLES, clear, smoothness, length, table.sum(axis=1).min(), milliseconds
    )


def plan_from_cloud(planner: Planner, query: SpheresQuery, seed: Sequence[int]) -> tuple[bool, bool, float]:
    """Plan from surface points alone. Returns whether it was solved, whether safely, and the time [ms]."""
    points = surface_points(query.cell.shapes, _CLOUD_POINTS, np.random.default_rng(seed))
    request, began = Request(query.start.tolist(), JointGoal(query.goal.tolist())), process_time()
    try:
        result = planner.plan(Scene.from_points(points), request, seed[0])
    except PlanningError:
        return False, True, 1e3 * (process_time() - began)
    milliseconds = 1e3 * (process_time() - began)
    return True, is_certified(query.cell, result.trajectory, 0.001), milliseconds
