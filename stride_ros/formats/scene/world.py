"""A world that is built up by moveit_msgs/CollisionObject operations, and the frames that it names."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from stride_ros.errors import InvalidInput, UnknownName, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import (
    Constants,
    Layout,
    Message,
    each,
    field,
    frame_name,
    header_frame,
    paired,
)
from stride_ros.formats.scene import shape_messages as geometry
from stride_ros.formats.scene.mesh_message import MeshReader
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.shapes import Plane, Shape, moved

OBJECT = Layout(
    "CollisionObject",
    "header pose id type primitives primitive_poses meshes mesh_poses planes plane_poses "
    "subframe_names subframe_poses operation "
    "velocity margin_rate age clouds cloud_poses",  # These five are Stride's own, for files.
)
OPERATIONS = Constants("operation", add=0, remove=1, append=2, move=3)
_STAMPED = Layout("TransformStamped", "header child_frame_id transform")
_EMPTY: list[Any] = []

Anchor = tuple[str, Pose]
"""A frame, and a pose in it."""


def read_shapes(
    message: Message, folder: Path | None, meshes: MeshReader | None = None
) -> tuple[Pose, list[Shape]]:
    """A CollisionObject's own pose and its shapes, all in the frame of its header.

    Args:
        meshes: The reader that the objects of one file share.
    """
    shapes = geometry.read_placed(message, "primitives", "primitive_poses", geometry.read_primitive)
    if _has(message, "meshes", "mesh_poses"):
        shapes += geometry.read_placed(message, "meshes", "mesh_poses", (meshes or MeshReader(folder)).read)
    if _has(message, "planes", "plane_poses"):
        shapes += geometry.read_placed(message, "planes", "plane_poses", geometry.read_plane)
    if "clouds" in message or "cloud_poses" in message:
        read_cloud = partial(geometry.read_cloud_entry, folder=folder)
        shapes += geometry.read_placed(message, "clouds", "cloud_poses", read_cloud)
    if "pose" in message and (pose := field(message, "pose", geometry.read_pose, IDENTITY)) != IDENTITY:
        return pose, [moved(shape, pose) for shape in shapes]
    if len(shapes) != 1:
        return IDENTITY, shapes
    # MoveIt gives an object without a pose that of its only shape. A Plane's own includes its equation.
    if type(shapes[0]) is Plane:
        return [*each(message, "plane_poses", geometry.read_pose), IDENTITY][0], shapes
    return shapes[0].pose, shapes


def _has(message: Message, key: str, other: str) -> bool:
    """Whether either field is there and needs reading. A message from ROS has them all, as empty lists."""
    first, second = message.get(key, _EMPTY), message.get(other, _EMPTY)
    return not (type(first) is type(second) is list) or bool(first or second)


def read_frame(message: Any) -> tuple[str, str, Pose]:
    """A fixed frame's name, its parent and its pose there. Unlike in tf, the header names the new frame."""
    message = _STAMPED.check(message)
    name, parent = field(message, "header", header_frame, ""), frame_name(message.get("child_frame_id"))
    return name, parent, field(message, "transform", geometry.read_transform, IDENTITY)


