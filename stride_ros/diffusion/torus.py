"""Paths on the joint torus, as vectors that can be noised.

The torus is flat, so its tangent space at a path is one vector of joint offsets for each control point, and a
step along it adds them. Every path between two ends is reached from their straight path by one such step.
Angles stay unwrapped: of a joint's two ways round, the ends then name the one that the arm can take.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.trajectory.splines import PINNED


@cache
def sine_modes(count: int) -> Floats:
    """(count, modes) orthonormal sine waves over the free control points, zero on the pinned ones."""
    steps = np.arange(1, count - 2 * PINNED + 1)
    waves = np.sin(np.outer(steps, steps) * np.pi / (len(steps) + 1)) * np.sqrt(2 / (len(steps) + 1))
    return np.pad(waves, ((PINNED, PINNED), (0, 0)))


def logarithm(lines: Floats, paths: Floats, scales: Floats) -> Floats:
    """The tangent vectors (..., modes, dof) that lead from straight paths to paths, in units of `scales`."""
    tangents: Floats = sine_modes(paths.shape[-2]).T @ (paths - lines) / scales[:, None]
    return tangents


def exponential(lines: Any, tangents: Any, modes: Any) -> Any:
    """The inverse of `logarithm`, for NumPy or torch; `modes` is `sine_modes` times the scales."""
    return lines + modes @ tangents


def about_midpoint(lines: Floats) -> Floats:
    """Turn paths so that the first joint has zero half-way between its ends: the frame of the prior."""
    turned = lines.copy()
    turned[..., 0] -= (lines[..., :1, 0] + lines[..., -1:, 0]) / 2
    return turned


def is_reversed(end_room: Floats) -> bool:
    """A path serves both ways, so the prior only learns those that lead into the tighter end."""
    return bool(end_room[0] < end_room[1])
