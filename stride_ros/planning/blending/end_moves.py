"""Let the straight moves at the ends of a motion flow into its free part."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stride_ros.arrays import Records
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.planning.active_arms import each_arm
from stride_ros.planning.allowed_contacts import forbidding
from stride_ros.planning.blending.blender import blend
from stride_ros.planning.blending.legs import Leg
from stride_ros.planning.cartesian import TOLERANCE
from stride_ros.planning.pipeline import Solution
from stride_ros.planning.pose_paths import interpolated
from stride_ros.simd.frames import frame_rows
from stride_ros.trajectory.certify import certify
from stride_ros.trajectory.constraint_checks import SAMPLE_STEP, path_deviation
from stride_ros.trajectory.trajectory import Trajectory, joined

_INSTANT = 1e-6  # s


def rest_to_rest(motion: Trajectory) -> Iterator[tuple[float, Trajectory]]:
    """The pieces between a trajectory's stops, each with the time at which it begins."""
    rows = motion.positions, motion.velocities, motion.accelerations
    stops = np.flatnonzero(~(rows[1][1:-1].any(axis=1) | rows[2][1:-1].any(axis=1))) + 1
    for first, last in pairwise([0, *stops.tolist(), len(motion.times) - 1]):
        piece, begin = slice(first, last + 1), float(motion.times[first])
        yield (
            begin,
            Trajectory.unchecked(motion.joint_names, motion.times[piece] - begin, *(r[piece] for r in rows)),
        )


def legs_of(cell: Workcell, solution: Solution, lead: float | None = None, tight: bool = False) -> list[Leg]:
    """A solution's end moves and its free motion as legs.

    Args:
        lead: The time at which its retreat ends, if that is not the problem's.
        tight: Whether the free motion should keep its path.
    """
    (problem, motion, _, goal), legs = solution, []
    lead = (problem.retreat.duration if problem.retreat else 0.0) if lead is None else lead
    tail = motion.duration - (goal.approach.duration if goal.approach else 0.0)
    free = forbidding(cell, problem.cell.space.checked_pairs)
    for begin, piece in rest_to_rest(motion):
        if lead - _INSTANT < begin < tail - _INSTANT:
            legs.append(Leg(free, piece, tight=tight or bool(problem.recording)))
            continue
        arms = each_arm(replace(cell, tools=problem.cell.tools))
        legs.append(next(filter(None, (_line(arm, piece) for arm in arms)), Leg(cell, piece, tight=True)))
    return legs


def _line(cell: Workcell, piece: Trajectory) -> Leg | None:
    """The piece as a straight move of the cell's tool, if it is one."""
    if cell.tools and np.ptp(piece.positions[:, cell.space.arm.joints["idle"]], axis=0).max(initial=0) > 1e-9:
        return None
    poses = frame_rows(interpolated([cell.link_pose("", q) for q in piece.positions[[0, -1]]]))
    line, joints = Leg(cell, piece, poses=poses), cell.space.arm.joints
    straight = (
        len(poses) > 1 and path_deviation(joints, piece.curve, *line.mount, poses, SAMPLE_STEP) <= TOLERANCE
    )
    return line if straight else None


def flowing(cell: Workcell, solution: Solution, legs: list[Leg], aim: Records | None = None) -> Trajectory:
    """The solution's trajectory without the stops between its legs, wherever that can be certified."""
    problem, legs = solution.problem, [leg for leg in legs if not leg.is_still]
    pieces = blend(cell, legs, problem.clearance, problem.clock, aim)
    if len(pieces) == len(legs):
        return solution.trajectory
    motion = joined([piece.trajectory for piece in pieces])
    try:
        if len(pieces) > 1:
            certify(cell, motion, problem.clearance, moving_start=True)
    except CertificationFailed:
        return solution.trajectory
    return motion
