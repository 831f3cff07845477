"""Points on the surfaces of shapes, as a camera that saw every side would give them.

A workcell's prior samples each new scene as it plans. trimesh would take seven times as long, and longer than
the plan itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.values import Triple
from stride_ros.scene.meshes import GRID_REACH
from stride_ros.scene.shapes import Box, Cloud, Cone, Cylinder, Mesh, Plane, Shape, Sphere

REACH = GRID_REACH
"""Surfaces are cut off this far from the arm [m]."""

_PATCH = 0.06  # m: the cells by which a cloud's area is estimated
_MOST_DRAWN = 16  # times the points asked for

Surface = tuple[float, Callable[[Floats], Floats]]
"""An area, and a map from (N, 3) uniform numbers to points that are spread evenly over it."""


def surface_points(
    shapes: Iterable[Shape], count: int, random: np.random.Generator, centre: Triple = (0.0, 0.0, 0.0)
) -> Floats:
    """`count` points, spread by area over what lies within `REACH` of `centre`, in random order.

    There are fewer, or none, if next to nothing lies there. A cloud gives its own points, some repeatedly.
    """
    if count < 0:
        raise InvalidInput(f"the count of surface points must be 0 or more, not {count}")
    surfaces = [(shape.pose.matrix(), *_surface(shape, centre)) for shape in shapes]
    areas = np.array([area for _, area, _ in surfaces])
    found, total, drawn = [np.empty((0, 3))], 0, 0
    while areas.sum() > 0 and total < count and drawn < _MOST_DRAWN * count:
        shares = random.multinomial(count, areas / areas.sum())
        points = np.concatenate(
            [
                spread(random.random((share, 3))) @ pose[:3, :3].T + pose[:3, 3]
                for (pose, _, spread), share in zip(surfaces, shares, strict=True)
                if share
            ]
        )
        found.append(points[np.einsum("ij,ij->i", *[points - centre] * 2) < REACH**2])
        total, drawn = total + len(found[-1]), drawn + count
    return np.concatenate(found).take(random.permutation(total)[:count], axis=0)


def _surface(shape: Shape, centre: Triple) -> Surface:
    match shape:
        case Box(size=size):
            return _box(np.array(size) / 2, shape.pose.inverse().apply(centre))
        case Plane():
            return _box(np.array([np.inf, np.inf, 0.0]), shape.pose.inverse().apply(centre))
        case Sphere(radius=radius):
            return _sphere(radius)
        case Cylinder(radius=radius, height=height):
            return _revolved(np.array([0, radius, radius, 0]), height / 2 * np.array([-1, -1, 1, 1]))
        case Cone(radius=radius, height=height):
            return _revolved(np.array([0, radius, 0]), height / 2 * np.array([-1, -1, 1]))
        case Mesh():
            return _triangles(shape.vertices[shape.triangles])
        case Cloud():
            return _cloud(shape.points)


def _pick(areas: Floats, uniform: Floats) -> np.typing.NDArray[np.intp]:
    totals = np.cumsum(areas)
    return np.asarray(np.searchsorted(totals, uniform * totals[-1]))


def _box(half: Floats, centre: Triple) -> Surface:
    """The faces of a box, cut to a cube about `centre` so that a wide floor wastes few points."""
    low, high = np.maximum(-half, np.subtract(centre, REACH)), np.minimum(half, np.add(centre, REACH))
    x, y, z = sides = np.maximum(high - low, 0)
    areas = np.array([y * z, x * z, x * y] * 2) * np.concatenate([low == -half, (high == half) & (half > 0)])

    def spread(uniform: Floats) -> Floats:
        faces, rows = _pick(areas, uniform[:, 0]), np.arange(len(uniform))
        shares = uniform.copy()
        shares[:, 0] = uniform[rows, faces % 3]
        shares[rows, faces % 3] = faces // 3
        return np.asarray(low + sides * shares)

    return float(areas.sum() * (low <= high).all()), spread


def _around(radii: Floats, heights: Floats, turns: Floats) -> Floats:
    angles = 2 * math.pi * turns
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])


def _sphere(radius: float) -> Surface:
    def spread(uniform: Floats) -> Floats:
        heights = 2 * uniform[:, 0] - 1
        return radius * _around(np.sqrt(1 - heights**2), heights, uniform[:, 1])

    return 4 * math.pi * radius**2, spread


def _revolved(radii: Floats, heights: Floats) -> Surface:
    """An outline turned about z. Each of its edges touches the axis or is parallel to it."""
    areas = math.pi * (radii[1:] + radii[:-1]) * np.hypot(np.diff(radii), np.diff(heights))

    def spread(uniform: Floats) -> Floats:
        edges, along = _pick(areas, uniform[:, 0]), uniform[:, 1]
        along = np.select(
            [radii[edges] == 0, radii[edges + 1] == 0], [np.sqrt(along), 1 - np.sqrt(along)], along
        )
        radius, height = (ends[edges] + along * np.diff(ends)[edges] for ends in (radii, heights))
        return _around(radius, height, uniform[:, 2])

    return float(areas.sum()), spread


def _triangles(corners: Floats) -> Surface:
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2

    def spread(uniform: Floats) -> Floats:
        a, b, c = corners[_pick(areas, uniform[:, 0])].swapaxes(0, 1)
        return np.asarray(a + np.sqrt(uniform[:, 1:2]) * (b - a + uniform[:, 2:] * (c - b)))

    return float(areas.sum()), spread


def _cloud(points: Floats) -> Surface:
    cells = np.floor(points[:: len(points) // 3000 + 1] / _PATCH) @ (1.0, 2.0**16, 2.0**32)
    return (
        len(np.unique(cells)) * _PATCH**2,
        lambda uniform: points.take((uniform[:, 0] * len(points)).astype(int), axis=0),
    )
