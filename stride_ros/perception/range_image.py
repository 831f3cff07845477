"""A cloud as the range image that its camera saw.

A cloud comes without intrinsics and often without rows, so directions are binned afresh: stereographically
about their mean, in bins about two pixels wide. Which of the camera's axes points forward does not matter.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.errors import UnusableCloud
from stride_ros.simd.frames import place, read_frame, unrotate
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, lane_numbers, larger, pick, smaller, sqrt, store
from stride_ros.simd.vectors import Vector, dot, read, vector

FARTHEST = 50.0
"""A longer range is a hole [m]. A cloud in millimetres would otherwise see through everything."""
MOST_TOLERANCE = 0.03  # m
ONE_VIEW = "it must be one view, in a frame whose origin is the camera"

_MOST_BEHIND = 0.05  # The share of points at over 90° from their mean direction.
_NEAREST = 0.001  # m
_LEAST_BIN = 0.002  # Half its angle [rad].
_LEAST_PATCH = 4  # bins
_LEAST_RAISED, _RAISED_SHARE = 16, 0.7  # points, and their share of nine bins' points
_SAMPLES = 8000
_BORDER = 2  # Empty bins about the image.


class Projection(NamedTuple):
    """Maps a direction to the image: stereographic coordinates in `frame`, less `corner`, over `step`."""

    frame: Floats
    corner: Floats
    step: float
    rows: int
    columns: int


class DepthView(NamedTuple):
    """Points in the base frame, each with its range and its bin's flat index. `noise` is as in `Sensing`.

    `pixels` holds the flat indices in an image of twice as many rows and columns.
    """

    projection: Projection
    points: Floats
    ranges: Floats
    bins: Ints
    pixels: Ints
    noise: float


@kernel
def valid_points(points: Floats) -> Floats:
    """The (N, 3) points that are measurements."""
    kept, count = np.empty((len(points), 3), np.float32), 0
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
        square = x * x + y * y + z * z
        count += (square > _NEAREST**2) & (square < FARTHEST**2)
    return kept[:count]


def make_view(points: Floats, camera: Floats, noise: float) -> DepthView:
    """Move points without holes, in place, out of their camera's (4, 3) frame, and bin them."""
    _transform(points, camera)
    stride = len(points) // _SAMPLES | 1
    rays = points[::stride] - camera[3]
    ahead = (1 / np.sqrt(np.einsum("ij,ij->i", rays, rays) + 1e-12)) @ rays
    if np.mean(rays @ ahead < 0) > _MOST_BEHIND:
        raise UnusableCloud(f"the cloud surrounds its frame's origin; {ONE_VIEW}")
    axes = np.linalg.svd(ahead[None])[2][::-1]
    frame = np.vstack([axes * math.copysign(1, axes[2] @ ahead), camera[3]])
    across, down, ranges = project(points, Projection(frame, np.zeros(2), 1.0, 0, 0))[:, : len(points)]
    corner = np.array([across.min(), down.min()], float)
    sides = np.array([across.max(), down.max()]) - corner
    tile = sides.max() / 24 + 1e-6
    i, j = (
        ((along[::stride] - low) / tile).astype(int)
        for along, low in zip((across, down), corner, strict=True)
    )
    area = np.count_nonzero(np.bincount(32 * i + j)) * tile**2
    step = max(2 * math.sqrt(area / len(points)), _LEAST_BIN)
    rows, columns = (int(side / step) + 2 * _BORDER + 1 for side in sides)
    projection = Projection(frame, corner - _BORDER * step, step, rows, columns)
    finer = projection._replace(step=step / 2, rows=2 * rows, columns=2 * columns)
    return DepthView(
        projection, points, ranges, _bins(across, down, projection), _bins(across, down, finer), noise
    )


@inline
def range_tolerance(noise: float, distance: float) -> float:
    """How far two measurements of one surface may differ."""
    return min(4 * noise * distance * distance, MOST_TOLERANCE)


