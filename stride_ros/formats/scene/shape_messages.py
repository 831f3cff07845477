"""Poses and shapes from geometry_msgs and shape_msgs, with vectors as lists or as x, y, z maps."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Mapping
from math import hypot
from pathlib import Path
from typing import Any

from stride_ros.errors import InvalidInput, PlanningError, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import Constants, FieldError, Layout, Message, field, listed
from stride_ros.formats.scene.cloud_files import read_cloud
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.shapes import Box, Cloud, Cone, Cylinder, Plane, Shape, Sphere, moved

_VECTOR = Layout("Vector3", "x y z")
_QUATERNION = Layout("Quaternion", "x y z w")
_POSE = Layout("Pose", "position orientation")
_TRANSFORM = Layout("Transform", "translation rotation")
_PRIMITIVE = Layout("SolidPrimitive", "type dimensions polygon")
_PLANE = Layout("Plane", "coef")
_CLOUD = Layout("Cloud", "resource radius scale")
_KINDS = Constants("type", box=1, sphere=2, cylinder=3, cone=4, prism=5)
_ORIGIN, _UNTURNED = IDENTITY.position, IDENTITY.quat_xyzw


def xyz(value: Any) -> Any:
    """A vector's components, not yet checked."""
    if type(value) is list or not isinstance(value, (dict, Mapping)):
        return value
    get = _VECTOR.check(value).get
    return get("x", 0.0), get("y", 0.0), get("z", 0.0)


def xyzw(value: Any) -> Any:
    """A quaternion's components, not yet checked."""
    if type(value) is list or not isinstance(value, (dict, Mapping)):
        return value
    get = _QUATERNION.check(value).get
    x, y, z = get("x", 0.0), get("y", 0.0), get("z", 0.0)
    if "w" not in value and any(values.numbers((x, y, z), "a quaternion")):
        raise InvalidInput("the quaternion needs its w: ROS 1 would assume 0, and ROS 2 would assume 1")
    return x, y, z, get("w", 0.0)


def read_pose(message: Any, layout: Layout = _POSE) -> Pose:
    """A geometry_msgs/Pose, or another message whose two fields are a position and an orientation."""
    if message is None and layout is _POSE:
        raise values.wrong("a pose", "a position and an orientation", message)
    message, (where, turn) = layout.check(message), layout.keys
    position, quat = message.get(where, _ORIGIN), message.get(turn, _UNTURNED)
    if type(position) is not list or type(quat) is not list:
        position, quat = field(message, where, xyz, _ORIGIN), field(message, turn, xyzw, _UNTURNED)
    try:
        return Pose(position, quat)
    except InvalidInput:
        if any(values.numbers(quat, "orientation", 4)):
            raise
    return Pose(position)  # As in MoveIt, a quaternion of zeros is one that was never set.


def read_transform(message: Any) -> Pose:
    return read_pose(message, _TRANSFORM)


def is_identity(pose: Pose) -> bool:
    return hypot(*pose.position, *pose.quat_xyzw[:3]) < 1e-9


def read_placed(message: Message, key: str, poses_key: str, read: Callable[[Any, Pose], Any]) -> list[Any]:
    """A list of shapes with the parallel list of their poses. A pose that is left out is the identity."""
    poses, items = message.get(poses_key), message.get(key)
    if type(poses) is not list or type(items) is not list or len(poses) != len(items):
        poses, items = listed(message, poses_key), listed(message, key)
        if len(poses) > len(items):
            raise InvalidInput(f"{poses_key} has {len(poses)} entries but {key} has {len(items)}")
    results: list[Any] = []
    for item in items:
        index, reading = len(results), poses_key
        try:
            pose = read_pose(poses[index]) if index < len(poses) else IDENTITY
            reading = key
            results.append(read(item, pose))
        except PlanningError as error:
            listed(message, reading)  # A list that was cut short is the truer cause.
            raise FieldError(f"{reading}[{index}]", error) from None
    return results


def primitive_parts(message: Any) -> tuple[str, Any]:
    """A SolidPrimitive's kind, and its dimensions, not yet checked."""
    message = _PRIMITIVE.check(message)
    return _KINDS.read(message.get("type")), message.get("dimensions")


def read_primitive(message: Any, pose: Pose) -> Shape:
    kind, size = primitive_parts(message)
    if type(size) is array:  # As ROS gives it. A list is checked several times as fast.
        size = size.tolist()
    try:
        if kind == "box":
            return Box(size, pose)
        if kind == "prism":
            raise Unsupported("prisms are not supported; give the shape as a mesh")
        if kind == "sphere":
            return Sphere(values.numbers(size, "a sphere's [radius]", 1)[0], pose)
        if type(size) is not list or len(size) != 2:
            size = values.numbers(size, f"a {kind}'s [height, radius]", 2)
        return (Cylinder if kind == "cylinder" else Cone)(size[1], size[0], pose)
    except InvalidInput as error:
        raise FieldError("dimensions", error) from None


def plane_from_equation(coefficients: Any, pose: Pose) -> Plane:
    """The plane ax + by + cz + d = 0 of the frame `pose`."""
    a, b, c, d = values.numbers(coefficients, "a plane's [a, b, c, d]", 4)
    norm = hypot(a, b, c)
    if norm == 0:
        raise values.wrong("a plane's normal [a, b, c]", "other than zero", [a, b, c])
    a, b, c, d = a / norm, b / norm, c / norm, d / norm
    # The shortest turn from z to the normal is ill-conditioned near -z; there, turn z over first.
    turn = (-b, a, 0.0, 1 + c) if c >= 0 else (1 - c, 0.0, a, -b)
    return Plane(pose * Pose((-a * d, -b * d, -c * d), turn))


def read_plane(message: Any, pose: Pose) -> Plane:
    return plane_from_equation(_PLANE.check(message).get("coef"), pose)


def read_cloud_entry(message: Any, pose: Pose, folder: Path | None) -> Cloud:
    """Stride's own entry for a cloud's file, with the `radius` and the `scale` that `read_cloud` takes."""
    message = _CLOUD.check(message)
    path = (folder or Path()) / values.name(message.get("resource"), "resource")
    return moved(read_cloud(path, message.get("radius"), message.get("scale")), pose)
