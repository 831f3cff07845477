"""The curve that a joint trajectory controller runs between a trajectory's points."""

from __future__ import annotations

from math import comb
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import Lanes, Stack, stack

_PIECES = 32
# Takes a quintic's coefficients to its Bernstein coefficients, which bound it.
_BERNSTEIN = np.array([[comb(i, k) / comb(5, k) for k in range(6)] for i in range(6)])


class Quintics(NamedTuple):
    """One polynomial for each segment and joint, in the share of the segment that has passed.

    Attributes:
        coefficients: (segments, dof, 6), the constant first.
        bounds: (segments, dof, 5): lowest and highest position, then top speed, acceleration and jerk.
    """

    times: Floats
    coefficients: Floats
    bounds: Floats


@inline
def _differentiate(points: Stack, degree: int, peak: float) -> float:
    """Replace Bernstein coefficients by the derivative's. Return their largest size, or `peak` if larger."""
    for i in range(degree):
        points[i] = degree * (points[i + 1] - points[i])
        peak = max(peak, abs(points[i]))
    return peak


@inner
def _bound(c: Floats, duration: float, bounds: Floats) -> None:
    """Fill in Bernstein bounds. They are tight for short cubics, so a true quintic is subdivided first."""
    pieces, local, points = 1 if abs(c[4]) + abs(c[5]) < 1e-9 else _PIECES, stack(0.0, 6), stack(0.0, 6)
    low, high, speed, acceleration, jerk, share = np.inf, -np.inf, 0.0, 0.0, 0.0, 1 / pieces
    for piece in range(pieces):
        power = 1.0
        for k in range(6):
            local[k], power = c[k] * power, power * share
        for i in range(5 if piece else 0):  # Taylor's shift to the piece's start.
            for k in range(4, i - 1, -1):
                local[k] += piece * local[k + 1]
        for i in range(6):
            rise = 0.0
            for k in range(1, 6):
                rise += _BERNSTEIN[i, k] * local[k]
            points[i], low, high = rise, min(low, local[0] + rise), max(high, local[0] + rise)
        speed = _differentiate(points, 5, speed)
        acceleration = _differentiate(points, 4, acceleration)
        jerk = _differentiate(points, 3, jerk)
    rate = pieces / duration
    bounds[0], bounds[1] = low, high
    bounds[2], bounds[3], bounds[4] = speed * rate, acceleration * rate * rate, jerk * rate * rate * rate


@inner
def _fill_segments(
    clock: Floats, q: Floats, v: Floats, a: Floats, coefficients: Floats, bounds: Floats
) -> None:
    for n in range(len(bounds)):
        h, m = clock[n + 1] - clock[n], min(n + 1, len(q) - 1)
        for j in range(q.shape[1]):
            c = coefficients[n, j]
            c[0], c[1], c[2] = q[n, j], v[n, j] * h, a[n, j] * h * h / 2
            dq, dv, da = (
                q[m, j] - c[0] - c[1] - c[2],
                v[m, j] * h - c[1] - 2 * c[2],
                a[m, j] * h * h - 2 * c[2],
            )
            c[3], c[4], c[5] = 10 * dq - 4 * dv + da / 2, -15 * dq + 7 * dv - da, 6 * dq - 3 * dv + da / 2
            _bound(c, h, bounds[n, j])


@kernel
def interpolate(times: Floats, q: Floats, v: Floats, a: Floats) -> Quintics:
    """The quintics through (N, dof) points, from time 0. A single point stands still for a second."""
    clock = np.empty(max(len(times), 2))
    clock[1] = 1.0
    for n in range(len(times)):
        clock[n] = times[n] - times[0]
    shape = len(clock) - 1, q.shape[1]
    coefficients, bounds = np.empty((*shape, 6)), np.empty((*shape, 5))
    _fill_segments(clock, q, v, a, coefficients, bounds)
    return Quintics(clock, coefficients, bounds)


@kernel
def at_rest(q: Floats) -> Quintics:
    """Stand still at (dof,) joint positions for an instant."""
    clock, coefficients, bounds = np.zeros(2), np.zeros((1, len(q), 6)), np.zeros((1, len(q), 5))
    clock[1] = 1e-6
    for j in range(len(q)):
        coefficients[0, j, 0] = bounds[0, j, 0] = bounds[0, j, 1] = q[j]
    return Quintics(clock, coefficients, bounds)


@inline
def quintic(c: Floats, u: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """A quintic and its first two derivatives, at a scalar or at lanes."""
    return (
        c[0] + u * (c[1] + u * (c[2] + u * (c[3] + u * (c[4] + u * c[5])))),
        c[1] + u * (2 * c[2] + u * (3 * c[3] + u * (4 * c[4] + u * (5 * c[5])))),
        2 * c[2] + u * (6 * c[3] + u * (12 * c[4] + u * (20 * c[5]))),
    )


@inline
def travel(curve: Quintics, segment: int) -> float:
    """A bound on how far the fastest joint moves in a segment."""
    speed = 0.0
    for j in range(curve.bounds.shape[1]):
        speed = max(speed, curve.bounds[segment, j, 2])
    return speed * float(curve.times[segment + 1] - curve.times[segment])


@kernel
def states_at(curve: Quintics, times: Floats) -> Floats:
    """The (3, N, dof) positions, velocities and accelerations at N rising times. Past its end it rests."""
    states, n, last = np.empty((3, len(times), curve.bounds.shape[1])), 0, len(curve.bounds) - 1
    for k in range(len(times)):
        while n < last and curve.times[n + 1] <= times[k]:
            n += 1
        h = curve.times[n + 1] - curve.times[n]
        u, rate = min(max((times[k] - curve.times[n]) / h, 0.0), 1.0), (times[k] < curve.times[-1]) / h
        for j in range(states.shape[2]):
            value, slope, bend = quintic(curve.coefficients[n, j], u)
            states[0, k, j], states[1, k, j], states[2, k, j] = value, slope * rate, bend * rate * rate
    return states
