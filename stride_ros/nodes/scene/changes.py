"""The difference between two scenes as `SceneChange` messages, and a scene rebuilt from those."""

from __future__ import annotations

import hashlib
from array import array
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from stride_interfaces.msg import IndexedGeometry, SceneChange, SceneShape

from stride_ros.nodes.scene.geometry import read_cloud, read_mesh, write_cloud, write_mesh
from stride_ros.scene.live.tracker import Motions, ObstacleMotion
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
    """A scene's parts by kind and name, with the message that gave each."""

    def __init__(self) -> None:
        self.messages: dict[Key, SceneChange] = {}
        self._values: dict[int, Any] = {kind: {} for kind in range(PADDING + 1)}
        self._mesh_ids: dict[Key, set[str]] = {}

    def _record(self, change: SceneChange) -> None:
        key = change.kind, change.name
        self._mesh_ids.pop(key, None)
        if change.removed:
            del self.messages[key]
            return
        self.messages[key] = change
        if ids := {shape.mesh for shape in change.shapes if shape.mesh}:
            self._mesh_ids[key] = ids

    def _in_use(self, meshes: Mapping[str, Any]) -> dict[str, Any]:
        return {name: meshes[name] for name in chain(*self._mesh_ids.values())}


class SceneEncoder(_Parts):
    """Turns each new scene into the changes from the last. Only what has changed is encoded.

    Attributes:
        messages, meshes: The whole of the last scene, for a subscriber that has to start again.
    """

    def __init__(self) -> None:
        super().__init__()
        self.meshes: dict[str, IndexedGeometry] = {}
        self._digests: dict[int, tuple[object, str]] = {}

    def encode(self, scene: Scene, motions: Motions) -> tuple[list[SceneChange], list[IndexedGeometry]]:
        """The changes, and the meshes that are new with them."""
        values: dict[int, Any] = {
            OBSTACLE: {item.name: motions.get(item.name, item) for item in scene.obstacles},
            HELD: {item.name: item for item in scene.held},
            FRAME: scene.frames,
            ANCHORED_FRAME: scene.anchored_frames,
            MATRIX: {_MATRIX: scene.allowed_collisions},
            JOINTS: {_JOINTS: scene.joints},
            PADDING: {_PADDING: scene.link_padding} if scene.link_padding else {},
        }
        changes, added = [], dict[str, IndexedGeometry]()
        for kind, new in values.items():
            old = self._values[kind]
            changes += [SceneChange(kind=kind, name=name, removed=True) for name in old.keys() - new.keys()]
            changes += [
                self._write(kind, name, value, added)
                for name, value in new.items()
                if (before := old.get(name)) is not value and before != value
            ]
        self._values = values
        for change in changes:
            self._record(change)
        self.meshes = self._in_use(self.meshes | added)
        digests = {name.removeprefix("held ") for name in self.meshes}
        self._digests = {key: entry for key, entry in self._digests.items() if entry[1] in digests}
        return changes, list(added.values())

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
        elif isinstance(shape, Mesh | OctoMap):
            message.mesh = name = "held " * held + self._digest(shape)
            if name not in self.meshes and name not in added:
                added[name] = (
                    write_mesh(name, shape, held) if isinstance(shape, Mesh) else write_cloud(name, shape)
                )
        return message

    def _digest(self, shape: Mesh | OctoMap) -> str:
        """A moved shape shares its arrays with the original, so each is hashed once."""
        points = shape.vertices if isinstance(shape, Mesh) else shape.points
        if id(points) not in self._digests:
            rest = shape.triangles if isinstance(shape, Mesh) else np.array(shape.radius)
            self._digests[id(points)] = points, hashlib.sha256(points.tobytes() + rest.tobytes()).hexdigest()
        return self._digests[id(points)][1]


class SceneDecoder(_Parts):
    """Rebuilds an encoder's scenes. What has not changed stays the same Python object.

    Attributes:
        motions: Of the obstacles that move. `scene` has them standing.
    """

    def __init__(self) -> None:
        super().__init__()
        self.motions: dict[str, ObstacleMotion] = {}
        self._meshes: dict[str, Shape] = {}
        self._scene: Scene | None = None

    def apply(self, changes: Sequence[SceneChange], meshes: Iterable[IndexedGeometry]) -> None:
        self._meshes.update(
            (mesh.id, read_cloud(mesh, OctoMap) if mesh.points else read_mesh(mesh)) for mesh in meshes
        )
        for change in changes:
            self._scene = None
            self._record(change)
            if change.kind == OBSTACLE:
                self.motions.pop(change.name, None)
            if change.removed:
                del self._values[change.kind][change.name]
            else:
                self._values[change.kind][change.name] = value = self._read(change)
                if change.velocity:
                    motion = tuple(change.velocity), change.margin_rate, change.stamp
                    self.motions[change.name] = ObstacleMotion(value, *motion)
        self._meshes = self._in_use(self._meshes)

    def scene(self) -> Scene:
        if self._scene is None:
            values = self._values
            self._scene = Scene(
                tuple(values[OBSTACLE].values()),
                tuple(values[HELD].values()),
                joints=values[JOINTS][_JOINTS],
                link_padding=values[PADDING].get(_PADDING, {}),
                frames=values[FRAME],
                anchored_frames=values[ANCHORED_FRAME],
                **values[MATRIX][_MATRIX],
            )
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
            return moved(self._meshes[message.mesh], pose)
        shape: Shape = Box(sizes, pose) if kind is Box else kind(*sizes, pose)
        return shape


def _write_pose(pose: Pose) -> array[float]:
    return array("d", (*pose.position, *pose.quat_xyzw))


def _read_pose(values: array[float]) -> Pose:
    return Pose(values[:3].tolist(), values[3:].tolist())
