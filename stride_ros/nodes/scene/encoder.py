"""The difference between two scenes, as `SceneChange` messages."""

from __future__ import annotations

import hashlib
import weakref
from array import array
from collections.abc import Sequence
from itertools import chain
from typing import Any

from stride_interfaces.msg import IndexedGeometry, SceneChange, SceneShape

from stride_ros.arrays import Floats
from stride_ros.nodes.scene.changes import (
    ANCHORED_FRAME,
    FRAME,
    HELD,
    JOINTS,
    JOINTS_NAME,
    MATRIX,
    MATRIX_NAME,
    OBSTACLE,
    PADDING,
    PADDING_NAME,
    SHAPES,
    SceneParts,
)
from stride_ros.nodes.scene.geometry import (
    write_cloud,
    write_grid,
    write_mesh,
)
from stride_ros.scene.differences import changed_keys, changed_spans
from stride_ros.scene.live.tracker import NO_MOTIONS, Motions, ObstacleMotion
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Cone, Cylinder, Mesh, OctoMap, Shape, Sphere


class SceneEncoder(SceneParts):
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
            MATRIX: {MATRIX_NAME: scene.allowed_collisions},
            JOINTS: {JOINTS_NAME: scene.joints},
            PADDING: {PADDING_NAME: scene.link_padding} if scene.link_padding else {},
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
        message = SceneShape(type=SHAPES.index(type(shape)), pose=_write_pose(shape.pose))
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


def _write_pose(pose: Pose) -> array[float]:
    return array("d", (*pose.position, *pose.quat_xyzw))
