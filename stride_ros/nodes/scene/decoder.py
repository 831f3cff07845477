"""A scene rebuilt from `SceneChange` messages."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import Any

from stride_interfaces.msg import IndexedGeometry, SceneChange, SceneShape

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
    read_cloud,
    read_grid,
    read_mesh,
)
from stride_ros.scene.editing import with_checked_parts
from stride_ros.scene.live.tracker import ObstacleMotion
from stride_ros.scene.objects import HeldObject, Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Mesh, OctoMap, Shape, moved


class SceneDecoder(SceneParts):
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
                joints=values[JOINTS][JOINTS_NAME],
                link_padding=values[PADDING].get(PADDING_NAME, {}),
                anchored_frames=values[ANCHORED_FRAME],
                **values[MATRIX][MATRIX_NAME],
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
        kind, pose, sizes = SHAPES[message.type], _read_pose(message.pose), message.dimensions.tolist()
        if kind in (Mesh, OctoMap):
            unplaced: Shape = self._geometry[message.mesh]
            return moved(unplaced, pose)
        shape: Shape = Box(sizes, pose) if kind is Box else kind(*sizes, pose)
        return shape


def _read_pose(values: array[float]) -> Pose:
    return Pose(values[:3].tolist(), values[3:].tolist())
