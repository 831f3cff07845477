"""Single `visualization_msgs/Marker`s. Their stamps are zero, so RViz shows them whatever its clock says."""

from __future__ import annotations

from textwrap import fill, shorten
from typing import Any

from geometry_msgs.msg import Point, Vector3
from geometry_msgs.msg import Pose as PoseMessage
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from stride_ros.arrays import Floats
from stride_ros.nodes.messages import from_dict
from stride_ros.plotting.interactive.surfaces import shape_surface
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.shapes import Box, Cloud, Cylinder, Plane, Shape, Sphere

Colour = tuple[float, float, float, float]

RED: Colour = (1.0, 0.15, 0.12, 1.0)
WHITE: Colour = (1.0, 1.0, 1.0, 1.0)

_PLANE = (2.0, 2.0, 0.001)  # [m]
_THINNEST = 0.001  # [m] RViz complains of a scale of zero.
_LETTER = 0.035  # [m]


def write_pose(pose: Pose) -> PoseMessage:
    return from_dict(PoseMessage, (pose.position, pose.quat_xyzw))


def read_pose(message: PoseMessage) -> Pose:
    place, turn = message.position, message.orientation
    return Pose((place.x, place.y, place.z), (turn.x, turn.y, turn.z, turn.w))


def write_colour(colour: Colour) -> ColorRGBA:
    return from_dict(ColorRGBA, colour)


def marker(
    kind: int, scale: tuple[float, ...], colour: Colour, pose: Pose = IDENTITY, **fields: Any
) -> Marker:
    x, y, z = (max(side, _THINNEST) for side in scale)
    return Marker(
        type=kind, scale=Vector3(x=x, y=y, z=z), color=write_colour(colour), pose=write_pose(pose), **fields
    )


def _points(array: Floats) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in array.reshape(-1, 3).tolist()]


def surface_marker(triangles: Floats, colour: Colour, pose: Pose = IDENTITY) -> Marker:
    return marker(Marker.TRIANGLE_LIST, (1.0, 1.0, 1.0), colour, pose, points=_points(triangles))


def line_marker(places: Floats, width: float, colour: Colour) -> Marker:
    return marker(Marker.LINE_STRIP, (width, 0.0, 0.0), colour, points=_points(places))


def shape_marker(shape: Shape, colour: Colour) -> Marker:
    match shape:
        case Box():
            return marker(Marker.CUBE, shape.size, colour, shape.pose)
        case Plane():
            return marker(Marker.CUBE, _PLANE, (*colour[:3], colour[3] / 3), shape.pose)
        case Sphere():
            return marker(Marker.SPHERE, (2 * shape.radius,) * 3, colour, shape.pose)
        case Cylinder():
            width = 2 * shape.radius
            return marker(Marker.CYLINDER, (width, width, shape.height), colour, shape.pose)
    assert not isinstance(shape, Cloud)  # RViz draws the cameras' own topic.
    return surface_marker(shape_surface(shape), colour, shape.pose)


def text_marker(text: str, colour: Colour, pose: Pose) -> Marker:
    """RViz takes the x scale as the width of a space, and never wraps a line."""
    lines = fill(shorten(text, 320), 64)
    return marker(Marker.TEXT_VIEW_FACING, (_LETTER / 2, _LETTER, _LETTER), colour, pose, text=lines)
