"""The finer pieces of the built-in arms' hulls, made from meshes that do not ship with Stride."""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stride_ros.formats.files.atomic import write_atomically
from stride_ros.locations import DATA
from stride_ros.robot.geometry import Pieces

FILE_NAME = "pieces.npz"


def bundled_files() -> list[Path]:
    return sorted((DATA / "urdf/hulls").glob(f"*/{FILE_NAME}"))


def write_pieces(folder: Path, pieces: Mapping[bytes, Pieces]) -> None:
    """Store the pieces of each hull, which is given as the content of its file."""
    arrays: dict[str, Any] = {"version": np.array(1)}
    for hull, (corners, sizes, descendants) in pieces.items():
        # Most corners belong to many pieces.
        distinct, numbers = np.unique(corners.astype(np.float32), axis=0, return_inverse=True)
        parts = distinct, numbers.astype(np.int32).ravel(), sizes, descendants
        arrays |= dict(zip(_keys(hull), parts, strict=True))
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    write_atomically(folder / FILE_NAME, buffer.getvalue())


def bundled_pieces(hull: bytes) -> Pieces | None:
    """Those of the hull whose file has this content, wherever that file has been copied to."""
    keys = _keys(hull)
    for path in bundled_files():
        with np.load(path, allow_pickle=False) as stored:
            if keys[0] in stored:
                distinct, numbers, sizes, descendants = (stored[key] for key in keys)
                return Pieces(distinct[numbers].astype(float), sizes, descendants)
    return None


def _keys(hull: bytes) -> list[str]:
    digest = hashlib.sha256(hull).hexdigest()[:32]
    return [f"{digest}_{part}" for part in ("corners", "numbers", "sizes", "descendants")]
