"""Check a trajectory against the arm's velocity, acceleration, jerk, torque and flange speed limits."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.robot.dynamics import GRAVITY, flange_share, inverse_dynamics, speed_limit
from stride_ros.robot.kinematics import base_frame, forward
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, following, highest, lane, lane_numbers, spread, stack, where
from stride_ros.trajectory.quintics import Quintics, quintic, travel

KINDS = "velocity", "acceleration", "jerk", "torque", "torque rate", "flange speed"
VELOCITY, ACCELERATION, JERK, TORQUE, TORQUE_RATE, FLANGE_SPEED = range(len(KINDS))
_PIECE = 0.2  # rad of the fastest joint for each sixteen samples of the dynamics


@inline
def _largest(values: Lanes, count: int) -> float:
    return float(highest(where(lane_numbers() < count, abs(values), 0.0)))


@inline
def _peak(samples: Lanes) -> float:
    """The peak of a smooth curve, allowing twice what a parabola could rise between its samples."""
    steps = following(samples) - samples
    return _largest(samples, WIDTH) + _largest(following(steps) - steps, WIDTH - 2) / 4


@kernel
def limit_shares(joints: Records, curve: Quintics) -> Floats:
    """(kinds, dof) peak values as fractions of their limits. The flange's is in the first joint's column."""
    dof = len(joints)
    shares = np.zeros((len(KINDS), dof))
    q, v, a = stack(spread(0.0), dof), stack(spread(0.0), dof), stack(spread(0.0), dof)
    frames, torque = stack(base_frame(), dof + 1), stack(spread(0.0), dof)
    for n in range(len(curve.bounds)):
        h, pieces = curve.times[n + 1] - curve.times[n], int(travel(curve, n) / _PIECE) + 1
        for piece in range(pieces):
            u = (piece + lane_numbers() / (WIDTH - 1)) / pieces
            for j in range(dof):
                q[j], slope, bend = quintic(curve.coefficients[n, j], u)
                v[j], a[j] = slope * (1 / h), bend * (1 / h**2)
            forward(joints, q, frames)
            inverse_dynamics(joints, frames, v, a, GRAVITY, torque)
            shares[FLANGE_SPEED, 0] = max(shares[FLANGE_SPEED, 0], _peak(flange_share(joints, frames, v)))
            for j in range(dof):
                joint, bounds, steps = joints[j], curve.bounds[n, j], following(torque[j]) - torque[j]
                # The steepest slope exceeds that of the steepest step by under one change of step.
                step = _largest(steps, WIDTH - 1) + _largest(following(steps) - steps, WIDTH - 2)
                speed = bounds[2] / joint.velocity
                if joint.envelope_offset > 0:
                    speed = max(speed, _peak(v[j] / speed_limit(joint, q[j], v[j])))
                found = (
                    speed,
                    bounds[3] / joint.acceleration,
                    bounds[4] / joint.jerk,
                    _peak(torque[j]) / joint.torque,
                    step * (WIDTH - 1) * pieces / h / joint.torque_rate,
                )
                for kind in range(len(found)):
                    shares[kind, j] = max(shares[kind, j], found[kind])
    return shares


def slowdown(shares: Floats) -> float:
    """About the factor by which to slow a motion with these `limit_shares`; at most 1 if they all hold."""
    return float((shares.max(axis=1) ** (1 / np.array([1, 2, 3, 2, 3, 1]))).max())


@kernel
def overloaded_joint(joints: Records, q: Floats) -> tuple[int, float]:
    """The first joint that cannot hold the arm against gravity, or -1; and the torque that it needs."""
    dof, zero = len(joints), spread(0.0)
    lanes, rest, torque, frames = (
        stack(zero, dof),
        stack(zero, dof),
        stack(zero, dof),
        stack(base_frame(), dof + 1),
    )
    for j in range(dof):
        lanes[j], rest[j] = spread(q[j]), zero
    forward(joints, lanes, frames)
    inverse_dynamics(joints, frames, rest, rest, GRAVITY, torque)
    for j in range(dof):
        if not abs(lane(torque[j], 0)) <= joints[j].torque:  # NaN, from an overflow, must fail too.
            return j, abs(float(lane(torque[j], 0)))
    return -1, 0.0


@kernel
def minimum_durations(joints: Records, start: Floats, goals: Floats) -> Floats:
    """A lower bound on the time to each of (N, dof) goals: the slowest joint's at its limits."""
    times = np.zeros(len(goals))
    for n in range(len(goals)):
        for j in range(len(joints)):
            distance, push = abs(goals[n, j] - start[j]), joints[j].acceleration
            speed = min(joints[j].velocity, (distance * push) ** 0.5) + 1e-300
            times[n] = max(times[n], distance / speed + speed / push)
    return times
