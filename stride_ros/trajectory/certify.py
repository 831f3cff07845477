"""The certificate: the checks that every trajectory passes before it is returned or run."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Records, largest
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.simd.jit import kernel
from stride_ros.trajectory.constraint_checks import first_orientation_violation
from stride_ros.trajectory.limits import FLANGE_SPEED, KINDS, limit_shares
from stride_ros.trajectory.quintics import Quintics, at_rest
from stride_ros.trajectory.sweep import TOUCHING, first_contact
from stride_ros.trajectory.trajectory import Trajectory

CLEARANCE = 0.005
"""The default gap to keep [m]."""
ROUNDING = 0.001
"""How far past a joint's bound an end may lie [rad]."""


def colliding_pair(cell: Workcell, q: Floats) -> tuple[str, str] | None:
    """A pair in collision at these joint positions, or None. A held object may rest on an obstacle."""
    time, part, other = first_contact(cell.resting_at(q).space, at_rest(np.array(q, float)), TOUCHING)
    return cell.pair_names(part, other) if time >= 0 else None


def violates_orientation(cell: Workcell, q: Floats) -> bool:
    """Whether these joint positions break the cell's orientation path constraint."""
    joints, orientations = cell.space.arm.joints, cell.space.orientations
    return (
        bool(len(orientations))
        and first_orientation_violation(joints, orientations, at_rest(np.array(q, float))) >= 0
    )


def certify(
    cell: Workcell, trajectory: Trajectory, clearance: float = CLEARANCE, *, moving_start: bool = False
) -> None:
    """Check the curve that a controller would run through a trajectory's points, at every instant.

    Args:
        moving_start: Whether it may begin in motion. It always has to end at rest.

    Raises:
        CertificationFailed: It breaks a limit, the path constraint or the clearance, or an end is not at
            rest.
    """
    joints, names = cell.space.arm.joints, trajectory.joint_names
    points = trajectory.times, trajectory.positions, trajectory.velocities, trajectory.accelerations
    if not _well_formed(*points, moving_start):
        raise CertificationFailed(
            "points must be finite and 1 ms apart or more, from time 0, with both ends at rest"
        )
    curve = trajectory.curve
    if (joint := _joint_past_bounds(joints, curve, trajectory.positions)) >= 0:
        raise CertificationFailed(
            f"{names[joint]} may leave [{joints[joint]['lower']:g}, {joints[joint]['upper']:g}]"
        )
    shares = limit_shares(joints, curve)
    if not largest(shares) <= 1:
        raise CertificationFailed(describe_shares(cell, shares))
    if (
        len(cell.space.orientations)
        and (time := first_orientation_violation(joints, cell.space.orientations, curve)) >= 0
    ):
        raise CertificationFailed(f"the orientation leaves its tolerance at {time:.3f} s")
    check_clearance(cell.resting_at(trajectory.positions[0], trajectory.positions[-1]), curve, clearance)


def describe_shares(cell: Workcell, shares: Floats) -> str:
    """Name the largest of `limit_shares`."""
    kind, joint = divmod(int(shares.argmax()), shares.shape[1])
    subject = "the arm" if kind == FLANGE_SPEED else cell.start.robot.joint_names[joint]
    limit = "Cartesian speed" if kind == FLANGE_SPEED and cell.is_capped else KINDS[kind]
    if shares.max() > 100:  # A speed limit that depends on the position falls to zero at a bound.
        return f"{subject} is far past its {limit} limit"
    return f"{subject} reaches {shares.max():.1%} of its {limit} limit"


def is_certified(cell: Workcell, trajectory: Trajectory, clearance: float = CLEARANCE) -> bool:
    """Whether `certify` passes the trajectory."""
    try:
        certify(cell, trajectory, clearance)
    except CertificationFailed:
        return False
    return True


def check_clearance(cell: Workcell, curve: Quintics, clearance: float, begin: float = 0.0) -> None:
    """The collision check of `certify` alone, for a curve that starts at the time `begin` and at any speed.

    Held objects may rest only where `Workcell.resting_at` has said.
    """
    time, part, other = first_contact(cell.space, curve, clearance)
    if time >= 0:
        pair, time = cell.pair_names(part, other), begin + time
        raise CertificationFailed(f"{pair[0]} comes too close to {pair[1]} at {time:.3f} s", time, pair)


@kernel
def _well_formed(times: Floats, q: Floats, v: Floats, a: Floats, moving_start: bool) -> bool:
    good = times[0] == 0 and times[-1] < 1e9
    for n in range(len(times)):
        good &= n == 0 or times[n] - times[n - 1] >= 0.001 - 1e-12
        for j in range(q.shape[1]):
            good &= abs(q[n, j]) < 1e6 and abs(v[n, j]) < 1e6 and abs(a[n, j]) < 1e6
            good &= ((n > 0 or moving_start) and n < len(times) - 1) or abs(v[n, j]) + abs(a[n, j]) <= 1e-9
    return bool(good)


@kernel
def _joint_past_bounds(joints: Records, curve: Quintics, q: Floats) -> int:
    """The first joint that goes past a bound by more than an end does, or by more than rounding; or -1."""
    for j in range(len(joints)):
        lower = max(joints[j].lower - ROUNDING, min(joints[j].lower, q[0, j], q[-1, j])) - 1e-9
        upper = min(joints[j].upper + ROUNDING, max(joints[j].upper, q[0, j], q[-1, j])) + 1e-9
        for n in range(len(curve.bounds)):
            if not lower <= curve.bounds[n, j, 0] <= curve.bounds[n, j, 1] <= upper:
                return j
    return -1
