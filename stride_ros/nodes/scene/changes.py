"""The difference between two scenes as `SceneChange` messages, and a scene rebuilt from those."""

from __future__ import annotations

import hashlib
import weakref
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from stride_interfaces.msg import IndexedGeometry, SceneChange, SceneShape

from stride_ros.arrays import Floats
from stride_ros.nodes.scene.geometry import (
    read_cloud,
    read_grid,
    read_mesh,
    write_cloud,
    write_grid,
    write_mesh,
)
from stride_ros.scene.differences import changed_keys, changed_spans
from stride_ros.scene.editing import with_checked_parts
from stride_ros.scene.live.tracker import NO_MOTIONS, Motions, ObstacleMotion
from stride_ros.scene.objects import HeldObject, Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Cone, Cylinder, Mesh, OctoMap, Plane, Shape, Sphere, moved

Key = tuple[int, str]
"""A part of a scene: its `SceneChange` kind, and its name."""

OBSTACLE, HELD, FRAME = SceneChange.OBSTACLE, SceneChange.HELD, SceneChange.FRAME
ANCHORED_FRAME, MATRIX, JOINTS = SceneChange.ANCHORED_FRAME, SceneChange.COLLISION_MATRIX, SceneChange.JOINTS
PADDING = SceneChange.LINK_PADDING

_SHAPES: Sequence[Any] = Box, Sphere, Cylinder, Cone, Plane, Mesh, OctoMap  # As SceneShape numbers them.
_MATRIX, _JOINTS, _PADDING = "the allowed collisions", "the scene's joints", "the links' padding"


class _Parts:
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
                self._users.update(self._mesh_ids(change))
        self._users.subtract(released)
        unused = {name for name in released if not self._users[name]}
        for name in unused:
            del self._users[name], self.meshes[name]
        return unused

    def _mesh_ids(self, change: SceneChange) -> list[str]:
        names = [shape.mesh for shape in change.shapes if shape.mesh]
        return names + [grid for name in names if (grid := self.meshes[name].grid_id)]


class SceneEncoder(_Parts):
    """Turns each new scene into the changes from the last. Only what has changed is encoded.

    Attributes:
        messages, meshes: The whole of the last scene, for a subscriber that has to start again.
    """

    def __init__(self) -> None:
        super().__init__()
        self._obstacles: Sequence[Obstacle] = ()
        self._motions = NO_MOTIONS
        self._standing: dict[str, Obstacle] = {}
        self._digests: dict[int, str] = {}

    def encode(self, scene: Scene, motions: Motions) -> tuple[list[SceneChange], list[IndexedGeometry]]:
        """The changes, and the meshes that are new with them."""
        spans = changed_spans(self._obstacles, scene.obstacles)
        edits: dict[str, Any] = {name: self._standing.get(name) for name in (*self._motions, *motions)}
        edits |= {item.name: None for span in spans for item in self._obstacles[span.old]}
        edits |= {item.name: item for span in spans for item in scene.obstacles[span.new]}
        values: dict[int, Any] = {
            HELD: {item.name: item for item in scene.held},
            FRAME: scene.frames,
            ANCHORED_FRAME: scene.anchored_frames,
            MATRIX: {_MATRIX: scene.allowed_collisions},
            JOINTS: {_JOINTS: scene.joints},
            PADDING: {_PADDING: scene.link_padding} if scene.link_padding else {},
        }
        pairs = [
            (OBSTACLE, name, self._sent_as(name), item and motions.get(name, item))
            for name, item in edits.items()
        ]
        for kind, new in values.items():
            old = self._values[kind]
            pairs += [(kind, name, old.get(name), new.get(name)) for name in changed_keys(old, new)]
        added = dict[str, IndexedGeometry]()
        changes = [
            SceneChange(kind=kind, name=name, removed=True)
            if new is None
            else self._write(kind, name, new, added)
            for kind, name, old, new in pairs
            if old != new
        ]
        # Nothing is noted before here, so an error leaves the encoder as it was.
        self._values, self._obstacles, self._motions = values, scene.obstacles, motions
        for name, item in edits.items():
            if item:
                self._standing[name] = item
            else:
                self._standing.pop(name, None)
        self._record(changes, added.values())
        return changes, list(added.values())

    def _sent_as(self, name: str) -> Obstacle | ObstacleMotion | None:
        return (item := self._standing.get(name)) and self._motions.get(name, item)

    def _write(self, kind: int, name: str, value: Any, added: dict[str, IndexedGeometry]) -> SceneChange:
        change = SceneChange(kind=kind, name=name)
        if isinstance(value, ObstacleMotion):
            value, velocity, change.margin_rate, change.stamp = value
            change.velocity = array("d", velocity)
        if kind in (OBSTACLE, HELD):
            change.frame = value.frame
            change.shapes = [self._write_shape(shape, kind == HELD, added) for shape in value.shapes]
        if kind == HELD:
            change.link, change.names, change.weight = value.link, value.touch_links, value.weight
        elif kind in (FRAME, ANCHORED_FRAME):
            change.frame, pose = ("", value) if kind == FRAME else value
            change.values = _write_pose(pose)
        elif kind == MATRIX:
            entries = dict.fromkeys(value.allowed, 1.0) | dict.fromkeys(value.forbidden, 0.0)
            entries |= {(body, ""): float(allowed) for body, allowed in value.defaults}
            pairs = sorted(entries)
            change.names, change.values = list(chain(*pairs)), [entries[pair] for pair in pairs]
        elif kind in (JOINTS, PADDING):
            change.names, change.values = list(value), list(value.values())
        return change

    def _write_shape(self, shape: Shape, held: bool, added: dict[str, IndexedGeometry]) -> SceneShape:
        message = SceneShape(type=_SHAPES.index(type(shape)), pose=_write_pose(shape.pose))
        if isinstance(shape, Box):
            message.dimensions = array("d", shape.size)
        elif isinstance(shape, Sphere):
            message.dimensions = [shape.radius]
        elif isinstance(shape, Cylinder | Cone):
            message.dimensions = [shape.radius, shape.height]
        elif isinstance(shape, OctoMap):
            message.mesh = name = f"{self._digest(shape.points)} {shape.radius}"
            if name not in self.meshes and name not in added:
                added[name] = write_cloud(name, shape)
        elif isinstance(shape, Mesh):
            message.mesh = name = "held " * held + shape.geometry.digest
            if name not in self.meshes and name not in added:
                grid = f"{self._digest(shape.index.grid)} {shape.index.grid.shape}"
                if grid not in self.meshes and grid not in added:
                    added[grid] = write_grid(grid, shape.index)
                added[name] = write_mesh(name, shape, held, grid)
        return message

    def _digest(self, values: Floats) -> str:
        """Shapes share their arrays, and each is hashed once in its life."""
        if id(values) not in self._digests:
            self._digests[id(values)] = hashlib.sha256(values.tobytes()).hexdigest()
            weakref.finalize(values, self._digests.pop, id(values))
        return self._digests[id(values)]


