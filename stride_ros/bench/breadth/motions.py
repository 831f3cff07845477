"""Queries that vary what one motion has to do."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from stride_ros.bench.breadth.jobs import Motion
from stride_ros.bench.breadth.query import BreadthQuery
from stride_ros.bench.breadth.tabletop import DOWN, Tabletop
from stride_ros.bench.recordings import guiding
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import find_prior
from stride_ros.formats.files.atomic import made_folder
from stride_ros.planning.constraints import Line
from stride_ros.planning.goals import CombinedGoal, JointGoal, PoseGoal
from stride_ros.planning.request import Request
from stride_ros.planning.start_state import State
from stride_ros.robot.robot import Robot
from stride_ros.training.recordings import load_routes
from stride_ros.training.workcell import TrainingCell


def with_request(tabletop: Tabletop, **fields: Any) -> BreadthQuery:
    return BreadthQuery(tabletop.scene(), Motion(replace(tabletop.request, **fields)))


def searching(tabletop: Tabletop, *objectives: dict[str, Any], best: int = 1) -> BreadthQuery:
    return BreadthQuery(tabletop.scene(), Motion(tabletop.request, objectives, best))


def via(tabletop: Tabletop, count: int) -> BreadthQuery:
    points = tabletop.random.uniform((0.3, -0.3, 0.55), (0.5, 0.3, 0.7), (count, 3)).tolist()
    return searching(tabletop, {"name": "pass_through", "points": points})


def avoiding(tabletop: Tabletop, count: int) -> BreadthQuery:
    places = tabletop.random.uniform((0.5, -0.3, 0.5), (0.7, 0.3, 0.8), (count, 3)).tolist()
    balls = {"primitives": [{"type": 2, "dimensions": [0.05]}] * count}
    poses = [{"position": place} for place in places]
    return searching(tabletop, {"name": "keep_away", **balls, "primitive_poses": poses})


def poses(tabletop: Tabletop, count: int, height: float | None = None) -> BreadthQuery:
    places = [tabletop.place() for _ in range(count)]
    return with_request(tabletop, goal=[PoseGoal((x, y, height or z), DOWN) for x, y, z in places])


def straight_moves(tabletop: Tabletop, length: float) -> BreadthQuery:
    return with_request(tabletop, retreat=Line((0, 0, length)), approach=Line((0, 0, -length)))


def line(tabletop: Tabletop, length: float) -> BreadthQuery:
    return with_request(
        tabletop, goal=PoseGoal(np.add(tabletop.start_place, (0, 0, length)).tolist(), DOWN), path="line"
    )


def moving_start(tabletop: Tabletop, speed: float) -> BreadthQuery:
    """In a random direction of joint space."""
    way = tabletop.random.normal(size=len(tabletop.ends[0]))
    return with_request(tabletop, start=State(tabletop.ends[0], (speed * way / np.linalg.norm(way)).tolist()))


def two_arms(tabletop: Tabletop, count: int) -> BreadthQuery:
    """Each hand goes down beside the divider, with the things out beyond the bases."""
    places = tabletop.random.uniform((0.4, 0.15, 0.15), (0.55, 0.3, 0.3), (2, 3)) * [[1, 1, 1], [1, -1, 1]]
    goals = [PoseGoal(at, DOWN, link) for at, link in zip(places, tabletop.robot.tool_links, strict=True)]
    start = list(tabletop.robot.named_states["ready"].values())
    return BreadthQuery(tabletop.scene(count, clear=0.75), Motion(Request(start, CombinedGoal(goals))))


def routes(tabletop: Tabletop, recordings: int) -> BreadthQuery:
    """New ends in the cell of `stride bench recordings`."""
    _, prior, cell = _shown(tabletop.robot, recordings)
    places, yaws = guiding.station_poses(tabletop.random)
    start, end = (guiding.postures(cell, places[[n]], yaws[[n]], tabletop.random)[0].tolist() for n in (0, 1))
    return BreadthQuery(guiding.SCENE, Motion(Request(start, JointGoal(end))), prior=prior)


@cache
def _shown(robot: Robot, count: int) -> tuple[TemporaryDirectory[str], str, Workcell]:
    """The general prior with so many simulated recordings, untuned; its file lasts as long as the folder."""
    folder, cell = TemporaryDirectory(), TrainingCell(robot, guiding.SCENE).cell
    shown, path = made_folder(Path(folder.name, "shown")), Path(folder.name, "routes.safetensors")
    guiding.record(cell, shown, [*guiding.ROUTES] * (count // 2), np.random.default_rng(count))
    general = find_prior("general", robot)
    assert general
    replace(general, routes=load_routes(shown, cell)).save(path)
    return folder, str(path), cell
