"""MoveIt's operations on one object of a live scene: in the world, or attached to the arm."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

from stride_ros.collision.workcell import RobotState
from stride_ros.errors import InvalidInput, UnknownName, Unsupported
from stride_ros.formats.files.fields import Message, listed
from stride_ros.formats.scene.octomaps import OCTOMAP_NAME
from stride_ros.formats.scene.world import Anchor
from stride_ros.scene.contacts import AllowedCollisionMatrix
from stride_ros.scene.live.scene import AttachedObject, LiveScene
from stride_ros.scene.live.world import LiveWorld
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import moved

JointSource = Callable[[], Mapping[str, float]]
"""Gives the arm's present joint positions, or raises a `PlanningError`."""
FrameLookup = Callable[[str], Anchor | None]
"""Gives a frame that only tf knows as a pose in another, or None."""

_NOTHING = Scene()
_MOST_LISTED = 30  # In an error, of which a message may have one for each of its objects.


class MissingObject(InvalidInput):
    """A message names an object that is not there. Unlike other faults, this one loses no geometry."""


class SceneEditor:
    """Edits a copy of a live scene, one object at a time.

    Attributes:
        live: The copy.
        given: Joint positions that came with the message. `current` is only asked where they do not suffice.
    """

    def __init__(self, live: LiveScene, current: JointSource, tf: FrameLookup | None = None) -> None:
        self.live, self._current, self._tf = live.copy(self.locate), current, tf
        self.given: Mapping[str, float] = {}

    def locate(self, frame: str, within: str = "") -> Pose:
        """A frame of the scene, the robot or tf as it stands now, in the link `within` or the base."""
        robot, (link, pose) = self.live.robot, self._in_scene(frame)
        if self._tf and link == frame and frame not in ("", *robot.link_names) and (found := self._tf(frame)):
            link, root = self._in_scene(found[0])
            pose = root * found[1]
        if link in robot.base_aliases and not within:
            return pose
        names = (*robot.joint_names, *robot.other_joints)
        here, there = (
            RobotState.of(robot, dict.fromkeys(names, q)).frame(_NOTHING, link, within) for q in (0, 0.01)
        )
        if abs(here.matrix() - there.matrix()).max() < 1e-9:  # No joint lies between the two.
            return here * pose
        return self._state.frame(_NOTHING, link, within) * pose

    def _in_scene(self, frame: str) -> Anchor:
        return dict(self.live.held_frames()).get(frame) or self.live.world.anchor(frame) or (frame, IDENTITY)

    @cached_property
    def _state(self) -> RobotState:
        robot = self.live.robot
        enough = self.given.keys() >= set(robot.joint_names)
        return RobotState.of(robot, self.given if enough else {**self._current(), **self.given})

    def change(self, name: str, operation: str, message: Message) -> None:
        """Add, append to or move an object of the world."""
        if name == OCTOMAP_NAME:
            raise MissingObject(f"the id {OCTOMAP_NAME} is reserved")
        if operation == "move":
            self._require(name, "move")
        self.live.world.apply({**message, "operation": operation})

    def remove(self, name: str) -> None:
        """Take an object out of the world, and with it what it was allowed to touch."""
        self._require(name, "remove")
        live, rules = self.live, self.live.rules
        live.world.remove(name)
        live.colors.pop(name, None)
        if name in rules.names and name not in live.robot.link_names and name not in live.held:
            tables = rules.allowed, rules.forbidden, rules.defaults
            kept = [frozenset(row for row in table if name not in row) for table in tables]
            live.rules = AllowedCollisionMatrix(*kept)  # type: ignore[arg-type]

    def attach(self, name: str, operation: str, message: Message) -> None:
        """Attach the message's shapes, or if it has none, the world's object of that name."""
        live, links = self.live, self.live.robot.link_names
        link, body, old = message.get("link_name", ""), message["object"], live.held.get(name)
        if link not in links:
            raise UnknownName("link", link, links)
        if name == OCTOMAP_NAME:
            raise MissingObject(f"the id {OCTOMAP_NAME} is reserved")
        if name in links:
            raise InvalidInput("the object has the name of a link; rename it")
        if operation == "move":
            raise Unsupported("an attached object cannot be moved; attach it again with its shapes")
        touching, weight = [*listed(message, "touch_links")], message.get("weight", 0.0)
        hand = LiveWorld(("", link), partial(self.locate, within=link))
        if old and operation == "append":
            hand.add(name, old.item.link, old.pose, list(old.item.shapes), old.subframes)
            touching += old.item.touch_links
        if operation == "add" and not any(listed(body, key) for key in ("primitives", "meshes", "planes")):
            self._require(name, "attach")
            frame, *rest = live.world.parts(name)
            hand.add(name, frame or live.robot.base_frame, *rest)  # type: ignore[arg-type]
        else:
            hand.apply({**body, "operation": operation})
        _, pose, shapes, subframes = hand.parts(name)
        touching = [other for other in dict.fromkeys(touching) if other in links]
        # MoveIt does not keep weights, so its clients send 0 when they repeat an object.
        item = HeldObject(name, link, shapes, touching, weight or (old.item.weight if old else 0.0))
        live.held[name] = AttachedObject(item, pose, subframes)
        live.world.remove(name)

    def detach(self, name: str, link: str) -> None:
        """Leave a held object in the world, where it is now."""
        live = self.live
        if name not in live.held:
            raise MissingObject(str(UnknownName("attached object", name, live.held)))
        item, pose, subframes = live.held[name]
        if link not in ("", item.link):
            raise MissingObject(f"{name!r} is attached to {item.link}, not to {link}")
        if name not in live.world.names:
            by = self.locate(item.frame or item.link)
            live.world.add(name, "", by * pose, [moved(shape, by) for shape in item.shapes], subframes)
        del live.held[name]

    def replace_matrix(self, rules: AllowedCollisionMatrix, names: set[str]) -> None:
        """Replace the allowed collision matrix, but keep the old one's allowances for these bodies."""
        old = self.live.rules
        allowed = rules.allowed | {pair for pair in old.allowed if not names.isdisjoint(pair)}
        defaults = {name: value for name, value in old.defaults if name in names} | dict(rules.defaults)
        self.live.rules = replace(
            rules, allowed=allowed, forbidden=rules.forbidden - allowed, defaults=frozenset(defaults.items())
        )

    def _require(self, name: str, verb: str) -> None:
        if name not in (names := self.live.world.names):
            more = [f"{len(names) - _MOST_LISTED:,} more"] * (len(names) > _MOST_LISTED)
            listed_names = [*islice(names, _MOST_LISTED), *more]
            raise MissingObject(str(UnknownName(f"object to {verb} named", name, listed_names)))
