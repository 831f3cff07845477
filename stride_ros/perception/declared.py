"""Tell the points of declared objects from those of low things beside them, such as a book on a table.

One noisy point cannot show that. But a surface's noise falls evenly on both sides of it, so each patch of the
surface adds up the evidence of its points, and those of a patch that is raised beyond doubt are kept.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.perception.occupancy import VOXEL
from stride_ros.perception.offsets import surface_offsets
from stride_ros.scene.hashing import cell_key, cell_of, hash_table, slot
from stride_ros.scene.meshes import Workspace
from stride_ros.scene.packed import pack
from stride_ros.scene.shapes import Shape
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.vectors import Vector, dot, read

WIDEST_NOISE = 0.05
"""No point farther than this from a surface, and than the padding, is taken for its noise [m]."""

_PATCH, _WIDEST_GAP = 0.02, 0.035  # m
_USUAL_NOISE, _LEAST_NOISE = 0.004, 0.0007  # m
_LATERAL = 0.3  # The share of a range's noise that a point has in every direction.
_MOST_EVIDENCE, _LEVEL_EVIDENCE, _ENOUGH_EVIDENCE = 3.0, -0.3, 8.0


def on_declared(
    points: Floats,
    noise: Floats | None,
    shapes: Sequence[Shape],
    workspace: Workspace,
    padding: float,
    calibration_error: float,
) -> Bools:
    """Which of a map's (N, 3) float32 points the shapes account for.

    Args:
        noise: As `ObstacleMap.noise`. Without it, every point is taken to be measured, to within 4 mm.
        padding: A lone point this near a shape is taken to lie on it, whatever its noise [m].
        calibration_error: How far all the points of a surface may be off it together [m].
    """
    if not shapes:
        return np.zeros(len(points), bool)
    offsets, distances = surface_offsets(points, pack(shapes, workspace), max(padding, WIDEST_NOISE))
    rays = np.zeros((0, 3), np.float32) if noise is None else noise
    found = _accounted_for(points, rays, offsets, distances, padding, calibration_error + VOXEL / 2)
    if noise is not None:
        _mark_fillets(points, noise, found)
    return found


@inline
def _deviation(noise: Floats, n: int, offset: Vector) -> float:
    """The standard deviation of a point's height over a surface; 0 if it was not measured."""
    if not len(noise):
        return _USUAL_NOISE
    square = dot(read(noise, n), read(noise, n))
    share = dot(read(noise, n), offset) ** 2 / (dot(offset, offset) + 1e-18)
    return math.sqrt(max(share, _LATERAL**2 * square, _LEAST_NOISE**2)) if square > 0 else 0.0


@kernel
def _accounted_for(
    points: Floats, noise: Floats, offsets: Floats, distances: Floats, padding: float, bias: float
) -> Bools:
    """`bias` is the height that a whole patch may have and still be the surface itself."""
    near = np.flatnonzero(distances < np.inf)
    keys = hash_table(len(near))
    evidence, widest = np.zeros(len(keys), np.float32), np.zeros(len(keys), np.float32)
    heights, deviations = np.empty(len(near), np.float32), np.empty(len(near), np.float32)
    for row, n in enumerate(near):
        offset = read(offsets, n)
        height, deviation = math.sqrt(dot(offset, offset)), _deviation(noise, int(n), offset)
        # Noise also carries points right through a thin shape, and out at the side away from the camera.
        through = (
            deviation > 0
            and len(noise) > 0
            and dot(offset, read(noise, n)) > 0
            and height < bias + 4 * deviation
        )
        heights[row], deviations[row] = -height if distances[n] < 0 or through else height, deviation
        if deviation > 0 and height < max(padding, bias + 5 * deviation) + _PATCH / 2:
            i, j, k = cell_of(read(points, n) - offset, _PATCH)
            at = slot(keys, cell_key(i, j, k))
            weight = min(max((height - bias) / deviation - 1, 0.0), _MOST_EVIDENCE)
            keys[at], widest[at] = cell_key(i, j, k), max(widest[at], deviation)
            evidence[at] += math.copysign(weight, heights[row]) + _LEVEL_EVIDENCE * (weight == 0)
    found = np.zeros(len(points), np.bool_)
    for row, n in enumerate(near):
        height, deviation, total, nearby = heights[row] - bias, deviations[row], 0.0, 0.0
        if height <= 0:
            found[n] = True
            continue
        i, j, k = cell_of(read(points, n) - read(offsets, n), _PATCH)
        for other in range(27):
            at = slot(keys, cell_key(i + other // 9 - 1, j + other // 3 % 3 - 1, k + other % 3 - 1))
            total, nearby = total + max(evidence[at], 0.0), max(nearby, widest[at])
        deviation = deviation if deviation > 0 else nearby
        least = 0.0 if evidence[slot(keys, cell_key(i, j, k))] > 0 else 2 * deviation
        found[n] = height <= (least if total >= _ENOUGH_EVIDENCE else max(padding - bias, 5 * deviation))
    return found


@kernel
def _mark_fillets(points: Floats, noise: Floats, found: Bools) -> None:
    """Add to `found` the interpolated points that only join declared surfaces, as across a corner."""
    measured = np.flatnonzero(~found & (np.abs(noise[:, 0]) + np.abs(noise[:, 1]) + np.abs(noise[:, 2]) > 0))
    keys = hash_table(len(measured))
    for n in measured:
        i, j, k = cell_of(read(points, n), _WIDEST_GAP)
        keys[slot(keys, cell_key(i, j, k))] = cell_key(i, j, k)
    for n in np.flatnonzero(~found & np.isnan(noise[:, 0])):
        (i, j, k), found[n] = cell_of(read(points, n), _WIDEST_GAP), True
        for step in range(27):
            other = (step + 13) % 27  # The point's own cell comes first.
            if keys[slot(keys, cell_key(i + other // 9 - 1, j + other // 3 % 3 - 1, k + other % 3 - 1))] >= 0:
                found[n] = False
                break
