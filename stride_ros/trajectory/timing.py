"""Time parameterisation: turn a path into a smooth, nearly time-optimal trajectory.

The time-optimal motion switches its acceleration instantly, which no arm can follow. Samples of it become the
control points of a cubic B-spline in time. That averages the motion over a few knots: the velocity and
acceleration limits carry over, the jerk becomes finite, and corners are cut by a millimetre or two. A
controller's quintics through the knots are exactly that spline.
"""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import WIDTH
from stride_ros.trajectory.limits import KINDS, limit_shares
from stride_ros.trajectory.quintics import interpolate
from stride_ros.trajectory.splines import clamped_knots, evaluate, path_basis, spline_point
from stride_ros.trajectory.topp import fastest_rates, sample_steps
from stride_ros.trajectory.trajectory import Trajectory

STRIDE = 0.11
"""How far the fastest joint goes between two points at its top speed [rad]."""

_STEPS_PER_CONTROL_POINT = 8
_SHORTEST = 0.008  # s between points
_GROWTH = 1.08  # from one gap between points to the next: more would make the acceleration overshoot
_GENTLE_JERK = 195.0  # rad/s³ at both ends. A stride that is finer than `STRIDE` raises it in proportion.
_LONGEST_RAMP = 0.1  # of the motion's time, so that a short one is not held up for gentleness
_SPARE = 1.0002  # on a stretch, so that rounding the times breaks no limit
_LONGEST_MOTION = 1e5  # s
_NEAR_A_BOUND = 0.1  # rad: this near, no control point goes further out than the path


