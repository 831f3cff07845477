"""Stored arrays: safetensors files that say what they are, in which format version, with JSON notes."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stride_ros.errors import MalformedFile
from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath
from stride_ros.formats.files.migrations import MIGRATIONS

Tensors = dict[str, NDArray[Any]]


def save_tensors(path: FilePath, kind: str, version: int, notes: Mapping[str, Any], arrays: Tensors) -> None:
    header = {"stride": json.dumps({"kind": kind, "version": version, **notes})}
    write_atomically(path, save({name: np.ascontiguousarray(a) for name, a in arrays.items()}, header))


def load_tensors(path: FilePath, kind: str, version: int) -> tuple[dict[str, Any], Tensors]:
    """The notes and the arrays, migrated to `version`. Raises `MalformedFile` unless the file is whole."""
    try:
        with open(path, "rb"), safe_open(path, "numpy") as file:  # `open` gives the clearer errors.
            notes = json.loads((file.metadata() or {}).get("stride", "{}"))
            if not isinstance(notes, dict) or notes.get("kind") != kind:
                raise MalformedFile(f"{path}: is not a Stride {kind}")
            first = notes.get("version")
            older = range(first, version) if type(first) is int and 0 < first < version else ()
            if first != version and not (older and all((kind, each) in MIGRATIONS for each in older)):
                raise MalformedFile(
                    f"{path}: is a {kind} of format version {first}, and this Stride reads"
                    f" version {version}; upgrade Stride"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        for each in older:
            arrays = MIGRATIONS[kind, each](arrays)
        return notes | {"version": version}, arrays
    except MalformedFile:
        raise
    except SafetensorError as error:
        reason = f"it is cut short, or of another format ({error})"
        raise MalformedFile(f"{path}: cannot be read as a {kind}: {reason}") from None
    except (OSError, ValueError, TypeError, RecursionError, MemoryError) as error:
        reason = str(getattr(error, "strerror", None) or error)
        raise MalformedFile(f"{path}: cannot be read as a {kind}: {reason}") from None


def check_layers(arrays: Tensors, layers: Mapping[str, tuple[int, int]], **shapes: tuple[int, ...]) -> None:
    """Raise `ValueError` unless the arrays are finite, and are these layers' and those of `shapes`."""
    for name, (inputs, outputs) in layers.items():
        shapes |= {f"{name}.weight": (inputs, outputs), f"{name}.bias": (outputs,)}
    if shapes != {name: array.shape for name, array in arrays.items()}:
        raise ValueError("its arrays do not fit its network")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("it holds NaN")
