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

_SLOWING = 0.35  # of the tolerance
_SLOWEST = 0.125
_SETTLING = 0.3  # s, for a slower motion to take effect
_LONGEST_STEP = 0.05  # s between measurements that can be learned from
_TIMING = 0.005, 0.04  # s by which a measurement may lag: under PD control, and under position control


class Supervisor:
    """Watches how well the arm tracks its motions.

    Args:
        tolerances: How far a stiff joint may stray, and how far any may rest from a goal [rad].
        state_lag: How much older than its time a measurement may be [s].

    Attributes:
        allowed: How far each joint may stray [rad].
        pace: The fraction of the speed and acceleration at which the arm tracks well enough.
        deviation: The latest measured positions, less the planned ones.
    """

    def __init__(
        self, controller: ControllerProfile, cell: Workcell, tolerances: tuple[float, float], state_lag: float
    ) -> None:
        (tolerance, self._goal_tolerance), self._state_lag = tolerances, state_lag
        self._names, joints = cell.start.robot.joint_names, cell.space.arm.joints
        self._identification = Identification(controller, joints) if controller.stiffness else None
        stiffness = np.array(controller.stiffness or np.ones(len(joints)))
        # Softer joints stray more.
        self.allowed = tolerance * np.minimum(np.sqrt(stiffness.max() / stiffness), 2)
        self._last: tuple[float, Floats] | None = None
        self._held: object = None
        self._controller, self._learns_from = controller, -np.inf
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

    def doubtful_torques(self, q: Floats) -> Floats:
        """The torques that the load may yet turn out to take, or not to take, at these positions."""
        return self._identification.doubtful_torques(q) if self._identification else np.zeros(len(q))

    def assume_load(self, mass: float, since: float) -> None:
        """Carry this mass [kg] in the next command, and learn nothing from the time before `since`."""
        if self._identification:
            self._identification.assume_mass(mass)
            self._learns_from = since

    def forget_model(self, cell: Workcell) -> None:
        """Go back to the controller's profile. What a blocked or a pushed arm seemed to show is wrong."""
        if self._identification:
            self._identification, self._held = Identification(self._controller, cell.space.arm.joints), None
            self.carry(cell)

    def forget_time(self) -> None:
        """The next measurement is on another clock."""
        self._last, self._slowed_at, self._learns_from = None, -np.inf, -np.inf

    def begin(self) -> None:
        """A motion begins from rest. After one that was tracked well, it may be faster."""
        self.pace, self._tracked_well = min(self.pace * (1 + self._tracked_well), 1.0), True

    def learn(self, motion: Motion, now: float, measured: Floats) -> None:
        """Update the model with the (2, dof) positions and velocities that `motion` has led to."""
        last, self._last = self._last, (now, measured)
        if (
            self._identification
            and last
            and last[0] >= self._learns_from
            and 0.002 < now - last[0] < _LONGEST_STEP
        ):
            states = (
                np.stack([last[1], measured], axis=1),
                motion.intended(last[0], now),
                motion.setpoints(last[0], now),
            )
            self._identification.observe(now - last[0], *states)

    def check(self, motion: Motion, now: float, positions: Floats, uncertainty: float = 0.0) -> bool:
        """Return whether the `pace` has just been lowered. `now` may be off by the `uncertainty` [s].

        Raises:
            ControlFailed: A joint is farther from the plan than the tolerance.
        """
        q, v, _ = motion.intended(now)[:, 0]
        if doubt := self._state_lag + uncertainty:  # A lag that all joints share may be the stamp's.
            lag = min(max(float((q - positions) @ v / (v @ v + 1e-9)), -uncertainty), doubt)
            q, v, _ = motion.intended(now - lag)[:, 0]
        self.deviation = positions - q
        shares = (self.error - abs(v) * _TIMING[not self._identification]) / self.allowed
        if shares[j := int(shares.argmax())] > 1:
            self._tracked_well = False
            name, error, allowed = self._names[j], self.error[j], self.allowed[j]
            raise ControlFailed(
                f"{name} is {error:.3f} rad off the trajectory, where {allowed:.3f} is allowed"
            )
        if shares[j] < _SLOWING or now < self._slowed_at + _SETTLING or now > motion.arrival:
            return False
        self.pace, self._slowed_at, self._tracked_well = max(self.pace / 2, _SLOWEST), now, False
        return True

    @property
    def strays(self) -> bool:
        """Whether the arm is far enough from the plan to be slowed."""
        return bool((self.error >= _SLOWING * self.allowed).any())

    @property
    def is_on_plan(self) -> bool:
        """Whether the arm is as near the plan as it has to be at a goal."""
        return bool(self.error.max() <= self._goal_tolerance)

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