@inline
def load_points(flat: Floats, first: int) -> Vector:
    """Sixteen of the flattened (N, 3) points, repeating the last past the end."""
    places = smaller(lane_numbers(), len(flat) // 3 - 1 - first) * 3.0
    return vector(
        pick(flat, 3 * first, places), pick(flat, 3 * first + 1, places), pick(flat, 3 * first + 2, places)
    )


@inline
def image_coordinates(projection: Projection, point: Vector) -> tuple[Lanes, Lanes, Lanes]:
    """The row and the column, not rounded, and the range."""
    frame = read_frame(projection.frame)
    ray = unrotate(frame, point - frame[3])
    distance = sqrt(dot(ray, ray))
    scale = 1.0 / larger(distance + ray.z, 0.4 * distance + 1e-9)  # Bounded behind the camera.
    row, column = ray.x * scale - projection.corner[0], ray.y * scale - projection.corner[1]
    return row * (1 / projection.step), column * (1 / projection.step), distance


@kernel
def project(points: Floats, projection: Projection) -> Floats:
    """`image_coordinates` as three rows, padded to a multiple of sixteen."""
    flat, places = points.reshape(-1), np.empty((3, -(-len(points) // WIDTH) * WIDTH), np.float32)
    for first in range(0, len(points), WIDTH):
        row, column, distance = image_coordinates(projection, load_points(flat, first))
        store(row, places, 0, first)
        store(column, places, 1, first)
        store(distance, places, 2, first)
    return places


@kernel
def _transform(points: Floats, camera: Floats) -> None:
    frame = read_frame(camera)
    for n in range(len(points)):
        point = place(frame, read(points, n))
        points[n, 0], points[n, 1], points[n, 2] = point.x, point.y, point.z


@kernel
def _bins(across: Floats, down: Floats, projection: Projection) -> Ints:
    bins, top, left, scale = (
        np.empty(len(across), np.int32),
        projection.corner[0],
        projection.corner[1],
        1 / projection.step,
    )
    for n in range(len(bins)):
        bins[n] = int((across[n] - top) * scale) * projection.columns + int((down[n] - left) * scale)
    return bins


@kernel
def range_images(view: DepthView, on_arm: Bools, new: Bools) -> tuple[Floats, Floats, Floats]:
    """Three flat images: the least range, the greatest, and the least of the `new` points.

    A bin without a measurement is 0 in the first and infinite in the others, so that it proves nothing.
    The greatest range is also infinite where the arm shows.
    """
    size, infinite = view.projection.rows * view.projection.columns, np.float32(np.inf)
    nearest, farthest, newest = np.full(size, infinite), np.zeros(size, np.float32), np.full(size, infinite)
    for n in range(len(view.bins)):
        at, distance = np.uint32(view.bins[n]), view.ranges[n]
        nearest[at] = min(nearest[at], distance)
        farthest[at] = max(farthest[at], infinite if on_arm[n] else distance)
        newest[at] = min(newest[at], distance if new[n] else infinite)
    for n in range(size):
        if nearest[n] == infinite:
            nearest[n], farthest[n] = 0, infinite
    return nearest, farthest, newest


@kernel
def pixel_ranges(view: DepthView) -> Floats:
    """The least range in each of `view.pixels`, as a flat image; infinite where there is none."""
    ranges = np.full(4 * view.projection.rows * view.projection.columns, np.inf, np.float32)
    for n in range(len(view.pixels)):
        at = np.uint32(view.pixels[n])
        ranges[at] = min(ranges[at], view.ranges[n])
    return ranges


@kernel
def raised_patches(view: DepthView, ahead: Bools) -> Bools:
    """Which of the points that are `ahead` of the map lie in or beside a patch where nearly all are.

    There something thin has arrived, though each point alone is within the noise of the surface under it.
    """
    columns, size = view.projection.columns, view.projection.rows * view.projection.columns
    counts, aheads, raised = np.zeros(size, np.int32), np.zeros(size, np.int32), np.zeros(size, np.bool_)
    for n in range(len(ahead)):
        own = np.uint32(view.bins[n])
        counts[own] += 1
        aheads[own] += ahead[n]
    for at in range(columns + 1, size - columns - 1):
        if 2 * aheads[at] > counts[at]:
            count, share = 0, 0
            for near in range(9):
                other = at + (near // 3 - 1) * columns + near % 3 - 1
                count, share = count + counts[other], share + aheads[other]
            if share >= max(_LEAST_RAISED, _RAISED_SHARE * count):
                for near in range(9):
                    raised[at + (near // 3 - 1) * columns + near % 3 - 1] = True
    return ahead & raised[view.bins]


@inline
def _step_tolerance(view: DepthView, distance: float) -> float:
    """How far the ranges of neighbouring bins may differ on one surface, even a steep one."""
    return range_tolerance(view.noise, distance) + 6 * view.projection.step * distance


@kernel
def drop_speckle(view: DepthView, newest: Floats, new: Bools) -> None:
    """Keep in `newest` and `new` only chains of touching bins at like ranges, such as a wire makes."""
    columns = view.projection.columns
    around = np.array([1, -1, columns, -columns, columns + 1, columns - 1, 1 - columns, -1 - columns])
    patch = np.empty(_LEAST_PATCH, np.int64)
    for at in range(columns + 1, len(newest) - columns - 1):
        if newest[at] == np.inf:
            continue
        patch[0], size, visited, link = at, 1, 0, _step_tolerance(view, newest[at])
        while visited < size < _LEAST_PATCH:
            here = patch[visited]
            for side in range(8):
                there = here + around[side]
                if 0 <= there < len(newest) and abs(newest[there] - newest[here]) < link:
                    known = False
                    for member in range(size):
                        known |= patch[member] == there
                    patch[size], size = there, size + (not known)
                    if size == _LEAST_PATCH:
                        break
            visited += 1
        if size < _LEAST_PATCH:
            newest[at] = np.inf
    for n in range(len(new)):
        if new[n]:
            at, distance = view.bins[n], view.ranges[n]
            link = _step_tolerance(view, distance)
            if not abs(newest[at] - distance) < link:
                new[n] = False
                for side in range(8):
                    new[n] |= abs(newest[at + around[side]] - distance) < link
