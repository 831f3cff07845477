"""PushT's recorded demonstrations, as a skill's training set."""

from __future__ import annotations

import io
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.pusht.frames import GOAL, Frame, mirrored, observe, to_action
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files.compression import pieces
from stride_ros.formats.files.documents import MAX_BYTES, read_bytes
from stride_ros.formats.files.matrices import npy_array
from stride_ros.tasks.skill.episodes import Episodes

_ARRAYS = "state", "action", "episode_ends"
_GRID = np.array([10, 10, np.pi / 4])  # People stop a few pixels and degrees from the goal.


def read_demonstrations(path: Path) -> Episodes:
    """The states and the pusher's targets in an .npz file, or in a folder's demonstrations.npz."""
    path = path / "demonstrations.npz" if path.is_dir() else path
    data = io.BytesIO(read_bytes(path))
    try:
        with ZipFile(data) as file:
            if missing := [name for name in _ARRAYS if f"{name}.npy" not in file.namelist()]:
                raise InvalidInput(f"it has no {' or '.join(missing)}")
            if sum(each.file_size for each in file.infolist()) > MAX_BYTES:
                raise InvalidInput(f"its arrays are larger than the limit of {MAX_BYTES // 2**20} MiB")
            episodes = Episodes.of(*(_array(file, f"{name}.npy") for name in _ARRAYS))
        if (episodes.observations.shape[1], episodes.actions.shape[1]) != (5, 2):
            raise InvalidInput("a state needs 5 numbers, and an action 2")
    except Exception as error:  # Each way of compressing has its own.
        raise MalformedFile(f"{path}: is not an .npz file of PushT demonstrations: {error}") from None
    return episodes


def _array(file: ZipFile, name: str) -> Floats:
    """zipfile unpacks all that it is asked for, whatever the size given. Only deflate can stop early."""
    if file.getinfo(name).compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InvalidInput(f"its {name} is compressed in a way that NumPy does not write")
    with file.open(name) as stream:
        return npy_array(b"".join(pieces(stream, MAX_BYTES, name)))


def demonstrated_goal(episodes: Episodes) -> Floats:
    """The pose that the demonstrations push the block to. No file says it, and it may not be `GOAL`."""
    misses = episodes.observations[episodes.ends - 1, 2:] - GOAL
    misses[:, 2] = np.angle(np.exp(1j * misses[:, 2]))
    return np.asarray(GOAL + np.round(np.median(misses, axis=0) / _GRID) * _GRID)


def training_set(episodes: Episodes, frame: Frame) -> Episodes:
    """What a skill would have observed and done in each episode, and in its mirror image."""
    (states, targets, ends), goal = episodes, demonstrated_goal(episodes)
    before = np.concatenate([np.vstack([each[:1], each[:-1]]) for each in np.split(states, ends[:-1])])
    seen, done = observe(states, before, goal, frame), to_action(targets, states, goal, frame)
    return Episodes(
        np.vstack([seen, mirrored(seen)]), np.vstack([done, mirrored(done)]), np.r_[ends, ends + ends[-1]]
    )
