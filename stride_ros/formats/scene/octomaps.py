"""octomap_msgs/OctomapWithPose, and OctoMap's own `.bt` and `.ot` files."""

from __future__ import annotations

import base64
import re
from array import array
from collections.abc import Sized
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_bytes
from stride_ros.formats.files.fields import Layout, Message, convert, field, header_frame, listed
from stride_ros.formats.scene.octree import occupied_cubes
from stride_ros.formats.scene.shape_messages import read_pose
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import IDENTITY
from stride_ros.scene.shapes import OctoMap, Octree, moved

OCTOMAP_NAME = "<octomap>"
SUFFIXES = ".bt", ".ot"

_PLACED = Layout("OctomapWithPose", "header origin octomap")
_OCTOMAP = Layout("Octomap", "header binary id resolution data")
_NODE_BYTES = {"OcTree": 4, "OcTreeStamped": 4, "ColorOcTree": 7}
_MAX_BYTES, _LONGEST_HEADER = 2**28, 2**12
_FINEST, _COARSEST = 0.001, 10.0  # m


def is_given(message: Any) -> bool:
    """Whether a diff's OctomapWithPose replaces the scene's, if only with an empty one."""
    return bool(_tree_fields(message).get("id")) or not is_empty(message)


def is_empty(message: Any) -> bool:
    data = _tree_fields(message).get("data")
    return data is None or (isinstance(data, Sized) and not len(data))


def read_octomap(message: Any) -> Obstacle | None:
    """An OctomapWithPose as the obstacle "<octomap>"; None if no cell is occupied."""
    message = _PLACED.check(message)
    if not (shape := field(message, "octomap", _read_tree, None)):
        return None
    frame = field(message, "header", header_frame, "") or field(
        message["octomap"], "header", header_frame, ""
    )
    return Obstacle(OCTOMAP_NAME, moved(shape, field(message, "origin", read_pose, IDENTITY)), frame)


def read_octomap_file(path: FilePath) -> Obstacle:
    """A `.bt` or `.ot` file, in the base frame. Raises `MalformedFile`."""

    def read(data: bytes) -> Obstacle:
        first = re.match(rb"# Octomap OcTree (binary )?file", data)
        if not first or not (last := re.search(rb"\ndata\r?\n", data[:_LONGEST_HEADER])):
            raise InvalidInput(
                "has no OctoMap header, which begins with '# Octomap OcTree' and ends with 'data'"
            )
        header = dict(re.findall(r"(?m)^(id|res) +(\S+)", data[: last.start()].decode(errors="replace")))
        tree = {"id": header.get("id"), "resolution": header.get("res"), "binary": bool(first[1])}
        if not (shape := _read_tree(tree | {"data": data[last.end() :]})):
            raise InvalidInput("has no occupied cell, which does not show that nothing is there")
        return Obstacle(OCTOMAP_NAME, shape)

    return convert(read, read_bytes(path, _MAX_BYTES), path)


def _tree_fields(message: Any) -> Message:
    return _OCTOMAP.check(_PLACED.check(message).get("octomap"))


def _content(message: Message) -> bytes:
    """The bytes of `data`, which is a buffer, a list of numbers, or base64 as rosbridge sends it."""
    data = message.get("data")
    if isinstance(data, bytes | bytearray | array | np.ndarray) and memoryview(data).itemsize == 1:  # type: ignore[arg-type]
        return bytes(data)
    items = () if isinstance(data, str) else listed(message, "data")
    with suppress(ValueError):
        if isinstance(data, str):
            return base64.b64decode(data, validate=True)
        numbers = np.array(items, None if items else int)
        if numbers.ndim == 1 and numbers.dtype.kind == "i" and ((numbers >= -128) & (numbers < 256)).all():
            return numbers.astype(np.uint8).tobytes()
    raise values.wrong("data", "a list of bytes", data)


def _read_tree(message: Any) -> OctoMap | None:
    if not (data := _content(message := _OCTOMAP.check(message))):
        return None
    kind = values.text(message.get("id", ""), "id")
    binary = values.flag(message.get("binary", False), "binary")
    if kind not in _NODE_BYTES:
        raise Unsupported(f"an octomap's id must be one of {', '.join(_NODE_BYTES)}, not {kind!r}")
    if not _FINEST <= (resolution := values.number(message.get("resolution"), "resolution")) <= _COARSEST:
        raise values.wrong("resolution", f"from {_FINEST:g} to {_COARSEST:g} m", resolution)
    return _indexed(Octree(kind, binary, resolution, data))


@lru_cache(maxsize=1)
def _indexed(tree: Octree) -> OctoMap | None:
    """A move_group repeats its octomap in each whole scene."""
    centres = occupied_cubes(tree.data, 0 if tree.binary else _NODE_BYTES[tree.id], tree.resolution)
    return OctoMap(centres, tree.resolution, source=tree) if len(centres) else None
