"""What the optimiser in time aims at, and how that tightens after a trajectory has broken a limit."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from stride_ros.arrays import Floats
from stride_ros.trajectory.limits import FLANGE_SPEED, TORQUE, TORQUE_RATE, VELOCITY

_TORQUE_AIM, _TORQUE_EASING = 0.96, 0.97  # of the limits at first, and of the last aim
_JERK_EASING, _SPEED_EASING = 0.75, 0.98
_FIRMER, _FIRMEST = 8.0, 64.0
_PROMPT = 0.008  # s: a first gap that lets an arm which starts at a speed limit slow down in time


@dataclass
class Aims:
    """The first attempt is the quickest to optimise, and usually does.

    Attributes:
        rates: The (3, dof) velocities, accelerations and jerks to plan for.
        first_gap: The longest that the spline's first gap may be [s].
        firmness, torque: As in `SplineProblem`.
    """

    rates: Floats
    first_gap: float
    firmness: float = 1.0
    torque: float = inf

    def tighten(self, peaks: Floats) -> None:
        """Answer a broken limit or bound, given the highest of each kind of `limit_shares`."""
        if peaks[TORQUE] > 1:
            self.torque = min(_TORQUE_AIM, _TORQUE_EASING * self.torque)
        if peaks[TORQUE_RATE] > 1:
            self.rates[2] *= max(min(_JERK_EASING, 0.9 / peaks[TORQUE_RATE]), 0.4)
        if max(peaks[VELOCITY], peaks[FLANGE_SPEED]) > 1:
            self.rates[0] *= _SPEED_EASING
            self.first_gap = min(self.first_gap, _PROMPT)
        if max(peaks[TORQUE], peaks[TORQUE_RATE]) <= 1:
            self.firmness = min(_FIRMER * self.firmness, _FIRMEST)
