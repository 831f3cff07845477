"""A world whose objects stay where they were put, although the link that placed them moves on."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from copy import copy

from stride_ros.formats.scene.world import Anchor, World
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Mesh


class LiveWorld(World):
    """`bases` are the names of the frame that objects are kept in. `place` gives any other frame in that."""

    def __init__(self, bases: Iterable[str], place: Callable[[str], Pose] | None = None) -> None:
        super().__init__()
        self._bases, self._place = set(bases), place

    @classmethod
    def of(cls, scene: Scene, bases: Iterable[str]) -> LiveWorld:
        """The world of a scene that was read from a file."""
        world = cls(bases)
        frames = {name: scene.locate(name) for name in (*scene.frames, *scene.anchored_frames)}
        for item in scene.obstacles:
            pose = frames.pop(item.name, ("", Pose()))[1]
            inner = [name for name in frames if name.startswith(f"{item.name}/")]
            subframes = {name[len(item.name) + 1 :]: pose.inverse() * frames.pop(name)[1] for name in inner}
            world.add(item.name, item.frame, pose, list(item.shapes), subframes)
        world._fixed = frames
        return world

    def copy(self, place: Callable[[str], Pose] | None) -> LiveWorld:
        """A world that can change without changing this one."""
        world = copy(self)
        world.__dict__.update({key: copy(table) for key, table in vars(self).items()}, _place=place)
        return world

    @property
    def names(self) -> Collection[str]:
        return self._obstacles.keys()

    @property
    def fixed(self) -> dict[str, Anchor]:
        """The frames that belong to no object. They may be changed in place."""
        return self._fixed

    def content(self, name: str) -> object:
        """A value that is equal for equal objects in equal places, although meshes compare by identity."""
        _, pose, shapes, subframes = self.parts(name)
        forms = [
            (s.vertices.tobytes(), s.triangles.tobytes(), s.pose) if isinstance(s, Mesh) else s
            for s in shapes
        ]
        return pose, forms, subframes

    def anchor(self, frame: str) -> Anchor | None:
        """Where a frame is, if this world defines it."""
        return super()._find(frame)

    def _find(self, frame: str) -> Anchor | None:
        anchor = self.anchor(frame)
        if anchor or frame in self._bases or self._place is None:
            return anchor
        return "", self._place(frame)
