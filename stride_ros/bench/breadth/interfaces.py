"""Time a query through the Python API and through the command line."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import trimesh
import yaml

from stride_ros.arrays import Floats
from stride_ros.bench.breadth.cases import CAMERA, TASK_FILE, BreadthQuery
from stride_ros.errors import PlanningError
from stride_ros.formats.request.request_writer import write_request
from stride_ros.formats.scene.cloud_files import pcd_bytes
from stride_ros.formats.scene.scene_writer import write_scene
from stride_ros.planning.objectives.message import Wish
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Mesh
from stride_ros.tasks.planner import TaskPlanner

Times = dict[str, tuple[float, bool]]
"""For each column of the table: the time [s], and whether a trajectory was returned."""
Interface = Callable[[str, Planner, BreadthQuery], Times]
"""Times a query. Its first argument is the arm's name or URDF."""


def timed(call: Callable[[], object]) -> tuple[float, bool]:
    began = perf_counter()
    try:
        solved = bool(call())
    except PlanningError:
        solved = False
    return perf_counter() - began, solved


def replace_meshes(message: Any, write_mesh: Callable[[Mesh], Any]) -> Any:
    """The message with something else in place of each mesh."""
    if isinstance(message, dict):
        return {key: replace_meshes(value, write_mesh) for key, value in message.items()}
    if isinstance(message, list):
        return [replace_meshes(value, write_mesh) for value in message]
    return write_mesh(message) if isinstance(message, Mesh) else message


def library(arm: str, planner: Planner, query: BreadthQuery) -> Times:
    """Time building a new scene and planning in it, and then planning again in the same scene."""
    # Scaled copies, since the query's own meshes have been preprocessed and cached already.
    message = replace_meshes(
        write_scene(query.scene), lambda m: {"vertices": 1.001 * m.vertices, "triangles": m.triangles}
    )
    request, points, scenes = write_request(query.request, planner.robot), _points(query), list[Scene]()
    tasks = TaskPlanner(TASK_FILE, planner=planner) if query.task_goal else None

    def plan() -> object:
        if tasks:
            return tasks.plan(query.task_goal, scenes[0])
        wish = Wish.from_message(query.objectives)
        return planner.plan(
            scenes[0], Request.from_message(request), objective=wish.objective, best=query.best
        )

    def build_and_plan() -> object:
        scene = Scene.from_message(message)
        if points is not None:
            scene = replace(scene, obstacles=[*scene.obstacles, *Scene.from_points(points).obstacles])
        scenes.append(scene)
        return plan()

    return {"Python": timed(build_and_plan), "Python again": timed(plan)}


def command(arm: str, planner: Planner, query: BreadthQuery) -> Times:
    """Time a whole `stride plan` or `stride task` process, from reading its files to writing the result."""
    with TemporaryDirectory() as name:
        folder = Path(name)

        def write_mesh(mesh: Mesh) -> dict[str, str]:
            trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False).export(folder / "mesh.stl")
            return {"resource": "mesh.stl"}

        def written(file: str, content: Any) -> str:
            text = (
                content
                if isinstance(content, bytes)
                else yaml.dump(content, Dumper=yaml.CSafeDumper).encode()
            )
            (folder / file).write_bytes(text)
            return str(folder / file)

        scene = written("scene.yaml", replace_meshes(write_scene(query.scene), write_mesh))
        if query.task_goal:
            options = ["task", str(TASK_FILE), query.task_goal, "--scene", scene]
        else:
            request = written("request.yaml", write_request(query.request, planner.robot))
            options = ["plan", scene, request, "--best", str(query.best)]
        if query.objectives:
            options += ["--objective", written("objectives.yaml", list(query.objectives))]
        if (points := _points(query)) is not None:
            options += ["--cloud", written("cloud.pcd", pcd_bytes(points))]
        options += ["--robot", arm, "--out", str(folder / "out.json")]
        line = [sys.executable, "-m", "stride_ros.cli.main", *options]
        return {"command": timed(lambda: not subprocess.run(line, capture_output=True).returncode)}


def _points(query: BreadthQuery) -> Floats | None:
    if query.view is None:
        return None
    pose = CAMERA.matrix().astype(np.float32)
    points: Floats = query.view.reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3]
    return points
