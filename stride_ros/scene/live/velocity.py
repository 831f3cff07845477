"""Estimate an object's velocity from its recent positions, and say how far to trust it."""

from __future__ import annotations

from math import sqrt

import numpy as np

from stride_ros.arrays import Floats

LEAST_TRAVEL = 0.01
"""An object that has gone less far than this [m] stands still."""
FEWEST_POSES = 5

_WINDOWS = 0.15, 0.3, 0.6, 1.2  # [s] The shortest that shows a motion counts: it follows a turn soonest.
_FASTEST = 5.0  # [m/s] Anything faster is being put in place.
_SIGNIFICANT = 7.0  # Standard errors.
_EVEN = 0.35  # Of the mean speed, which each part of the window has to reach.
_LAG, _SLACK = 0.02, 0.002  # [s, m] By which the last pose may be off the line, besides its noise.
_LEAST_DOUBT, _DOUBT = 0.005, 0.05  # [m/s, and of the speed] For what no past pose can show.
_HORIZON = 0.35  # [s] Over which a change of velocity is taken to go on.


def estimate_velocity(times: Floats, positions: Floats) -> tuple[Floats, float] | None:
    """The velocity at the last of (N,) rising times and (N, 3) positions, and its doubt, both in m/s.

    None unless the object has been going steadily one way up to its last pose, by more than its noise.
    """
    times, noise, tried = times - times[-1], _noise(times, positions), 0
    for window in _WINDOWS:
        count = min(max(int((times >= -window).sum()) + 1, FEWEST_POSES), len(times))
        if count > tried and -times[-count] >= _WINDOWS[0] and count >= FEWEST_POSES:
            tried = count
            if found := _fit(times[-count:], positions[-count:], noise):
                return found
    return None


def _noise(times: Floats, positions: Floats) -> float:
    """The standard deviation along the noisiest axis, from each pose's offset from its neighbours' line."""
    share = ((times[1:-1] - times[:-2]) / (times[2:] - times[:-2]))[:, None]
    offsets = positions[1:-1] - (1 - share) * positions[:-2] - share * positions[2:]
    sizes = np.sort(np.linalg.norm(offsets, axis=1))
    # The upper quartile overlooks a jump or a bounce. A few poses may agree by chance.
    return float(sizes[3 * len(sizes) // 4] / 1.4 * (1 + 4 / len(sizes)))


def _fit(times: Floats, positions: Floats, noise: float) -> tuple[Floats, float] | None:
    offsets, centre = times - times.mean(), positions.mean(axis=0)
    velocity = offsets @ (positions - centre) / (offsets @ offsets)
    speed, error = float(np.linalg.norm(velocity)), noise / sqrt(offsets @ offsets)
    if not max(LEAST_TRAVEL / -times[0], _SIGNIFICANT * error) < speed < _FASTEST:
        return None
    stray = np.linalg.norm(positions[-1] - centre - offsets[-1] * velocity)
    if stray > 3 * noise + _LAG * speed + _SLACK:
        return None
    # One jump shows in at most two of the three steps between the window's quarters.
    starts = np.linspace(0, len(times), 5).astype(int)
    means = np.add.reduceat(np.column_stack([times, positions]), starts[:-1]) / np.diff(starts)[:, None]
    steps = np.diff(means, axis=0)
    velocities = steps[:, 1:] / steps[:, :1]
    least = np.maximum(_EVEN * speed, 3 * noise / sqrt(len(times) // 4) / steps[:, 0])
    if (velocities @ velocity < least * speed).any():
        return None
    change = np.linalg.norm(velocities[-1] - velocities[0]) - 8 * error
    bending = max(float(change), 0.0) * _HORIZON / (-times[0] / 2)
    return velocity, _LEAST_DOUBT + _DOUBT * speed + 2 * error + min(bending, speed)
