"""The joints of a simulated arm, and those of one under position control."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.robot.robot import Robot

STEP = 0.001
"""The control period [s]."""

_LAG = 0.01  # [s]
_ASLEEP = 1e-5  # [rad/s], and [rad/s] gained in a second


class SimulatedJoints:
    """The state of any simulated arm, and its own stop.

    Attributes:
        torque: What the joints' sensors would read.
        payload: The mass that it has picked up [kg].
        blocked: The index of a joint that something holds still.
    """

    def __init__(self, robot: Robot, position: Floats) -> None:
        self._limits, self._rest = robot.limits, np.zeros(len(position))
        self.position = position
        self.velocity: Floats = self._rest
        self.acceleration: Floats = self._rest
        self.torque: Floats = self._rest
        self.payload = 0.0
        self.blocked: int | None = None

    @property
    def still(self) -> bool:
        return bool(abs(self.velocity).max() < _ASLEEP and abs(self.acceleration).max() < _ASLEEP)

    def carry(self, mass: float) -> None:
        """Hold this mass at the tool [kg]."""
        self.payload = mass

    def brake(self) -> None:
        """Take one step of the robot's own stop: straight on, as hard as the limits allow."""
        seconds = max((abs(self.velocity) / self._limits.acceleration).max(), STEP)
        self._move(-self.velocity / seconds)
        self.position = self.position.clip(self._limits.lower, self._limits.upper)

    def _move(self, acceleration: Floats) -> None:
        self.acceleration = acceleration
        mean_velocity = self.velocity + acceleration * (STEP / 2)
        self.position = self.position + mean_velocity * STEP
        self.velocity = self.velocity + acceleration * STEP


class ServoArm(SimulatedJoints):
    """An arm whose own servos follow the controller's positions 10 ms behind, whatever the load."""

    def drive(self, command: Floats) -> None:
        """Take one step toward these positions."""
        velocity = (command - self.position) / _LAG
        if self.blocked is not None:
            velocity[self.blocked] = 0.0
        self._move((velocity - self.velocity) / STEP)
