"""Which of a view's new points form patches, and so are neither noise nor speckle."""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.perception.range_image import DepthView, least_around, project, range_tolerance
from stride_ros.perception.voxels import select_rows
from stride_ros.simd.jit import inline, kernel

_LEAST_PATCH = 4  # bins
_WIDEST_SPECKLE = 0.03  # rad
_LEAST_RAISED, _RAISED_SHARE = 16, 0.7  # points, and their share of nine bins' points
_DENSE = 0.008  # m: the balls of pixels this near each other leave no gap
_UNJUDGED, _FILLING, _SPECKLE, _SMALL, _SURE = range(5)


class SpeckleFilter:
    """One camera's. A patch that is small enough to be a blob of speckle must show in two views running.

    In a camera's first view it counts at once, since that may be the only one.
    """

    def __init__(self) -> None:
        self._waiting: Floats | None = None

    def split(self, view: DepthView, new: Bools) -> tuple[Bools, Bools, Floats]:
        """The `new` points that count, those that must wait, and each bin's least range of the former."""
        earlier = np.zeros((0, 3), np.float32) if self._waiting is None else self._waiting
        places = project(earlier, view.projection)[:, : len(earlier)].copy()
        return _judge_patches(view, new, places, self._waiting is None)

    def remember(self, view: DepthView, waiting: Bools) -> None:
        self._waiting = select_rows(view.points, waiting)


@kernel
def bin_counts(view: DepthView) -> Ints:
    """How many points each bin has."""
    counts = np.zeros(view.projection.rows * view.projection.columns, np.int32)
    for at in view.bins:
        counts[np.uint32(at)] += 1
    return counts


@kernel
def raised_patches(view: DepthView, counts: Ints, ahead: Ints) -> Ints:
    """Those of the indices of points `ahead` of the map that lie in or beside a patch where nearly all are.

    There something thin has arrived, though each point alone is within the noise of the surface under it.
    """
    columns, size = view.projection.columns, len(counts)
    aheads, raised = np.zeros(size, np.int32), np.zeros(size, np.bool_)
    for n in ahead:
        aheads[view.bins[n]] += 1
    for at in range(columns + 1, size - columns - 1):
        if 2 * aheads[at] > counts[at]:
            count, share = 0, 0
            for near in range(9):
                other = at + (near // 3 - 1) * columns + near % 3 - 1
                count, share = count + counts[other], share + aheads[other]
            if share >= max(_LEAST_RAISED, _RAISED_SHARE * count):
                for near in range(9):
                    raised[at + (near // 3 - 1) * columns + near % 3 - 1] = True
    found, count = np.empty_like(ahead), 0
    for n in ahead:
        found[count], count = n, count + raised[view.bins[n]]
    return found[:count]


@kernel
def far_apart(view: DepthView, nearest: Floats, new: Bools) -> Bools:
    """Which `new` points may be too far from the next pixel's for their balls to meet."""
    columns, found = view.projection.columns, np.empty(len(new), np.bool_)
    low, high = least_around(nearest, columns), least_around(-nearest, columns)
    for at in range(len(nearest)):  # Pixels are a `step` apart in angle, and the bins' nearest four in all.
        low[at] = (1.3 * view.projection.step * nearest[at]) ** 2 + ((high[at] + low[at]) / 4) ** 2
    for n in range(len(new)):
        found[n] = new[n] & (low[np.uint32(view.bins[n])] > _DENSE**2)
    return found


@inline
def _step_tolerance(view: DepthView, distance: float) -> float:
    """How far the ranges of neighbouring bins may differ on one surface, even a steep one."""
    return range_tolerance(view.noise, distance) + 6 * view.projection.step * distance


@inline
def _fill(
    view: DepthView, newest: Floats, seed: int, around: Ints, verdicts: Ints, patch: Ints, widest: int
) -> tuple[int, bool]:
    """List touching bins at like ranges until they are too wide for speckle. Return how many, and if so."""
    columns, link = view.projection.columns, _step_tolerance(view, newest[seed])
    patch[0], verdicts[seed], size, visited = seed, _FILLING, 1, 0
    top = bottom = left = right = 0
    while visited < size:
        here, visited = patch[visited], visited + 1
        for step in around:
            there = here + step
            if verdicts[there] == _FILLING or not abs(newest[there] - newest[here]) < link:
                continue
            if verdicts[there] == _SURE:
                return size, True
            patch[size], verdicts[there], size = there, _FILLING, size + 1
            row, column = there // columns - seed // columns, there % columns - seed % columns
            top, bottom, left, right = min(top, row), max(bottom, row), min(left, column), max(right, column)
            if max(bottom - top, right - left) + 1 >= widest:
                return size, True
    return size, False


@kernel
def _judge_patches(
    view: DepthView, new: Bools, earlier: Floats, is_first: bool
) -> tuple[Bools, Bools, Floats]:
    """`earlier` is the projection of the points that waited after the last view."""
    rows, columns, infinite = view.projection.rows, view.projection.columns, np.float32(np.inf)
    newest, repeated = np.full(rows * columns, infinite), np.zeros(rows * columns, np.bool_)
    for n in range(len(new)):
        if new[n]:
            newest[view.bins[n]] = min(newest[view.bins[n]], view.ranges[n])
    for n in range(earlier.shape[1]):
        if 0 <= earlier[0, n] < rows and 0 <= earlier[1, n] < columns:
            at = int(earlier[0, n]) * columns + int(earlier[1, n])
            repeated[at] |= abs(newest[at] - earlier[2, n]) < _step_tolerance(view, earlier[2, n])
    around = np.array([-1, -columns, 1, columns, columns + 1, columns - 1, 1 - columns, -1 - columns])
    widest = max(_LEAST_PATCH, math.ceil(_WIDEST_SPECKLE / (2 * view.projection.step)))
    verdicts, patch = np.zeros(len(newest), np.uint8), np.empty(widest**2, np.int64)
    for at in range(len(newest)):
        if newest[at] < infinite and verdicts[at] == _UNJUDGED:
            size, is_sure = _fill(view, newest, at, around, verdicts, patch, widest)
            repeats = 0
            for member in range(size):
                repeats += repeated[patch[member]]
            is_sure |= size >= _LEAST_PATCH and (is_first or 2 * repeats >= size)
            for member in range(size):
                verdicts[patch[member]] = _SURE if is_sure else _SMALL if size >= _LEAST_PATCH else _SPECKLE
    kept, waiting = np.zeros(len(new), np.bool_), np.zeros(len(new), np.bool_)
    for n in range(len(new)):
        if new[n]:
            at, distance, verdict = view.bins[n], view.ranges[n], _SPECKLE
            link = _step_tolerance(view, distance)
            if abs(newest[at] - distance) < link:
                verdict = verdicts[at]
            for side in range(8 if verdict != _SURE else 0):
                if abs(newest[at + around[side]] - distance) < link:
                    verdict = max(verdict, verdicts[at + around[side]])
            kept[n], waiting[n] = verdict == _SURE, verdict == _SMALL
    return kept, waiting, np.where(verdicts == _SURE, newest, infinite)