def time_path(
    names: tuple[str, ...],
    joints: Records,
    path: Floats,
    stride: float = STRIDE,
    exact: bool = False,
    hasty: bool = False,
) -> Trajectory | None:
    """Return the timed path, at rest at both ends; or None if the joints cannot hold the arm up along it.

    Args:
        exact: For a Cartesian path: it may have any number of control points, and its corners are not cut.
        hasty: Make sure of the joints' speeds and accelerations only. The other limits seldom need it, and
            the certificate tells when they do.
    """
    if exact:
        places = clamped_knots(len(path))
        steps = WIDTH * max(len(path) // 4, _STEPS_PER_CONTROL_POINT)
        samples = evaluate(places, path, (np.arange(steps) + 0.5) / steps).swapaxes(1, 2)
        samples = np.ascontiguousarray(samples, np.float32)
    else:
        basis = path_basis(len(path), _STEPS_PER_CONTROL_POINT * len(path))
        places, samples = basis.knots, sample_steps(basis, path)
    rates, ramps = fastest_rates(joints, samples)
    smoothing, best, shortest = 1.0, None, _LONGEST_MOTION
    for _ in range(3):
        knots, control = _smooth_in_time(places, path, rates, ramps, smoothing, stride)
        if exact:
            lower = np.minimum(path.min(axis=0), joints["lower"] + _NEAR_A_BOUND)
            upper = np.maximum(path.max(axis=0), joints["upper"] - _NEAR_A_BOUND)
            control = np.clip(_uncut(knots, control), lower, upper)
        if hasty:
            return spline_trajectory(names, knots, control, _rate_stretch(joints, knots, control))
        duration, (stretch, roughness) = knots.item(-1), _stretch(joints, knots, control)
        if stretch * duration < shortest:
            best, shortest = (knots, control, stretch), stretch * duration
        if (roughness - 1) * duration < 0.003:
            break
        smoothing *= 1.03 * roughness
    return best and spline_trajectory(names, *best)


def spline_trajectory(
    names: tuple[str, ...], knots: Floats, control: Floats, stretch: float = 1.0
) -> Trajectory:
    """The trajectory of a cubic B-spline in time whose first and last three control points coincide."""
    return Trajectory.unchecked(names, *_points(knots, control, stretch))


@kernel
def _points(knots: Floats, control: Floats, stretch: float) -> tuple[Floats, Floats, Floats, Floats]:
    """The spline at its knots, stretched and then rounded to the nanoseconds that a message can hold."""
    t, count, dof = np.empty(len(knots)), len(knots) - 6, control.shape[1]
    for i in range(len(knots)):
        t[i] = np.rint(knots[i] * stretch * 1e9) / 1e9
    q, v, a = np.empty((count, dof)), np.zeros((count, dof)), np.zeros((count, dof))
    for j in range(dof):
        q[0, j], q[-1, j] = control[0, j], control[-1, j]
    for n in range(1, count - 1):
        early, late = t[n + 3] - t[n + 2], t[n + 4] - t[n + 3]
        for j in range(dof):
            before = 3 * (control[n + 1, j] - control[n, j]) / (t[n + 4] - t[n + 1])
            after = 3 * (control[n + 2, j] - control[n + 1, j]) / (t[n + 5] - t[n + 2])
            a[n, j] = 2 * (after - before) / (early + late)
            v[n, j] = before + a[n, j] * early / 2
            q[n, j] = control[n + 1, j] - v[n, j] * (late - early) / 3 + a[n, j] * early * late / 6
    return t[3:-3], q, v, a


@kernel
def _rate_stretch(joints: Records, knots: Floats, control: Floats) -> float:
    """The factor by which to slow the spline to hold the joints' velocity and acceleration limits."""
    speed, push = 1.0, 1.0
    for j in range(len(joints)):
        before = 0.0
        for i in range(2, len(control) - 2):
            after = 3 * (control[i + 1, j] - control[i, j]) / (knots[i + 4] - knots[i + 1])
            speed = max(speed, abs(after) / joints[j].velocity)
            push = max(
                push, 2 * abs(after - before) / ((knots[i + 3] - knots[i + 1]) * joints[j].acceleration)
            )
            before = after
    return float(_SPARE * max(speed, push**0.5))


@kernel
def _stretch(joints: Records, knots: Floats, control: Floats) -> tuple[float, float]:
    """The factor by which to slow the spline to hold every limit, and its jerk or torque rate ratio."""
    stretch, peaks = 1.0, np.empty(len(KINDS))
    for _ in range(16):
        shares = limit_shares(joints, interpolate(*_points(knots, control, stretch)))
        for kind in range(len(peaks)):
            peaks[kind] = shares[kind].max()
        velocity, acceleration, jerk, torque, torque_rate, flange = peaks
        if torque <= 0.999:
            needed = max(velocity, acceleration**0.5, jerk ** (1 / 3), torque_rate, flange)
            return _SPARE * stretch * max(needed, 1.0), max(jerk, torque_rate)
        stretch *= 1.01 * torque**2  # Gravity's part does not shrink, so this may take several rounds.
        if not stretch * knots[-1] < _LONGEST_MOTION:
            break
    return np.inf, 0.0


@kernel
def _uncut(knots: Floats, control: Floats) -> Floats:
    """Move control points that lie on a path outwards at its bends, so that their spline lies on it."""
    moved, bend, ahead = control.copy(), np.empty(control.shape[1]), np.empty(control.shape[1])
    for i in range(3, len(control) - 3):
        before, after = (knots[i + 3] - knots[i]) / 3, (knots[i + 4] - knots[i + 1]) / 3
        early, late = knots[i + 2] - knots[i + 1], knots[i + 3] - knots[i + 2]
        weight, along, square = (
            (early * early + early * late + late * late) / (9 * (before + after)),
            0.0,
            1e-30,
        )
        for j in range(len(bend)):
            back, forth = control[i, j] - control[i - 1, j], control[i + 1, j] - control[i, j]
            bend[j], ahead[j] = weight * (forth / after - back / before), forth + back
            along, square = along + bend[j] * ahead[j], square + ahead[j] * ahead[j]
        for j in range(len(bend)):
            moved[i, j] -= bend[j] - ahead[j] * along / square
    return moved


@inner
def _ramp_gap(ramp: Floats, smoothing: float, stride: float, duration: float) -> float:
    """The knot interval at an end, given its ramp from `fastest_rates`. The acceleration rises over two."""
    gentle = min(ramp[1] / _GENTLE_JERK * stride / STRIDE, _LONGEST_RAMP * duration)
    return float(max(0.56 * ramp[0] * smoothing, gentle / 2, _SHORTEST))


@inner
def _fill_knot_gaps(gaps: Floats, first: float, last: float, widest: float, duration: float) -> int:
    """Fill `gaps` with knot intervals that grow from both ends inwards, and return their count."""
    sizes, counts, total = (first, last), (0, 0), -first - last
    while counts[0] + counts[1] < len(gaps):
        side = int(counts[1] < counts[0] if min(counts) < 2 else sizes[1] < sizes[0])
        if min(counts) >= 2 and total + sizes[side] / 2 > duration:
            break
        gaps[len(gaps) - 1 - counts[1] if side else counts[0]] = sizes[side]
        total += sizes[side]
        grown = min(sizes[side] * _GROWTH, widest) if counts[side] else sizes[side]
        sizes = (sizes[0], grown) if side else (grown, sizes[1])
        counts = counts[0] + 1 - side, counts[1] + side
    for i in range(counts[1]):
        gaps[counts[0] + i] = gaps[len(gaps) - counts[1] + i]
    # The first and last gap's worth of time goes to the ramps; the rest must add up to the duration.
    for i in range(counts[0] + counts[1]):
        gaps[i] *= max(duration / total, 0.5)
    return counts[0] + counts[1]


@kernel
def _smooth_in_time(
    path_knots: Floats, path: Floats, rates: Floats, ramps: Floats, smoothing: float, stride: float
) -> tuple[Floats, Floats]:
    """The knots and control points of the spline in time."""
    steps, dof = len(rates) - 1, path.shape[1]
    clock, here, there, speed = np.zeros(steps + 1), np.empty(dof), np.empty(dof), 1e-9
    for i in range(steps):
        clock[i + 1] = clock[i] + 2 / (steps * (rates[i] + rates[i + 1]))
    spline_point(path_knots, path, 3, 0.0, here)
    for i in range(8, steps + 1, 8):
        spline_point(path_knots, path, 3, i / steps, there)
        for j in range(dof):
            speed, here[j] = max(speed, abs(there[j] - here[j]) / (clock[i] - clock[i - 8])), there[j]
    duration = clock[steps]
    first = max(_ramp_gap(ramps[0], smoothing, stride, duration), clock[1] - clock[0])
    last = max(_ramp_gap(ramps[1], smoothing, stride, duration), clock[steps] - clock[steps - 1])
    widest = max(smoothing * stride / speed, first, last)
    gaps = np.empty(4 * steps)
    count = _fill_knot_gaps(gaps, first, last, max(widest, duration / (3 * steps)), duration)
    knots, control = np.zeros(count + 7), np.empty((count + 3, dof))
    for i in range(count + 3):
        knots[i + 4] = knots[i + 3] + (gaps[i] if i < count else 0.0)
    # Each control point is the motion at the mean of three knots: Schoenberg's approximation.
    begin, end, step = (
        (knots[4] + knots[5]) / 3,
        (knots[count + 1] + knots[count + 2] + knots[count + 3]) / 3,
        0,
    )
    for i in range(3, count):
        time = ((knots[i + 1] + knots[i + 2] + knots[i + 3]) / 3 - begin) * duration / (end - begin)
        while step < steps - 1 and clock[step + 1] < time:
            step += 1
        passed = time - clock[step]
        gained = (rates[step + 1] - rates[step]) * passed / (clock[step + 1] - clock[step])
        spline_point(path_knots, path, 3, step / steps + passed * (rates[step] + gained / 2), control[i])
    for i in range(3):
        for j in range(dof):
            control[i, j], control[count + i, j] = path[0, j], path[-1, j]
    return knots, control
