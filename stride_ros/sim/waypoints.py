"""A trajectory as joint_trajectory_controller takes it: what it refuses, and how it joins the points."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from math import perm
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.formats.files.values import Vector
from stride_ros.sim.goals import GoalRejected
from stride_ros.trajectory.trajectory import Trajectory

_STILL = float(np.finfo(np.float32).eps)  # [rad/s]
_POWERS = np.arange(6.0)
_FALLING = np.array([[perm(power, order) for power in range(6)] for order in range(4)], float)
# By how many fields each end gives: from their values, at 0 and then at 1, to the coefficients.
_HERMITE = {
    n: np.linalg.inv(np.r_[(_FALLING * np.eye(4, 6))[:n], _FALLING[:n]][:, : 2 * n]) for n in (1, 2, 3)
}


class Point(NamedTuple):
    """A JointTrajectoryPoint. An empty field is one that is not given."""

    time: float
    positions: Vector
    velocities: Vector = ()
    accelerations: Vector = ()
    effort: Vector = ()


class Setpoint(NamedTuple):
    position: Floats
    velocity: Floats
    acceleration: Floats
    jerk: Floats
    effort: Floats


def holding(position: Floats) -> Setpoint:
    return Setpoint(position.copy(), *np.zeros((4, len(position))))


class Waypoints(NamedTuple):
    """A JointTrajectory as it came, right or wrong."""

    joint_names: Sequence[str]
    points: Sequence[Point]

    @classmethod
    def of(cls, trajectory: Trajectory) -> Waypoints:
        columns = trajectory.times, trajectory.positions, trajectory.velocities, trajectory.accelerations
        return cls(trajectory.joint_names, [Point(*row) for row in zip(*columns, strict=True)])

    def accepted(self, joints: Sequence[str], humble: bool) -> list[Point]:
        """The points in the order of `joints`. Like the controller, this lets NaN and any position pass.

        Raises:
            GoalRejected: The controller would reject them.
        """
        if sorted(self.joint_names) != sorted(joints):
            raise GoalRejected(f"the joints must be {', '.join(joints)}, in any order")
        if not self.points:
            raise GoalRejected("the trajectory has no points")
        for index, point in enumerate(self.points):
            for key, row in zip(Point._fields[1:], point[1:], strict=True):
                if len(row) != len(joints) and (len(row) or key == "positions"):
                    raise GoalRejected(f"point {index} has {len(row)} {key} for {len(joints)} joints")
            if humble and len(point.effort):
                raise GoalRejected(f"point {index} has efforts")
        if any(later.time <= earlier.time for earlier, later in pairwise(self.points)):
            raise GoalRejected("the points' times do not rise strictly")
        if not humble and any(abs(speed) > _STILL for speed in self.points[-1].velocities):
            raise GoalRejected("the last point's velocity is not zero")
        order = [self.joint_names.index(joint) for joint in joints]
        return [
            Point(point.time, *(np.take(row, order).astype(float) if len(row) else () for row in point[1:]))
            for point in self.points
        ]


class Spline:
    """Joins each two points by a line, a cubic or a quintic, by the fields that both of them have.

    Args:
        present: The arm's measured state. It leads to the first point, if that is still to come.
    """

    def __init__(self, points: Sequence[Point], present: Point) -> None:
        self.first_time, last = points[0].time, points[-1]
        self._points = [present, *points] if present.time < self.first_time else points
        self._times = [point.time for point in self._points]
        self.last_time, self._zero = last.time, np.zeros(len(last.positions))
        position, velocity, acceleration, effort = map(self._or_zero, last[1:])
        self.end = Setpoint(position, velocity, acceleration, self._zero, effort)
        self._index = -1
        self._table: Floats = np.empty(0)

    def sample(self, time: float) -> Setpoint:
        if time >= self.last_time:
            return self.end
        index = bisect_right(self._times, time) - 1
        if index != self._index:
            self._index, self._table = index, self._tabulate(*self._points[index : index + 2])
        begin, end = self._times[index : index + 2]
        return Setpoint(*(((time - begin) / (end - begin)) ** _POWERS).dot(self._table))

    def _tabulate(self, begin: Point, end: Point) -> Floats:
        """(5, 6, dof): each field of a `Setpoint` as a polynomial in the share of the segment passed."""
        given, span = 1, end.time - begin.time
        if len(begin.velocities) and len(end.velocities):
            given = 3 if len(begin.accelerations) and len(end.accelerations) else 2
        ends = [np.multiply(p[1:][order], span**order) for p in (begin, end) for order in range(given)]
        table = np.zeros((5, 6, len(self._zero)))
        table[0, : 2 * given] = _HERMITE[given] @ ends
        for order in range(1, 4):
            table[order, :-1] = table[order - 1, 1:] * _POWERS[1:, None] / span
        if len(begin.effort) and len(end.effort):
            table[4, :2] = begin.effort, np.subtract(end.effort, begin.effort)
        return table

    def _or_zero(self, row: Vector) -> Floats:
        return np.asarray(row) if len(row) else self._zero
