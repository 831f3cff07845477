"""moveit_msgs/PlanningScene."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Layout, each, field, listed
from stride_ros.formats.scene.matrix_message import read_matrix
from stride_ros.formats.scene.mesh_message import MeshReader
from stride_ros.formats.scene.octomaps import read_octomap
from stride_ros.formats.scene.state_message import read_state
from stride_ros.formats.scene.world import CollisionWorld
from stride_ros.scene.contacts import checked_padding
from stride_ros.scene.objects import MOST_OBSTACLES
from stride_ros.scene.pose import IDENTITY

SCENE = Layout(
    "PlanningScene",
    "name robot_state robot_model_name fixed_frame_transforms allowed_collision_matrix "
    "link_padding link_scale object_colors world is_diff",
)
WORLD = Layout("PlanningSceneWorld", "collision_objects octomap")
_PADDING = Layout("LinkPadding", "link_name padding")
_SCALE = Layout("LinkScale", "link_name scale")


def read_scene(message: Any, folder: Path | None) -> dict[str, Any]:
    """The message as keyword arguments of `Scene`. Mesh files are found relative to `folder`."""
    if message is None or (isinstance(message, Mapping) and "goal_constraints" in message):
        raise InvalidInput(f"this is {'a request' if message else 'empty'}, not a scene")
    message = SCENE.check(message)
    each(message, "link_scale", check_scale)
    world = CollisionWorld(folder, MeshReader(folder))
    each(message, "fixed_frame_transforms", world.fix_frame)
    field(message, "world", partial(_fill, world), None)
    parts = world.contents() | {"link_padding": dict(each(message, "link_padding", read_padding))}
    parts.update(field(message, "allowed_collision_matrix", read_matrix, ()))
    if state := field(message, "robot_state", partial(read_state, folder=folder), None):
        parts.update(joints=state.joints, moving_joints=tuple(state.moving), held=state.held)
    if values.flag(message.get("is_diff", False), "is_diff") and not parts["obstacles"]:
        raise Unsupported(
            "this is a diff without obstacles, not a whole scene; ask the get_planning_scene service for one"
        )
    return parts


def _fill(world: CollisionWorld, message: Any) -> None:
    message = WORLD.check(message)
    values.at_most(listed(message, "collision_objects"), MOST_OBSTACLES, "collision_objects")
    each(message, "collision_objects", world.apply)
    if octomap := field(message, "octomap", read_octomap, None):
        world.add(octomap.name, octomap.frame, IDENTITY, list(octomap.shapes), {})


def read_padding(message: Any) -> tuple[str, float]:
    """A LinkPadding's link, and its padding [m]."""
    message = _PADDING.check(message)
    link = values.text(message.get("link_name", ""), "link_name")
    padding = values.number(message.get("padding", 0.0), "padding")
    return link, checked_padding({link: padding})[link] if padding else 0.0


def check_scale(message: Any) -> None:
    if (scale := values.number(_SCALE.check(message).get("scale", 1.0), "scale")) != 1:
        raise Unsupported(f"link scaling is not supported, and {message.get('link_name')!r} has {scale:g}")
