"""The numbers that are kept of a bag, which may be hours long."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import MalformedFile
from stride_ros.formats.files.documents import FilePath

Key = TypeVar("Key", bound=Hashable)

MOST_NUMBERS, MOST_TRACKS = 200_000_000, 100_000


class Tracks(Generic[Key]):
    """For each key, rows of `width` numbers, at 8 bytes a number. `what` they are is said in errors."""

    def __init__(self, path: FilePath, what: str, width: int) -> None:
        self._path, self._what, self._width, self._numbers = path, what, width, 0
        self._tracks: dict[Key, array[float]] = {}

    def add(self, key: Key, row: Sequence[float]) -> None:
        """Raises `MalformedFile` past a limit."""
        if (track := self._tracks.get(key)) is None:
            track = self._tracks[key] = array("d")
        self._numbers += len(row)
        if self._numbers > MOST_NUMBERS or len(self._tracks) > MOST_TRACKS:
            limit = f"{MOST_NUMBERS:,} numbers" if self._numbers > MOST_NUMBERS else f"{MOST_TRACKS:,} names"
            raise MalformedFile(
                f"{self._path}: its {self._what} have more than the limit of {limit}; cut out a part of it"
            )
        track.extend(row)

    def tables(self) -> dict[Key, Floats]:
        """Each key's rows, in the order in which they were added. No more can be added."""
        return {key: np.frombuffer(track).reshape(-1, self._width) for key, track in self._tracks.items()}
