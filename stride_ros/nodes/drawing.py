"""Render a drawing list as RViz markers. With zero stamps, RViz shows them whatever its clock says."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from textwrap import fill, shorten
from typing import Any

from geometry_msgs.msg import Point, Vector3
from geometry_msgs.msg import Pose as PoseMessage
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from stride_ros.arrays import Floats
from stride_ros.collision.arm import shape_hulls
from stride_ros.nodes.messages import from_dict
from stride_ros.plotting.drawing import Colour, Item, LineItem, PointItem, SolidItem, TextItem
from stride_ros.plotting.surfaces import decimated, hull_mesh
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.shapes import Box, Cloud, Cone, Cylinder, Mesh, Plane, Shape, Sphere

MOST_TRIANGLES = 4000

_PLANE = (2.0, 2.0, 0.001)  # [m]
_THINNEST = 0.001  # [m] RViz complains of a scale of zero.
_LETTER, _DOT = 0.035, 0.024  # [m]


def write_pose(pose: Pose) -> PoseMessage:
    return from_dict(PoseMessage, (pose.position, pose.quat_xyzw))


def read_pose(message: PoseMessage) -> Pose:
    place, turn = message.position, message.orientation
    return Pose((place.x, place.y, place.z), (turn.x, turn.y, turn.z, turn.w))


def marker_array(items: Iterable[Item], frame: str) -> MarkerArray:
    """A whole picture, which replaces the last. Each item's group is its markers' namespace."""
    markers = [Marker(action=Marker.DELETEALL), *to_markers(items)]
    for number, marker in enumerate(markers):
        marker.id, marker.header.frame_id = number, marker.header.frame_id or frame
    return MarkerArray(markers=markers)


def to_markers(items: Iterable[Item]) -> Iterator[Marker]:
    """The items' markers. Clouds have none: RViz draws them from a `PointCloud2`."""
    for item in items:
        match item:
            case SolidItem():
                for shape in item.shapes:
                    if not isinstance(shape, Cloud):
                        marker = _shape_marker(shape, item.colour)
                        marker.ns, marker.header.frame_id = item.group, item.link
                        marker.frame_locked = bool(item.link)
                        yield marker
            case LineItem():
                kind = Marker.LINE_LIST if item.points.ndim == 3 else Marker.LINE_STRIP
                points = _line_points(_SameArray(id(item.points), item.points))
                yield _marker(kind, (item.width, 0, 0), item.colour, item.pose, ns=item.group, points=points)
            case PointItem():
                yield _marker(Marker.SPHERE, (_DOT,) * 3, item.colour, Pose(item.position), ns=item.group)
            case TextItem():
                # RViz takes the x scale as the width of a space, and never wraps a line.
                scale, text = (_LETTER / 2, _LETTER, _LETTER), fill(shorten(item.text, 320), 64)
                yield _marker(
                    Marker.TEXT_VIEW_FACING, scale, item.colour, Pose(item.position), ns=item.group, text=text
                )


def _marker(
    kind: int, scale: tuple[float, ...], colour: Colour, pose: Pose = IDENTITY, **fields: Any
) -> Marker:
    x, y, z = (max(side, _THINNEST) for side in scale)
    shade = from_dict(ColorRGBA, colour)
    return Marker(type=kind, scale=Vector3(x=x, y=y, z=z), color=shade, pose=write_pose(pose), **fields)


def _shape_marker(shape: Shape, colour: Colour) -> Marker:
    match shape:
        case Box():
            return _marker(Marker.CUBE, shape.size, colour, shape.pose)
        case Plane():
            return _marker(Marker.CUBE, _PLANE, colour, shape.pose)
        case Sphere():
            return _marker(Marker.SPHERE, (2 * shape.radius,) * 3, colour, shape.pose)
        case Cylinder():
            return _marker(
                Marker.CYLINDER, (2 * shape.radius, 2 * shape.radius, shape.height), colour, shape.pose
            )
    mesh = hull_mesh(shape_hulls(shape)) if isinstance(shape, Cone) else shape
    assert isinstance(mesh, Mesh)
    points = _mesh_points(_SameArray(id(mesh.vertices), mesh))
    return _marker(Marker.TRIANGLE_LIST, (1.0, 1.0, 1.0), colour, shape.pose, points=points)


@dataclass(frozen=True)
class _SameArray:
    """A cache key that goes by an array's identity. Its `owner` keeps the array alive."""

    identity: int
    owner: Any = field(compare=False)


def _points(array: Floats) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in array.reshape(-1, 3).tolist()]


# Making points is slow, and an animation sends the same ones in every frame.
@lru_cache(maxsize=256)
def _line_points(line: _SameArray) -> list[Point]:
    return _points(line.owner)


@lru_cache(maxsize=128)
def _mesh_points(mesh: _SameArray) -> list[Point]:
    coarse = decimated(mesh.owner, MOST_TRIANGLES)
    return _points(coarse.vertices[coarse.triangles])
