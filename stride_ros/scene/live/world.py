"""A world whose objects stay where they were put, although the link that placed them moves on."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from copy import copy
from typing import Any

from stride_ros.formats.scene.world import Anchor, CollisionWorld
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Mesh, Shape


class LiveWorld(CollisionWorld):
    """The objects of a live scene, each placed when it is added.

    Args:
        bases: The names of the frame that objects are kept in.
        place: Gives any other frame in that one.
        aliases: Names, such as "world", that mean that frame too unless a transform says otherwise.
    """

    def __init__(
        self, bases: Iterable[str], place: Callable[[str], Pose] | None = None, aliases: Iterable[str] = ()
    ) -> None:
        super().__init__()
        self._bases, self._place, self.aliases = set(bases), place, frozenset(aliases)

    @classmethod
    def empty(cls, robot: Robot, place: Callable[[str], Pose] | None = None) -> LiveWorld:
        """A world in the robot's base frame."""
        aliases = robot.base_aliases.difference(robot.link_names, [""])
        return cls(robot.base_aliases - aliases, place, aliases)

    @classmethod
    def of(cls, scene: Scene, robot: Robot) -> LiveWorld:
        """The world of a scene that was read from a file."""
        world = cls.empty(robot)
        frames = {name: scene.locate(name) for name in (*scene.frames, *scene.anchored_frames)}
        world._fixed = {name: frames[name] for name in world.aliases & frames.keys()}
        below = defaultdict[str, list[str]](list)
        for name in frames:
            for slash in re.finditer("/", name):
                below[name[: slash.start()]].append(name)
        for item in scene.obstacles:
            pose = frames.pop(item.name, ("", IDENTITY))[1]
            inner = [name for name in below.get(item.name, ()) if name in frames]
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

    def obstacle(self, name: str) -> Obstacle | None:
        return self._obstacles.get(name)

    @property
    def fixed(self) -> dict[str, Anchor]:
        """The frames that belong to no object. They may be changed in place."""
        return self._fixed

    def content(self, name: str) -> object:
        """A value that is equal for equal objects in equal places, although meshes compare by identity."""
        _, pose, shapes, subframes = self.parts(name)
        forms = [(s.geometry.digest, s.pose) if isinstance(s, Mesh) else s for s in shapes]
        return pose, forms, subframes

    def contents(self) -> dict[str, Any]:
        parts = super().contents()
        for name in self.aliases - self._fixed.keys():  # An object of that name does not move the frame.
            parts["frames"].pop(name, None)
        return parts

    def add(self, name: str, frame: str, pose: Pose, shapes: list[Shape], subframes: dict[str, Pose]) -> None:
        at_base = frame in self.aliases and self._find(frame) == ("", IDENTITY)
        super().add(name, "" if at_base else frame, pose, shapes, subframes)

    def anchor(self, frame: str) -> Anchor | None:
        """Where a frame is, if this world defines it."""
        return self._fixed.get(frame) if frame in self.aliases else super()._find(frame)

    def _find(self, frame: str) -> Anchor | None:
        if (anchor := self.anchor(frame)) or frame in self._bases:
            return anchor
        if self._place:
            return "", self._place(frame)
        return ("", IDENTITY) if frame in self.aliases else None
