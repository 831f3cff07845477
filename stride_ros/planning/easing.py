"""Short, certified moves between a tight end and open space.

Spheres cannot steer through a gap of a millimetre or two, but a straight move can pass it.
"""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import LineBlocked
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import TOOL, Line
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.tracks import straight_move
from stride_ros.trajectory.splines import straight_path
from stride_ros.trajectory.trajectory import Trajectory

_EASING = 0.04, 0.08, 0.12  # m
_NUDGES = np.geomspace(0.02, 0.4, 512)[:, None]  # rad
_MOST_CHECKED = 24
_OPEN = 0.008  # m beyond the clearance: more than the spheres are ever out by


def easing_move(cell: Workcell, q: Floats, into: bool, clearance: float, clock: Clock) -> Trajectory | None:
    """If `q` is tight, as a grasp is, a short move along the tool's axis that joins it to open space."""
    if clearances(cell.space, q[None].copy(), 2 * clearance)[0] > clearance:
        return None
    for length in _EASING:
        try:
            line = Line((0, 0, length if into else -length), TOOL)
            motion = straight_move(cell, q, line, into, clearance, clock)
        except LineBlocked:
            break
        if clearances(cell.space, motion.positions[[0 if into else -1]], 2 * clearance)[0] > clearance:
            return motion
    return None


def nudging_move(
    cell: Workcell, q: Floats, into: bool, clearance: float, clock: Clock, random: np.random.Generator
) -> Trajectory | None:
    """As `easing_move`, or failing that a short straight move of the joints, found at random."""
    if motion := easing_move(cell, q, into, clearance, clock):
        return motion
    space, wanted = cell.space, clearance + _OPEN
    if clearances(space, q[None].copy(), 2 * wanted)[0] > wanted:
        return None
    joints, steps = space.arm.joints, _NUDGES * random.standard_normal((len(_NUDGES), len(q)))
    poses = np.clip(q + steps, joints["lower"], joints["upper"])
    for pose in poses[clearances(space, poses, 2 * wanted) > wanted][:_MOST_CHECKED]:
        start, goal = (pose, q) if into else (q, pose)
        line = straight_path(start, goal, CONTROL_POINTS)
        if motion := Refiner(cell, start, goal, clock, clearance).certified(line):
            return motion
    return None
