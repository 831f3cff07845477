"""Failed requests, saved as files that `stride plan` replays."""

from __future__ import annotations

import re
import shutil
from datetime import datetime, timezone
from pathlib import Path
from threading import Lock

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.atomic import made_folder, write_atomically
from stride_ros.formats.request.replay import SCRIPT, replay_files
from stride_ros.planning.objectives.message import PLAIN, Wish
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.robot.source import RobotSource
from stride_ros.scene.scene import Scene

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
        settings = self._robot, self._prior, seed, frame, wish
        files = replay_files(str(error), self._planner, scene, request, *settings)
        with self._lock:
            folder = self._path / datetime.now(timezone.utc).strftime(_NAME)
            folder.mkdir(parents=True)
            try:
                for name, data in files.items():
                    write_atomically(folder / name, data)
            except InvalidInput:  # Half a failure cannot be replayed, and would push out a whole one.
                shutil.rmtree(folder)
                raise
            others = (path for path in self._path.iterdir() if _OURS.fullmatch(path.name) and path != folder)
            for old in sorted(others)[: 1 - KEPT]:
                shutil.rmtree(old)
        return folder / SCRIPT
