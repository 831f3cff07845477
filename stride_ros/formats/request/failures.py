"""Failed requests, saved as files that `stride plan` replays."""

from __future__ import annotations

import json
import re
import shlex
import shutil
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from threading import Lock

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.atomic import made_folder, write_atomically
from stride_ros.formats.request.request_writer import write_request
from stride_ros.formats.scene.cloud_files import pcd_bytes
from stride_ros.formats.scene.scene_writer import to_json, write_scene
from stride_ros.planning.objectives.message import PLAIN, Wish
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.robot.source import PUBLISHED, RobotSource
from stride_ros.scene.scene import CLOUD_NAME, Scene
from stride_ros.scene.shapes import Cloud

KEPT = 20
"""How many failures a folder keeps; each new one then replaces the oldest."""

_NAME = "failure_%Y%m%dT%H%M%S_%f"
_OURS = re.compile(r"failure_\d{8}T\d{6}_\d{6}")


class FailureFolder:
    """`robot` and `prior` are what the planner was made from."""

    def __init__(self, path: str, planner: Planner, robot: RobotSource, prior: str) -> None:
        self._planner, self._robot, self._prior = planner, robot, prior
        self._path, self._lock = made_folder(Path(path).expanduser().resolve()), Lock()

    def save(
        self,
        scene: Scene,
        request: Request,
        seed: int,
        error: Exception,
        frame: FrameEstimate | None = None,
        wish: Wish = PLAIN,
    ) -> Path:
        """Return the path of a script that fails in the same way. Raises `InvalidInput` or `OSError`."""
        planner, prior, options = self._planner, self._prior, []
        seen = [shape for item in scene.obstacles if item.name == CLOUD_NAME for shape in item.shapes]
        binaries = {}
        if seen and isinstance(cloud := seen[0], Cloud):
            scene = replace(scene, obstacles=[item for item in scene.obstacles if item.name != CLOUD_NAME])
            binaries["cloud.pcd"] = pcd_bytes(cloud.points)
            options += ["--cloud", "cloud.pcd", "--cloud-radius", str(cloud.radius)]
        if frame and planner.frames:
            if frame.status == "found":
                options += ["--frame-angle", str(frame.angle)]
            else:
                prior = "general"
        files = {
            "scene.json": to_json(write_scene(scene)),
            "request.json": to_json(write_request(request, planner.robot)),
        }
        if wish.entries:
            files["objectives.json"] = json.dumps(wish.entries, default=lambda numbers: numbers.tolist())
            options += ["--objective", "objectives.json"]
        if wish.best > 1:
            options += ["--best", str(wish.best)]
        robot = self._robot.options()
        if self._robot.robot == PUBLISHED:
            description = planner.robot.description
            files |= {"robot.urdf": description.urdf}
            files |= {"robot.srdf": description.srdf} if description.srdf else {}
            robot = ["--robot", "robot.urdf", *replace(self._robot, srdf=None).options()[2:]]
        command = [
            *("stride", "plan", "scene.json", "request.json"),
            *robot,
            *("--prior", _absolute(prior), "--seed", str(seed), "--clearance", str(planner.clearance)),
            "--fallback" if planner.fallback else "--no-fallback",
            *options,
        ]
        files["replay.sh"] = (
            f'# {" ".join(str(error).split())}\ncd "$(dirname "$0")" && {shlex.join(command)} "$@"\n'
        )
        with self._lock:
            folder = self._path / datetime.now(timezone.utc).strftime(_NAME)
            folder.mkdir(parents=True)
            try:
                for name, data in (binaries | {name: text.encode() for name, text in files.items()}).items():
                    write_atomically(folder / name, data)
            except InvalidInput:  # Half a failure cannot be replayed, and would push out a whole one.
                shutil.rmtree(folder)
                raise
            others = (path for path in self._path.iterdir() if _OURS.fullmatch(path.name) and path != folder)
            for old in sorted(others)[: 1 - KEPT]:
                shutil.rmtree(old)
        return folder / "replay.sh"


def _absolute(name: str) -> str:
    """A file's path from anywhere; a built-in name as it is."""
    return str(Path(name).absolute()) if Path(name).is_file() else name
