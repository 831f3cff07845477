"""Keeps what is slow to work out about a robot on disk, under a hash of all that it depends on."""

import hashlib
import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile

import numpy as np

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.atomic import made_folder, write_atomically
from stride_ros.locations import cache_folder


def cached_arrays(inputs: Iterable[bytes], compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The named arrays that `compute` returns. `inputs` must cover its data and its source code."""
    digest = hashlib.sha256()
    for data in inputs:
        digest.update(data)
    path = cache_folder() / "robots" / f"{digest.hexdigest()[:32]}.npz"
    # The archive's checksums make a damaged file raise.
    with (
        suppress(OSError, ValueError, KeyError, EOFError, BadZipFile, NotImplementedError),
        np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as stored,
    ):
        return dict(stored)
    arrays, buffer = compute(), io.BytesIO()
    np.savez(buffer, **arrays)
    with suppress(InvalidInput):  # A read-only home only costs the time to compute them again.
        made_folder(path.parent)
        write_atomically(path, buffer.getvalue())
    return arrays
