"""Add, move, resize, delete and pick obstacles. Each change gives a new scene, and leaves the rest of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import Unsupported
from stride_ros.formats.files.values import Triple, Vector, triple, wrong
from stride_ros.plotting.interactive.obstacles import NEW_SHAPES, new_name
from stride_ros.plotting.scenes import by_name
from stride_ros.plotting.surfaces import bounding_box
from stride_ros.scene.editing import frames_of
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Cloud, Cone, Cylinder, Mesh, Plane, Shape, Sphere, moved

SMALLEST, LARGEST = 0.001, 100.0
"""The sides to which an obstacle can be resized [m]."""

_FLAT = 1e-9  # m


class Bounds(NamedTuple):
    """The box about an obstacle, along the axes of its first shape: its centre's pose, and its sides."""

    pose: Pose
    size: Triple


def shapes_in(cell: Workcell, name: str) -> list[Shape]:
    """An obstacle's shapes in the base frame."""
    return [shape for owner, shape in zip(cell.shape_names, cell.shapes, strict=True) if owner == name]


def bounds_of(shapes: Sequence[Shape]) -> Bounds | None:
    """None for what is not for dragging: a plane, and a cloud, which is a measurement."""
    if not shapes or any(isinstance(shape, Plane | Cloud) for shape in shapes):
        return None
    axes = shapes[0].pose
    low, high = bounding_box(moved(shape, axes.inverse()) for shape in shapes)
    return Bounds(axes * Pose((low + high) / 2), triple(high - low, "an obstacle's size"))


def picked(cell: Workcell, origin: Vector, direction: Vector) -> str:
    """The name of the first obstacle that has a shape whose box a ray enters, if any."""
    hits = [(np.inf, "")]
    for name, shape in zip(cell.shape_names, cell.shapes, strict=True):
        if bounds := bounds_of([shape]):
            inside, half = bounds.pose.inverse().matrix(), np.array(bounds.size) / 2
            start, way = inside[:3] @ (*origin, 1), inside[:3, :3] @ direction
            reach = (np.array([-half, half]) - start) / np.where(way, way, _FLAT)
            if 0 < (entry := reach.min(axis=0).max()) <= reach.max(axis=0).min():
                hits.append((entry, name))
    return min(hits)[1]


def added(cell: Workcell, kind: str, pose: Pose) -> tuple[Scene, str]:
    """The scene with one of the `NEW_SHAPES`, and its name."""
    scene, size = cell.scene, NEW_SHAPES[kind]
    name = new_name(kind, scene, {*cell.body_names, *scene.frames, *scene.anchored_frames})
    shape: Shape = Box(size, pose) if kind == "box" else Sphere(size[0], pose)
    if kind == "cylinder":
        shape = Cylinder(size[1], size[0], pose)
    return replace(scene, obstacles=[*scene.obstacles, Obstacle(name, shape)]), name


def removed(scene: Scene, name: str) -> Scene:
    """The obstacle's frames stay, since a goal or another obstacle may be given in them."""
    return replace(scene, obstacles=[item for item in scene.obstacles if item.name != name])


def placed(cell: Workcell, name: str, pose: Pose) -> Scene:
    """The scene with an obstacle's `Bounds` at a pose. Its frames go along, and so a goal that is in them."""
    shapes, bounds = _editable(cell, name)
    shift, scene = pose * bounds.pose.inverse(), _with_shapes(cell, name, shapes)
    used = {item.frame for item in scene.obstacles} | {item.frame for item in scene.held}
    frames = {key: shift * scene.frames[key] for key in frames_of(scene.frames, [name]) if key not in used}
    return replace(
        _with_shapes(cell, name, [moved(shape, shift) for shape in shapes]), frames={**scene.frames, **frames}
    )


def resized(cell: Workcell, name: str, size: Vector) -> Scene:
    """The scene with an obstacle stretched about its centre. What is round stays round."""
    shapes, (pose, old) = _editable(cell, name)
    changed = ~np.isclose(size, old, rtol=0, atol=SMALLEST / 2) & (np.array(old) > _FLAT)
    if not all(SMALLEST <= side <= LARGEST for side in np.array(size)[changed]):
        raise wrong("an obstacle's size", f"from {SMALLEST:g} to {LARGEST:g} m", size)
    factors = np.where(changed, np.divide(size, np.maximum(old, _FLAT)), 1.0)
    stretched = [moved(_stretched(moved(shape, pose.inverse()), factors), pose) for shape in shapes]
    return _with_shapes(cell, name, stretched)


def fixed_scene(cell: Workcell) -> Scene:
    """The cell's obstacles alone, in the base frame, so that they suit any robot."""
    shapes = by_name(zip(cell.shape_names, cell.shapes, strict=True))
    kept = [item for item in cell.scene.obstacles if item.name in shapes]
    return Scene([replace(item, shapes=tuple(shapes[item.name]), frame="") for item in kept])


def _editable(cell: Workcell, name: str) -> tuple[list[Shape], Bounds]:
    if not (bounds := bounds_of(shapes := shapes_in(cell, name))):
        raise Unsupported(f"{name} cannot be moved or resized")
    return shapes, bounds


def _with_shapes(cell: Workcell, name: str, shapes: Sequence[Shape]) -> Scene:
    """The obstacle keeps its place in the list, and its velocity."""
    items = cell.scene.obstacles
    obstacles = [replace(x, shapes=tuple(shapes), frame="") if x.name == name else x for x in items]
    return replace(cell.scene, obstacles=obstacles)


def _stretched(shape: Shape, factors: Floats) -> Shape:
    """A mesh is stretched exactly. Any other shape is stretched along its own axes, as nearly as it can."""
    turn = shape.pose.matrix()[:3, :3]
    pose = Pose(factors * shape.pose.position, shape.pose.quat_xyzw)
    own = np.linalg.norm(factors[:, None] * turn, axis=0)
    match shape:
        case Box():
            return Box(own * shape.size, pose)
        case Sphere():
            return Sphere(shape.radius * _most_changed(factors), pose)
        case Cylinder() | Cone():
            return type(shape)(shape.radius * _most_changed(own[:2]), shape.height * own[2], pose)
    assert isinstance(shape, Mesh)
    return Mesh(shape.vertices @ turn.T * factors @ turn, shape.triangles, pose)


def _most_changed(factors: Floats) -> float:
    return float(factors[abs(np.log(factors)).argmax()])
