"""The fastest way along a path within the velocity, acceleration, torque and flange limits.

The unknowns are the squared rates (ds/dt)² at the borders of a path's equal steps. Each limit, taken in the
middle of a step, bounds the squared rate at either border by a rising linear function of the other. One
pass backwards and one forwards find the greatest solution, as in reachability analysis (TOPP-RA).
"""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.robot.dynamics import GRAVITY, flange_share, inverse_dynamics, speed_limit
from stride_ros.robot.kinematics import base_frame, forward
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, lane, larger, load, smaller, spread, stack, store, where
from stride_ros.trajectory.splines import Basis, sample_path

# Shares of the limits to aim at: rounding off the jerk afterwards overshoots these a little.
_ACCELERATION, _TORQUE, _ENVELOPE = 0.985, 0.95, 0.9
_FASTEST = 1e6
_MOSTLY = 0.8  # A border's speed cap lies this far from the lower to the mean of the two steps' caps.


@inner
def _add_limit(a: Lanes, b: Lanes, low: Lanes, high: Lanes, lines: Floats, at: int) -> None:
    """Store low <= a s'' + b s'² <= high as the offsets and gains of a forward and a backward bound."""
    flipped, half_steps = a < 0.0, 0.5 * lines.shape[1]
    low, high = smaller(where(flipped, -high, low), -1e-6), larger(where(flipped, -low, high), 1e-6)
    b = where(flipped, -b, b)
    early, late = abs(a) * half_steps - 0.5 * b, abs(a) * half_steps + 0.5 * b
    # Where the path's bend outweighs its slope, the limit simply caps the rate at both borders.
    coupled, cap = smaller(early, late) > 1e-9, where(b > 0.0, high, -low) / (abs(b) + 1e-12)
    store(smaller(where(coupled, high / late, cap), _FASTEST), lines, 0, at)
    store(where(coupled, early / late, 0.0), lines, 1, at)
    store(smaller(where(coupled, -low / early, cap), _FASTEST), lines, 2, at)
    store(where(coupled, late / early, 0.0), lines, 3, at)


@inner
def _meeting_cap(lines: Floats, at: int) -> Lanes:
    """The largest squared rate at a step's first border from which its limits can all be met."""
    cap = spread(_FASTEST)
    for one in range(len(lines)):
        offset, gain = load(lines, one, 0, at), load(lines, one, 1, at)
        for other in range(len(lines)):
            back = load(lines, other, 3, at)
            cap = smaller((load(lines, other, 2, at) + back * offset) / larger(1.0 - gain * back, 1e-12), cap)
    return cap


@kernel
def sample_steps(basis: Basis, path: Floats) -> Floats:
    """(3, dof, steps): a path's position and its first two derivatives in the middle of each step."""
    dof, steps, zero = path.shape[1], basis.weights.shape[2], spread(0.0)
    samples = np.empty((3, dof, steps), np.float32)
    q, slope, bend = stack(zero, dof), stack(zero, dof), stack(zero, dof)
    for at in range(0, steps, WIDTH):
        sample_path(basis, path, at // WIDTH, q, slope, bend)
        for j in range(dof):
            store(q[j], samples, 0, j, at)
            store(slope[j], samples, 1, j, at)
            store(bend[j], samples, 2, j, at)
    return samples


@kernel
def fastest_rates(joints: Records, samples: Floats) -> tuple[Floats, Floats]:
    """Return ds/dt at the borders, and the (2, 2) ramps at the start and the end.

    Each is the least time [s] in which the acceleration can rise there, and the most that a joint's rises.
    """
    dof, steps = len(joints), samples.shape[2]
    lines, caps, ramps = (
        np.empty((2 * dof, 4, steps), np.float32),
        np.empty((2, steps), np.float32),
        np.zeros((2, 2)),
    )
    zero = spread(0.0)
    q, slope, bend, rest = stack(zero, dof), stack(zero, dof), stack(zero, dof), stack(zero, dof)
    inertial, turning, weight = stack(zero, dof), stack(zero, dof), stack(zero, dof)
    frames = stack(base_frame(), dof + 1)
    for j in range(dof):
        rest[j] = zero
    for at in range(0, steps, WIDTH):
        for j in range(dof):
            q[j], slope[j], bend[j] = (
                load(samples, 0, j, at),
                load(samples, 1, j, at),
                load(samples, 2, j, at),
            )
        forward(joints, q, frames)
        inverse_dynamics(joints, frames, rest, slope, 0.0, inertial)
        inverse_dynamics(joints, frames, slope, bend, 0.0, turning)
        inverse_dynamics(joints, frames, rest, rest, GRAVITY, weight)
        share = larger(flange_share(joints, frames, slope), _FASTEST**-0.5)
        for j in range(dof):
            joint, speed = joints[j], speed_limit(joints[j], q[j], slope[j])
            share = larger(
                abs(slope[j]) / where(speed < 0.999 * joint.velocity, _ENVELOPE * speed, speed), share
            )
            most = spread(_ACCELERATION * joint.acceleration)
            _add_limit(slope[j], bend[j], -most, most, lines[2 * j], at)
            most = _TORQUE * joint.torque + (1 - _TORQUE) * abs(weight[j])
            _add_limit(inertial[j], turning[j], -most - weight[j], most - weight[j], lines[2 * j + 1], at)
            if at == 0 or at == steps - WIDTH:
                rise = larger(abs(turning[j]) / joint.torque_rate, abs(bend[j]) / joint.jerk)
                end = min(at, 1)
                ramps[end, 0] = max(ramps[end, 0], lane(rise, end * (WIDTH - 1)))
                ramps[end, 1] = max(ramps[end, 1], lane(abs(bend[j]), end * (WIDTH - 1)))
        store(share, caps, 0, at)
        store(_meeting_cap(lines, at), caps, 1, at)
    squares = np.empty(steps + 1)
    squares[steps] = 1 / caps[0, steps - 1] ** 2
    for i in range(steps - 1, -1, -1):
        before, after = caps[0, max(i - 1, 0)], caps[0, i]
        best = min(1 / (max(before, after) - _MOSTLY * abs(after - before) / 2) ** 2, caps[1, i])
        for row in range(2 * dof):
            best = min(best, lines[row, 2, i] + lines[row, 3, i] * squares[i + 1])
        squares[i] = best
    for i in range(steps):
        best = squares[i + 1]
        for row in range(2 * dof):
            best = min(best, lines[row, 0, i] + lines[row, 1, i] * squares[i])
        squares[i + 1] = best
    for k in range(2):
        ramps[0, k], ramps[1, k] = ramps[0, k] * squares[0], ramps[1, k] * squares[steps]
    for i in range(steps + 1):
        squares[i] = squares[i] ** 0.5
    return squares, ramps
