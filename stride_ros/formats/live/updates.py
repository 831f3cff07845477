"""MoveIt's rules for applying a moveit_msgs/PlanningScene, whole or as a diff, to a live scene."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from stride_ros.errors import PlanningError, UnknownName, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Message, convert, listed
from stride_ros.formats.scene.matrix_message import read_matrix
from stride_ros.formats.scene.octomaps import OCTOMAP_NAME, is_empty, is_given, read_octomap
from stride_ros.formats.scene.scene_message import SCENE, WORLD, check_scale, read_padding
from stride_ros.formats.scene.shape_messages import is_identity
from stride_ros.formats.scene.state_message import ATTACHED, STATE, read_state
from stride_ros.formats.scene.world import OBJECT, OPERATIONS, read_frame
from stride_ros.scene.contacts import checked_matrix
from stride_ros.scene.live.editor import FrameLookup, JointSource, MissingObject, SceneEditor
from stride_ros.scene.live.scene import Key, LiveScene
from stride_ros.scene.live.world import LiveWorld
from stride_ros.scene.pose import IDENTITY

Sender = Literal["caller", "publisher", "move_group"]
"""Where a message comes from, which decides what a faulty object in it does.

A service's caller learns of the fault. A topic's publisher does not, so the scene is incomplete until the
object is given again. A followed move_group is a publisher whose whole scenes replace only its own objects.
"""

OCTOMAP: Key = ("object", OCTOMAP_NAME)
NO_OCTOMAP: Message = {"is_diff": True, "world": {"octomap": {"octomap": {"id": "cleared"}}}}
MOVE_GROUP: Key = ("move_group", "")
"""The key in `LiveScene.gaps` until a followed move_group's scene has come."""

_REMEDIES = {
    "object": "; add it again, or remove it",
    "held": "; attach it again, or detach and remove it",
    "octomap": "; send it again, or call clear_octomap",
}


def apply_update(
    live: LiveScene,
    message: Message,
    current: JointSource,
    sender: Sender = "publisher",
    tf: FrameLookup | None = None,
) -> tuple[LiveScene, list[str]]:
    """The scene after the message, and its faults. As in MoveIt, the parts without faults take effect."""
    update = _Update(live, current, sender, tf)
    update.apply(SCENE.check(message))
    return update.live, update.faults


def with_dropped_objects(
    live: LiveScene, names: Sequence[str], joints: Mapping[str, float], reason: str
) -> LiveScene:
    """The scene with held objects put down as of these joints, and a gap for each until it is added again."""
    objects = SceneEditor(live, lambda: joints)
    for name in names:
        if name in live.held:
            objects.detach(name, "")
            objects.live.gaps["object", name] = reason
    return objects.live


