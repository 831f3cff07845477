"""Finds the pairs of links that cannot touch anywhere in the joints' ranges, so that they need no check.

Take one joint between the two links. Each link is swept through the ranges of all the joints on its side
of that one, and the result is replaced by its convex hull. If a plane separates the two hulls at every
angle of the remaining joint, the links cannot meet. A pair for which no joint shows this stays checked.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.robot.cache import cached_arrays
from stride_ros.robot.hulls import directions

_MARGIN = 0.012  # m: the default clearance, and what sampling the sweeps can lose
_DIRECTIONS, _ANGLES = 400, 48
_MOST_JOINTS = 5  # Links that are further apart along the chain can nearly always meet.

Body = tuple[int, Floats]
"""A frame of the chain, and (n, 3) points in it whose convex hull holds a link."""


def out_of_reach(
    origins: Floats, ranges: Floats, bodies: Mapping[str, Body], pairs: Sequence[tuple[str, str]]
) -> Bools:
    """Whether each pair of bodies is always apart.

    Args:
        origins: (dof, 4, 4), as in `Robot.origins`. Every joint between the two of a pair must be revolute.
        ranges: (dof, 2) lower and upper bounds [rad].
        pairs: Names of bodies, the one nearer the base first.
    """
    places = [(name, frame) for name, (frame, _) in bodies.items()]
    inputs = [
        Path(__file__).read_bytes(),
        origins.tobytes(),
        ranges.tobytes(),
        repr((places, pairs)).encode(),
    ]
    apart: Bools = cached_arrays(
        inputs + [points.tobytes() for _, points in bodies.values()],
        lambda: {"apart": _separated(origins, ranges, bodies, pairs)},
    )["apart"]
    return apart


def _separated(
    origins: Floats, ranges: Floats, bodies: Mapping[str, Body], pairs: Sequence[tuple[str, str]]
) -> Bools:
    normals = directions(_DIRECTIONS).astype(np.float32)

    def moved(points: Floats, joint: int, count: int, inverse: bool = False) -> tuple[Floats, float]:
        """(count, n, 3) points in the frame before the joint, or the one after; and the angles' spacing."""
        lower, upper = ranges[joint] if np.ptp(ranges[joint]) < 2 * np.pi else (-np.pi, np.pi)
        angles, step = np.linspace(lower, upper, count, retstep=True)
        turns = np.tile(np.eye(4), (count, 1, 1))
        turns[:, 0, 0] = turns[:, 1, 1] = np.cos(angles)
        turns[:, 1, 0], turns[:, 0, 1] = np.sin(angles), -np.sin(angles)
        poses = np.linalg.inv(origins[joint] @ turns) if inverse else origins[joint] @ turns
        placed = points @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
        return placed.astype(np.float32), float(step)

    @cache
    def swept(name: str, frame: int) -> Floats:
        """The outermost points of all the places that the body can take, as seen from a frame."""
        own, points = bodies[name]
        if frame > own:
            points = moved(swept(name, frame - 1), frame - 1, _ANGLES, inverse=True)[0].reshape(-1, 3)
        elif frame < own:
            points = moved(swept(name, frame + 1), frame, _ANGLES)[0].reshape(-1, 3)
        outermost: Floats = points[np.unique((normals @ points.T).argmax(axis=1))]
        return outermost

    def parted_at(joint: int, near: str, far: str) -> bool:
        outer = swept(far, joint + 1)
        turned, step = moved(outer, joint, 2 * _ANGLES)
        gaps = (turned @ normals.T).min(axis=1) - (swept(near, joint) @ normals.T).max(axis=0)
        between_angles = np.linalg.norm(outer[:, :2], axis=1).max() * step / 2
        return bool(gaps.max(axis=1).min() > _MARGIN + between_angles)

    def parted(near: str, far: str) -> bool:
        joints = range(bodies[near][0], bodies[far][0])
        return len(joints) <= _MOST_JOINTS and any(parted_at(joint, near, far) for joint in joints)

    return np.array([parted(*pair) for pair in pairs], bool)
