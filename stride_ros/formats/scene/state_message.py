"""moveit_msgs/RobotState, which scenes and requests both carry."""

from __future__ import annotations

from functools import partial
from math import isnan
from pathlib import Path
from typing import Any, NamedTuple

from stride_ros.errors import InvalidInput, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import FieldError, Layout, each, field, header_frame, listed, paired
from stride_ros.formats.scene.shape_messages import is_identity, read_transform, xyz
from stride_ros.formats.scene.world import OBJECT, OPERATIONS, read_shapes
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.shapes import Shape

RESTING_SPEED = 0.02
"""The largest speed that counts as sensor noise [rad/s or m/s]."""

STATE = Layout("RobotState", "joint_state multi_dof_joint_state attached_collision_objects is_diff")
_JOINTS = Layout("JointState", "header name position velocity effort acceleration")  # The last is Stride's.
_VIRTUAL = Layout("MultiDOFJointState", "header joint_names transforms twist wrench")
_TWIST = Layout("Twist", "linear angular")
ATTACHED = Layout("AttachedCollisionObject", "link_name object touch_links detach_posture weight")
_AT_ORIGIN = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1]}


class StateMessage(NamedTuple):
    """Joint positions, the speeds of the joints that are not at rest, and what the arm holds.

    Attributes:
        rates: All the velocities and accelerations by name, if any joint is not at rest; else None.
    """

    joints: dict[str, float]
    moving: dict[str, float]
    held: list[HeldObject]
    rates: tuple[dict[str, float], dict[str, float]] | None = None


def read_state(message: Any, folder: Path | None) -> StateMessage:
    message = STATE.check(message)
    joints, velocities, accelerations = field(message, "joint_state", _joint_state, None) or ({}, {}, {})
    moving = {name: speed for name, speed in velocities.items() if abs(speed) > RESTING_SPEED}
    field(message, "multi_dof_joint_state", _check_virtual_joints, None)
    held = []
    if "attached_collision_objects" in message:
        held = each(message, "attached_collision_objects", partial(_held_object, folder=folder))
    return StateMessage(
        joints, moving, held, (velocities, accelerations) if moving or any(accelerations.values()) else None
    )


def _joint_state(message: Any) -> tuple[dict[str, float], dict[str, float], dict[str, float]]:
    message = _JOINTS.check(message)
    joints = values.joint_positions(paired(message, "name", "position"), "position")
    return joints, _rates(message, "velocity"), _rates(message, "acceleration")


def _rates(message: Any, key: str) -> dict[str, float]:
    """Drivers publish NaN for what they do not measure."""
    if not listed(message, key):
        return {}
    rates = {name: values.real(rate, f"a {key}") for name, rate in paired(message, "name", key).items()}
    return {name: rate for name, rate in rates.items() if not isnan(rate)}


def _check_virtual_joints(message: Any) -> None:
    message = _VIRTUAL.check(message)
    each(message, "transforms", _check_at_origin)
    each(message, "twist", _check_at_rest)


def _check_at_origin(transform: Any) -> None:
    try:
        if transform == _AT_ORIGIN:
            return
    except ValueError:  # It holds NumPy arrays.
        pass
    if not is_identity(read_transform(transform)):
        raise Unsupported("a virtual joint must be the identity; give the scene and goals in the base frame")


def _check_at_rest(twist: Any) -> None:
    for key, vector in _TWIST.check(twist).items():
        if max(map(abs, values.triple(xyz(vector), key))) > RESTING_SPEED:
            raise Unsupported("the robot's base must be at rest")


def _held_object(message: Any, folder: Path | None) -> HeldObject:
    message = ATTACHED.check(message)
    body = field(message, "object", partial(_body, folder=folder), None)
    if body is None:
        raise InvalidInput("object is missing")
    name, frame, shapes = body
    link = values.name(message.get("link_name"), "link_name")
    return HeldObject(name, link, shapes, listed(message, "touch_links"), message.get("weight", 0.0), frame)


def _body(message: Any, folder: Path | None) -> tuple[str, str, list[Shape]]:
    message = OBJECT.check(message)
    if (operation := OPERATIONS.read(message.get("operation", "add"))) != "add":
        raise FieldError(
            "operation", Unsupported(f"a state lists what is held and cannot {operation} it; use add")
        )
    name, frame = values.name(message.get("id"), "id"), field(message, "header", header_frame, "")
    return name, frame, read_shapes(message, folder)[1]
