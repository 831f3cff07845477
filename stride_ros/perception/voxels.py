"""The surfaces that cameras have seen, as small cubes that stay until a view sees through them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.errors import UnusableCloud
from stride_ros.perception.views import View, project, raised_patches, tolerance
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.vectors import Vector, dot, read

VOXEL = 0.005  # m
RADIUS = VOXEL * math.sqrt(3) / 2
"""Of the ball about a voxel [m]."""
MOST_VOXELS = 2_000_000
VIEWS_TO_FORGET = 3
"""Fewer would lose a wire that the camera catches only now and then."""
NEAR_VIEWS_TO_FORGET = 6
"""For a voxel within the noise of the surface behind it: speckle, or a thin thing that has gone."""

_NEAR_BATCH = 8  # views: noise gives a few near misses in each, and every change costs a new index
_NEAR_SURFACE = 0.25  # m
_OVERLAP = 0.15  # Of a point's leeway: a voxel this little behind it counts as being before it.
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
    """The occupied voxels within `reach` of `centre`.

    Attributes:
        points: (N, 3) centres.
        noise: (N, 3) the standard deviation of the range at which each was seen, along the camera's ray [m].
        cameras: (N,) the number of the camera that saw each.
    """

    def __init__(self, centre: Floats, reach: float) -> None:
        tiles = math.ceil(2 * (reach + _BORDER) / (8 * VOXEL))
        corner = (np.rint(centre / VOXEL) - 4 * tiles) * VOXEL
        self._bits = Bits(np.zeros(8 * tiles**3, np.int64), tiles, corner, centre, reach)
        self.points: Floats = np.zeros((0, 3), np.float32)
        self.noise: Floats = np.zeros((0, 3), np.float32)
        self.cameras: Ints = np.zeros(0, np.int32)
        self._views = 0
        self._misses, self._near_misses = np.zeros(0, np.uint8), np.zeros(0, np.uint8)

    def news(self, view: View, ignored: Bools) -> tuple[Bools, Bools]:
        """Which of the view's points that are not `ignored` are in reach, and which of those are new.

        A new point is not within the noise of a voxel along its ray, or lies in a patch that has risen.
        """
        usable, ahead, new = _news(self._bits, view, ignored, len(self.points) > 0)
        return usable, new | raised_patches(view, ahead)

    def seen_through(self, view: View, nearest: Floats, pixels: Floats) -> Bools:
        """Count this view against each voxel that it sees through. Return those due to be forgotten.

        `nearest` and `pixels` are the view's least ranges in each bin and in each pixel.
        """
        places = project(self.points, view.lens)
        _count_misses(places, view, nearest, self._misses)
        _count_near_misses(places, view, pixels, self._near_misses)
        self._views += 1
        near = (self._near_misses >= NEAR_VIEWS_TO_FORGET) & (self._views % _NEAR_BATCH == 0)
        return (self._misses >= VIEWS_TO_FORGET) | near

    def forget(self, gone: Bools) -> bool:
        """Return whether there were any."""
        if not gone.any():
            return False
        _unset(self._bits, chosen(self.points, gone))
        kept = ~gone
        self.points, self.noise, self.cameras = (
            chosen(self.points, kept),
            chosen(self.noise, kept),
            self.cameras[kept],
        )
        self._misses, self._near_misses = self._misses[kept], self._near_misses[kept]
        return True

    def add(self, points: Floats, view: View, camera: int) -> bool:
        """Occupy the voxels of points that a view shows. Return whether any is new."""
        added = _set(self._bits, points)
        if len(self.points) + len(added) > MOST_VOXELS:
            _unset(self._bits, added)
            raise UnusableCloud(f"the map would pass its limit of {MOST_VOXELS:,} points; clear it")
        if len(added):
            rays, fresh = added - view.lens.frame[3].astype(np.float32), np.zeros(len(added), np.uint8)
            rays *= np.float32(view.noise) * np.sqrt(np.einsum("ij,ij->i", rays, rays))[:, None]
            self.points, self.noise = np.concatenate([self.points, added]), np.concatenate([self.noise, rays])
            self.cameras = np.concatenate([self.cameras, np.full(len(added), camera, np.int32)])
            self._misses, self._near_misses = (
                np.append(self._misses, fresh),
                np.append(self._near_misses, fresh),
            )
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


@inner
def _keep_unmatched(bits: Bits, view: View, doubtful: Ints, count: int, side: float) -> int:
    """Keep of the first `count` indices those of points with no voxel within their leeway to one side.

    `side` is -1 for towards the camera, and 1 for away from it. Return how many are left.
    """
    camera = read(view.lens.frame, 3)
    # Glances along the ray settle nearly all points, and without branches, which noise makes slow.
    for glance in range(side > 0, 3):
        before, count = count, 0
        for at in doubtful[:before]:
            place = read(view.points, at) + _leeway(view, at, camera) * (0.35 * glance * side)
            doubtful[count], count = at, count + (not _has(bits, _voxel(bits, place)))
    before, count = count, 0
    for at in doubtful[:before]:
        way = _leeway(view, at, camera) * side
        start = read(view.points, at) - way * _OVERLAP
        met = _has(bits, _voxel(bits, start)) or _meets(bits, start, way * (1 + _OVERLAP))
        doubtful[count], count = at, count + (not met)
    return count


@kernel
def _news(bits: Bits, view: View, ignored: Bools, remembers: bool) -> tuple[Bools, Bools, Bools]:
    """The usable points; those that have no voxel before them; and those with none behind either."""
    size, centre = len(view.points), read(bits.centre, 0)
    usable, doubtful, count = np.empty(size, np.bool_), np.empty(size + 1, np.uint32), 0
    for n in range(size):
        apart = read(view.points, n) - centre
        usable[n] = (not ignored[n]) & (dot(apart, apart) < bits.reach**2)
        doubtful[count], count = n, count + usable[n]
    ahead, new = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    for side, found in (-1.0, ahead), (1.0, new):
        count = _keep_unmatched(bits, view, doubtful, count, side) if remembers else count
        for at in doubtful[:count]:
            found[at] = True
    return usable, ahead, new


@kernel
def _set(bits: Bits, points: Floats) -> Floats:
    added, count = np.empty((len(points) + 1, 3), np.float32), 0
    for n in range(len(points)):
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


@inline
def _front_range(pixels: Floats, columns: int, rows: range, span: range, noise: float) -> tuple[float, float]:
    """The least range in a block of pixels, and the mean of those that may be of the same surface."""
    least, total, count = math.inf, 0.0, 0
    for i in rows:
        for j in span:
            least = min(least, pixels[i * columns + j])
    for i in rows:
        for j in span:
            if pixels[i * columns + j] <= least + tolerance(noise, least):
                total, count = total + pixels[i * columns + j], count + 1
    return least, total / max(count, 1)


@kernel
def _count_near_misses(places: Floats, view: View, pixels: Floats, misses: Ints) -> None:
    """A near miss needs the rays through the voxel to end a little behind it. A hit takes two back."""
    rows, columns = 2 * view.lens.rows, 2 * view.lens.columns
    for n in range(len(misses)):
        row, column, distance = 2 * places[0, n], 2 * places[1, n], places[2, n]
        if not (0 <= row < rows and 0 <= column < columns):
            continue
        least = mean = np.float64(pixels[int(row) * columns + int(column)])
        if least > distance + RADIUS:
            half = min(RADIUS / (view.lens.step * distance), _WIDEST) + 0.5
            block = range(max(0, int(row - half)), min(rows, int(row + half) + 1))
            span = range(max(0, int(column - half)), min(columns, int(column + half) + 1))
            least, mean = _front_range(pixels, columns, block, span, view.noise)
        if abs(least - distance) < _NEAR_SURFACE:
            missed = max(least, mean - 0.3 * tolerance(view.noise, distance)) > distance + RADIUS
            misses[n] = misses[n] + 1 if missed else max(misses[n], 2) - 2
