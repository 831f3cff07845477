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
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    lane_numbers,
    larger,
    pick,
    smaller,
    spread,
    sqrt,
    store,
    where,
)
from stride_ros.simd.vectors import Vector, dot, read, vector

FARTHEST = 50.0
"""A longer range is a hole [m]. A cloud in millimetres would otherwise see through everything."""
MOST_TOLERANCE = 0.03  # m
ONE_VIEW = "it must be one view, in a frame whose origin is the camera"

_MOST_BEHIND = 0.05  # The share of points at over 90° from their mean direction.
NEAREST = 0.001  # m
_LEAST_BIN = 0.002  # Half its angle [rad].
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


class RangeImages(NamedTuple):
    """Flat images of a view. One without a measurement proves nothing.

    Attributes:
        nearest, farthest: Each bin's least and greatest range; 0 without a measurement.
        arm: Its least range on the arm; infinite without one.
        pixels: The least range in each of `DepthView.pixels`; infinite without one.
    """

    nearest: Floats
    farthest: Floats
    arm: Floats
    pixels: Floats


@kernel
def image_points(depth: Floats, rays: Floats, marked: Ints) -> tuple[Floats, Ints]:
    """`valid_points` of a `DepthImage`'s depth and rays, and what each one's pixel is `marked` with."""
    flat, across, down = depth.reshape(-1), rays[0].reshape(-1), rays[1].reshape(-1)
    kept, marks, count = np.empty((len(flat), 3), np.float32), np.empty_like(marked), 0
    for n in range(len(flat)):
        x, y, z = across[n] * flat[n], down[n] * flat[n], flat[n]
        kept[count, 0], kept[count, 1], kept[count, 2], marks[count] = x, y, z, marked[n]
        count += (z > NEAREST) & (x * x + y * y + z * z < FARTHEST**2)
    return kept[:count], marks[:count]


@kernel
def valid_points(points: Floats) -> Floats:
    """The (N, 3) points that are measurements."""
    kept, count = np.empty((len(points), 3), np.float32), 0
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
        square = x * x + y * y + z * z
        count += (square > NEAREST**2) & (square < FARTHEST**2)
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
    """The row and the column, not rounded, and the range. What is far behind the camera lands on one row."""
    frame = read_frame(projection.frame)
    ray = unrotate(frame, point - frame[3])
    distance = sqrt(dot(ray, ray))
    least = 0.4 * distance + 1e-9  # At 127° from the axis, which is 2 from the image's centre.
    scale = 1.0 / larger(distance + ray.z, least)
    row = where(distance + ray.z > least, ray.x * scale, spread(2.0)) - projection.corner[0]
    column = ray.y * scale - projection.corner[1]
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
def range_images(view: DepthView, on_arm: Bools) -> RangeImages:
    size, infinite = view.projection.rows * view.projection.columns, np.float32(np.inf)
    nearest, farthest, arm = np.full(size, infinite), np.zeros(size, np.float32), np.full(size, infinite)
    pixels = np.full(4 * size, infinite)
    for n in range(len(view.bins)):
        at, pixel, distance = np.uint32(view.bins[n]), np.uint32(view.pixels[n]), view.ranges[n]
        nearest[at], farthest[at] = min(nearest[at], distance), max(farthest[at], distance)
        pixels[pixel] = min(pixels[pixel], distance)
        if on_arm[n]:
            arm[at] = min(arm[at], distance)
    for n in range(size):
        nearest[n] = min(nearest[n], farthest[n])
    return RangeImages(nearest, farthest, arm, pixels)


@kernel
def least_around(image: Floats, columns: int) -> Floats:
    """The least of the nine bins about each in a flat image. The border's are left as they are."""
    result = image
    for step in 1, columns:
        source, result = result, result.copy()
        before, after, target = source[: -2 * step], source[2 * step :], result[step:-step]
        for n in range(len(target)):
            target[n] = min(target[n], before[n], after[n])
    return result
