"""A trajectory as a cubic B-spline in time, from a given state to rest.

With G gaps between its knots it has G + 3 control points. The start state fixes the first three, and the last
three coincide, so only G + 1 are stored. Its duration changes by scaling all gaps but the first two.
"""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import stack
from stride_ros.trajectory.quintics import Quintics, quintic
from stride_ros.trajectory.splines import evaluate

FIXED = 3
"""This many control points follow from the start state."""
FEWEST_GAPS = 6
ORDERS = 4
"""Position, velocity, acceleration and jerk."""

_GROWTH = 1.35  # from one gap to the next


@kernel
def lay_gaps(duration: float, first: float, finest: float, count: int) -> Floats:
    """Gaps that are `finest` at both ends, where the acceleration ramps, and about `count` in between."""
    finest = min(finest, duration / FEWEST_GAPS)
    gaps, widest = np.empty(count + 128), max(duration / count, finest)
    total, half = min(first, finest) - finest, 0
    while half < FEWEST_GAPS // 2 or total + gaps[half - 1] < duration:
        gaps[half] = finest if half < 2 else min(gaps[half - 1] * _GROWTH, widest)
        total, half = total + 2 * gaps[half], half + 1
    for i in range(half):
        gaps[2 * half - 1 - i] = gaps[i]
    gaps[0] = min(first, finest)
    scale = (duration - gaps[0] - gaps[1]) / (total - gaps[0] - gaps[1])
    for i in range(2, 2 * half):
        gaps[i] *= scale
    return gaps[: 2 * half]


@inner
def place_knots(gaps: Floats, log_scale: float, knots: Floats) -> None:
    """Fill the G + 7 clamped knots."""
    scale = math.exp(log_scale)
    for i in range(len(knots)):
        gap = 0.0 if not 4 <= i < len(gaps) + 4 else gaps[i - 4] * (scale if i >= 6 else 1.0)
        knots[i] = knots[i - 1] + gap if i else 0.0


@inner
def _differences(knots: Floats, gap: int, rows: Floats, at: int) -> None:
    """Four rows of weights on control points `gap` to `gap + 3`: the last one of each derivative's."""
    weights = stack(0.0, 16)
    for i in range(16):
        weights[i] = 1.0 if i % 5 == 0 else 0.0
    for order in range(ORDERS):
        for k in range(4):
            rows[at + order, k] = weights[12 + k]
        for i in range(3, order, -1):
            rate = (3 - order) / (knots[gap + i + 3 - order] - knots[gap + i])
            for k in range(4):
                weights[4 * i + k] = rate * (weights[4 * i + k] - weights[4 * i - 4 + k])


@inner
def _sample_weights(knots: Floats, gap: int, time: float, rows: Floats, at: int) -> None:
    """Two rows of weights on control points `gap` to `gap + 3`: for the position and the velocity."""
    weights, span = rows[at], gap + 3
    weights[0] = 1.0
    for order in range(1, 4):
        carried, falling = 0.0, 0.0
        for i in range(order):
            early, late = knots[span + i + 1 - order], knots[span + i + 1]
            share = weights[i] / (late - early)
            weights[i], carried = carried + share * (late - time), share * (time - early)
            rows[at + 1, i], falling = 3 * (falling - share), share
        weights[order], rows[at + 1, order] = carried, 3 * falling


@inner
def tabulate(knots: Floats, rows: Floats, firsts: Ints, times: Floats) -> None:
    """Write all that the optimiser looks at as weights on four stored control points, from `firsts` on.

    Each gap has `ORDERS` rows, whose values bound the spline and its derivatives. Then each sample, whose
    `times` are filled too, has a row for its position and one for its velocity. So has the end of each gap,
    as far as `rows` has room.
    """
    count = len(knots) - 7
    for gap in range(count):
        _differences(knots, gap, rows, ORDERS * gap)
        for order in range(ORDERS):
            firsts[ORDERS * gap + order] = gap
    for n in range(len(times)):
        place = (n + 0.5) * count / len(times)
        gap, at = int(place), ORDERS * count + 2 * n
        times[n] = knots[gap + 3] + (place - gap) * (knots[gap + 4] - knots[gap + 3])
        _sample_weights(knots, gap, times[n], rows, at)
        firsts[at] = firsts[at + 1] = gap
    for gap, at in enumerate(range(ORDERS * count + 2 * len(times), len(rows), 2)):
        _sample_weights(knots, gap, knots[gap + 4], rows, at)
        firsts[at] = firsts[at + 1] = gap
    for row in range(len(rows)):
        while firsts[row] > count - 3:  # Fold the last three control points into one.
            firsts[row] -= 1
            rows[row, 3] += rows[row, 2]
            rows[row, 2], rows[row, 1], rows[row, 0] = rows[row, 1], rows[row, 0], 0.0


@kernel
def greville_times(gaps: Floats) -> Floats:
    """The time at which each stored control point has the most weight."""
    knots, times = np.empty(len(gaps) + 7), np.empty(len(gaps) + 1)
    place_knots(gaps, 0.0, knots)
    for i in range(len(times)):
        times[i] = (knots[i + 1] + knots[i + 2] + knots[i + 3]) / 3
    return times


@kernel
def fit(gaps: Floats, curve: Quintics, begin: float, pace: float) -> Floats:
    """Control points that follow a curve from its time `begin`, run at `pace`, and end where it does."""
    knots, control = np.empty(len(gaps) + 7), np.empty((len(gaps) + 1, curve.bounds.shape[1]))
    place_knots(gaps, 0.0, knots)
    n, last = 0, len(curve.bounds) - 1
    for i in range(len(control)):
        middle, spread = (knots[i + 1] + knots[i + 2] + knots[i + 3]) / 3, 0.0
        for k in range(1, 4):
            spread += (knots[i + k] - middle) ** 2 / 12
        time = curve.times[-1] if i == len(gaps) else min(max(begin + pace * middle, 0.0), curve.times[-1])
        while n < last and curve.times[n + 1] < time:
            n += 1
        h = curve.times[n + 1] - curve.times[n]
        for j in range(control.shape[1]):
            value, _, bend = quintic(curve.coefficients[n, j], (time - curve.times[n]) / h)
            control[i, j] = value - bend * spread * (pace / h) ** 2  # Exact for a parabola.
    return control


@inner
def pin_start(gaps: Floats, state: Floats, control: Floats) -> None:
    """Set the first control points from the (3, dof) start state."""
    for j in range(control.shape[1]):
        control[0, j], control[1, j] = state[0, j], state[0, j] + state[1, j] * gaps[0] / 3
        control[2, j] = control[1, j] + (state[1, j] + state[2, j] * gaps[0] / 2) * (gaps[0] + gaps[1]) / 3


@kernel
def spline_points(
    gaps: Floats, log_scale: float, state: Floats, control: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The times of the knots, in whole nanoseconds, and the spline's states there."""
    knots, full = np.empty(len(gaps) + 7), np.empty((len(control) + 2, control.shape[1]))
    place_knots(gaps, log_scale, knots)
    for i in range(len(knots)):
        knots[i] = np.rint(knots[i] * 1e9) / 1e9
    for i in range(len(full)):
        for j in range(full.shape[1]):
            full[i, j] = control[min(i, len(gaps)), j]
    pin_start(knots[4:6] - knots[3:5], state, full)
    values = evaluate(knots, full, knots[3:-3])
    for j in range(full.shape[1]):  # Exactly, not just to rounding.
        for order in range(3):
            values[order, 0, j], values[order, -1, j] = state[order, j], 0.0 if order else full[-1, j]
    return knots[3:-3], values[0], values[1], values[2]
