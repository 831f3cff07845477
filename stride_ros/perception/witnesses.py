"""Voxels that no view can see wholly through: smear beside an outline, and those on the rim of the view.

Part of such a voxel is always hidden or out of sight. But while its camera stands still, the ray that put it
there, its witness, is measured again in every view, and can take back what it said.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.formats.files.values import Triple
from stride_ros.perception.clearing import CONFIRMED, SIGHTING, covered_bins
from stride_ros.perception.occupancy import RADIUS
from stride_ros.perception.range_image import DepthView, RangeImages, image_coordinates, range_tolerance
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import lane
from stride_ros.simd.vectors import dot, read, widen

RETRACTED = 8
"""So many `retractions` remove a voxel. A view whose witness does not pass it takes two back."""

_WIDEST_GAP = 0.085  # m: the longest side of a triangle that is closed, and a voxel
_MOST_SOURCES = 2000  # A view that adds more voxels than this shows some real thing.


class Voxels(NamedTuple):
    """A `VoxelMap`'s rows, oldest first. Each one's witness runs along its `noise`."""

    points: Floats
    noise: Floats
    evidence: Records


@kernel
def question_witnesses(
    unseen: Ints,
    places: Floats,
    view: DepthView,
    images: RangeImages,
    voxels: Voxels,
    sources: Voxels,
    measured: bool,
) -> None:
    """Count `retractions` for the voxels with the indices `unseen`.

    Unless they were `measured`, they lie between the pixels that gave `sources`, so that one pixel may well
    pass them. Then all the pixels about them must, or else their sources must have gone.
    """
    projection = view.projection
    for n in unseen:
        distance, voxel = places[2, n], voxels.evidence[n]
        margin = range_tolerance(view.noise, distance) + RADIUS
        ray = read(voxels.noise, n) * (1 / (view.noise * distance))
        down, across, _ = image_coordinates(projection, widen(read(projection.frame, 3) + ray))
        row, column = lane(down, 0), lane(across, 0)
        if not (0 <= row < projection.rows and 0 <= column < projection.columns):
            continue
        reached = images.pixels[int(2 * row) * 2 * projection.columns + int(2 * column)]
        if reached == np.inf and not measured:
            reached = images.nearest[int(row) * projection.columns + int(column)]
        if measured and abs(reached - distance) <= (margin + RADIUS) / 2 and voxel.trust < CONFIRMED:
            voxel.trust += SIGHTING  # Between a nearer and a farther thing, only its own pixel shows it.
        is_past = distance + margin < reached < np.inf
        if is_past:
            least, off = _ranges_about(view, images.nearest, (places[0, n], places[1, n], distance))
            is_past = off > margin and (measured or least > distance or _is_orphan(voxels, n, sources))
        voxel.retractions = voxel.retractions + 1 if is_past else max(voxel.retractions, 2) - 2


@inline
def _is_orphan(gaps: Voxels, n: int, sources: Voxels) -> bool:
    """Whether nothing is left, near a gap's voxel, of the points that came with it."""
    born, first, last = gaps.evidence[n].born, 0, len(sources.evidence)
    while first < last:
        middle = (first + last) // 2
        first, last = (middle + 1, last) if sources.evidence[middle].born < born else (first, middle)
    if first + _MOST_SOURCES < len(sources.evidence) and sources.evidence[first + _MOST_SOURCES].born == born:
        return False
    while first < len(sources.evidence) and sources.evidence[first].born == born:
        apart, first = read(sources.points, first) - read(gaps.points, n), first + 1
        if dot(apart, apart) < _WIDEST_GAP**2:
            return False
    return True


@inline
def _ranges_about(view: DepthView, nearest: Floats, place: Triple) -> tuple[float, float]:
    """Of the measurements in the bins that a voxel covers: the least, and the least offset from its range."""
    (top, bottom, left, right), least, off = covered_bins(view, place), math.inf, math.inf
    for i in range(top, bottom):
        for j in range(left, right):
            found = nearest[i * view.projection.columns + j]
            if found > 0:
                least, off = min(least, found), min(off, abs(found - place[2]))
    return least, off
