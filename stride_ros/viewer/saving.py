"""The edited problem as a folder like a saved failure's, which `stride plan` and `stride view` both read."""

from __future__ import annotations

import os
import re
from datetime import datetime
from pathlib import Path

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.atomic import made_folder, write_atomically
from stride_ros.formats.request.replay import replay_files, scene_files
from stride_ros.locations import state_folder
from stride_ros.viewer.workbench import Workbench


def named_folder(parent: Path, name: str) -> Path:
    """The folder for a name that was typed on the page, which cannot lead out of `parent`."""
    if not re.fullmatch(r"\w[\w .-]{0,99}", name := name.strip()):
        raise InvalidInput(f"a folder's name takes letters, digits, spaces, _, - and dots, not {name!r}")
    return parent / name


def save(bench: Workbench, folder: Path, overwrite: bool = False) -> list[str]:
    """Write the files and return their names. Of a sequence or a task, only the scene can have changed.

    Raises:
        FileExistsError: One of them exists, and `overwrite` is off. Its text names them; nothing is written.
        InvalidInput: They cannot be written.
    """
    job, scene = bench.job, bench.problem.scene
    if request := bench.request:
        settings = job.source, job.prior, job.seed, job.frame, job.wish
        files = replay_files("Saved by stride view.", bench.planner, scene, request, *settings)
    else:
        files = scene_files(scene)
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
