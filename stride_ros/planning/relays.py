"""Paths in two legs, by way of a pose near the arm's resting one.

The prior knows the way from there into one narrow place far better than that from one into another.
Refinement then cuts the corner, so the arm neither stops at the relay nor has to pass through it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.hulls import have_clearance
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.search import respaced
from stride_ros.planning.states import resting
from stride_ros.trajectory.splines import fit_path, path_basis

_CANDIDATES, _SAMPLES = 16, 64
_WIDEST = 0.4  # rad more that the last candidate may stray
_ROOM = 0.01  # m


def relay_pose(
    cell: Workcell, start: Floats, goal: Floats, stray: float, random: np.random.Generator
) -> Floats | None:
    """A free pose that faces between the ends, about `stray` from the resting one or as near as can be."""
    robot, joints = cell.start.robot, cell.space.arm.joints
    rest = resting(robot)
    poses = np.tile([float(rest[name]) for name in robot.joint_names], (_CANDIDATES, 1))
    poses[:, 0] = (start[0] + goal[0]) / 2
    if stray:
        turning = [0, -1]
        poses[:, turning] = start[turning] + random.random((_CANDIDATES, 2)) * (goal - start)[turning]
    poses += random.standard_normal(poses.shape) * np.linspace(stray, stray + _WIDEST, _CANDIDATES)[:, None]
    poses = np.clip(poses, joints["lower"], joints["upper"])
    free = poses[have_clearance(cell.space, poses, _ROOM / 2, _ROOM / 2)]
    return free[0] if len(free) else None


def spliced(legs: Sequence[Floats]) -> Floats:
    """One path along several, with as many control points as each."""
    count = len(legs[0])
    weights = path_basis(count, _SAMPLES).weights[:, 0].T
    route = np.vstack([legs[0][0], *(weights @ leg for leg in legs), legs[-1][-1]])
    return fit_path(respaced(route), count)
