"""Compare the arm with the plan: learn from small errors, slow down for large ones, and brake for worse."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import ControlFailed
from stride_ros.execution.command import Motion
from stride_ros.execution.feedforward import ArmModel
from stride_ros.execution.identification import Identification
from stride_ros.robot.controller import ControllerProfile

_GOAL_TOLERANCE = 0.01  # rad
_SLOWING = 0.35  # of the tolerance
_SLOWEST = 0.125
_SETTLING = 0.3  # s, for a slower motion to take effect
_LONGEST_STEP = 0.05  # s between measurements that can be learned from
_TIMING = 0.005, 0.04  # s by which a measurement may lag: under PD control, and under position control


class Supervisor:
    """Watches how well the arm tracks its motions.

    Attributes:
        pace: The fraction of the speed and acceleration at which the arm tracks well enough.
        deviation: The latest measured positions, less the planned ones.
    """

    def __init__(self, controller: ControllerProfile, cell: Workcell, tolerance: float) -> None:
        self._names, joints = cell.start.robot.joint_names, cell.space.arm.joints
        self._identification = Identification(controller, joints) if controller.stiffness else None
        stiffness = np.array(controller.stiffness or np.ones(len(joints)))
        self._allowed = tolerance * np.minimum(
            np.sqrt(stiffness.max() / stiffness), 2
        )  # Soft joints stray more.
        self._last: tuple[float, Floats] | None = None
        self._held: object = None
        self._slowed_at, self._tracked_well = -np.inf, False
        self.pace, self.deviation = 1.0, np.zeros(len(joints))

    @property
    def error(self) -> Floats:
        return abs(self.deviation)

    @property
    def model(self) -> ArmModel | None:
        """What to shape setpoints with; None under position control."""
        return self._identification.use() if self._identification else None

    def model_has_changed(self, at_rest: bool) -> bool:
        """Whether the last `model` is now known to be off by enough to matter."""
        return bool(self._identification and self._identification.has_changed(at_rest))

    def carry(self, cell: Workcell) -> None:
        """Take note of what the arm holds."""
        if self._identification and cell.held != self._held:
            self._held, weight = cell.held, sum(item.weight for item in cell.held)
            self._identification.set_load(
                cell.space.arm.joints, _unit_load(cell, weight), bool(cell.held), weight
            )

    def begin(self) -> None:
        """A motion begins from rest. After one that was tracked well, it may be faster."""
        self.pace, self._tracked_well = min(self.pace * (1 + self._tracked_well), 1.0), True

    def learn(self, motion: Motion, now: float, measured: Floats) -> None:
        """Update the model with the (2, dof) positions and velocities that `motion` has led to."""
        last, self._last = self._last, (now, measured)
        if self._identification and last and 0.002 < now - last[0] < _LONGEST_STEP:
            states = (
                np.stack([last[1], measured], axis=1),
                motion.intended(last[0], now),
                motion.setpoints(last[0], now),
            )
            self._identification.observe(now - last[0], *states)

    def check(self, motion: Motion, now: float, positions: Floats) -> bool:
        """Return whether the `pace` has just been lowered.

        Raises:
            ControlFailed: A joint is farther from the plan than the tolerance.
        """
        q, v, _ = motion.intended(now)[:, 0]
        self.deviation = positions - q
        shares = (self.error - abs(v) * _TIMING[not self._identification]) / self._allowed
        if shares[j := int(shares.argmax())] > 1:
            self._tracked_well = False
            name, error, allowed = self._names[j], self.error[j], self._allowed[j]
            raise ControlFailed(
                f"{name} is {error:.3f} rad off the trajectory, where {allowed:.3f} is allowed"
            )
        if shares[j] < _SLOWING or now < self._slowed_at + _SETTLING or now > motion.arrival:
            return False
        self.pace, self._slowed_at, self._tracked_well = max(self.pace / 2, _SLOWEST), now, False
        return True

    def has_just_slowed(self, now: float) -> bool:
        return now == self._slowed_at

    @property
    def is_on_plan(self) -> bool:
        """Whether the arm is as near the plan as it has to be at a goal."""
        return bool(self.error.max() <= _GOAL_TOLERANCE)

    def check_arrival(self) -> None:
        """Raises `ControlFailed` unless the arm `is_on_plan`."""
        if not self.is_on_plan:
            raise ControlFailed(
                f"{self._names[self.error.argmax()]} rests {self.error.max():.3f} rad from the goal"
            )


def _unit_load(cell: Workcell, weight: float) -> Records:
    """The joint table of a massless arm with 1 kg where its load's weight is, or else at its tool."""
    joints, robot = cell.space.arm.joints.copy(), cell.start.robot
    if weight:
        joints["inertia"] = (joints["inertia"] - robot.posture(cell.start.others).inertias) / weight
    else:
        frame, placement = cell.mount(robot.tool_link)
        joints["inertia"] = 0
        joints["inertia"][frame - 1, :4] = 1, *placement[:3, 3]
    return joints
