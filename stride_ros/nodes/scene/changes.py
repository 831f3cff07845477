"""What both ends of the scene link keep: the scene's parts as `SceneChange` messages, and their meshes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from stride_interfaces.msg import IndexedGeometry, SceneChange

from stride_ros.scene.shapes import Box, Cone, Cylinder, Mesh, OctoMap, Plane, Sphere

Key = tuple[int, str]
"""A part of a scene: its `SceneChange` kind, and its name."""

OBSTACLE, HELD, FRAME = SceneChange.OBSTACLE, SceneChange.HELD, SceneChange.FRAME
ANCHORED_FRAME, MATRIX, JOINTS = SceneChange.ANCHORED_FRAME, SceneChange.COLLISION_MATRIX, SceneChange.JOINTS
PADDING = SceneChange.LINK_PADDING

SHAPES: Sequence[Any] = Box, Sphere, Cylinder, Cone, Plane, Mesh, OctoMap  # As SceneShape numbers them.
MATRIX_NAME, JOINTS_NAME, PADDING_NAME = "the allowed collisions", "the scene's joints", "the links' padding"


class SceneParts:
    """A scene's parts by kind and name, with the message that gave each, and the meshes that they use."""

    def __init__(self) -> None:
        self.messages: dict[Key, SceneChange] = {}
        self.meshes: dict[str, IndexedGeometry] = {}
        self._values: dict[int, Any] = {kind: {} for kind in range(PADDING + 1)}
        self._users = Counter[str]()

    def _record(self, changes: Iterable[SceneChange], meshes: Iterable[IndexedGeometry]) -> set[str]:
        """Note an update, and return the ids of the meshes and grids that it has left unused."""
        self.meshes.update((mesh.id, mesh) for mesh in meshes)
        released = []
        for change in changes:
            if old := self.messages.get(key := (change.kind, change.name)):
                released += self._mesh_ids(old)
            if change.removed:
                del self.messages[key]
            else:
                self.messages[key] = change
                for name in self._mesh_ids(change):
                    self._users[name] += 1
        self._users.subtract(released)
        unused = {name for name in released if not self._users[name]}
        for name in unused:
            del self._users[name], self.meshes[name]
        return unused

    def _mesh_ids(self, change: SceneChange) -> list[str]:
        if not self.meshes:
            return []
        names = [shape.mesh for shape in change.shapes if shape.mesh]
        return names + [grid for name in names if (grid := self.meshes[name].grid_id)]
