"""A scene as a folder of files, with a script that plans a request, a sequence or a task in it again."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.errors import MalformedFile
from stride_ros.formats.files.documents import read_text
from stride_ros.formats.request.request_writer import write_request
from stride_ros.formats.scene.cloud_files import pcd_bytes
from stride_ros.formats.scene.scene_writer import to_json, write_pose, write_scene
from stride_ros.planning.objectives.message import Wish
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.robot.source import PUBLISHED, RobotSource
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Cloud, Plane

SCRIPT, SCENE = "replay.sh", "scene.json"

_MOST_BYTES = 2**20
_BEFORE, _AFTER = 'cd "$(dirname "$0")" && stride ', ' "$@"'


def scene_files(scene: Scene) -> dict[str, bytes]:
    """The files of the scene's clouds, and then its own, by name."""
    files: dict[str, bytes] = {}
    # An obstacle needs a shape, so a plane stands in where it has only clouds.
    rest = {item.name: [s for s in item.shapes if type(s) is not Cloud] for item in scene.obstacles}
    obstacles = [replace(item, shapes=tuple(rest[item.name] or [Plane()])) for item in scene.obstacles]
    message = write_scene(replace(scene, obstacles=obstacles))
    objects = {entry["id"]: entry for entry in message["world"]["collision_objects"]}
    for item in scene.obstacles:
        for cloud in (shape for shape in item.shapes if type(shape) is Cloud):
            name, entry = f"cloud{len(files) or ''}.pcd", objects[item.name]
            files[name], radius = pcd_bytes(cloud.points), {} if cloud.closed else {"radius": cloud.radius}
            entry.setdefault("clouds", []).append({"resource": name, "scale": 1, **radius})
            entry.setdefault("cloud_poses", []).append(write_pose(cloud.pose))
        if not rest[item.name]:
            del objects[item.name]["planes"], objects[item.name]["plane_poses"]
    return files | {SCENE: to_json(message).encode()}


def replay_files(
    comment: str,
    planner: Planner,
    scene: Scene,
    request: Request,
    source: RobotSource,
    prior: str,
    seed: int,
    frame: FrameEstimate | None,
    wish: Wish,
) -> dict[str, bytes]:
    """All the files by name, the script last. `source` and `prior` are what the planner was made from."""
    files, options = scene_files(scene), []
    if frame and planner.frames:
        if frame.status == "found":
            options += ["--frame-angle", str(frame.angle)]
        else:
            prior = "general"
    texts = {"request.json": to_json(write_request(request, planner.robot))}
    if wish.entries:
        texts["objectives.json"] = json.dumps(wish.entries, default=lambda numbers: numbers.tolist())
        options += ["--objective", "objectives.json"]
    if wish.best > 1:
        options += ["--best", str(wish.best)]
    robot = source.options()
    if source.robot == PUBLISHED:
        description = planner.robot.description
        texts |= {"robot.urdf": description.urdf}
        texts |= {"robot.srdf": description.srdf} if description.srdf else {}
        robot = ["--robot", "robot.urdf", *replace(source, srdf=None).options()[2:]]
    script = script_file(comment, ["plan", SCENE, "request.json", *robot, *options], planner, prior, seed)
    return files | {name: text.encode() for name, text in texts.items()} | script


def script_file(
    comment: str, words: Sequence[str], planner: Planner, prior: str, seed: int
) -> dict[str, bytes]:
    """The script, by name, that runs `stride` with these words and the planner's settings."""
    words = [*words, "--prior", _absolute(prior), "--seed", str(seed), "--clearance", str(planner.clearance)]
    if words[0] != "task":  # Whose option of this name is about the steps, and not the motions.
        words.append("--fallback" if planner.fallback else "--no-fallback")
    return {SCRIPT: f"# {' '.join(comment.split())}\n{_BEFORE}{shlex.join(words)}{_AFTER}\n".encode()}


def replay_arguments(folder: Path) -> list[str]:
    """The arguments with which `stride view` opens what a folder's script plans. The script is never run.

    Raises:
        MalformedFile: There is no script, or it is not one of ours.
    """
    path = folder / SCRIPT
    lines = [line.strip() for line in read_text(path, limit=_MOST_BYTES).splitlines()]
    commands = [line for line in lines if line and not line.startswith("#")]
    if len(commands) != 1 or not (commands[0].startswith(_BEFORE) and commands[0].endswith(_AFTER)):
        raise MalformedFile(f"{path}: must have one command, of the form {_BEFORE}plan ...{_AFTER}")
    try:
        arguments = shlex.split(commands[0].removeprefix(_BEFORE).removesuffix(_AFTER))
    except ValueError as error:
        raise MalformedFile(f"{path}: its command cannot be read: {error}") from None
    if not any(word.startswith("-") for word in arguments[:3]):
        match arguments:
            case ["plan" | "sequence", scene, request, *options]:
                return [scene, request, *options]
            case ["task", task, goal, "--scene", scene, *options]:
                return [task, scene, "--goal", goal, *options]
    raise MalformedFile(f"{path}: its command must begin with plan or sequence, a scene and a request")


def _absolute(name: str) -> str:
    """A file's path from anywhere; a built-in name as it is."""
    return str(Path(name).absolute()) if Path(name).is_file() else name
