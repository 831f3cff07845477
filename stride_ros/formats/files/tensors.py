"""Stored arrays: safetensors files that say what they are, in which format version, with JSON notes."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stride_ros.errors import MalformedFile
from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath, check_size
from stride_ros.formats.files.json_values import is_too_deep
from stride_ros.formats.files.migrations import MIGRATIONS
from stride_ros.formats.files.yaml_values import MAX_DEPTH

Tensors = dict[str, NDArray[Any]]

MOST_BYTES, LONGEST_HEADER, MOST_ARRAYS = 2**31, 2**24, 10_000

DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What taking notes and arrays at their word can raise."""

_TYPES = frozenset({"BOOL", "F16", "F32", "F64", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64"})


def save_tensors(path: FilePath, kind: str, version: int, notes: Mapping[str, Any], arrays: Tensors) -> None:
    header = {"stride": json.dumps({"kind": kind, "version": version, **notes})}
    write_atomically(path, save({name: np.ascontiguousarray(a) for name, a in arrays.items()}, header))


def load_tensors(path: FilePath, kind: str, version: int) -> tuple[dict[str, Any], Tensors]:
    """The notes and the arrays, migrated to `version`. Raises `MalformedFile` unless the file is whole."""
    try:
        _check_sizes(path, kind)
        with safe_open(path, "numpy") as file:
            notes = json.loads((file.metadata() or {}).get("stride", "{}"))
            if not isinstance(notes, dict) or notes.get("kind") != kind:
                raise MalformedFile(f"{path}: is not a Stride {kind}")
            if is_too_deep(notes):
                raise MalformedFile(f"{path}: is nested deeper than the limit of {MAX_DEPTH} levels")
            first = notes.get("version")
            older = range(first, version) if type(first) is int and 0 < first < version else ()
            if first != version and not (older and all((kind, each) in MIGRATIONS for each in older)):
                raise MalformedFile(
                    f"{path}: is a {kind} of format version {first}, and this Stride reads"
                    f" version {version}; upgrade Stride"
                )
            if len(names := file.keys()) > MOST_ARRAYS:
                raise MalformedFile(f"{path}: has more than the limit of {MOST_ARRAYS:,} arrays")
            if others := {file.get_slice(name).get_dtype() for name in names} - _TYPES:
                raise MalformedFile(f"{path}: has an array of the type {min(others)}, which no {kind} has")
            arrays = {name: file.get_tensor(name) for name in names}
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


def _check_sizes(path: FilePath, kind: str) -> None:
    """safetensors checks that the file holds all that its header claims, so these two bound the rest."""
    with open(path, "rb") as file:
        size, header = os.fstat(file.fileno()).st_size, int.from_bytes(file.read(8), "little")
    # Beside each weight, a checkpoint has the optimiser's two moments.
    check_size(path, size, MOST_BYTES * (3 if kind == "checkpoint" else 1))
    if LONGEST_HEADER < header < size:
        raise MalformedFile(f"{path}: its header is larger than the limit of {LONGEST_HEADER // 2**20} MiB")


def check_layers(arrays: Tensors, layers: Mapping[str, tuple[int, int]], **shapes: tuple[int, ...]) -> None:
    """Raise `ValueError` unless the arrays are finite, and are these layers' and those of `shapes`."""
    for name, (inputs, outputs) in layers.items():
        shapes |= {f"{name}.weight": (inputs, outputs), f"{name}.bias": (outputs,)}
    if shapes != {name: array.shape for name, array in arrays.items()}:
        raise ValueError("its arrays do not fit its network")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("it holds NaN")
