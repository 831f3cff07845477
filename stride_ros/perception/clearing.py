"""What a view says of each voxel: that it is still there, that it has gone, or that it never was."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.formats.files.values import Triple
from stride_ros.perception.occupancy import RADIUS
from stride_ros.perception.range_image import DepthView, RangeImages, least_around, range_tolerance
from stride_ros.simd.jit import inline, kernel

EVIDENCE = np.dtype(
    [
        ("born", "i4"),  # The number of the map's view that added the voxel.
        ("camera", "u1"),
        ("misses", "u1"),
        ("near_misses", "u1"),
        ("trust", "i1"),
        ("retractions", "u2"),  # See `witnesses`.
        ("has_witness", "u1"),  # Until its camera stirs, or another sees it too.
        ("past_arm", "u1"),  # It was first seen just past the arm's outline, where speckle and smear gather.
    ]
)
CONFIRMED, DOUBTED = 6, -16
"""A voxel's `trust` starts at 0. Once it is `CONFIRMED`, only seeing through the voxel removes it."""
SIGHTING = 3

_NEAR_SURFACE = 0.25  # m
_WIDEST = 24  # bins


@kernel
def weigh_view(
    places: Floats,
    view: DepthView,
    images: RangeImages,
    voxels: Records,
    camera: int,
    since: int,
    arm_since: int,
    stirred: bool,
) -> Ints:
    """Update each voxel's `EVIDENCE`. The camera has stood where it is `since` that view of the map's.

    The arm has stood still since `arm_since`.
    Return the indices of its voxels that have a witness, and that it does not plainly show. If it has
    `stirred` since its last view, however little, none has.
    """
    rows, columns = view.projection.rows, view.projection.columns
    unseen = np.zeros(len(voxels), np.bool_)
    for n in range(len(voxels)):
        row, column, distance, voxel = places[0, n], places[1, n], places[2, n], voxels[n]
        if stirred and voxel.camera == camera:
            voxel.has_witness = 0
        unseen[n] = (voxel.camera == camera) & (voxel.has_witness > 0)
        if not (0 <= row < rows and 0 <= column < columns):
            continue
        at, margin = int(row) * columns + int(column), range_tolerance(view.noise, distance) + RADIUS
        behind = images.nearest[at] - distance
        off = min(abs(behind), abs(images.farthest[at] - distance))
        if behind > margin:
            off = _count_miss(view, images.nearest, (row, column, distance), margin, voxel)
        elif behind >= -margin:  # Hidden, it keeps its count; seen, it starts again.
            voxel.misses = 0
        if off <= margin:
            unseen[n] = False
            if voxel.retractions or voxel.camera != camera:
                voxel.retractions = max(voxel.retractions, 2) - 2
                voxel.has_witness &= voxel.camera == camera
        if behind > RADIUS:
            _count_near_miss(view, images.pixels, (2 * row, 2 * column, distance), voxel)
        elif behind > -_NEAR_SURFACE:
            voxel.near_misses = max(voxel.near_misses, 2) - 2
        if voxel.trust < CONFIRMED:
            # What the arm hides, or a move of the camera, may well be there.
            is_hidden = (
                images.nearest[at] > 0 and behind < 0 and (images.arm[at] < np.inf or voxel.born < since)
            )
            if is_hidden and voxel.past_arm and voxel.born >= since:  # It may be no more hidden than it was.
                is_hidden = voxel.born < arm_since and not _is_missing_by_outline(
                    images, at, columns, distance, margin
                )
            if off <= (margin + RADIUS) / 2:
                voxel.trust += SIGHTING
            elif voxel.camera == camera and not is_hidden:
                voxel.trust = max(voxel.trust - 1, DOUBTED)
    return np.flatnonzero(unseen)


@kernel
def mark_past_arm(places: Floats, view: DepthView, arm: Floats, voxels: Records) -> None:
    """Set `past_arm` for new voxels, given their projection and `RangeImages.arm`."""
    rows, columns = view.projection.rows, view.projection.columns
    around = least_around(least_around(arm, columns), columns)  # A blob covers some of the arm itself.
    for n in range(len(voxels)):
        if 0 <= places[0, n] < rows and 0 <= places[1, n] < columns:
            voxels[n].past_arm = around[int(places[0, n]) * columns + int(places[1, n])] < places[2, n]


@inline
def _is_missing_by_outline(
    images: RangeImages, at: int, columns: int, distance: float, margin: float
) -> bool:
    """Whether some of the nine bins about one reach past a range or are holes, and none ends at it."""
    is_open = False
    for near in range(9):
        other = at + (near // 3 - 1) * columns + near % 3 - 1
        if min(abs(images.nearest[other] - distance), abs(images.farthest[other] - distance)) <= margin:
            return False
        is_open |= not 0 < images.farthest[other] < distance
    return is_open


@inline
def covered_bins(view: DepthView, place: Triple) -> tuple[int, int, int, int]:
    """The starts and the stops of the rows and the columns that a voxel covers, and a pixel further."""
    (row, column, distance), rows, columns = place, view.projection.rows, view.projection.columns
    half = min(RADIUS / (2 * view.projection.step * distance), _WIDEST) + 0.5
    return (
        max(0, int(row - half)),
        min(rows, int(row + half) + 1),
        max(0, int(column - half)),
        min(columns, int(column + half) + 1),
    )


@inline
def _count_miss(view: DepthView, nearest: Floats, place: Triple, margin: float, voxel: Any) -> float:
    """A miss needs a measurement beyond the voxel in all its `covered_bins`.

    Return how near its range the nearest of those measurements is.
    """
    (top, bottom, left, right), through, off = covered_bins(view, place), True, math.inf
    for i in range(top, bottom):
        for j in range(left, right):
            behind = nearest[i * view.projection.columns + j] - place[2]
            through, off = through & (behind > margin), min(off, abs(behind))
    voxel.misses = 0 if off <= margin else voxel.misses + through
    return off


@inline
def _front_range(pixels: Floats, columns: int, rows: range, span: range, noise: float) -> tuple[float, float]:
    """The least range in a block of pixels, and the mean of those that may be of the same surface."""
    least, total, count = math.inf, 0.0, 0
    for i in rows:
        for j in span:
            least = min(least, pixels[i * columns + j])
    for i in rows:
        for j in span:
            if pixels[i * columns + j] <= least + range_tolerance(noise, least):
                total, count = total + pixels[i * columns + j], count + 1
    return least, total / max(count, 1)


@inline
def _count_near_miss(view: DepthView, pixels: Floats, place: Triple, voxel: Any) -> None:
    """A near miss needs the rays through the voxel to end a little behind it. A hit takes two back."""
    (row, column, distance), rows, columns = place, 2 * view.projection.rows, 2 * view.projection.columns
    half = min(RADIUS / (view.projection.step * distance), _WIDEST) + 0.5
    block = range(max(0, int(row - half)), min(rows, int(row + half) + 1))
    span = range(max(0, int(column - half)), min(columns, int(column + half) + 1))
    least, mean = _front_range(pixels, columns, block, span, view.noise)
    if abs(least - distance) < _NEAR_SURFACE:
        missed = max(least, mean - 0.3 * range_tolerance(view.noise, distance)) > distance + RADIUS
        voxel.near_misses = voxel.near_misses + 1 if missed else max(voxel.near_misses, 2) - 2
