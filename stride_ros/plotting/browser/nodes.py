"""Items of the drawing list as nodes of viser's scene."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.arm import shape_hulls
from stride_ros.plotting.drawing import Colour, Item, LineItem, PointItem, SolidItem, TextItem, as_bytes
from stride_ros.plotting.scenes import HEIGHT_COLOURS, height_bands
from stride_ros.plotting.surfaces import hull_mesh, thinned_points, transformed
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Box, Cloud, Cone, Cylinder, Mesh, OctoMap, Plane, Shape, Sphere

_UNITS: dict[type, Shape] = {
    Box: Box((1, 1, 1)),
    Sphere: Sphere(1),
    Cylinder: Cylinder(1, 1),
    Cone: Cone(1, 1),
}
_MOST_SEPARATE = 12  # More primitives of one kind in an item are drawn as instances of one node.
_MOST_POINTS, _LEAST_POINT = 150_000, 0.006  # Of a cloud; m
_DOT, _THINNEST_SHEET = 0.016, 1e-4  # m
_BOLDER = 1.6  # A line that has no shading must be wider to show as well.


class Node(NamedTuple):
    """What to draw, in a form that tells what can be changed in place.

    Attributes:
        method: The name of the `SceneApi` method that adds it.
        identity: Two nodes with equal ones differ only in their `properties`.
        geometry: Gives the method's other arguments, which can be costly.
    """

    group: str
    method: str
    identity: object
    geometry: Callable[[], dict[str, Any]]
    properties: dict[str, Any]


def placement(pose: Pose) -> dict[str, Any]:
    """A pose as viser's `position` and `wxyz`."""
    x, y, z, w = pose.quat_xyzw
    return {"position": pose.position, "wxyz": (w, x, y, z)}


def pose_of(position: Sequence[float] | Floats, wxyz: Sequence[float] | Floats) -> Pose:
    w, x, y, z = wxyz
    return Pose(position, (x, y, z, w))


def nodes_of(items: Iterable[Item]) -> Iterator[Node]:
    """The items' nodes. Lines that look alike become one."""
    lines: dict[tuple[str, float, Colour], list[Floats]] = {}
    for item in items:
        match item:
            case SolidItem():
                yield from _solid_nodes(item)
            case LineItem():
                points = transformed(item.points, item.pose.matrix())
                segments = points if points.ndim == 3 else np.stack([points[:-1], points[1:]], axis=1)
                lines.setdefault((item.group, item.width, item.colour), []).append(segments)
            case PointItem():
                yield _shape_node(Sphere(_DOT, Pose(item.position)), item.colour, item.group)
            case TextItem():
                label = {"text": item.text, "position": tuple(map(float, item.position))}
                yield Node(item.group, "add_label", None, lambda: {"anchor": "bottom-center"}, label)
    for style, parts in lines.items():
        yield _line_node(*style, np.concatenate(parts))


def _line_node(group: str, width: float, shade: Colour, segments: Floats) -> Node:
    look = {"colors": as_bytes(shade), "thickness": _BOLDER * width}
    return Node(group, "add_line_segments", (width, shade), lambda: look, {"points": segments.astype("f4")})


def _solid_nodes(item: SolidItem) -> Iterator[Node]:
    kinds: dict[type, list[Shape]] = {}
    for shape in item.shapes:
        kinds.setdefault(type(shape), []).append(shape)
    for kind, shapes in kinds.items():
        if kind in _UNITS and len(shapes) > _MOST_SEPARATE:
            yield _instances_node(shapes, item.colour, item.group)
        elif kind is not Plane:
            yield from (_shape_node(shape, item.colour, item.group) for shape in shapes)


def _shape_node(shape: Shape, shade: Colour, group: str) -> Node:
    """A node holds on to its shape, so the `id` of the shape's array stays its own."""
    if isinstance(shape, Cloud):
        return Node(group, "add_point_cloud", id(shape.points), lambda: _points(shape), placement(shape.pose))
    properties = placement(shape.pose) | {"color": as_bytes(shade), "scale": _scale(shape)}
    identity = id(shape.vertices) if isinstance(shape, Mesh) else type(shape), shade[3]
    return Node(group, "add_mesh_simple", identity, lambda: _surface(shape, shade), properties)


def _instances_node(shapes: Sequence[Shape], shade: Colour, group: str) -> Node:
    places = [placement(shape.pose) for shape in shapes]
    properties = {
        "batched_positions": np.array([place["position"] for place in places], "f4"),
        "batched_wxyzs": np.array([place["wxyz"] for place in places], "f4"),
        "batched_scales": np.array([_scale(shape) for shape in shapes], "f4"),
    }

    def geometry() -> dict[str, Any]:
        return _surface(shapes[0], shade) | {"batched_colors": as_bytes(shade)}

    return Node(
        group, "add_batched_meshes_simple", (type(shapes[0]), len(shapes), shade), geometry, properties
    )


@cache
def _unit_mesh(unit: Shape) -> Mesh:
    return hull_mesh(shape_hulls(unit))


def _scale(shape: Shape) -> tuple[float, ...]:
    """What stretches its kind's unit mesh to the shape's size."""
    match shape:
        case Box():
            return tuple(max(side, _THINNEST_SHEET) for side in shape.size)
        case Sphere():
            return (shape.radius,) * 3
        case Cylinder() | Cone():
            return shape.radius, shape.radius, shape.height
    return 1.0, 1.0, 1.0


def _surface(shape: Shape, shade: Colour) -> dict[str, Any]:
    """A mesh from a file may be open, or wound either way."""
    mesh = shape if isinstance(shape, Mesh) else _unit_mesh(_UNITS[type(shape)])
    return {
        "vertices": mesh.vertices,
        "faces": mesh.triangles,
        "opacity": shade[3] if shade[3] < 1 else None,
        "side": "double" if mesh is shape and shade[3] == 1 else "front",
        "flat_shading": not isinstance(shape, Sphere),
        "cast_shadow": False,
        "receive_shadow": False,
    }


def _points(cloud: Cloud) -> dict[str, Any]:
    points = thinned_points(cloud.points, cloud.radius, _MOST_POINTS)
    bands = height_bands(transformed(points, cloud.pose.matrix())[:, 2])
    return {
        "points": points,
        "colors": np.array([as_bytes(shade) for shade in HEIGHT_COLOURS], np.uint8)[bands],
        "point_size": max(2 * cloud.radius, _LEAST_POINT),
        "point_shape": "square" if isinstance(cloud, OctoMap) else "circle",
        "precision": "float32",
    }
