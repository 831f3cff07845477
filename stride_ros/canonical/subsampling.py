"""Reduce a cloud of any size and density to a few evenly spaced points.

The choice depends only on the points' order, heights and distances, so it commutes with every turn about z.
A voxel grid would not.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.values import wrong
from stride_ros.scene.surfaces import REACH
from stride_ros.simd.jit import kernel

LAYER = 0.03
"""The thickness of the horizontal layers [m]. Each gives few points, so that a floor cannot dominate."""

_SPACING = 0.03  # m
_PER_LAYER = 100
_SAMPLED, _TRIED, _KEPT = 16_000, 6000, 1500
_PRIME = 2_654_435_761


def subsample(points: ArrayLike) -> Floats:
    """At most 1,500 of (N, 3) points, in a scattered order. Those not finite or out of reach are dropped."""
    try:
        cloud = np.asarray(points)
    except ValueError:
        raise wrong("the points", "an (N, 3) array of numbers", points) from None
    if not cloud.size:
        return np.empty((0, 3))
    if cloud.shape[1:] != (3,) or cloud.dtype.kind not in "fiu":
        raise InvalidInput(f"the points must be numbers of shape (N, 3), not {cloud.dtype} of {cloud.shape}")
    rows = np.arange(min(len(cloud), _SAMPLED)) * _PRIME % len(cloud)
    # `take` is the quicker, but would first copy a strided array whole.
    some = cloud.take(rows, axis=0) if cloud.flags.c_contiguous else cloud[rows]
    return poisson_disk_sample(np.ascontiguousarray(some, float), _SPACING, _PER_LAYER, _TRIED, _KEPT)


@kernel
def poisson_disk_sample(points: Floats, spacing: float, per_layer: int, tried: int, most: int) -> Floats:
    """Keep each point in reach that is `spacing` from those kept before it, until a limit is met."""
    side = int(REACH / spacing) + 3
    heads, links = np.full(side**3, -1, np.int32), np.empty(most, np.int32)
    layers, kept, count = np.zeros(int(2 * REACH / LAYER) + 1, np.int64), np.empty((most, 3)), 0
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        if not x * x + y * y + z * z < REACH**2:
            continue
        layer = int((z + REACH) / LAYER)
        if layers[layer] >= per_layer:
            continue
        # Cells are two spacings wide, so all neighbours lie in the eight about the nearest corner.
        u, v, w = (x + REACH) / (2 * spacing), (y + REACH) / (2 * spacing), (z + REACH) / (2 * spacing)
        first, free = (int(u + 0.5) * side + int(v + 0.5)) * side + int(w + 0.5), True
        for corner in range(8):
            other = heads[first + ((corner >> 2) * side + (corner >> 1 & 1)) * side + (corner & 1)]
            while free and other >= 0:
                gap = (kept[other, 0] - x) ** 2 + (kept[other, 1] - y) ** 2 + (kept[other, 2] - z) ** 2
                free = gap >= spacing**2
                other = links[other]
        if free:
            cell = (int(u + 1) * side + int(v + 1)) * side + int(w + 1)
            kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
            links[count] = heads[cell]
            heads[cell] = count
            layers[layer] += 1
            count += 1
        tried -= 1
        if count == most or tried == 0:
            break
    return kept[:count]
