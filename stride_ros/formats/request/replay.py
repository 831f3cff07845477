"""A scene and a request as a folder of files, with a script that plans them again."""

from __future__ import annotations

import json
import shlex
from dataclasses import replace
from pathlib import Path

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.errors import MalformedFile
from stride_ros.formats.files.documents import read_text
from stride_ros.formats.request.request_writer import write_request
from stride_ros.formats.scene.cloud_files import pcd_bytes
from stride_ros.formats.scene.scene_writer import to_json, write_scene
from stride_ros.planning.objectives.message import Wish
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.robot.source import PUBLISHED, RobotSource
from stride_ros.scene.scene import CLOUD_NAME, Scene
from stride_ros.scene.shapes import Cloud

SCRIPT = "replay.sh"

_BEFORE, _AFTER = 'cd "$(dirname "$0")" && stride plan ', ' "$@"'


def scene_files(scene: Scene) -> tuple[dict[str, bytes], list[str]]:
    """The scene's files by name, and the options that add its clouds, which a PlanningScene cannot hold."""
    seen = [shape for item in scene.obstacles if item.name == CLOUD_NAME for shape in item.shapes]
    files, options = {}, []
    if clouds := [shape for shape in seen if isinstance(shape, Cloud)]:
        scene = replace(scene, obstacles=[item for item in scene.obstacles if item.name != CLOUD_NAME])
    for number, cloud in enumerate(clouds):
        name, pose = f"cloud{number or ''}.pcd", cloud.pose.matrix().astype(cloud.points.dtype)
        files[name] = pcd_bytes(cloud.points @ pose[:3, :3].T + pose[:3, 3])
        options += ["--cloud", name]
    if radii := [cloud.radius for cloud in clouds if not cloud.closed]:
        options += ["--cloud-radius", str(max(radii))]
    return {"scene.json": to_json(write_scene(scene)).encode(), **files}, options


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
    files, options = scene_files(scene)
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
    arguments = [
        *("scene.json", "request.json"),
        *robot,
        *("--prior", _absolute(prior), "--seed", str(seed), "--clearance", str(planner.clearance)),
        "--fallback" if planner.fallback else "--no-fallback",
        *options,
    ]
    texts[SCRIPT] = f"# {' '.join(comment.split())}\n{_BEFORE}{shlex.join(arguments)}{_AFTER}\n"
    return files | {name: text.encode() for name, text in texts.items()}


def replay_arguments(folder: Path) -> list[str]:
    """What a folder's script gives to `stride plan`. The script is read, and never run.

    Raises:
        MalformedFile: There is no script, or it is not one of ours.
    """
    path = folder / SCRIPT
    lines = [line.strip() for line in read_text(path).splitlines()]
    commands = [line for line in lines if line and not line.startswith("#")]
    if len(commands) != 1 or not (commands[0].startswith(_BEFORE) and commands[0].endswith(_AFTER)):
        raise MalformedFile(f"{path}: must have one command, of the form {_BEFORE}SCENE REQUEST ...{_AFTER}")
    try:
        arguments = shlex.split(commands[0].removeprefix(_BEFORE).removesuffix(_AFTER))
    except ValueError as error:
        raise MalformedFile(f"{path}: its command cannot be read: {error}") from None
    if len(arguments) < 2 or any(word.startswith("-") for word in arguments[:2]):
        raise MalformedFile(f"{path}: its command must begin with a scene and a request")
    return arguments


def _absolute(name: str) -> str:
    """A file's path from anywhere; a built-in name as it is."""
    return str(Path(name).absolute()) if Path(name).is_file() else name
