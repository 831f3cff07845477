"""A cell with two stations, and a simulated hand that guides the arm between them by either of two routes."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.formats.recordings.table import write_table
from stride_ros.locations import DATA
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.pose_sampler import PoseSampler
from stride_ros.scene.scene import Scene

SCENE_FILE = DATA / "examples" / "two_routes" / "scene.yaml"
SCENE = Scene.load(SCENE_FILE)
ROUTES = {
    "over": np.array([(0.38, -0.25, 0.5), (0.4, 0.0, 0.62), (0.38, 0.25, 0.5)]),
    "round": np.array([(0.62, -0.24, 0.16), (0.73, 0.0, 0.14), (0.62, 0.24, 0.16)]),
}
"""Points that the tool is led through. Both are detours: the quickest motion goes straight across."""

_STATIONS, _STATION_SIZE = np.array([(0.35, -0.35, 0.16), (0.35, 0.35, 0.16)]), (0.08, 0.08, 0.05)
_YAW, _ELBOW, _WANDER = 0.4, 0.25, 0.025  # rad, rad, m: how much one showing differs from the next
_RATE, _TREMOR, _TREMOR_RATE, _NOISE = 100, 0.006, 9.0, 0.001  # Hz, rad, Hz, rad
_POSES = 24


def station_poses(random: np.random.Generator) -> tuple[Floats, Floats]:
    """The tool's (2, 3) positions and (2,) yaws at a random start and goal."""
    return _STATIONS + random.uniform(-1, 1, (2, 3)) * _STATION_SIZE, random.uniform(-_YAW, _YAW, 2)


def pointing_down(position: Floats, yaw: float) -> PoseGoal:
    return PoseGoal(position.tolist(), Rotation.from_euler("xz", (np.pi, yaw)).as_quat().tolist())


def postures(cell: Workcell, positions: Floats, yaws: Floats, random: np.random.Generator) -> Floats:
    """Joint positions for a row of tool poses, with the elbow swung by a random amount."""
    while True:
        swing, found = random.uniform(-_ELBOW, _ELBOW), []
        for position, yaw in zip(positions, yaws, strict=True):
            seed = np.array(cell.start.q)
            seed[[0, 2]] = np.arctan2(position[1], position[0]) + swing, -swing
            found.append(PoseSampler(cell, pointing_down(position, yaw)).nearest(cell.space.arm.joints, seed))
        if all(q is not None for q in found):
            return np.array(found)


def guided(cell: Workcell, route: str, random: np.random.Generator) -> Floats:
    """The joint positions of one showing, 100 a second: it waits at both ends, pauses twice and trembles."""
    (first, last), yaws = station_poses(random)
    points, along = [first, *random.normal(ROUTES[route], _WANDER), last], np.linspace(0, 1, _POSES)
    positions = CubicSpline(np.linspace(0, 1, len(points)), points, bc_type="natural")(along)
    path = CubicSpline(along, postures(cell, positions, np.linspace(yaws[0], yaws[1], _POSES), random))
    stops, progress = [0, *np.sort(random.uniform(0.1, 0.9, 2)), 1], []
    for begin, end in zip(stops, [*stops[1:], 1], strict=True):
        progress += [begin] * int(_RATE * random.uniform(0.3, 1.5))
        ramp = np.linspace(0, 1, int(_RATE * (end - begin) * random.uniform(4, 8)))
        progress += [*(begin + (end - begin) * ramp**2 * (3 - 2 * ramp))]
    q, times = path(progress), np.arange(len(progress))[:, None] / _RATE
    tremor = _TREMOR * np.sin(2 * np.pi * (_TREMOR_RATE * times + random.random(q.shape[1])))
    measured: Floats = random.normal(q + tremor, _NOISE)
    return measured


def record(cell: Workcell, folder: Path, routes: list[str], random: np.random.Generator) -> list[Floats]:
    """Show each of these routes, and write a CSV file for each."""
    shown = [guided(cell, route, random) for route in routes]
    for number, (route, q) in enumerate(zip(routes, shown, strict=True)):
        rows = np.column_stack([np.arange(len(q)) / _RATE, q]).round(5).tolist()
        write_table(folder / f"{route}-{number:02}.csv", cell.start.robot.joint_names, rows)
    return shown
