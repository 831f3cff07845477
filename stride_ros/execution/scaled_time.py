"""The time of a controller that runs trajectories slower than the clock, as UR's does."""

from __future__ import annotations

from dataclasses import dataclass

SLOWEST = 0.1
"""The pace below which a controller counts as paused."""

_SMOOTHING = 0.03  # [s] Of the measured pace.
_CLOCK_DRIFT = 1.02  # The most by which a pace may exceed 1.


@dataclass
class ScaledTime:
    """Where in a trajectory such a controller is, as of the last setpoint that showed it.

    Attributes:
        stamp: Of that setpoint, on the controller's clock.
        time: Its time in the trajectory [s].
        pace: The trajectory's seconds in one of the clock's, from 0 to 1.
        lead: By how much the controller has lately run faster than the clock [s].
    """

    stamp: float
    time: float
    pace: float = 1.0
    lead: float = 0.0

    def at(self, stamp: float) -> float:
        return self.time + self.pace * (stamp - self.stamp)

    def window(self, stamp: float, margin: float) -> tuple[float, float]:
        """The times that it can have reached by `stamp`. Running too fast uses up the `margin` [s]."""
        latest = self.time + stamp - self.stamp + margin - self.lead
        return max(self.time - margin, 0.0), max(latest, 0.0)

    def advance(self, stamp: float, time: float, reported_pace: float) -> None:
        """Take note of a setpoint. A `reported_pace` of 1 may mean that the controller does not tell."""
        elapsed, progress = stamp - self.stamp, time - self.time
        if reported_pace != 1:
            self.pace = reported_pace
        elif elapsed > 0:
            self.pace += (progress - self.pace * elapsed) / max(elapsed, _SMOOTHING)
        self.pace, self.lead = (
            min(max(self.pace, 0.0), 1.0),
            max(self.lead + progress - _CLOCK_DRIFT * elapsed, 0),
        )
        self.stamp, self.time = stamp, time