class _Update(SceneEditor):
    def __init__(self, live: LiveScene, current: JointSource, sender: Sender, tf: FrameLookup | None) -> None:
        super().__init__(live, current, tf)
        self._told, self._following = sender == "caller", sender == "move_group"
        self.faults: list[str] = []

    def apply(self, message: Message) -> None:
        live, whole = self.live, not message.get("is_diff")
        if whole:
            self._clear(lambda key: key != MOVE_GROUP)
            (live.followed_padding if self._following else live.own_padding).clear()
        live.name = message.get("name") or live.name
        self._state_and_frames(message)
        matrix = message.get("allowed_collision_matrix") or {}
        if whole or listed(matrix, "entry_names"):
            self._attempt(("matrix", ""), "the allowed collision matrix", self._matrix, matrix)
        for key, take in ("link_padding", self._padding), ("link_scale", check_scale):
            for entry in listed(message, key):
                self._attempt((key, entry.get("link_name", "")), key, take, entry)
        world = WORLD.check(message.get("world"))
        if self._following:
            # Only a whole scene repeats an object. In a diff it is news, even in its old place.
            named = {entry.get("id") for entry in listed(world, "collision_objects")}
            live.overridden = {name: old for name, old in live.overridden.items() if (name in named) == whole}
        for entry in listed(world, "collision_objects"):
            self._object(OBJECT.check(entry))
        # One side's empty octomap does not take the other's away.
        octomap, taken = world.get("octomap"), OCTOMAP_NAME in live.world.names or OCTOMAP in live.gaps
        if is_given(octomap) and not (taken and is_empty(octomap) and not self._owned_by_sender(OCTOMAP)):
            self._attempt(OCTOMAP, "the octomap", self._octomap, octomap)
        live.colors.update((entry["id"], entry["color"]) for entry in listed(message, "object_colors"))

    def _owned_by_sender(self, key: Key) -> bool:
        """Whether a part came from the sender's side: the move_group, or everyone else."""
        return (key in self.live.followed) == self._following

    def _clear(self, chosen: Callable[[Key], bool]) -> None:
        live = self.live
        tables = {"object": live.world.names, "held": live.held, "frame": live.world.fixed}
        keys = {(kind, name) for kind, names in tables.items() for name in names} | live.gaps.keys()
        for kind, name in [key for key in keys if chosen(key) and self._owned_by_sender(key)]:
            live.gaps.pop((kind, name), None)
            live.followed.discard((kind, name))
            if kind == "object":
                live.world.remove(name)
                live.colors.pop(name, None)
            elif kind in ("held", "frame"):
                (live.held if kind == "held" else live.world.fixed).pop(name, None)

    def _state_and_frames(self, message: Message) -> None:
        state = STATE.check(message.get("robot_state"))
        joints = {key: state[key] for key in ("joint_state", "multi_dof_joint_state") if key in state}
        named = any(listed(part or {}, key) for part in joints.values() for key in ("name", "joint_names"))
        if named:
            self._attempt(("state", ""), "the robot state", self._joints, joints)
        for entry in listed(message, "fixed_frame_transforms"):
            name = entry.get("header", {}).get("frame_id", "").removeprefix("/")
            self._attempt(("frame", name), f"the frame {name!r}", self._frame, entry)
        only_add = not state.get("is_diff")
        if only_add and named:
            self._clear(lambda key: key[0] == "held")
        for entry in listed(state, "attached_collision_objects"):
            self._attached(ATTACHED.check(entry), only_add)

    def _joints(self, message: Message) -> None:
        self.given = read_state(message, None).joints

    def _frame(self, message: Message) -> None:
        name, parent, pose = read_frame(message)
        robot, world = self.live.robot, self.live.world
        if name in robot.link_names and name in robot.base_aliases and parent in world.aliases:
            name, parent, pose = parent, name, pose.inverse()  # The base's place in the world says the same.
        if name not in ("", *robot.link_names, parent):
            pose = self.locate(parent) * pose
            if name in world.aliases and is_identity(pose):
                world.fixed.pop(name, None)
            else:
                world.fixed[name] = "", pose

    def _matrix(self, message: Message) -> None:
        parts = read_matrix(message)
        rules = checked_matrix(parts["allowed"], parts["forbidden"], parts["contact_defaults"])
        live, own = self.live, set[str]()
        if self._following:
            own = {*live.world.names, *live.held} - {name for _, name in live.followed}
        self.replace_matrix(rules, own)

    def _padding(self, message: Message) -> None:
        live, (link, padding) = self.live, read_padding(message)
        if padding and link not in live.robot.link_names:
            raise UnknownName("link", link, live.robot.link_names)
        (live.followed_padding if self._following else live.own_padding)[link] = padding

    def _octomap(self, message: Message) -> None:
        if item := read_octomap(message):
            self.live.world.add(item.name, item.frame, IDENTITY, list(item.shapes), {})
        else:
            self.live.world.remove(OCTOMAP_NAME)

    def _object(self, message: Message) -> None:
        live, name = self.live, values.text(message.get("id", ""), "id")
        if self._operation(message) != "remove":
            change = partial(self._change, name)
            self._attempt(("object", name), f"the object {name!r}", change, message, self._replaces(message))
            return
        for each in [name] if name else self._senders_objects():
            if live.gaps.pop(("object", each), None) is None or each in live.world.names:
                self._attempt(("object", each), f"the object {each!r}", self.remove, each)

    def _senders_objects(self) -> set[str]:
        """Those that are missing too. As in MoveIt, the octomap is not among them."""
        names = {*self.live.world.names, *(name for kind, name in self.live.gaps if kind == "object")}
        return {name for name in names if self._owned_by_sender(("object", name))} - {OCTOMAP_NAME}

    def _change(self, name: str, message: Message) -> None:
        live, operation = self.live, OPERATIONS.read(message.get("operation", "add"))
        if self._following and name in live.overridden:
            if operation == "add" and (name in live.held or name in live.world.names):
                sent = LiveWorld.empty(live.robot, self.locate)
                sent.apply({**message, "operation": operation})
                if sent.content(name) == live.overridden[name]:
                    return  # A move_group repeats itself in each whole scene, and never hears of a grasp.
            del live.overridden[name]
        self.change(name, operation, message)

    def _attached(self, message: Message, only_add: bool) -> None:
        live, body = self.live, OBJECT.check(message.get("object"))
        name, link = values.text(body.get("id", ""), "id"), message.get("link_name", "")
        if only_add and self._operation(body) != "add":
            self.faults.append(f"the attached object {name!r}: a robot_state without is_diff can only add")
        elif self._operation(body) != "remove":
            attach = partial(self._attach, name)
            what = f"the attached object {name!r}"
            self._attempt(("held", name), what, attach, {**message, "object": body}, self._replaces(body))
        else:
            missing = [other for kind, other in live.gaps if kind == "held" and other not in live.held]
            on_link = [other for other, entry in live.held.items() if link in ("", entry.item.link)]
            for each in [name] if name else on_link + missing:
                self._detach(each, link, each in missing)

    def _attach(self, name: str, message: Message) -> None:
        self.attach(
            values.name(name, "id"), OPERATIONS.read(message["object"].get("operation", "add")), message
        )

    def _detach(self, name: str, link: str, missing: bool) -> None:
        live = self.live
        if self._following:  # It sends the object's place in the world itself.
            self._clear(lambda key: key == ("held", name))
        elif missing:
            live.gaps["object", name] = live.gaps.pop(("held", name))
        else:
            self._attempt(
                ("held", name), f"the attached object {name!r}", partial(self.detach, link=link), name
            )

    @staticmethod
    def _operation(message: Message) -> str:
        try:
            return OPERATIONS.read(message.get("operation", "add"))
        except PlanningError:
            return "unknown"

    def _replaces(self, message: Message) -> bool:
        return self._operation(message) == "add"

    def _attempt(
        self, key: Key, what: str, action: Callable[[Any], None], part: Any, replaces: bool = True
    ) -> None:
        """Apply one part of a message. A failure may leave a gap; a success that `replaces` closes one."""
        live, (kind, name) = self.live, key
        body = kind in ("object", "held")
        present, theirs = body and name in live.world.names, ("object", name) in live.followed
        old = (
            live.world.content(name)
            if present and theirs and not self._following and key != OCTOMAP
            else None
        )
        try:
            convert(action, part, what)
        except PlanningError as error:
            self.faults.append(str(error))
            used = kind == "frame" and (name in live.world.fixed or name in live.world.aliases)
            lost = (body or used or kind in ("matrix", "link_padding")) and not isinstance(
                error.__context__, MissingObject
            )
            if not (isinstance(error, Unsupported) or (lost and not self._told)):
                return
            live.gaps[key] = str(error) + _REMEDIES.get("octomap" if key == OCTOMAP else kind, "")
        else:
            if replaces:
                live.gaps.pop(key, None)
            if body and not self._following:
                live.followed.discard(("object", name))
                if old:
                    live.overridden[name] = old
            elif kind == "object" and present and not theirs and key != OCTOMAP:
                return  # It stays Stride's own, so a move_group that starts afresh does not take it away.
        (live.followed.add if self._following else live.followed.discard)(key)
