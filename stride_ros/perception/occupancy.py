"""A bit for each voxel about the arm, and the test of a view's points against those bits."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.perception.range_image import DepthView, range_tolerance
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.vectors import Vector, dot, read, vector

VOXEL = 0.005  # m
RADIUS = VOXEL * math.sqrt(3) / 2
"""Of the ball about a voxel [m]."""

_OVERLAP = 0.15  # Of a point's noise extent: a voxel this little behind it counts as being before it.


class OccupancyBits(NamedTuple):
    """One bit for each voxel of a cube about a ball, in tiles of 8 x 8 x 8 that each fill a cache line."""

    words: Ints
    tiles: int
    corner: Floats
    centre: Floats
    reach: float


@inline
def _voxel(bits: OccupancyBits, point: Vector) -> tuple[int, int, int]:
    place = (point - read(bits.corner, 0)) * (1 / VOXEL)
    return int(place.x), int(place.y), int(place.z)


@inline
def _address(bits: OccupancyBits, voxel: tuple[int, int, int]) -> tuple[np.uint64, int]:
    i, j, k = voxel
    tile = ((i >> 3) * bits.tiles + (j >> 3)) * bits.tiles + (k >> 3)
    return np.uint64(8 * tile + (i & 7)), 1 << ((j & 7) << 3 | k & 7)


@inline
def _is_occupied(bits: OccupancyBits, voxel: tuple[int, int, int]) -> bool:
    word, bit = _address(bits, voxel)
    return bool(bits.words[word] & bit)


@inline
def _ray_hits(bits: OccupancyBits, start: Vector, way: Vector) -> bool:
    """Whether a segment enters an occupied voxel. It visits each that it crosses, however slightly."""
    place, (i, j, k) = (start - read(bits.corner, 0)) * (1 / VOXEL), _voxel(bits, start)
    x_step, y_step, z_step = (
        VOXEL / (abs(way.x) + 1e-12),
        VOXEL / (abs(way.y) + 1e-12),
        VOXEL / (abs(way.z) + 1e-12),
    )
    x = abs(i + (way.x > 0) - place.x) * x_step
    y = abs(j + (way.y > 0) - place.y) * y_step
    z = abs(k + (way.z > 0) - place.z) * z_step
    while min(x, y, z) < 1:
        if x <= min(y, z):
            i, x = i + (1 if way.x > 0 else -1), x + x_step
        elif y <= z:
            j, y = j + (1 if way.y > 0 else -1), y + y_step
        else:
            k, z = k + (1 if way.z > 0 else -1), z + z_step
        if _is_occupied(bits, (i, j, k)):
            return True
    return False


@inline
def _noise_extent(view: DepthView, at: int, camera: Vector) -> Vector:
    """How far along its ray noise may have put a point."""
    return (read(view.points, at) - camera) * (range_tolerance(view.noise, view.ranges[at]) / view.ranges[at])


@inner
def _keep_unmatched(bits: OccupancyBits, view: DepthView, pending: Ints, count: int, side: float) -> int:
    """Keep of the first `count` indices those of points with no voxel within their noise extent to one side.

    `side` is -1 for towards the camera, and 1 for away from it. Return how many are left.
    """
    camera = read(view.projection.frame, 3)
    # Three samples along the ray settle nearly all points, and without branches, which noise makes slow.
    for step in range(side > 0, 3):
        before, count = count, 0
        for at in pending[:before]:
            place = read(view.points, at) + _noise_extent(view, at, camera) * (0.35 * step * side)
            pending[count], count = at, count + (not _is_occupied(bits, _voxel(bits, place)))
    before, count = count, 0
    for at in pending[:before]:
        way = _noise_extent(view, at, camera) * side
        start = read(view.points, at) - way * _OVERLAP
        met = _is_occupied(bits, _voxel(bits, start)) or _ray_hits(bits, start, way * (1 + _OVERLAP))
        pending[count], count = at, count + (not met)
    return count


@kernel
def classify_points(
    bits: OccupancyBits, view: DepthView, ignored: Bools, has_voxels: bool
) -> tuple[Bools, Bools, Bools]:
    """The usable points; those that have no voxel before them; and those with none behind either."""
    size, centre = len(view.points), read(bits.centre, 0)
    usable, pending, count = np.empty(size, np.bool_), np.empty(size + 1, np.uint32), 0
    for n in range(size):
        apart = read(view.points, n) - centre
        usable[n] = (not ignored[n]) & (dot(apart, apart) < bits.reach**2)
        pending[count], count = n, count + usable[n]
    ahead, new = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    for side, found in (-1.0, ahead), (1.0, new):
        count = _keep_unmatched(bits, view, pending, count, side) if has_voxels else count
        for at in pending[:count]:
            found[at] = True
    return usable, ahead, new


@kernel
def set_voxels(bits: OccupancyBits, points: Floats, view: DepthView) -> tuple[Floats, Floats]:
    """The centres of the voxels that were empty, and the noise along the ray of each one's first point."""
    firsts, count = np.empty(len(points) + 1, np.uint32), 0
    for n in range(len(points)):
        word, bit = _address(bits, _voxel(bits, read(points, n)))
        firsts[count], count = n, count + (not bits.words[word] & bit)
        bits.words[word] |= bit
    centres, noise = np.empty((count, 3), np.float32), np.empty((count, 3), np.float32)
    corner, camera = read(bits.corner, 0), read(view.projection.frame, 3)
    for n in range(count):
        point = read(points, firsts[n])
        (i, j, k), ray = _voxel(bits, point), point - camera
        centre = corner + vector(i + 0.5, j + 0.5, k + 0.5) * VOXEL
        ray *= view.noise * math.sqrt(dot(ray, ray))
        centres[n, 0], centres[n, 1], centres[n, 2] = centre.x, centre.y, centre.z
        noise[n, 0], noise[n, 1], noise[n, 2] = ray.x, ray.y, ray.z
    return centres, noise


@kernel
def clear_voxels(bits: OccupancyBits, centres: Floats) -> None:
    for n in range(len(centres)):
        word, bit = _address(bits, _voxel(bits, read(centres, n)))
        bits.words[word] &= ~bit
