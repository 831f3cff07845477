"""Count the views whose rays pass through a voxel, which show that it has become empty."""

from __future__ import annotations

import math

from stride_ros.arrays import Floats, Ints
from stride_ros.perception.occupancy import RADIUS
from stride_ros.perception.range_image import DepthView, range_tolerance
from stride_ros.simd.jit import inline, kernel

_NEAR_SURFACE = 0.25  # m
_WIDEST = 24  # bins


@kernel
def count_misses(places: Floats, view: DepthView, nearest: Floats, misses: Ints) -> None:
    """A miss needs a measurement beyond the voxel in every bin that it covers, and a pixel further."""
    rows, columns = view.projection.rows, view.projection.columns
    for n in range(len(misses)):
        row, column, distance = places[0, n], places[1, n], places[2, n]
        if not (0 <= row < rows and 0 <= column < columns):
            continue
        margin = range_tolerance(view.noise, distance) + RADIUS
        behind = nearest[int(row) * columns + int(column)] - distance
        if behind <= margin:
            misses[n] *= behind < -margin  # Hidden, it keeps its count; seen, it starts again.
            continue
        half = min(RADIUS / (2 * view.projection.step * distance), _WIDEST) + 0.5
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
            if pixels[i * columns + j] <= least + range_tolerance(noise, least):
                total, count = total + pixels[i * columns + j], count + 1
    return least, total / max(count, 1)


@kernel
def count_near_misses(places: Floats, view: DepthView, pixels: Floats, misses: Ints) -> None:
    """A near miss needs the rays through the voxel to end a little behind it. A hit takes two back."""
    rows, columns = 2 * view.projection.rows, 2 * view.projection.columns
    for n in range(len(misses)):
        row, column, distance = 2 * places[0, n], 2 * places[1, n], places[2, n]
        if not (0 <= row < rows and 0 <= column < columns):
            continue
        least = mean = float(pixels[int(row) * columns + int(column)])
        if least > distance + RADIUS:
            half = min(RADIUS / (view.projection.step * distance), _WIDEST) + 0.5
            block = range(max(0, int(row - half)), min(rows, int(row + half) + 1))
            span = range(max(0, int(column - half)), min(columns, int(column + half) + 1))
            least, mean = _front_range(pixels, columns, block, span, view.noise)
        if abs(least - distance) < _NEAR_SURFACE:
            missed = max(least, mean - 0.3 * range_tolerance(view.noise, distance)) > distance + RADIUS
            misses[n] = misses[n] + 1 if missed else max(misses[n], 2) - 2
