"""Finds the pairs of links that an SRDF exempts from checking, although the arm can strike itself there."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.formats.robot.srdf import Srdf
from stride_ros.robot.coal_hulls import coal_hull

if TYPE_CHECKING:
    from stride_ros.robot.robot import Robot

_SAMPLES = 512
_MEASURED = 48  # Of those, for the usual gap, and again for the least.
_CLEAR = 0.005  # [m]


def doubtful_pairs(robot: Robot, srdf: Srdf) -> list[tuple[str, str]]:
    """The exempt links, two or more joints apart, that are mostly clear and yet can touch. Nearer one first.

    A pair with a reason is trusted: the Setup Assistant has sampled it, or somebody has thought about it.
    """
    links = list(robot.geometry)
    pairs = [
        (min(pair, key=links.index), max(pair, key=links.index))
        for pair in srdf.unexplained_pairs - set(map(frozenset, robot.checked_pairs))
        if pair <= robot.geometry.keys()
        and len({*robot.joints_to(min(pair))} ^ {*robot.joints_to(max(pair))}) >= 2
    ]
    lower, upper = np.nan_to_num([robot.limits.lower, robot.limits.upper], neginf=-np.pi, posinf=np.pi)
    tries = np.random.default_rng(0).uniform(lower, upper, (_SAMPLES, len(lower)))
    others = robot.other_positions({})
    poses = {
        link: np.array([robot.link_pose(link, q, others) for q in tries])
        for link in {link for pair in pairs for link in pair}
    }
    return sorted(
        (near, far)
        for near, far in pairs
        if _touch_at_times(robot, near, far, np.linalg.inv(poses[near]) @ poses[far])
    )


def _touch_at_times(robot: Robot, near: str, far: str, poses: Floats) -> bool:
    """The spheres say at which of the (N, 4, 4) poses of `far` in `near` to try the hulls for contact."""
    import coal

    first, second = robot.geometry[near], robot.geometry[far]
    centres = second.spheres[:, :3] @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
    offsets = first.spheres[:, None, :3] - centres[:, None]
    rough = (np.linalg.norm(offsets, axis=3) - first.spheres[:, 3:] - second.spheres[:, 3]).min(axis=(1, 2))
    if rough.min() > _CLEAR:
        return False
    parts = list(product(map(coal_hull, first.hulls), map(coal_hull, second.hulls)))
    origin, request = coal.Transform3s(), coal.DistanceRequest()

    def gap(pose: Floats) -> float:
        there = coal.Transform3s(pose[:3, :3], pose[:3, 3])
        return float(
            min(coal.distance(a, origin, b, there, request, coal.DistanceResult()) for a, b in parts)
        )

    touch = any(gap(pose) <= 0 for pose in poses[rough.argsort()[:_MEASURED]])
    return touch and bool(np.median([gap(pose) for pose in poses[:_MEASURED]]) > _CLEAR)
