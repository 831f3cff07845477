"""The surfaces that cameras have seen, as small cubes that stay until a view sees through them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.errors import UnusableCloud
from stride_ros.perception.views import View, project, tolerance
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.vectors import Vector, dot, read

VOXEL = 0.005  # m
RADIUS = VOXEL * math.sqrt(3) / 2
"""Of the ball about a voxel [m]."""
MOST_VOXELS = 2_000_000
VIEWS_TO_FORGET = 3
"""Fewer would lose a wire that the camera catches only now and then."""

_BORDER = 0.05  # m: more than a ray is followed past its point
_WIDEST = 24  # bins


class Bits(NamedTuple):
    """One bit for each voxel of a cube about a ball, in tiles of 8 x 8 x 8 that each fill a cache line."""

    words: Ints
    tiles: int
    corner: Floats
    centre: Floats
    reach: float


class Voxels:
    """The occupied voxels within `reach` of `centre`. `points` (N, 3) holds their centres."""

    def __init__(self, centre: Floats, reach: float) -> None:
        tiles = math.ceil(2 * (reach + _BORDER) / (8 * VOXEL))
        corner = (np.rint(centre / VOXEL) - 4 * tiles) * VOXEL
        self._bits = Bits(np.zeros(8 * tiles**3, np.int64), tiles, corner, centre, reach)
        self.points: Floats = np.zeros((0, 3), np.float32)
        self._misses = np.zeros(0, np.uint8)

    def news(self, view: View, ignored: Bools) -> Bools:
        """Which points are in reach, and not within the noise of a voxel along their ray."""
        return _news(self._bits, view, ignored, len(self.points) > 0)

    def seen_through(self, view: View, nearest: Floats) -> Bools:
        """Count this view against each voxel that it sees through. Return those due to be forgotten."""
        _count_misses(project(self.points, view.lens), view, nearest, self._misses)
        return self._misses >= VIEWS_TO_FORGET

    def forget(self, gone: Bools) -> bool:
        """Return whether there were any."""
        if not gone.any():
            return False
        _unset(self._bits, chosen(self.points, gone))
        self.points, self._misses = chosen(self.points, ~gone), self._misses[~gone]
        return True

    def add(self, points: Floats, wanted: Bools) -> bool:
        """Return whether any voxel is new."""
        added = _set(self._bits, points, wanted)
        if len(self.points) + len(added) > MOST_VOXELS:
            _unset(self._bits, added)
            raise UnusableCloud(f"the map would pass its limit of {MOST_VOXELS:,} points; clear it")
        if len(added):
            self.points = np.concatenate([self.points, added])
            self._misses = np.concatenate([self._misses, np.zeros(len(added), np.uint8)])
        return len(added) > 0


@kernel
def chosen(points: Floats, wanted: Bools) -> Floats:
    """`points[wanted]`, several times as fast."""
    kept, count = np.empty((len(points) + 1, 3), np.float32), 0
    for n in range(len(points)):
        kept[count, 0], kept[count, 1], kept[count, 2] = points[n, 0], points[n, 1], points[n, 2]
        count += wanted[n]
    return kept[:count]


@inline
def _voxel(bits: Bits, point: Vector) -> tuple[int, int, int]:
    place = (point - read(bits.corner, 0)) * (1 / VOXEL)
    return int(place.x), int(place.y), int(place.z)


@inline
def _address(bits: Bits, voxel: tuple[int, int, int]) -> tuple[np.uint64, int]:
    i, j, k = voxel
    tile = ((i >> 3) * bits.tiles + (j >> 3)) * bits.tiles + (k >> 3)
    return np.uint64(8 * tile + (i & 7)), 1 << ((j & 7) << 3 | k & 7)


@inline
def _has(bits: Bits, voxel: tuple[int, int, int]) -> bool:
    word, bit = _address(bits, voxel)
    return bool(bits.words[word] & bit)


@inline
def _meets(bits: Bits, start: Vector, way: Vector) -> bool:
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
        if _has(bits, (i, j, k)):
            return True
    return False


@inline
def _leeway(view: View, at: int, camera: Vector) -> Vector:
    """How far along its ray noise may have put a point."""
    return (read(view.points, at) - camera) * (tolerance(view.noise, view.ranges[at]) / view.ranges[at])


@kernel
def _news(bits: Bits, view: View, ignored: Bools, remembers: bool) -> Bools:
    new, camera, centre = np.empty(len(view.points), np.bool_), read(view.lens.frame, 3), read(bits.centre, 0)
    doubtful, count = np.empty(len(new) + 1, np.uint32), 0
    for n in range(len(new)):
        apart = read(view.points, n) - centre
        new[n] = (not ignored[n]) & (dot(apart, apart) < bits.reach**2)
        doubtful[count], count = n, count + new[n]
    if not remembers:
        return new
    # Glances along the ray settle nearly all points, and without branches, which noise makes slow.
    for share in 0.0, 0.35, -0.35, 0.7, -0.7:
        before, count = count, 0
        for at in doubtful[:before]:
            point = read(view.points, at)
            new[at] = not _has(bits, _voxel(bits, point + _leeway(view, at, camera) * share))
            doubtful[count], count = at, count + new[at]
    for at in doubtful[:count]:
        point, way = read(view.points, at), _leeway(view, at, camera)
        new[at] = not (_meets(bits, point, way) or _meets(bits, point, -way))
    return new


@kernel
def _set(bits: Bits, points: Floats, wanted: Bools) -> Floats:
    added, count = np.empty((len(points) + 1, 3), np.float32), 0
    for n in range(len(points)):
        if wanted[n]:
            voxel = _voxel(bits, read(points, n))
            word, bit = _address(bits, voxel)
            for axis in range(3):
                added[count, axis] = bits.corner[axis] + (voxel[axis] + 0.5) * VOXEL
            count += not bits.words[word] & bit
            bits.words[word] |= bit
    return added[:count]


@kernel
def _unset(bits: Bits, centres: Floats) -> None:
    for n in range(len(centres)):
        word, bit = _address(bits, _voxel(bits, read(centres, n)))
        bits.words[word] &= ~bit


@kernel
def _count_misses(places: Floats, view: View, nearest: Floats, misses: Ints) -> None:
    """A miss needs a measurement beyond the voxel in every bin that it covers, and a pixel further."""
    rows, columns = view.lens.rows, view.lens.columns
    for n in range(len(misses)):
        row, column, distance = places[0, n], places[1, n], places[2, n]
        if not (0 <= row < rows and 0 <= column < columns):
            continue
        margin = tolerance(view.noise, distance) + RADIUS
        behind = nearest[int(row) * columns + int(column)] - distance
        if behind <= margin:
            misses[n] *= behind < -margin  # Hidden, it keeps its count; seen, it starts again.
            continue
        half = min(RADIUS / (2 * view.lens.step * distance), _WIDEST) + 0.5
        through, seen = True, False
        for i in range(max(0, int(row - half)), min(rows, int(row + half) + 1)):
            for j in range(max(0, int(column - half)), min(columns, int(column + half) + 1)):
                behind = nearest[i * columns + j] - distance
                through, seen = through & (behind > margin), seen | (abs(behind) <= margin)
        misses[n] = 0 if seen else misses[n] + through
