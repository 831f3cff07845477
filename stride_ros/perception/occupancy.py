"""A bit for each voxel about the arm, and the test of a view's points against those bits."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.perception.range_image import MOST_TOLERANCE, DepthView, load_points, range_tolerance
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import WIDTH, larger, smaller, sqrt, store
from stride_ros.simd.vectors import Vector, dot, read, vector

VOXEL = 0.005  # m
RADIUS = VOXEL * math.sqrt(3) / 2
"""Of the ball about a voxel [m]."""

_OVERLAP = 0.15  # Of a point's noise extent: a voxel this little behind it counts as being before it.
_SAMPLES, _FIRST_SAMPLE, _SAMPLE_STEP = 6, -0.14, 0.225  # They span the overlap and the extent.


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


@kernel
def _unmet_in_front(bits: OccupancyBits, view: DepthView, usable: Bools, pending: Ints) -> int:
    """List the usable points with no voxel at a few places on the ray before them. Return how many.

    That settles nearly all points, sixteen at a time and without branches, which noise makes slow.
    """
    flat, camera, corner = view.points.reshape(-1), read(view.projection.frame, 3), read(bits.corner, 0)
    places, count = np.empty((3, _SAMPLES * WIDTH), np.float32), 0
    words, shifts = np.empty(_SAMPLES * WIDTH, np.uint32), np.empty(_SAMPLES * WIDTH, np.uint32)
    tiles, last = np.int32(bits.tiles), 8.0 * bits.tiles - 1
    for first in range(0, len(usable), WIDTH):
        size, wanted = min(WIDTH, len(usable) - first), 0
        for n in range(size):
            wanted |= usable[np.uint32(first + n)]
        if not wanted:
            continue
        point = load_points(flat, first)
        distance = sqrt(dot(point - camera, point - camera))
        extent = (point - camera) * (smaller(distance * (4 * view.noise), MOST_TOLERANCE / distance))
        for step in range(_SAMPLES):
            place = (point - corner - extent * (_FIRST_SAMPLE + _SAMPLE_STEP * step)) * (1 / VOXEL)
            for axis, along in enumerate((place.x, place.y, place.z)):
                store(smaller(larger(along, 0.0), last), places, axis, step * WIDTH)
        for n in range(_SAMPLES * WIDTH):
            i, j, k = np.int32(places[0, n]), np.int32(places[1, n]), np.int32(places[2, n])
            words[n] = 8 * (((i >> 3) * tiles + (j >> 3)) * tiles + (k >> 3)) + (i & 7)
            shifts[n] = (j & 7) << 3 | k & 7
        for n in range(size):
            met = 0
            for step in range(_SAMPLES):
                met |= bits.words[words[step * WIDTH + n]] >> (shifts[step * WIDTH + n] & 63)
            pending[np.uint32(count)], count = first + n, count + (usable[np.uint32(first + n)] & ~met & 1)
    return count


@inner
def _keep_unmet_behind(bits: OccupancyBits, view: DepthView, pending: Ints, count: int) -> int:
    """Keep of the first `count` indices those of points with no voxel at two places behind them."""
    camera = read(view.projection.frame, 3)
    for share in 0.35, 0.7:
        before, count = count, 0
        for at in pending[:before]:
            place = read(view.points, at) + _noise_extent(view, at, camera) * share
            pending[count], count = at, count + (not _is_occupied(bits, _voxel(bits, place)))
    return count


@inner
def _keep_unmatched(bits: OccupancyBits, view: DepthView, pending: Ints, count: int, side: float) -> int:
    """Keep of the first `count` indices those of points with no voxel within their noise extent to one side.

    `side` is -1 for towards the camera, and 1 for away from it. Return how many are left.
    """
    camera, before, count = read(view.projection.frame, 3), count, 0
    for at in pending[:before]:
        way = _noise_extent(view, at, camera) * side
        start = read(view.points, at) - way * _OVERLAP
        met = _is_occupied(bits, _voxel(bits, start)) or _ray_hits(bits, start, way * (1 + _OVERLAP))
        pending[count], count = at, count + (not met)
    return count


@kernel
def classify_points(
    bits: OccupancyBits, view: DepthView, ignored: Bools, has_voxels: bool
) -> tuple[Bools, Bools, Ints]:
    """The usable points; those with no voxel before or behind; and the indices of all that may be ahead."""
    size, centre = len(view.points), read(bits.centre, 0)
    usable, pending = np.empty(size, np.bool_), np.empty(size + 1, np.uint32)
    for n in range(size):
        apart = read(view.points, n) - centre
        usable[n] = (not ignored[n]) & (dot(apart, apart) < bits.reach**2)
    if not has_voxels:
        return usable, usable.copy(), pending[:0]
    count = _unmet_in_front(bits, view, usable, pending)
    maybe_ahead, new = pending[:count].copy(), np.zeros(size, np.bool_)
    count = _keep_unmet_behind(bits, view, pending, count)
    for side in 1.0, -1.0:
        count = _keep_unmatched(bits, view, pending, count, side)
    for at in pending[:count]:
        new[at] = True
    return usable, new, maybe_ahead


@kernel
def ahead_of_map(bits: OccupancyBits, view: DepthView, maybe_ahead: Ints) -> Ints:
    """Those of the indices whose points have no voxel within their noise extent before them."""
    pending = maybe_ahead.copy()
    return pending[: _keep_unmatched(bits, view, pending, len(pending), -1.0)]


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
