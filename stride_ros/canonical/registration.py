"""Robust point-to-plane registration with one unknown: the angle about the base's z axis."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.scene.surfaces import REACH
from stride_ros.simd.jit import inline, kernel

MOST_SURFELS = 30_000
PATCH = 0.02
"""The radius of the disc that a surfel stands for [m]."""

_CELL = 0.02  # m
_SIDE = round(2 * REACH / _CELL) + 1
_CAPTURE = 3  # cells
_LONGEST_STEP = 0.06  # rad


class SurfelMap(NamedTuple):
    """The canonical scene: (N, 6) surface points with normals, and a grid of the nearest to each cell."""

    surfels: Floats
    nearest: Ints


def build_surfel_map(surfels: Floats) -> SurfelMap:
    surfels = np.array(surfels, np.float32, order="C")
    return SurfelMap(surfels, _nearest_grid(surfels))


@kernel
def _nearest_grid(surfels: Floats) -> Ints:
    nearest = np.full((_SIDE, _SIDE, _SIDE), -1, np.int16)
    squares = np.full((_SIDE, _SIDE, _SIDE), (_CAPTURE + 0.5) ** 2, np.float32)
    for n in range(len(surfels)):
        u, v, w = (
            (surfels[n, 0] + REACH) / _CELL,
            (surfels[n, 1] + REACH) / _CELL,
            (surfels[n, 2] + REACH) / _CELL,
        )
        for i in range(max(0, round(u) - _CAPTURE), min(_SIDE, round(u) + _CAPTURE + 1)):
            for j in range(max(0, round(v) - _CAPTURE), min(_SIDE, round(v) + _CAPTURE + 1)):
                for k in range(max(0, round(w) - _CAPTURE), min(_SIDE, round(w) + _CAPTURE + 1)):
                    square = (i - u) ** 2 + (j - v) ** 2 + (k - w) ** 2
                    if square < squares[i, j, k]:
                        squares[i, j, k], nearest[i, j, k] = square, n
    return nearest


@inline
def _match(
    model: SurfelMap, points: Floats, n: int, cosine: float, sine: float
) -> tuple[float, float, float]:
    """A point turned back: its squared distance from the model, its height over it, and the height's rate."""
    x, y = cosine * points[n, 0] + sine * points[n, 1], cosine * points[n, 1] - sine * points[n, 0]
    z, surfels = points[n, 2], model.surfels
    at = model.nearest[
        int((x + REACH) / _CELL + 0.5), int((y + REACH) / _CELL + 0.5), int((z + REACH) / _CELL + 0.5)
    ]
    if at < 0:
        return 1.0, 0.0, 0.0
    dx, dy, dz = x - surfels[at, 0], y - surfels[at, 1], z - surfels[at, 2]
    height = dx * surfels[at, 3] + dy * surfels[at, 4] + dz * surfels[at, 5]
    beside = max(0.0, math.sqrt(max(0.0, dx * dx + dy * dy + dz * dz - height * height)) - PATCH)
    return height * height + beside * beside, height, y * surfels[at, 3] - x * surfels[at, 4]


@kernel
def register(model: SurfelMap, points: Floats, angle: float, widths: Floats) -> float:
    """One Gauss-Newton step for each width [m] of Tukey's biweight. The points must be in reach."""
    for width in widths:
        cosine, sine, pull, stiffness = math.cos(angle), math.sin(angle), 0.0, 1e-3
        for n in range(len(points)):
            square, height, slope = _match(model, points, n, cosine, sine)
            weight = max(0.0, 1 - square / width**2) ** 2
            pull += weight * slope * height
            stiffness += weight * slope * slope
        angle -= min(_LONGEST_STEP, max(-_LONGEST_STEP, pull / stiffness))
    return angle


@kernel
def distances(model: SurfelMap, points: Floats, angles: Floats) -> Floats:
    """(angles, points) distances [m] from the model turned by each angle; 1 for any beyond 7 cm."""
    result = np.empty((len(angles), len(points)))
    for a in range(len(angles)):
        cosine, sine = math.cos(angles[a]), math.sin(angles[a])
        for n in range(len(points)):
            result[a, n] = math.sqrt(_match(model, points, n, cosine, sine)[0])
    return result
