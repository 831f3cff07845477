"""Smooth bends of a path: at random, or to another end."""

from __future__ import annotations

from functools import cache

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.trajectory.splines import PINNED, progress


@cache
def _waves(count: int) -> Floats:
    """(count, 4) bends that are ever finer and weaker."""
    orders = np.arange(1, 5)
    along = np.arange(1, count - 2 * PINNED + 1) / (count - 2 * PINNED + 1)
    return np.pad(np.sin(np.pi * np.outer(along, orders)) / orders**1.5, ((PINNED, PINNED), (0, 0)))


def random_bends(random: np.random.Generator, number: int, count: int, dof: int) -> Floats:
    """(number, count, dof) smooth offsets, of about a radian in each joint, that leave the ends alone."""
    return _waves(count) @ random.standard_normal((number, 4, dof))


def redirected(path: Floats, ends: Floats) -> Floats:
    """A path, bent to finish at each of (..., dof) other configurations."""
    bent: Floats = path + progress(len(path)) * (ends - path[-1])[..., None, :]
    bent[..., -PINNED:, :] = ends[..., None, :]
    return bent
