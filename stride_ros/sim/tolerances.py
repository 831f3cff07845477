"""The controller's tolerances: Franka's configuration sets none, and a goal may."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats

_STOPPED = 0.01  # [rad/s]
_ERASE = -1.0


class JointTolerance(NamedTuple):
    """A positive value sets a tolerance, 0 keeps the default and -1 removes it."""

    name: str
    position: float = 0.0
    velocity: float = 0.0


class Tolerances(NamedTuple):
    """(2, dof) bounds on the errors of position and velocity, and how late the goal may be met [s]."""

    path: Floats
    goal: Floats
    goal_time: float


class ToleranceOverrides(NamedTuple):
    """The tolerances in a goal."""

    path: Sequence[JointTolerance] = ()
    goal: Sequence[JointTolerance] = ()
    goal_time: float = 0.0

    def applied(self, joints: Sequence[str]) -> Tolerances:
        """The tolerances in force. One unknown joint or illegal value discards every override."""
        path, goal = bounds = np.full((2, 2, len(joints)), inf)
        goal[1] = _STOPPED
        entries = (*self.path, *self.goal)
        numbers = (self.goal_time, *(value for entry in entries for value in entry[1:]))
        if any(entry.name not in joints for entry in entries) or any(_ERASE != n < 0 for n in numbers):
            return Tolerances(path, goal, inf)
        for rows, given in zip(bounds, (self.path, self.goal), strict=True):
            for entry in given:
                for row, value in zip(rows, entry[1:], strict=True):
                    if value:
                        row[joints.index(entry.name)] = value if value > 0 else inf
        return Tolerances(path, goal, self.goal_time if self.goal_time > 0 else inf)
