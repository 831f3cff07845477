"""Brakes: come to rest without leaving a trajectory's path.

A brake scales the trajectory's time: the rate falls evenly from 1 to 0, rounded off at both ends so that the
acceleration is continuous. A brake that lasts T seconds covers T / 2 seconds of the trajectory.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from heapq import merge

import numpy as np

from stride_ros.arrays import Records
from stride_ros.trajectory.limits import limit_shares
from stride_ros.trajectory.retiming import from_zero, portion, resampled
from stride_ros.trajectory.trajectory import Trajectory, joined

_SHORTEST = 0.06  # s
_GROWTH = 1.15
_DELAYS = 0.0, 0.02, 0.05, 0.1, 0.2, 0.4  # s
_CROWDED = 0.002  # s between points
_GAP = 0.025  # s between points, which keeps the quintics within 0.1 mrad of the path
_FEWEST, _MOST = 4, 32  # segments


def brakes(joints: Records, trajectory: Trajectory, begin: float) -> Iterator[Trajectory]:
    """Brakes from about `begin` on that hold every limit, the shortest way first, on the same clock.

    Some begin later: where the trajectory itself is at a limit, such as the torque's rate, none can begin.
    There are no more once a brake would reach the trajectory's end, which is then the way to stop.
    """
    for _, start, duration in merge(*(_candidates(joints, trajectory, begin + delay) for delay in _DELAYS)):
        brake = _brake(trajectory, start, duration)
        if limit_shares(joints, brake.curve).max() <= 1:
            yield brake


def _candidates(
    joints: Records, trajectory: Trajectory, begin: float
) -> Iterator[tuple[float, float, float]]:
    """Ever longer brakes from about `begin`: where on the trajectory each stops, its start and duration."""
    nearest = float(trajectory.times[abs(trajectory.times - begin).argmin()])
    begin = nearest if abs(nearest - begin) < _CROWDED else round(begin, 6)
    duration = max(float((abs(trajectory.sample(begin, 1)) / joints["acceleration"]).max()), _SHORTEST)
    while (stop := begin + duration / 2) < trajectory.duration:
        yield stop, begin, duration
        duration *= _GROWTH


def spliced(trajectory: Trajectory, since: float, brake: Trajectory) -> Trajectory:
    """The trajectory from the time `since` until the brake begins, and then the brake."""
    both = joined([from_zero(portion(trajectory, since, brake.times[0])), from_zero(brake)])
    return replace(both, times=both.times + since)


def _brake(trajectory: Trajectory, begin: float, duration: float) -> Trajectory:
    count = int(np.clip(np.ceil(duration / _GAP), _FEWEST, _MOST))
    gap, steps = round(duration / count, 6), np.arange(count + 1)
    ramp = max(count // 6, _FEWEST // 2)
    gain = -np.minimum(np.minimum(steps, count - steps) / ramp, 1) / ((count - ramp) * gap)
    rate = np.r_[1, 1 + gap * np.cumsum(gain[:-1] + gain[1:]) / 2]
    rate[-1] = 0  # Exactly, or a controller would reject it.
    covered = gap * (rate[:-1] + gap * (2 * gain[:-1] + gain[1:]) / 6)
    return resampled(trajectory, begin + gap * steps, begin + np.r_[0, covered.cumsum()], rate, gain)
