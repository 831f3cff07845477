"""One version of a scene that messages keep changing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from stride_ros.collision.workcell import RobotState, build_workcell
from stride_ros.errors import PlanningError, Unsupported
from stride_ros.formats.scene.world import Anchor
from stride_ros.robot.robot import Robot
from stride_ros.scene.contacts import AllowedCollisionMatrix
from stride_ros.scene.editing import with_checked_parts
from stride_ros.scene.live.world import LiveWorld
from stride_ros.scene.objects import HeldObject, Obstacle
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Cloud, Plane

MOUNTING_PLANE = "mounting_plane"

Key = tuple[str, str]
"""A part of a scene: its kind, such as "object", "held" or "padding", and its name."""


class SceneIncomplete(PlanningError):
    """The scene lacks something that it was told of, so no plan through it can be trusted."""


class AttachedObject(NamedTuple):
    """A held object with its pose in its link, and its subframes in that pose."""

    item: HeldObject
    pose: Pose
    subframes: dict[str, Pose]


@dataclass(eq=False)
class LiveScene:
    """The scene as MoveIt's messages edit it: objects with their own poses, subframes, colours and origin.

    An update edits a copy, which never changes afterwards, so any thread may read one.

    Attributes:
        rules: The allowed collision matrix.
        joints: The state in the scene's file. It is never taken for the current one.
        mounted: Whether the arm stands on an endless plane, which no message removes.
        gaps: The parts that were sent but could not be used, each with why. Any gap refuses planning.
        followed: The parts that came from a move_group, and that its next whole scene replaces.
        overridden: What a move_group last gave for each of its objects that others have since changed.
        own_padding, followed_padding: The links' padding [m]: that of a move_group, which repeats every
            link's in each diff, is kept apart from the rest. The greater counts.
    """

    robot: Robot
    world: LiveWorld
    held: dict[str, AttachedObject]
    rules: AllowedCollisionMatrix
    joints: dict[str, float]
    mounted: bool
    name: str = ""
    colors: dict[str, Any] = field(default_factory=dict)
    gaps: dict[Key, str] = field(default_factory=dict)
    followed: set[Key] = field(default_factory=set)
    overridden: dict[str, object] = field(default_factory=dict)
    own_padding: dict[str, float] = field(default_factory=dict)
    followed_padding: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, robot: Robot, scene: Scene, mounted: bool = False) -> LiveScene:
        """Begin from a file's scene. Raises if that names a frame or a link which the robot lacks."""
        if any(type(shape) is Cloud for item in scene.obstacles for shape in item.shapes):
            raise Unsupported("a PlanningScene cannot hold a point cloud; in ROS, those come from cameras")
        for obstacle in scene.obstacles:
            if obstacle.moving:
                raise Unsupported(
                    f"the obstacle {obstacle.name!r} has a velocity or a margin_rate, but a file does not"
                    " say when it was there; in ROS, publish its successive poses instead"
                )
        cell = build_workcell(robot, scene, {**dict.fromkeys(robot.joint_names, 0.0), **scene.joints})
        world, held = LiveWorld.of(scene, robot), scene.held
        if scene.joints.keys() >= set(robot.joint_names):
            held = cell.held
        for item in held:
            if item.shapes and item.frame != item.name:
                world.remove(item.name)
        attached = {item.name: AttachedObject(item, IDENTITY, {}) for item in held}
        rules, padding = scene.allowed_collisions, dict(scene.link_padding)
        return cls(robot, world, attached, rules, dict(scene.joints), mounted, own_padding=padding)

    def copy(self, place: Callable[[str], Pose] | None = None) -> LiveScene:
        names = "held", "colors", "gaps", "followed", "overridden", "own_padding", "followed_padding"
        tables = {key: getattr(self, key).copy() for key in names}
        return replace(self, world=self.world.copy(place), **tables)

    @property
    def padding(self) -> dict[str, float]:
        """The padding of each link that has any [m]."""
        own, followed = self.own_padding, self.followed_padding
        greater = {link: max(own.get(link, 0.0), followed.get(link, 0.0)) for link in own | followed}
        return {link: length for link, length in greater.items() if length}

    @cached_property
    def scene(self) -> Scene:
        """The same as a `Scene`, even if it is incomplete."""
        parts, allowed = self.world.contents(), self.rules.allowed
        parts["anchored_frames"].update(self.held_frames())
        for name in self.held:
            parts["frames"].pop(name, None)
        # A `Scene` takes an obstacle with a held object's name for that object. In MoveIt they are two.
        carried = {name for name, (item, *_) in self.held.items() if item.shapes and item.frame != name}
        obstacles, frames = parts.pop("obstacles"), parts.pop("frames")
        if any(name in self.world.names for name in carried):
            renamed = [
                replace(x, name=f"{x.name} in the world") if x.name in carried else x for x in obstacles
            ]
            obstacles = Scene(renamed).obstacles
        if self.mounted:
            plane, standing = _mounting_plane(self.robot)
            while plane.name in self.world.names or plane.name in self.held:
                plane = replace(plane, name=f"{plane.name}_")
            obstacles += (plane,)
            allowed |= {(link, plane.name) for link in standing}
        rest = Scene(
            held=[entry.item for entry in self.held.values()],
            allowed=allowed,
            joints=self.joints,
            contact_defaults=dict(self.rules.defaults),
            forbidden=self.rules.forbidden,
            link_padding=self.padding,
            **parts,
        )
        return with_checked_parts(rest, obstacles, frames)

    @property
    def problem(self) -> str:
        """Why the scene cannot be planned in; empty if it can."""
        if not self.gaps:
            return ""
        more = f" (and {len(self.gaps) - 1} more)" if len(self.gaps) > 1 else ""
        return f"the scene is incomplete: {next(iter(self.gaps.values()))}{more}"

    def complete(self) -> Scene:
        """The scene to plan in. Raises `SceneIncomplete`."""
        if self.gaps:
            raise SceneIncomplete(self.problem)
        return self.scene

    def held_frames(self) -> Iterator[tuple[str, Anchor]]:
        """The frames of the held objects and their subframes, each as a pose in its link."""
        for name, (item, pose, subframes) in self.held.items():
            if item.shapes and not item.frame:
                yield name, (item.link, pose)
                yield from ((f"{name}/{key}", (item.link, pose * inner)) for key, inner in subframes.items())


@lru_cache(maxsize=4)
def _mounting_plane(robot: Robot) -> tuple[Obstacle, list[str]]:
    """A plane 1 mm under the link that carries the first joint, and the fixed links, which may touch it."""
    state = RobotState.of(robot, dict.fromkeys(robot.joint_names, 0.0))
    mounts = robot.posture(state.others).mounts
    fixed = [link for link in robot.geometry if mounts[link][0] == 0]
    foot = min(
        fixed,
        key=lambda link: float(np.linalg.norm((mounts[link][1] - robot.origins[0])[:3, 3])),
        default=robot.base_frame,
    )
    return Obstacle(MOUNTING_PLANE, Plane(state.frame(Scene(), foot) * Pose((0, 0, -0.001)))), fixed
