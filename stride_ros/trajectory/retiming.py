"""Retime a trajectory along its path, or make a smooth one from any planner's timed waypoints."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import legendre

from stride_ros.arrays import Floats, Records
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.trajectory.limits import limit_shares
from stride_ros.trajectory.trajectory import Trajectory

LONGEST = 600.0
"""No trajectory is slowed past this [s]."""

_NODES, _WEIGHTS = legendre.leggauss(5)
_MAX_KNOTS = 20_000


@dataclass(frozen=True, eq=False)
class TimedWaypoints:
    """Waypoints from any planner: (N,) times from 0, and (N, dof) rows. The derivatives may be absent."""

    joint_names: tuple[str, ...]
    times: Floats
    positions: Floats
    velocities: Floats | None = None
    accelerations: Floats | None = None

    @classmethod
    def of(cls, trajectory: Trajectory) -> TimedWaypoints:
        """A trajectory's points."""
        rows = trajectory.positions, trajectory.velocities, trajectory.accelerations
        return cls(trajectory.joint_names, trajectory.times - trajectory.times[0], *rows)

    @classmethod
    def ordered(
        cls,
        wanted: tuple[str, ...],
        names: Sequence[str],
        times: Sequence[float],
        *columns: Sequence[Sequence[float]],
    ) -> TimedWaypoints:
        """Check a message's positions, velocities and accelerations, and put its joints in order."""
        if sorted(names) != sorted(wanted):
            given = ", ".join(names) or "none"
            raise InvalidInput(f"a trajectory must name each of {', '.join(wanted)} once, not {given}")
        clock = values.array(times, "time_from_start")
        if not len(clock) or clock[0] < 0 or (np.diff(clock) <= 0).any() or clock[-1] > LONGEST:
            raise InvalidInput(f"a trajectory needs points whose times rise, between 0 and {LONGEST:g} s")
        order, rows = [list(names).index(name) for name in wanted], []
        for key, column in zip(("positions", "velocities", "accelerations"), columns, strict=False):
            lengths = set(map(len, column))
            if lengths - {len(names)} - ({0} if key != "positions" else set()):
                raise InvalidInput(f"each point needs {len(names)} {key}")
            if 0 in lengths:
                break
            rows.append(values.array(column, key)[:, order].copy())
            if abs(rows[-1]).max() > 1e5:
                raise InvalidInput(f"the {key} reach {abs(rows[-1]).max():g}")
        return cls(wanted, clock - clock[0], *rows)

    def as_given(self) -> Trajectory | None:
        """The controller's quintics, if the points define them and both ends are at rest."""
        if self.velocities is None or self.accelerations is None:
            return None
        rates = np.array([self.velocities, self.accelerations])
        if abs(rates[:, [0, -1]]).max() > 1e-6 or (np.diff(self.times) < 0.001 - 1e-12).any():
            return None
        rates[:, [0, -1]] = 0
        return Trajectory(self.joint_names, self.times, self.positions, *rates)

    def stopping(self) -> Trajectory:
        """Exactly the straight lines between the points, with a stop at each."""
        times, rest = np.r_[0, np.maximum(np.diff(self.times), 0.002).cumsum()], 0 * self.positions
        return Trajectory(self.joint_names, times, self.positions, rest, rest)

    def smoothed(self, step: float) -> Trajectory:
        """The same motion from rest to rest, averaged over the time in which a joint goes `step` [rad]."""
        from scipy.interpolate import CubicHermiteSpline, make_interp_spline  # It takes 0.3 s.

        if self.velocities is None:
            curve = make_interp_spline(self.times, self.positions, k=1)
        else:
            curve = CubicHermiteSpline(self.times, self.positions, self.velocities)
        duration = self.times[-1]
        speed = abs(curve(np.linspace(0, duration, 4 * len(self.times) + 1), 1)).max()
        count = int(np.clip(np.ceil(speed * duration / step), 4, _MAX_KNOTS))
        control = curve(np.linspace(0, duration, count + 1))
        control[[0, -1]] = self.positions[[0, -1]]
        return Trajectory(self.joint_names, *uniform_spline(control, max(round(duration / count, 6), 0.002)))


