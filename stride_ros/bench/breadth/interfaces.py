"""Time a query through the Python API and through the command line."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import trimesh

from stride_ros.bench.breadth.query import BreadthQuery, Timing, timed, written
from stride_ros.formats.scene.scene_writer import write_scene
from stride_ros.planning.planner import Planner
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Mesh

Times = dict[str, Timing]
"""By the table's columns. An interface that lacks the feature gives none."""
Interface = Callable[[str, Planner, BreadthQuery], Times]
"""Times a query. Its first argument is the arm's name or URDF."""


def replace_meshes(message: Any, write_mesh: Callable[[Mesh], Any]) -> Any:
    """The message with something else in place of each mesh."""
    if isinstance(message, dict):
        return {key: replace_meshes(value, write_mesh) for key, value in message.items()}
    if isinstance(message, list):
        return [replace_meshes(value, write_mesh) for value in message]
    return write_mesh(message) if isinstance(message, Mesh) else message


def library(arm: str, planner: Planner, query: BreadthQuery) -> Times:
    """Time building a new scene and planning in it, and then planning again in the same scene."""
    # Stretched copies, since the query's own meshes have been preprocessed and cached already.
    message = replace_meshes(
        write_scene(query.scene), lambda m: {"vertices": m.vertices * (1.001, 1, 1), "triangles": m.triangles}
    )
    if query.prior != "general":
        planner = _with_prior(planner.robot, query.prior)

    def build() -> Scene:
        scene = Scene.from_message(message)
        return query.view.added_to(scene, planner.robot) if query.view else scene

    return dict(zip(("Python", "Python again"), query.job.times(planner, build), strict=True))


def command(arm: str, planner: Planner, query: BreadthQuery) -> Times:
    """Time whole `stride` processes, from reading their files to writing the result."""
    with TemporaryDirectory() as name:
        folder, files = Path(name), dict[bytes, str]()
        if not (words := query.job.arguments(planner, scene := str(folder / "scene.yaml"), folder)):
            return {}

        def write_mesh(mesh: Mesh) -> dict[str, str]:
            file = files.setdefault(mesh.vertices.tobytes(), f"mesh-{len(files)}.stl")
            if not (folder / file).exists():
                trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False).export(folder / file)
            return {"resource": file}

        written(Path(scene), replace_meshes(write_scene(query.scene), write_mesh))
        words += ["--out", str(folder / "out.json")] + ["--prior", query.prior] * (query.prior != "general")
        lines = [
            [sys.executable, "-m", "stride_ros.cli.main", *each, "--robot", arm]
            for each in (query.view.commands(words, scene, folder) if query.view else [words])
        ]
        processes = (subprocess.run(line, capture_output=True) for line in lines)
        return {"command": timed(lambda: not any(each.returncode for each in processes))}


@lru_cache(maxsize=1)
def _with_prior(robot: Robot, prior: str) -> Planner:
    return Planner(robot, prior, warm_for=())
