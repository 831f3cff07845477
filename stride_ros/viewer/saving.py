"""The edited problem as a folder like a saved failure's, which `stride view` opens again."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.atomic import made_folder, write_atomically
from stride_ros.formats.request.replay import SCENE, replay_files, scene_files, script_file
from stride_ros.locations import state_folder
from stride_ros.viewer.job import TaskRequest
from stride_ros.viewer.workbench import Workbench

_COMMENT = "Saved by stride view."


def named_folder(parent: Path, name: str) -> Path:
    """The folder for a name that was typed on the page, which cannot lead out of `parent`."""
    if not re.fullmatch(r"\w[\w .-]{0,99}", name := name.strip()):
        raise InvalidInput(f"a folder's name takes letters, digits, spaces, _, - and dots, not {name!r}")
    return parent / name


def save(bench: Workbench, folder: Path, overwrite: bool = False) -> list[str]:
    """Write the files and return their names.

    Raises:
        FileExistsError: One of them exists, and `overwrite` is off. Its text names them; nothing is written.
        InvalidInput: They cannot be written.
    """
    files = _files(bench)
    if not overwrite and (taken := [name for name in files if os.path.lexists(folder / name)]):
        raise FileExistsError(", ".join(taken))
    made_folder(folder)
    for name, data in files.items():
        write_atomically(folder / name, data)
    bench.saved = bench.problem
    return list(files)


def keep_unsaved(bench: Workbench) -> Path | None:
    """Save any edits that are about to be lost in a new folder, and return that."""
    if bench.problem is bench.saved:
        return None
    save(bench, folder := state_folder() / "unsaved" / datetime.now().strftime("%Y%m%dT%H%M%S_%f"))
    return folder


def _files(bench: Workbench) -> dict[str, bytes]:
    """The page cannot change a sequence or a task, so the script names its file where that is."""
    job, (scene, request) = bench.job, bench.problem
    if bench.request:
        settings = job.source, job.prior, job.seed, job.frame, job.wish
        return replay_files(_COMMENT, bench.planner, scene, bench.request, *settings)
    if isinstance(request, TaskRequest):
        words = ["task", job.request_file, " ".join(request.goal.split()), "--scene", SCENE]
    else:
        words = ["sequence", SCENE, job.request_file]
        scene = replace(scene, joints={**scene.joints, **bench.start})  # Its file may have no start.
    script = script_file(_COMMENT, [*words, *job.source.options()], bench.planner, job.prior, job.seed)
    return scene_files(scene) | script