def uniform_spline(control: Floats, gap: float) -> tuple[Floats, Floats, Floats, Floats]:
    """The knots of the cubic B-spline on control points `gap` seconds apart, with each end tripled."""
    padded = np.pad(control, ((2, 2), (0, 0)), mode="edge")
    bend = np.diff(padded, 2, axis=0)
    times = gap * np.arange(len(bend))
    return times, padded[1:-1] + bend / 6, (padded[2:] - padded[:-2]) / (2 * gap), bend / gap**2


def resampled(
    trajectory: Trajectory, times: Floats, at: Floats, rate: Floats | float = 1.0, gain: Floats | float = 0.0
) -> Trajectory:
    """Pass the instants `at` at new `times`, with the time scale `rate` and its derivative `gain`."""
    q, v, a = (trajectory.sample(at, order) for order in range(3))
    rates, gains = np.reshape(rate, (-1, 1)), np.reshape(gain, (-1, 1))
    return Trajectory(trajectory.joint_names, times, q, v * rates, a * rates**2 + v * gains)


def portion(trajectory: Trajectory, begin: float, end: float) -> Trajectory:
    """The same curve between two times, on the same clock."""
    times = trajectory.times
    at = np.r_[begin, times[(times > begin + 1e-4) & (times < end - 1e-4)], [end] * bool(end > begin + 1e-4)]
    return resampled(trajectory, at, at)


def from_zero(trajectory: Trajectory) -> Trajectory:
    """The same motion, on a clock that starts at its first point."""
    return replace(trajectory, times=trajectory.times - trajectory.times[0])


def stretched(trajectory: Trajectory, factor: float) -> Trajectory:
    """The same path, taking `factor` times as long."""
    times, v, a = trajectory.times * factor, trajectory.velocities / factor, trajectory.accelerations
    return Trajectory(trajectory.joint_names, times, trajectory.positions, v, a / factor**2)


def within_limits(joints: Records, trajectory: Trajectory) -> Trajectory | None:
    """The trajectory, slowed evenly if it must be; None if no slowing will do."""
    for _ in range(24):
        shares = limit_shares(joints, trajectory.curve).max(axis=1)
        if shares.max() <= 1:
            return trajectory
        velocity, acceleration, jerk, torque, torque_rate, flange = shares.tolist()
        # Gravity's part of the torque does not shrink, so this may take several rounds.
        factor = 1.002 * max(velocity, acceleration**0.5, jerk ** (1 / 3), torque_rate ** (1 / 3), flange)
        factor = max(factor, 1.02 * torque**0.5 if torque > 1 else 1, 1.02 if torque_rate > 1 else 1)
        if not factor * trajectory.duration < LONGEST:
            break
        trajectory = stretched(trajectory, factor)
    return None


def eased(trajectory: Trajectory, place: float, width: float, factor: float) -> Trajectory:
    """Slow down by `factor` at the time `place`, and ever less over `width` seconds to either side."""

    def pace(instants: Floats) -> tuple[Floats, Floats]:
        away = (instants - place) / width
        bump = np.log(factor) * np.exp(-(away**2))
        return np.exp(bump), -2 / width * away * bump

    return _paced(trajectory, pace, width / 4)


def slowing(trajectory: Trajectory, ramp: float, factor: float) -> Trajectory:
    """Leave the first point as before, and slow down by `factor` over the first `ramp` seconds."""

    def pace(instants: Floats) -> tuple[Floats, Floats]:
        u, most = np.minimum(instants / ramp, 1), np.log(factor)
        return np.exp(most * u * u * (3 - 2 * u)), most * 6 * u * (1 - u) / ramp

    return _paced(trajectory, pace, ramp / 4)


def _paced(trajectory: Trajectory, pace: Callable[[Floats], tuple[Floats, Floats]], gap: float) -> Trajectory:
    """The same path. `pace` gives the new seconds for each of its own, and the slope of their logarithm."""
    times = trajectory.times
    cuts = np.r_[0, np.ceil(np.diff(times) / gap).cumsum()]
    at = np.interp(np.arange(cuts[-1] + 1), cuts, times)
    halves = np.diff(at)[:, None] / 2
    gaps = (pace(at[:-1, None] + halves * (_NODES + 1))[0] * _WEIGHTS * halves).sum(axis=1)
    slowness, slope = pace(at)
    return resampled(trajectory, np.r_[0, gaps.cumsum()], at, 1 / slowness, -slope / slowness**2)
