"""What a real depth camera does to true depths. Each function changes a (height, width) image in place."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

from stride_ros.arrays import Floats

_OWN_SHARE = 0.3  # Of the noise's variance: what a pixel does not share with its neighbours.
_EDGE = 0.05  # A jump to the next pixel by this share of the depth


def add_noise(depth: Floats, deviation: float, correlation: float, random: np.random.Generator) -> None:
    """Noise of this standard deviation at 1 m, which pixels within about `correlation` largely share."""
    noise = random.standard_normal(depth.shape, np.float32)
    if correlation:
        noise = math.sqrt(_OWN_SHARE) * noise + math.sqrt(1 - _OWN_SHARE) * _smooth_field(
            depth, correlation, random
        )
    depth += deviation * depth**2 * noise


def smear_edges(depth: Floats, share: float, correlation: float, random: np.random.Generator) -> None:
    """Put a share of the pixels just outside an outline between it and what lies behind: flying pixels."""
    front = ndimage.minimum_filter(
        np.nan_to_num(depth, nan=np.inf), footprint=ndimage.generate_binary_structure(2, 1)
    )
    # On a slope, each step is like the next.
    back = ndimage.maximum_filter(np.nan_to_num(depth), 3)
    edge = (depth - front > _EDGE * depth) & (depth - front > 3 * (back - depth))
    chosen = edge & (random.random(depth.shape, np.float32) < share)
    mix = 0.5 + 0.5 * np.tanh(_smooth_field(depth, correlation, random)[chosen])
    depth[chosen] += mix * (front[chosen] - depth[chosen])


def add_speckle_and_holes(
    depth: Floats, speckle: float, holes: float, near: float, size: int, random: np.random.Generator
) -> None:
    """Give some pixels a random nearer depth, in squares of up to `size` a side, and others none."""
    sides, fate = np.arange(1, size + 1), random.random(depth.shape, np.float32)
    chances = sides**-3.0 / np.sum(sides**-3.0)
    corners = np.argwhere(fate > 1 - speckle / (chances @ sides**2))
    parts = random.random(len(corners))
    for (i, j), part in zip(corners, parts, strict=True):
        side = random.choice(sides, p=chances) if size > 1 else 1
        depth[i : i + side, j : j + side] = depth[i, j] - (depth[i, j] - near) * part
    depth[fate < holes] = np.nan


def _smooth_field(like: Floats, correlation: float, random: np.random.Generator) -> Floats:
    """Gaussian values of unit variance."""
    field = ndimage.gaussian_filter(random.standard_normal(like.shape, np.float32), correlation, mode="wrap")
    return np.asarray(field / np.sqrt(np.mean(field**2)))
