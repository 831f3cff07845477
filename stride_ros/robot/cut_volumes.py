"""Scores the cuts of a convex decomposition. That takes 450 hulls, each of which costs 0.1 ms in Qhull."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.robot.hulls import directions
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import WIDTH, lane, load, spread, stack, where
from stride_ros.simd.vectors import Vector, cross, dot, read, vector

DIRECTIONS = directions(64)
"""A hull is measured by its outermost points in these directions, once its box is scaled to a cube."""

_COUNT = len(DIRECTIONS)
_MOST_FACES = 4 * _COUNT  # Twice what a hull can have.
_COLUMNS = np.ascontiguousarray(DIRECTIONS.T, np.float32)
_JOGGLE = 1e-7 * np.sin(np.arange(3.0 * _COUNT) ** 2).reshape(-1, 3)  # So that no four points share a plane.


def rough_volume(points: Floats) -> float:
    """Roughly the volume of the hull of (n, 3) points, which are taken as triangles of one corner."""
    return float(cut_volumes(points[:, None], np.zeros(1, int), np.full(1, np.inf))[0])


def cut_volumes(triangles: Floats, axes: Ints, levels: Floats) -> Floats:
    """For each cut across an axis, roughly the volume of the hulls of the (t, 3, 3) triangles' two halves."""
    volumes, points = np.zeros(len(axes)), np.empty((4 * len(triangles), 3))
    scratch = np.empty((_COUNT, 3)), np.empty((2 * _MOST_FACES, 3), int), np.empty((2 * _MOST_FACES, 4))
    marks = np.zeros((_COUNT, _COUNT), np.int8)
    _score(np.ascontiguousarray(triangles), axes, levels, _COLUMNS, points, *scratch, marks, volumes)
    return volumes


@kernel
def _score(
    triangles: Floats,
    axes: Ints,
    levels: Floats,
    columns: Floats,
    points: Floats,
    corners: Floats,
    faces: Ints,
    planes: Floats,
    marks: Ints,
    volumes: Floats,
) -> None:
    for half in range(2 * len(axes)):
        count = _clip(triangles, axes[half // 2], levels[half // 2], half % 2, points)
        if count:
            count, box = _outermost(points, count, columns, corners)
            volumes[half // 2] += box * _hull_volume(corners, count, faces, planes, marks)


@inline
def _write(rows: Floats, row: int, point: Vector) -> None:
    rows[row, 0], rows[row, 1], rows[row, 2] = point.x, point.y, point.z


@inner
def _clip(triangles: Floats, axis: int, level: float, above: int, points: Floats) -> int:
    """Write the corners of what lies on one side of a plane, and return how many there are."""
    count = 0
    for t in range(len(triangles)):
        for k in range(triangles.shape[1]):
            following = k + 1 if k + 1 < triangles.shape[1] else 0
            here, there = triangles[t, k, axis] - level, triangles[t, following, axis] - level
            if (here > 0) == above:
                _write(points, count, read(triangles, t, k))
                count += 1
            if (here > 0) != (there > 0):
                a, b = read(triangles, t, k), read(triangles, t, following)
                _write(points, count, a + (b - a) * (here / (here - there)))
                count += 1
    return count


@inner
def _outermost(points: Floats, count: int, columns: Floats, corners: Floats) -> tuple[int, float]:
    """Write the outermost points, scaled to a unit cube. Return how many there are, and the box's volume."""
    low = high = read(points, 0)
    for n in range(count):
        p = read(points, n)
        low = vector(min(low.x, p.x), min(low.y, p.y), min(low.z, p.z))
        high = vector(max(high.x, p.x), max(high.y, p.y), max(high.z, p.z))
    size, chosen, found = high - low + vector(1e-9, 1e-9, 1e-9), stack(0, _COUNT), 0
    for n in range(count):
        p = read(points, n) - low
        _write(points, n, vector(p.x / size.x, p.y / size.y, p.z / size.z))
    for first in range(0, _COUNT, 2 * WIDTH):  # Two blocks at a time, as each step waits for the last.
        one = vector(load(columns, 0, first), load(columns, 1, first), load(columns, 2, first))
        second = first + WIDTH
        two = vector(load(columns, 0, second), load(columns, 1, second), load(columns, 2, second))
        most_one = most_two = spread(-2.0)
        best_one = best_two = spread(0.0)
        for n in range(count):
            a, b = dot(one, read(points, n)), dot(two, read(points, n))
            best_one, most_one = where(a > most_one, n, best_one), where(a > most_one, a, most_one)
            best_two, most_two = where(b > most_two, n, best_two), where(b > most_two, b, most_two)
        for k in range(2 * WIDTH):
            chosen[found], at = int(lane(best_one if k < WIDTH else best_two, k % WIDTH)), 0
            while chosen[at] != chosen[found]:
                at += 1
            if at == found:
                _write(corners, found, read(points, chosen[at]) + read(_JOGGLE, found))
                found += 1
    return found, size.x * size.y * size.z


@inner
def _add_face(corners: Floats, faces: Ints, planes: Floats, row: int, a: int, b: int, c: int) -> None:
    normal = cross(read(corners, b) - read(corners, a), read(corners, c) - read(corners, a))
    faces[row, 0], faces[row, 1], faces[row, 2], planes[row, 3] = a, b, c, dot(normal, read(corners, a))
    _write(planes, row, normal)


@inner
def _hull_volume(corners: Floats, count: int, faces: Ints, planes: Floats, marks: Ints) -> float:
    """Grow a hull from a triangle with two sides. Each corner adds a pyramid on each face that it sees."""
    if count < 4:
        return 0.0
    for a in range(count):
        for b in range(count):
            marks[a, b] = 0
    _add_face(corners, faces, planes, 0, 0, 1, 2)
    _add_face(corners, faces, planes, 1, 0, 2, 1)
    volume, kept = 0.0, 2
    for n in range(3, count):
        gain, kept = _add_corner(corners, n, faces, planes, kept, marks)
        volume += gain
    return volume


@inner
def _add_corner(
    corners: Floats, n: int, faces: Ints, planes: Floats, count: int, marks: Ints
) -> tuple[float, int]:
    """The volume that corner n adds to a hull of `count` faces, and the new count.

    The faces that it sees are set aside in the second half of `faces`, and their edges marked with n.
    """
    volume, kept, seen, point = 0.0, count, _MOST_FACES, read(corners, n)
    for face in range(count - 1, -1, -1):
        height = dot(read(planes, face), point) - planes[face, 3]
        if height > 0:
            volume, kept = volume + height / 6, kept - 1
            for k in range(3):
                faces[seen, k], marks[faces[face, k], faces[face, (k + 1) % 3]] = faces[face, k], n
            for k in range(3):
                faces[face, k], planes[face, k] = faces[kept, k], planes[kept, k]
            planes[face, 3], seen = planes[kept, 3], seen + 1
    for row in range(_MOST_FACES, seen):
        for k in range(3):
            a, b = faces[row, k], faces[row, (k + 1) % 3]
            if marks[b, a] != n and kept < _MOST_FACES:
                _add_face(corners, faces, planes, kept, a, b, n)
                kept += 1
    return volume, kept