class CollisionWorld:
    """Obstacles by name. Each is kept in a frame that the scene does not define: the base or a link."""

    def __init__(self, folder: Path | None = None, meshes: MeshReader | None = None) -> None:
        self._folder, self._meshes = folder, meshes
        self._obstacles: dict[str, Obstacle] = {}
        self._poses: dict[str, Anchor] = {}
        self._subframes: dict[str, dict[str, Pose]] = {}
        self._fixed: dict[str, Anchor] = {}
        # The objects' frames and subframes that are in the base, kept ready, and the objects that are not.
        self._base_poses: dict[str, Pose] = {}
        self._base_subframes: dict[str, dict[str, Pose]] = {}
        self._riding: dict[str, Anchor] = {}
        self._parents: set[str] = set()
        self._bases = {"", "world"}
        self._used: set[str] = set()

    def contents(self) -> dict[str, Any]:
        """The world as keyword arguments of `Scene`."""
        frames = dict(chain.from_iterable(map(dict.items, reversed(self._base_subframes.values()))))
        frames |= self._base_poses
        named, anchored = self._riding | self._fixed, {}
        for name, (frame, pose) in self._riding.items():
            for key, inner in self._subframes.get(name, {}).items():
                if f"{name}/{key}" not in frames:
                    named.setdefault(f"{name}/{key}", (frame, pose * inner))
        for name, (frame, pose) in named.items():
            frames.pop(name, None)
            if frame in self._bases:
                frames[name] = pose
            elif name not in self._bases and name != frame:
                anchored[name] = frame, pose
        for name in self._bases:  # An object does not hide the frame that it is named after.
            frames.pop(name, None)
        return {
            "obstacles": tuple(self._obstacles.values()),
            "frames": frames,
            "anchored_frames": anchored,
            "used_frames": sorted(self._used),
        }

    def fix_frame(self, message: Any) -> None:
        """Take one of `fixed_frame_transforms`."""
        name, parent, pose = read_frame(message)
        if name in ("", parent):
            if not geometry.is_identity(pose):
                raise InvalidInput(
                    "header.frame_id must name the new frame, and child_frame_id the planning frame"
                )
            self._bases.add(parent)
        elif name in self._fixed:
            raise InvalidInput(f"the frame {name!r} is given twice")
        elif parent in self._fixed or name in self._parents:
            raise Unsupported("fixed frames cannot be chained; give each in the planning frame")
        elif name != "world" or not geometry.is_identity(pose):
            self._fixed[name] = (parent, pose)
            self._parents.add(parent)
            self._bases.discard(name)

    def add(self, name: str, frame: str, pose: Pose, shapes: list[Shape], subframes: dict[str, Pose]) -> None:
        """Add or replace an object. `pose` and the shapes are in `frame`, the subframes in `pose`."""
        if frame not in self._bases and (anchor := self._find(frame)):
            frame, by = anchor
            pose, shapes = by * pose, [moved(shape, by) for shape in shapes]
        item = Obstacle(name, shapes, frame) if shapes else None
        # An object that is replaced keeps its place in the order, which spares packing those after it.
        if name in self._poses:
            if not item or name not in self._base_poses or frame not in self._bases:
                self.remove(name)
            self._subframes.pop(name, None)
            self._base_subframes.pop(name, None)
        if item:
            self._obstacles[name] = item
        self._poses[name] = (frame, pose)
        if frame in self._bases:
            self._base_poses[name] = pose
        else:
            self._riding[name] = (frame, pose)
        if subframes:
            self._subframes[name] = subframes
            if frame in self._bases:
                self._base_subframes[name] = {f"{name}/{key}": pose * at for key, at in subframes.items()}

    def apply(self, message: Any) -> None:
        """Carry out one CollisionObject message."""
        message = OBJECT.check(message)
        operation = OPERATIONS.read(message["operation"]) if "operation" in message else None
        if operation == "remove" and not values.text(message.get("id", ""), "id"):
            for name in list(self._obstacles):
                self.remove(name)
            return
        name = values.name(message.get("id"), "id")
        exists = name in self._obstacles
        frame = field(message, "header", header_frame, "") if "header" in message else ""
        if operation is None:
            if exists:
                raise InvalidInput(
                    "an earlier object has this id; rename one, or set operation to add or append"
                )
        elif operation in ("remove", "move"):
            if not exists:
                raise UnknownName(f"object to {operation} named", name, self._obstacles)
            if operation == "remove":
                self.remove(name)
            else:
                self._move(name, frame, message)
                self._set_motion(name, message)
            return
        pose, shapes = read_shapes(message, self._folder, self._meshes)
        if not shapes:
            raise InvalidInput("the object has no primitives, meshes or planes")
        subframes = {}
        if _has(message, "subframe_names", "subframe_poses"):
            names = paired(message, "subframe_names", "subframe_poses")
            subframes = dict(zip(names, each(message, "subframe_poses", geometry.read_pose), strict=True))
        if exists and operation == "append":
            self._append(name, frame, shapes, subframes)
        else:
            self.add(name, frame, pose, shapes, subframes)
        self._set_motion(name, message)

    def _set_motion(self, name: str, message: Message) -> None:
        if "velocity" in message or "margin_rate" in message:
            velocity = field(message, "velocity", geometry.xyz, (0.0, 0.0, 0.0))
            item = self._obstacles[name]
            self._obstacles[name] = replace(
                item,
                velocity=velocity,
                margin_rate=message.get("margin_rate", 0.0),
                age=message.get("age", 0.0),
            )

    def _find(self, frame: str) -> Anchor | None:
        """Where a fixed frame, an object or an object's subframe is, if that is what `frame` names."""
        if frame in self._bases:
            return None
        if anchor := self._fixed.get(frame) or self._poses.get(frame):
            if anchor[0] == frame:
                return None
            self._used.add(frame)
            return anchor
        name, _, subframe = frame.rpartition("/")
        if inner := self._subframes.get(name, {}).get(subframe):
            return self._poses[name][0], self._poses[name][1] * inner
        return None

    def parts(self, name: str) -> tuple[str, Pose, list[Shape], dict[str, Pose]]:
        """The arguments with which `add` would make the object again."""
        return *self._poses[name], list(self._obstacles[name].shapes), self._subframes.get(name, {})

    def remove(self, name: str) -> None:
        if self._poses.pop(name, None):
            for table in (
                self._obstacles,
                self._subframes,
                self._base_poses,
                self._base_subframes,
                self._riding,
            ):
                table.pop(name, None)

    def _move(self, name: str, frame: str, message: Message) -> None:
        for key in ("primitive_poses", "mesh_poses", "plane_poses"):
            if any(pose != IDENTITY for pose in each(message, key, geometry.read_pose)):
                raise Unsupported(f"move takes the object's pose only; to change {key}, add the object again")
        _, old, shapes, subframes = self.parts(name)
        new = field(message, "pose", geometry.read_pose, IDENTITY)
        self.add(name, frame, new, [moved(shape, new * old.inverse()) for shape in shapes], subframes)

    def _append(self, name: str, frame: str, shapes: list[Shape], subframes: dict[str, Pose]) -> None:
        own_frame, pose, old_shapes, old_subframes = self.parts(name)
        frame, by = self._find(frame) or (frame, IDENTITY)
        if frame != own_frame and not self._bases.issuperset((frame, own_frame)):
            raise Unsupported(f"shapes in {frame!r} cannot be appended to an object in {own_frame!r}")
        self.add(
            name, own_frame, pose, old_shapes + [moved(s, by) for s in shapes], old_subframes | subframes
        )