class SceneDecoder(_Parts):
    """Rebuilds an encoder's scenes. What has not changed stays the same Python object.

    Attributes:
        motions: Of the obstacles that move. `scene` has them standing.
    """

    def __init__(self) -> None:
        super().__init__()
        self.motions: dict[str, ObstacleMotion] = {}
        self._geometry: dict[str, Any] = {}
        self._scene: Scene | None = None

    def apply(self, changes: Sequence[SceneChange], meshes: Sequence[IndexedGeometry]) -> None:
        known = self._geometry
        known.update((mesh.id, read_grid(mesh)) for mesh in meshes if mesh.grid)
        known.update((mesh.id, read_cloud(mesh, OctoMap)) for mesh in meshes if mesh.points)
        known.update((mesh.id, read_mesh(mesh, known[mesh.grid_id])) for mesh in meshes if mesh.grid_id)
        for change in changes:
            self._scene = None
            if change.kind == OBSTACLE:
                self.motions.pop(change.name, None)
            if change.removed:
                del self._values[change.kind][change.name]
            else:
                self._values[change.kind][change.name] = value = self._read(change)
                if change.velocity:
                    motion = tuple(change.velocity), change.margin_rate, change.stamp
                    self.motions[change.name] = ObstacleMotion(value, *motion)
        for name in self._record(changes, meshes):
            del known[name]

    def scene(self) -> Scene:
        if self._scene is None:
            values = self._values
            rest = Scene(
                held=tuple(values[HELD].values()),
                joints=values[JOINTS][_JOINTS],
                link_padding=values[PADDING].get(_PADDING, {}),
                anchored_frames=values[ANCHORED_FRAME],
                **values[MATRIX][_MATRIX],
            )
            self._scene = with_checked_parts(rest, tuple(values[OBSTACLE].values()), values[FRAME].copy())
        return self._scene

    def _read(self, change: SceneChange) -> Any:
        shapes = [self._read_shape(shape) for shape in change.shapes]
        if change.kind == OBSTACLE:
            return Obstacle(change.name, shapes, change.frame)
        if change.kind == HELD:
            return HeldObject(change.name, change.link, shapes, change.names, change.weight, change.frame)
        if change.kind in (JOINTS, PADDING):
            return dict(zip(change.names, change.values, strict=True))
        if change.kind == MATRIX:
            entries = list(zip(change.names[::2], change.names[1::2], map(bool, change.values), strict=True))
            return {
                "allowed": frozenset((a, b) for a, b, allowed in entries if b and allowed),
                "forbidden": frozenset((a, b) for a, b, allowed in entries if b and not allowed),
                "contact_defaults": {a: allowed for a, b, allowed in entries if not b},
            }
        pose = _read_pose(change.values)
        return pose if change.kind == FRAME else (change.frame, pose)

    def _read_shape(self, message: SceneShape) -> Shape:
        kind, pose, sizes = _SHAPES[message.type], _read_pose(message.pose), message.dimensions.tolist()
        if kind in (Mesh, OctoMap):
            return moved(self._geometry[message.mesh], pose)
        shape: Shape = Box(sizes, pose) if kind is Box else kind(*sizes, pose)
        return shape


def _write_pose(pose: Pose) -> array[float]:
    return array("d", (*pose.position, *pose.quat_xyzw))


def _read_pose(values: array[float]) -> Pose:
    return Pose(values[:3].tolist(), values[3:].tolist())
