"""What stands around the arm, and what it holds."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_text
from stride_ros.formats.files.fields import Message, convert
from stride_ros.formats.scene import octomaps
from stride_ros.formats.scene.cloud_files import SUFFIXES, read_cloud
from stride_ros.formats.scene.mesh_tables import parse_scene_yaml
from stride_ros.formats.scene.object_count import check_object_count
from stride_ros.formats.scene.scene_message import read_scene
from stride_ros.formats.scene.scene_text import read_scene_text
from stride_ros.scene.contacts import AllowedCollisionMatrix, checked_matrix, checked_padding
from stride_ros.scene.objects import HeldObject, Obstacle, held_objects, scene_obstacles
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.shapes import Cloud

__all__ = ["HeldObject", "Obstacle", "Scene"]

CLOUD_NAME = "cloud"


@dataclass(frozen=True, eq=False)
class Scene:
    """The obstacles around the arm, what it holds, and which bodies may touch. It is immutable.

    Reuse a scene between plans where you can: it keeps what was prepared for the first.

    Attributes:
        obstacles: The objects around the arm, each with a name of its own.
        held: The objects that the arm carries. One that has an obstacle's name takes its place.
        allowed: Pairs of link or object names that may touch.
        joints: The robot's present joint positions; they fill in what a request's start leaves out.
        frames: Named frames, as poses in the base frame.
        anchored_frames: Named frames, each as the name of a robot's frame and a pose in that.
        contact_defaults: Whether a link or object may touch whatever no pair names it with.
        forbidden: Pairs that may not touch, whatever `contact_defaults` says.
        moving_joints: The joints that were not at rest when `joints` was measured.
        used_frames: The scene's own frames in which its file placed objects. No link may share their names.
        link_padding: How much larger each of these links, and what it holds, counts against obstacles [m].
            The clearance comes on top. As in MoveIt, it does not apply between the arm's own parts.
        allowed_collisions: `allowed`, `contact_defaults` and `forbidden` as one hashable value.
        packed: A cache of the obstacles in the collision kernels' layout.
    """

    obstacles: Sequence[Obstacle] = ()
    held: Sequence[HeldObject] = ()
    allowed: Collection[tuple[str, str]] = frozenset()
    joints: Mapping[str, float] = field(default_factory=dict)
    frames: Mapping[str, Pose] = field(default_factory=dict)
    anchored_frames: Mapping[str, tuple[str, Pose]] = field(default_factory=dict)
    contact_defaults: Mapping[str, bool] = field(default_factory=dict)
    forbidden: Collection[tuple[str, str]] = frozenset()
    moving_joints: Sequence[str] = ()
    used_frames: Sequence[str] = ()
    link_padding: Mapping[str, float] = field(default_factory=dict)
    allowed_collisions: AllowedCollisionMatrix = field(init=False, repr=False)
    packed: dict[Any, Any] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        rules = checked_matrix(self.allowed, self.forbidden, self.contact_defaults)
        self.__dict__.update(
            obstacles=scene_obstacles(self.obstacles),
            held=held_objects(self.held),
            allowed=rules.allowed,
            joints=values.joint_positions(self.joints, "the scene's joints"),
            frames=_frames(self.frames),
            anchored_frames=_anchored_frames(self.anchored_frames),
            contact_defaults=dict(rules.defaults),
            forbidden=rules.forbidden,
            moving_joints=values.names(self.moving_joints, "moving_joints"),
            used_frames=values.names(self.used_frames, "used_frames"),
            link_padding=checked_padding(self.link_padding),
            allowed_collisions=rules,
            packed={},
        )

    @classmethod
    def load(cls, path: FilePath, cloud_scale: float | None = None) -> Scene:
        """Read a moveit_msgs/PlanningScene from YAML or JSON, MoveIt's `.scene` text, a cloud or an OctoMap.

        A cloud is a `.pcd`, `.ply` or `.npy` file, and an OctoMap a `.bt` or `.ot` file.

        Args:
            cloud_scale: For a cloud, the metres in each of its units, such as 0.001 for millimetres.

        Raises:
            MalformedFile: The text names the file and the place.
            Unsupported: The scene has something that Stride would have to ignore.
        """
        if str(path).lower().endswith(SUFFIXES):
            return cls([Obstacle(CLOUD_NAME, read_cloud(path, scale=cloud_scale))])
        if str(path).lower().endswith(octomaps.SUFFIXES):
            return cls([octomaps.read_octomap_file(path)])
        text, file = (
            read_text(path, "a scene in YAML, JSON or .scene text, nor a .pcd, .ply or .npy"),
            Path(path),
        )
        if file.suffix.lower() == ".scene" or text[-100:].rstrip().endswith("\n."):
            return convert(lambda content: cls(**read_scene_text(content)), text, path)
        convert(check_object_count, text, path)
        message = parse_scene_yaml(text, path)
        return convert(lambda content: cls(**read_scene(content, file.parent)), message, path)

    @classmethod
    def from_message(cls, message: Message) -> Scene:
        """Convert a moveit_msgs/PlanningScene that is held as dicts and lists. Raises as `load` does."""
        return convert(lambda content: cls(**read_scene(content, None)), message, "scene")

    @classmethod
    def from_points(cls, points_base: ArrayLike, radius: float | None = None) -> Scene:
        """A scene of one `Cloud`, named "cloud", from (N, 3) points or Open3D's cloud, in the base frame.

        They are taken as given: points on the arm are not removed, and space without points is free.
        """
        return cls([Obstacle(CLOUD_NAME, Cloud(points_base, radius))])

    def with_cloud(self, cloud: Cloud | None) -> Scene:
        """The scene with one more obstacle, named "cloud"; or this scene if there is no cloud."""
        return replace(self, obstacles=(*self.obstacles, Obstacle(CLOUD_NAME, cloud))) if cloud else self

    def with_frames(self, anchors: Mapping[str, tuple[str, Pose]]) -> Scene:
        """The scene with more frames, each as `locate` returns it. No obstacle may be in one of them."""
        if not anchors:
            return self
        scene = copy(self)  # It shares what has been packed.
        vars(scene).pop("_standing", None)
        vars(scene).update(
            frames={**self.frames, **{name: pose for name, (link, pose) in anchors.items() if not link}},
            anchored_frames={**self.anchored_frames, **{name: at for name, at in anchors.items() if at[0]}},
        )
        return scene

    @cached_property
    def moving(self) -> bool:
        """Whether any obstacle moves."""
        return any(map(attrgetter("moving"), self.obstacles))

    @cached_property
    def obstacle_frames(self) -> frozenset[str]:
        """The frames in which the obstacles are given."""
        return frozenset(map(attrgetter("frame"), self.obstacles))

    @property
    def standing(self) -> Scene:
        """The scene with each moving obstacle standing still at its poses."""
        return self._standing if self.moving else self

    @cached_property
    def _standing(self) -> Scene:
        obstacles = [Obstacle(x.name, x.shapes, x.frame) if x.moving else x for x in self.obstacles]
        return replace(self, obstacles=obstacles)

    def after(self, seconds: float) -> Scene:
        """The scene for a motion that starts so many seconds later, when moving obstacles have gone on."""
        if not self.moving:
            return self
        obstacles = [replace(x, age=x.age + seconds) if x.moving else x for x in self.obstacles]
        return replace(self, obstacles=obstacles)

    def allows(self, first: str, second: str) -> bool:
        """Whether the scene lets these two links or objects touch."""
        return self.allowed_collisions.allows(first, second)

    def locate(self, frame: str) -> tuple[str, Pose]:
        """A frame as a pose in one of the robot's frames, the empty one being its base.

        A name that the scene does not define is returned as it is, with the identity.
        """
        if frame in self.frames:
            return "", self.frames[frame]
        return self.anchored_frames.get(frame, (frame, IDENTITY))


def _frames(frames: Any) -> dict[str, Pose]:
    if type(frames) is not dict and not isinstance(frames, Mapping):
        raise values.wrong("frames", "a mapping from names to poses", frames)
    for name, pose in frames.items():
        if not (isinstance(name, str) and name and isinstance(pose, Pose)):
            raise values.wrong("each of the frames", "a name and a Pose", (name, pose))
    return dict(frames)


def _anchored_frames(frames: Any) -> dict[str, tuple[str, Pose]]:
    try:
        poses = _frames({name: pose for name, (_, pose) in frames.items()})
        return {name: (values.text(frames[name][0], "a frame"), pose) for name, pose in poses.items()}
    except (AttributeError, TypeError, ValueError):
        raise InvalidInput("anchored_frames must map each name to a frame's name and a Pose") from None
