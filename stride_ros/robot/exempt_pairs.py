"""Finds the pairs of links that an SRDF exempts from checking, although the arm can strike itself there."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from stride_ros.formats.robot.srdf import Srdf

if TYPE_CHECKING:
    from stride_ros.robot.robot import Robot

_SAMPLES = 200
_DEPTH = 0.025  # [m] Of an overlap of spheres that their tolerance cannot explain.


def doubtful_pairs(robot: Robot, srdf: Srdf) -> list[tuple[str, str]]:
    """The exempt links, two or more joints apart, that are mostly clear and yet can go deep into each other.

    A pair with a reason is trusted: the Setup Assistant has sampled it, or somebody has thought about it.
    """
    checked = set(map(frozenset, robot.checked_pairs))
    pairs = [
        (min(pair), max(pair))
        for pair in srdf.unexplained_pairs - checked
        if pair <= robot.geometry.keys()
        and len({*robot.joints_to(min(pair))} ^ {*robot.joints_to(max(pair))}) >= 2
    ]
    lower, upper = np.nan_to_num([robot.limits.lower, robot.limits.upper], neginf=-np.pi, posinf=np.pi)
    tries, others = (
        np.random.default_rng(0).uniform(lower, upper, (_SAMPLES, len(lower))),
        robot.other_positions({}),
    )
    centres = {}
    for link in {link for pair in pairs for link in pair}:
        poses = np.array([robot.link_pose(link, q, others) for q in tries])
        centres[link] = (
            robot.geometry[link].spheres[:, :3] @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
        )

    def is_doubtful(first: str, second: str) -> bool:
        radii = robot.geometry[first].spheres[:, 3:] + robot.geometry[second].spheres[:, 3]
        offsets = centres[first][:, :, None] - centres[second][:, None]
        gaps = (np.linalg.norm(offsets, axis=3) - radii).min(axis=(1, 2))
        return bool(gaps.min() < -_DEPTH and np.median(gaps) > 0)

    return sorted(pair for pair in pairs if is_doubtful(*pair))
