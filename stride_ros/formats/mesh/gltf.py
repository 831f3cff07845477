"""glTF 2 files, as JSON or packed into a .glb."""

from __future__ import annotations

import json
import struct
from base64 import b64decode
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.documents import MAX_VALUES, read_bytes
from stride_ros.formats.mesh.prepared import MAX_BYTES, PreparedMesh, check_part_count, expand_nodes

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_FLOAT = 5126
_PLACEMENT = "matrix", "translation", "rotation", "scale"
_EXPORT = "export plain, uncompressed triangles"


def prepare_gltf(data: bytes, folder: Path) -> PreparedMesh:
    """Write the file again with its surfaces and nodes alone, and each instance of a node spelt out.

    trimesh would skip a node that has a camera or two parents, and give zeros for packed positions.
    """
    text, packed = _glb_chunks(data) if data.startswith(b"glTF") else (data, b"")
    if len(text) > MAX_VALUES and text.count(b",") > MAX_VALUES:
        raise InvalidInput(f"its JSON has more than the limit of {MAX_VALUES:,} values")
    model = json.loads(text)
    if not str(model["asset"]["version"]).startswith("2"):
        raise InvalidInput("is not glTF 2; export it again as that")
    nodes = dict(enumerate(model.get("nodes", ())))
    roots = model["scenes"][model.get("scene", 0)].get("nodes", ())
    tree = expand_nodes(roots, lambda index: nodes[index].get("children", ()))
    plain = _Geometry(model, packed, folder)
    copies = [{key: nodes[index][key] for key in _PLACEMENT if key in nodes[index]} for index, _ in tree]
    scene, triangles, parts = list[int](), 0, 0
    for place, ((index, parent), copy) in enumerate(zip(tree, copies, strict=True)):
        (scene if parent is None else copies[parent].setdefault("children", [])).append(place)
        if "EXT_mesh_gpu_instancing" in nodes[index].get("extensions", ()):
            raise InvalidInput(f"uses EXT_mesh_gpu_instancing; {_EXPORT}")
        if "mesh" in nodes[index]:
            check_part_count(parts := parts + len(model["meshes"][nodes[index]["mesh"]]["primitives"]))
            copy["mesh"], count = plain.mesh(nodes[index]["mesh"])
            triangles += count
    content = plain.tables | {"nodes": copies, "scenes": [{"nodes": scene}]}
    return PreparedMesh(json.dumps(content).encode(), "gltf", triangles, options={"resolver": plain.buffers})


def _glb_chunks(data: bytes) -> tuple[bytes, bytes]:
    """The JSON and the binary chunk."""
    size, text_size = struct.unpack_from("<II", data, 8)
    if size > len(data):
        raise InvalidInput(f"is cut short: it has {len(data):,} bytes of {size:,}")
    return data[20 : 20 + text_size], data[28 + text_size : size]


class _Geometry:
    """Copies of the meshes that are asked for, with the accessors, views and buffers that they need."""

    def __init__(self, model: Any, packed: bytes, folder: Path) -> None:
        self.tables: dict[str, list[Any]] = {"meshes": [], "accessors": [], "bufferViews": [], "buffers": []}
        self.buffers: dict[str, bytes] = {}
        self._model, self._packed, self._folder = model, packed, folder
        self._meshes: dict[int, tuple[int, int]] = {}
        self._views: dict[int, int] = {}
        self._bytes = 0

    def mesh(self, index: int) -> tuple[int, int]:
        """The index of a mesh's copy, and how many triangles it has. Points and lines have no surface."""
        if index not in self._meshes:
            primitives, triangles = [], 0
            for primitive in self._model["meshes"][index]["primitives"]:
                if (mode := primitive.get("mode", _TRIANGLES)) >= _FAN:
                    raise InvalidInput(f"has triangle fans; {_EXPORT}")
                if mode in (_TRIANGLES, _STRIP):
                    positions = self._accessor(primitive["attributes"]["POSITION"])
                    if self.tables["accessors"][positions]["componentType"] != _FLOAT:
                        raise InvalidInput(f"has quantized positions; {_EXPORT}")
                    primitives.append({"mode": mode, "attributes": {"POSITION": positions}})
                    if "indices" in primitive:
                        primitives[-1]["indices"] = self._accessor(primitive["indices"])
                    corners = self.tables["accessors"][-1]["count"]
                    triangles += corners // 3 if mode == _TRIANGLES else max(0, corners - 2)
            self._meshes[index] = self._add("meshes", {"primitives": primitives}), triangles
        return self._meshes[index]

    def _accessor(self, index: int) -> int:
        accessor = self._model["accessors"][index]
        if "sparse" in accessor or "bufferView" not in accessor:
            raise InvalidInput(f"has sparse or compressed data; {_EXPORT}")
        self._spend(4 * accessor["count"])
        if (number := accessor["bufferView"]) not in self._views:
            view = self._model["bufferViews"][number]
            if view.get("extensions"):
                raise InvalidInput(f"uses {next(iter(view['extensions']))}; {_EXPORT}")
            self._spend(view["byteLength"])
            self._views[number] = self._add("bufferViews", view | {"buffer": self._buffer(view["buffer"])})
        return self._add("accessors", accessor | {"bufferView": self._views[number]})

    def _buffer(self, index: int) -> int:
        if (name := f"buffer{index}") not in self.buffers:
            uri = self._model["buffers"][index].get("uri")
            if uri is None:
                content = self._packed
            elif uri.startswith("data:"):
                content = b64decode(uri.partition(",")[2])
            elif (path := self._folder / unquote(uri)).is_file():
                content = read_bytes(path, MAX_BYTES)
            else:
                raise InvalidInput(f"needs the file {path}, which is missing")
            self._spend(len(content))
            self.buffers[name] = content
            self._add("buffers", {"uri": name})
        return list(self.buffers).index(name)

    def _spend(self, size: int) -> None:
        """Many views can share one small buffer, and trimesh copies each."""
        self._bytes += abs(size)
        if self._bytes > 4 * MAX_BYTES:
            raise InvalidInput(f"unpacks to more than the limit of {4 * MAX_BYTES // 2**20:,} MiB")

    def _add(self, table: str, entry: Any) -> int:
        self.tables[table].append(entry)
        return len(self.tables[table]) - 1
