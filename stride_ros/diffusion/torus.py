"""Maps between joint-space paths and the tangent vectors on which diffusion runs.

A path is an offset from the straight path between its ends, written in sine modes. The joint torus is flat,
so the exponential map is a sum. Angles stay unwrapped, so the ends say which way round each joint goes.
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


def log_map(lines: Floats, paths: Floats, scales: Floats) -> Floats:
    """The tangent vectors (..., modes, dof) that lead from straight paths to paths, in units of `scales`."""
    tangents: Floats = sine_modes(paths.shape[-2]).T @ (paths - lines) / scales[:, None]
    return tangents


def exp_map(lines: Any, tangents: Any, modes: Any) -> Any:
    """The inverse of `log_map`, for NumPy or torch; `modes` is `sine_modes` times the scales."""
    return lines + modes @ tangents


def centre_first_joint(lines: Floats) -> Floats:
    """Turn paths so that the first joint has zero half-way between its ends: the frame of the prior."""
    turned = lines.copy()
    turned[..., 0] -= (lines[..., :1, 0] + lines[..., -1:, 0]) / 2
    return turned
