"""A folder of recorded motions, one in each file or bag."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files.bags import Bag, is_bag
from stride_ros.formats.files.documents import read_yaml
from stride_ros.formats.files.fields import convert
from stride_ros.formats.files.tracks import Tracks
from stride_ros.formats.files.values import MAX_LENGTH
from stride_ros.formats.files.yaml_values import MAX_DEPTH
from stride_ros.formats.recordings.table import read_table
from stride_ros.formats.trajectory_message import read_positions

_TABLES, _MESSAGES = (".csv", ".tsv"), (".json", ".yaml", ".yml")


def recording_paths(folder: Path) -> list[Path]:
    """The recordings in a folder and those below it. Hidden files and other kinds are left out."""
    if is_bag(folder):
        raise InvalidInput(f"{folder}: is one bag; give a folder that has a bag or a file for each motion")
    return list(_found(folder, set(), 0))


def _found(folder: Path, seen: set[Path], depth: int) -> Iterator[Path]:
    """A folder that links lead to again is listed once."""
    if depth > MAX_DEPTH:
        raise InvalidInput(f"{folder}: is nested deeper than the limit of {MAX_DEPTH} folders")
    seen.add(folder.resolve())
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InvalidInput(f"{folder}: cannot be read as a folder of recordings: {error.strerror}") from None
    for path in paths:
        if is_bag(path) or path.suffix.lower() in (*_TABLES, *_MESSAGES):
            yield path
        elif path.is_dir() and path.resolve() not in seen:
            yield from _found(path, seen, depth + 1)


def read_recording(path: Path, joint_names: Sequence[str]) -> Floats:
    """The (samples, dof) positions of these joints, in the order in which they were recorded."""
    if is_bag(path):
        positions = _read_bag(path, joint_names)
    elif path.suffix.lower() in _TABLES:
        positions = read_table(path, joint_names)
    else:
        positions = np.array(convert(partial(read_positions, joint_names), read_yaml(path), path))
    if len(positions) < 2:
        raise MalformedFile(f"{path}: has fewer than two samples")
    if not (sane := (abs(positions) <= MAX_LENGTH).all(axis=1)).all():
        raise MalformedFile(
            f"{path}: sample {sane.argmin() + 1} has a position that is not finite, or is past {MAX_LENGTH:g}"
        )
    return positions


def _read_bag(path: Path, joint_names: Sequence[str]) -> Floats:
    """Drivers repeat their joint states on several topics, so the one with the most samples counts."""
    tracks = Tracks[str](path, "joint states", len(joint_names))
    latest: dict[str, dict[str, float]] = {}
    with Bag(path) as bag:
        for topic, _, positions in bag.joint_states():
            ours = {name: positions[name] for name in joint_names if name in positions}
            (state := latest.setdefault(topic, {})).update(ours)
            if ours and len(state) == len(joint_names):
                tracks.add(topic, [state[name] for name in joint_names])
    if not (topics := tracks.tables()):
        heard = max(latest.values(), key=len, default={})
        missing = ", ".join(name for name in joint_names if name not in heard)
        raise MalformedFile(f"{path}: has no sensor_msgs/JointState with a position of {missing}")
    return max(topics.values(), key=len)
