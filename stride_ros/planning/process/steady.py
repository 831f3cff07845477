"""Time a Cartesian path so that its link moves at a set speed, between a short ramp at either end."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import CertificationFailed, InvalidInput
from stride_ros.planning.cartesian import CartesianPath
from stride_ros.trajectory.certify import describe_shares
from stride_ros.trajectory.limits import limit_shares, slowdown
from stride_ros.trajectory.link_speed import link_speeds
from stride_ros.trajectory.quintics import Quintics
from stride_ros.trajectory.timing import spline_trajectory
from stride_ros.trajectory.trajectory import Trajectory, standing

SPEED_TOLERANCE = 0.02
"""The share by which the speed may differ from the set one, once under way."""

_SHORTEST_RAMP, _RAMP_KNOTS, _RAMP_SHARE = 0.06, 6, 0.93  # s; knots; of the acceleration limits
_SHORTEST_GAP, _GROWTH = 0.008, 1.3  # s between knots; from one gap to the next
_SLOW_RAMP = 0.12  # s more than the first ramp takes
_LONGEST = 1e5  # s
_TOO_SHARP = "the path turns too sharply there"


class SpeedNotHeld(CertificationFailed):
    """The link cannot keep its speed at `time`. `speed` is about the most that the limits allow, if known."""

    def __init__(self, text: str, time: float, speed: float | None = None) -> None:
        super().__init__(text, time)
        self.speed = speed


class SteadyTiming:
    """Times as much of a path as its link can cover at a speed [m/s].

    Attributes:
        failure: Why that is not all of it.
    """

    def __init__(self, path: CartesianPath, speed: float) -> None:
        self._path, self._speed, self.failure = path, speed, path.failure
        self._joints, self._names = path.cell.space.arm.joints, path.cell.start.robot.joint_names
        steps = np.diff(path.poses[: len(path.q), 3], axis=0)
        chords = np.linalg.norm(steps, axis=1)
        if (still := chords < 1e-6).any():
            steps, chords = steps[: still.argmax()], chords[: still.argmax()]
            self.failure = SpeedNotHeld("the link turns there without moving", 0.0)
        turns = np.pad((np.diff(steps / chords[:, None], axis=0) ** 2).sum(axis=1), 1)[: len(chords) + 1]
        if (sharp := turns > 1).any():  # Over 60° from one step to the next: no fit has rounded it.
            chords, turns = chords[: sharp.argmax()], np.append(turns[: sharp.argmax()], 0)
            self.failure = SpeedNotHeld(_TOO_SHARP, 0.0)
        # An arc is longer than its chord by a 24th of the square of its angle.
        self._along = np.concatenate([[0], (chords * (1 + (turns[1:] + turns[:-1]) / 48)).cumsum()])
        pushes = abs(np.diff(path.q[: len(self._along)], axis=0)) / (
            _RAMP_SHARE * self._joints["acceleration"]
        )
        self._ramps = 1.5 * speed * pushes.max(axis=1) / np.diff(self._along)  # s, to stop in each step
        self._lag = 0.0

    def timed(self) -> tuple[Trajectory, int]:
        """The certified trajectory, and how many poses it covers."""
        count, retreat = len(self._along), 1
        while count > 1:
            if self.failure:  # Stopping beside a singularity is slow, so end a little before it.
                count = 2 + int(np.flatnonzero(self._ramps[: count - 1] <= self._ramps[0] + _SLOW_RAMP)[-1])
            reached = self._along[count - 1]
            try:
                motion = self._within_limits(count)
                self._path.check(motion, self._path.poses[:count])
                return motion, count
            except CertificationFailed as failure:
                if retreat == 1 or not isinstance(failure, SpeedNotHeld):
                    self.failure = failure
                reached = reached / 2 if failure.time is None else self._speed * failure.time - self._lag
            count = min(int(self._along.searchsorted(reached)), count) - retreat
            retreat *= 2
        return standing(self._names, self._path.q[0]), 1

    def _within_limits(self, count: int) -> Trajectory:
        """The motion over the first poses, with ramps as short as the limits allow."""
        q, along, speed = self._path.q[:count], self._along[:count], self._speed
        needed = self._ramps[[0, count - 2]]
        ramps = np.maximum(needed, _SHORTEST_RAMP)
        if needed.max() < _SHORTEST_RAMP:  # A path of a few millimetres is over before it is under way.
            speed = min(speed, 0.9 * along[-1] / _SHORTEST_RAMP)
        self._lag = speed * ramps[0] / 2
        while speed * ramps.mean() < along[-1] < speed * _LONGEST:
            self._path.clock.enter("timing")
            motion, self._lag = self._motion(q, along, speed, ramps), speed * ramps[0] / 2
            curve, inner = motion.curve, np.searchsorted(motion.times, (ramps[0], motion.duration - ramps[1]))
            first, last = int(inner[0]), max(int(inner[1]) - 1, int(inner[0]))
            self._check_cruise(motion, curve, first, last, speed)
            ends = (0, first), (last, len(curve.bounds))
            factors = np.array([slowdown(self._shares(curve, *span)) for span in ends])
            if factors.max() <= 1:
                return motion
            ramps = ramps * np.where(factors > 1, np.clip(1.05 * factors, 1.1, 2), 1)
        if along[-1] >= speed * _LONGEST:
            raise InvalidInput(f"at {speed:g} m/s, the path would take over {_LONGEST:g} s")
        fastest = (
            self._joints["velocity"] * np.diff(along)[:, None] / (abs(np.diff(q, axis=0)) + 1e-12)
        ).min()
        allowed = 0.9 * min((speed * along[-1] / ramps.mean()) ** 0.5, fastest)
        raise SpeedNotHeld("the path is too short to reach it and stop again", 0.0, allowed)

    def _motion(self, q: Floats, along: Floats, speed: float, ramps: Floats) -> Trajectory:
        """The cubic spline in time through the path's points at that speed. The ramps' speeds are cubics."""
        from scipy.interpolate import CubicSpline, make_interp_spline

        duration = along[-1] / speed + ramps.mean()
        gap = max(float(np.median(np.diff(along))) / speed, _SHORTEST_GAP)
        early, late = (self._ramp_knots(ramp, gap, (duration - ramps.sum()) / 3) for ramp in ramps)
        between = duration - early[-1] - late[-1]
        middle = np.linspace(early[-1], duration - late[-1], max(round(between / gap), 1) + 1)
        times = np.concatenate([early[:-1], middle[int(between < 0.002) :], duration - late[-2::-1]]).round(9)
        up, down = np.minimum(times / ramps[0], 1), np.minimum((times[-1] - times) / ramps[1], 1)
        # The time lost against full speed, which after a whole ramp is half of it.
        lost_up, lost_down = (ramp * (u - u**3 + u**4 / 2) for ramp, u in zip(ramps, (up, down), strict=True))
        points = CubicSpline(along, q)(speed * (times - lost_up - ramps[1] / 2 + lost_down))
        points[[0, -1]] = q[[0, -1]]
        knots, rest = np.pad(times, 3, mode="edge"), [(order, np.zeros(q.shape[1])) for order in (1, 2)]
        used = np.delete(np.arange(len(times)), [1, -2])
        control = make_interp_spline(times[used], points[used], t=knots, bc_type=(rest, rest)).c
        control[:3], control[-3:] = q[0], q[-1]
        return spline_trajectory(self._names, knots, np.ascontiguousarray(control))

    @staticmethod
    def _ramp_knots(ramp: float, gap: float, room: float) -> Floats:
        """Times from an end: through the ramp, and then ever further apart, for up to `room` more."""
        growing = ramp / _RAMP_KNOTS * _GROWTH ** np.arange(64)
        later = growing[(growing < gap) & (growing.cumsum() < room)].cumsum()
        return np.concatenate([np.linspace(0, ramp, _RAMP_KNOTS + 1), ramp + later])

    def _check_cruise(self, motion: Trajectory, curve: Quintics, first: int, last: int, speed: float) -> None:
        """Raise `SpeedNotHeld` at the first of these segments that breaks a limit or misses the speed."""
        if first == last:
            return
        if not (shares := self._shares(curve, first, last)).max() <= 1:
            allowed = 0.95 * speed / slowdown(shares)
            while last - first > 1:
                middle = (first + last) // 2
                first, last = (
                    (first, middle) if self._shares(curve, first, middle).max() > 1 else (middle, last)
                )
            text = describe_shares(self._path.cell, self._shares(curve, first, last))
            raise SpeedNotHeld(text, float(curve.times[first]), allowed)
        shares = np.arange(4) / 4  # Each segment is a cubic.
        c, gaps = curve.coefficients[first:last, :, :4], np.diff(curve.times[first : last + 1])
        powers = shares[:, None] ** np.arange(4)
        q = (c @ powers.T).swapaxes(1, 2).reshape(-1, c.shape[1])
        v = (c[..., 1:] * (1, 2, 3) @ powers[:, :3].T / gaps[:, None, None]).swapaxes(1, 2).reshape(q.shape)
        speeds = link_speeds(self._joints, self._path.frame, self._path.link[3], q, v)
        if (off := abs(speeds / speed - 1) > 0.9 * SPEED_TOLERANCE).any():
            raise SpeedNotHeld(_TOO_SHARP, float(curve.times[first + off.argmax() // 4]))

    def _shares(self, curve: Quintics, first: int, last: int) -> Floats:
        part = Quintics(
            curve.times[first : last + 1], curve.coefficients[first:last], curve.bounds[first:last]
        )
        return limit_shares(self._joints, part)
