"""Find the setpoints that a controller reports in the trajectory that it was sent."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.execution.command import Motion
from stride_ros.execution.interface import Reference
from stride_ros.robot.robot import Robot

SAME_SETPOINT = 0.001
"""Setpoints that are closer than this count as the same [rad]."""
EXACT_SETPOINT = 2e-6
"""A setpoint this close to the expected one needs no search [rad]."""

_TELLING_SPEED = 0.002  # [rad/s] A slower setpoint does not tell the time.
_GRID = np.linspace(0, 1, 33)


class SetpointMatcher:
    """Times are those of the motion's command, which begins at 0."""

    def __init__(self, robot: Robot, motion: Motion) -> None:
        self._robot, self._motion = robot, motion

    def sample(self, times: Floats) -> Floats:
        """The (3, N, dof) setpoints at rising times of the trajectory."""
        return self._motion.setpoints(*(times + self._motion.command.start))

    def tells_time(self, reference: Reference, time: float, distance: float) -> bool:
        """Whether a setpoint can only be that of this time. Near the start, all are much the same."""
        position, velocity, _ = self.sample(np.array([time]))[:, 0]
        if (speed := abs(velocity).max()) < _TELLING_SPEED or distance > 0.001 * speed:
            return False
        if reference.v is not None:
            return bool(abs(reference.v - velocity).max() < 0.1 * speed)
        return bool(abs(position - self._motion.command.trajectory.positions[0]).max() > SAME_SETPOINT)

    def locate(
        self, reference: Reference, low: float, high: float, velocities: bool = False
    ) -> tuple[float, float]:
        """The time between `low` and `high` at which the trajectory is nearest a setpoint, and how near."""
        for _ in range(3):
            times = low + (high - low) * _GRID
            distances = self.distances(times, reference, velocities)
            best = int(distances.argmin())
            low, high = times[max(best - 1, 0)], times[min(best + 1, len(times) - 1)]
        return float(times[best]), float(distances[best])

    def distances(self, times: Floats, reference: Reference, velocities: bool) -> Floats:
        """How far a setpoint is from the trajectory's at each time, in the joint that differs most."""
        positions, rates, _ = states = self.sample(times)
        for joints, lead in reference.leads:
            states[..., joints] = self.sample(times + lead)[..., joints]
        distances = abs(positions - self._robot.nearest_turns(reference.q, positions))
        if velocities and reference.v is not None:
            distances = np.maximum(distances, 0.1 * abs(rates - reference.v))
        return np.asarray(distances.max(axis=1))

    def holds(self, reference: Reference) -> bool:
        """Whether a setpoint is on the trajectory at any time at all."""
        setpoints = self._motion.command.trajectory
        # Speed scaling leaves the reported velocities as they are.
        times = np.linspace(
            setpoints.times[0], setpoints.duration, min(16 * len(setpoints.times) + 256, 20_000)
        )
        near = times[self.distances(times, reference, velocities=True).argmin()]
        step = times[1] - times[0]
        return self.locate(reference, near - step, near + step, velocities=True)[1] < SAME_SETPOINT
