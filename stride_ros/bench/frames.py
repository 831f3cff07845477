"""The frame predictor's errors, on the Panda Spheres scene and on generated workcells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from time import process_time
from typing import Any, get_args

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.report import align_columns
from stride_ros.bench.scenes import panda_spheres, scene_of, shapes_of, turned
from stride_ros.canonical.predictor import FramePredictor, FrameStatus
from stride_ros.planning.states import home_positions
from stride_ros.plotting.surfaces import transformed
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Box, Plane, Shape
from stride_ros.scene.surfaces import surface_points
from stride_ros.sim.camera import DepthCamera, looking_at
from stride_ros.training.frame_fitting import SURFACE_POINTS, fit_frame_predictor
from stride_ros.training.problems import reach
from stride_ros.training.random_scenes import random_clutter, random_scene
from stride_ros.training.scene_builder import SceneBuilder

_WHOLE, _VIEW, _OTHER = "whole surfaces", "one view", "another workcell"
_CAMERA = DepthCamera(noise=0.004, correlation=0, smear=0)
_FLOOR = Plane(Pose((0, 0, -0.75)))
_WRONG = 5.0  # degrees

_Errors = tuple[float, float, FrameStatus, float]
"""The angle's error [degrees] before and after registration, the status, and the time [ms]."""


def run(workcells: int, trials: int, seed: int) -> dict[str, Any]:
    """Train a predictor for each workcell, and try it on randomly turned clouds of each kind."""
    robot, random, (spheres, extras) = Robot.load("panda"), np.random.default_rng(seed), panda_spheres()
    generated = _workcells(robot, random)
    cells = [spheres, *(next(generated) for _ in range(workcells))]
    results: dict[tuple[str, str], list[_Errors]] = {}
    training = []
    for cell in cells:
        points, began = surface_points(cell, SURFACE_POINTS, random), process_time()
        predictor = fit_frame_predictor(points, float("inf"), seed)
        training.append(process_time() - began)
        for angle in random.uniform(-np.pi, np.pi, trials):
            added = extras if cell is spheres else random_clutter(random, reach(robot))
            clouds = {
                _WHOLE: surface_points(turned(cell, angle), 20_000, random),
                _VIEW: _camera_cloud(robot, turned(cell, angle), turned(added, angle), random),
                _OTHER: _camera_cloud(robot, turned(next(generated), angle), [], random),
            }
            for kind, cloud in clouds.items():
                name = "panda_spheres" if cell is spheres else "generated"
                results.setdefault((name, kind), []).append(_errors(predictor, cloud, angle))
    rows = [_figures(*key, found) for key, found in results.items()]
    return {"rows": rows, "longest_training_s": max(training)}


def _workcells(robot: Robot, random: np.random.Generator) -> Iterator[list[Shape]]:
    while True:
        if shapes := shapes_of(
            random_scene(SceneBuilder(random, reach(robot) / 0.9), random.uniform(-2.2, 2.2))
        ):
            yield shapes


def _camera_cloud(robot: Robot, cell: list[Shape], added: list[Shape], random: np.random.Generator) -> Floats:
    """From a camera anywhere around the base that looks at the workcell. It sees the arm and a floor too."""
    heading, away = random.uniform(-np.pi, np.pi), random.uniform(1.0, 1.6)
    # Above a ceiling it would see nothing else.
    slabs = [shape.pose.position[2] for shape in cell if isinstance(shape, Box) and min(shape.size[:2]) > 2.5]
    top = min([1.5, *(height - 0.15 for height in slabs if height > 0.5)])
    eye = away * np.cos(heading), away * np.sin(heading), random.uniform(0.5, top)
    pose = looking_at(eye, surface_points(cell, 50, random).mean(axis=0))
    seen = _CAMERA.render(scene_of([*cell, *added, _FLOOR]), pose, random, robot, home_positions(robot))
    return transformed(seen.reshape(-1, 3), pose.matrix())


def _errors(predictor: FramePredictor, cloud: Floats, angle: float) -> _Errors:
    began = process_time()
    estimate = predictor.locate(cloud)
    milliseconds = 1e3 * (process_time() - began)
    misses = np.array([predictor.predict(cloud), estimate.angle]) - angle
    alone, refined = np.degrees(np.arccos(np.cos(misses)))
    return alone, refined, estimate.status, milliseconds


def _figures(workcell: str, cloud: str, trials: Sequence[_Errors]) -> dict[str, Any]:
    """The errors are over all the trials, whatever their status. Another workcell has no true angle."""
    alone, refined, statuses, times = map(np.array, zip(*trials, strict=True))

    def spread(values: Floats) -> list[float]:
        return list(np.percentile(values, [50, 95]))

    return {
        "workcell": workcell,
        "cloud": cloud,
        **{status: int((statuses == status).sum()) for status in get_args(FrameStatus)},
        "found_wrongly": int(((statuses == "found") & ((refined > _WRONG) | (cloud == _OTHER))).sum()),
        "alone_deg": None if cloud == _OTHER else spread(alone),
        "refined_deg": None if cloud == _OTHER else spread(refined),
        "locate_ms": spread(times),
    }


def table(report: dict[str, Any]) -> str:
    def cell(value: object) -> str:
        return (
            "{:.2f} / {:.2f}".format(*value)
            if isinstance(value, list)
            else "-"
            if value is None
            else str(value)
        )

    rows = report["rows"]
    lines = align_columns(
        [[key.replace("_", " ") for key in rows[0]], *([*map(cell, row.values())] for row in rows)]
    )
    return "\n".join(
        [*lines, f"median / p95; the longest training took {report['longest_training_s']:.1f} s"]
    )
