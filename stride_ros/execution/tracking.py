"""Predict the tracking error of an arm under PD effort control, and check that there is room for it.

With gravity compensated and no feedforward, the error e = desired - actual must itself supply the torque:
M ë + D ė + P e = M q̈ + C q̇, taken along the trajectory.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.execution.payload import Payload
from stride_ros.execution.settings import ExecutionSettings
from stride_ros.robot.dynamics import inverse_dynamics
from stride_ros.robot.kinematics import base_frame, forward, gather
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import WIDTH, lane, spread, stack
from stride_ros.trajectory import limits
from stride_ros.trajectory.certify import ROUNDING
from stride_ros.trajectory.quintics import Quintics
from stride_ros.trajectory.retiming import uniform_spline
from stride_ros.trajectory.sweep import TOUCHING, first_contact
from stride_ros.trajectory.trajectory import Trajectory

STEP = 0.01
"""Seconds between the samples of a prediction."""
SAFETY_FACTOR = 2.0
"""The model knows no friction and no rotor inertia, so there must be room for this many times its error."""

_AFTERWARDS = 0.4  # [s] Past the end, which covers the overshoot.
_CREEP = 0.02  # [rad/s] An error may move at this where a speed envelope has fallen to zero.
_BRAKING_FACTOR = 1.5  # Less, so that a motion which only just fits can still be braked.
_TORQUE_MARGIN = 0.05
_NEAR = 10  # samples
_SPEEDS, _TORQUES = [limits.VELOCITY, limits.FLANGE_SPEED], [limits.TORQUE, limits.TORQUE_RATE]


@dataclass(frozen=True, eq=False)
class TrackingPrediction:
    """How the arm is expected to deviate from a trajectory.

    Attributes:
        desired: (N, dof) positions at the (N,) `times`.
        errors: (2, N, dof) desired less actual positions, and their rates.
        rise: (N, dof) the arm's offset if it does not feel the payload's unconfirmed mass; or None.
        factor: How many times the errors there must be room for.
    """

    names: tuple[str, ...]
    times: Floats
    desired: Floats
    errors: Floats
    rise: Floats | None
    factor: float

    @classmethod
    def of(
        cls,
        joints: Records,
        settings: ExecutionSettings,
        payload: Payload,
        trajectory: Trajectory,
        after: TrackingPrediction | None = None,
    ) -> TrackingPrediction:
        """From rest, or for a brake from the errors that `after` has reached when it begins."""
        times = np.arange(trajectory.times[0], trajectory.duration + _AFTERWARDS, STEP)
        q, v = (np.ascontiguousarray(trajectory.sample(times, order)) for order in range(2))
        errors = np.zeros((2, *q.shape))
        if after:
            errors[:, 0] = after.errors[:, round((times[0] - after.times[0]) / STEP)]
        if settings.stiffness:
            _integrate(joints, np.array([settings.stiffness, settings.damping], float), q, v, errors)
        rise = payload.unconfirmed * payload.sag(q) if payload.unconfirmed else None
        return cls(
            trajectory.joint_names, times, q, errors, rise, _BRAKING_FACTOR if after else SAFETY_FACTOR
        )

    @cached_property
    def bound(self) -> Floats:
        """The largest deviation of each joint that the prediction explains."""
        rise = 0 if self.rise is None else abs(self.rise).max(axis=0)
        return np.asarray(SAFETY_FACTOR * abs(self.errors[0]).max(axis=0) + rise)

    def error_near(self, time: float) -> Floats:
        """Each joint's largest predicted deviation within 0.1 s of a time."""
        sample = self._sample_at(time)
        near = slice(max(sample - _NEAR, 0), sample + _NEAR)
        rise = 0 if self.rise is None else abs(self.rise[sample])
        return np.asarray(abs(self.errors[0, near]).max(axis=0) + rise)

    def check_contact(self, cell: Workcell, since: float = 0.0) -> None:
        """Raises `CertificationFailed` if the arm would touch: with its error, more, or as much reversed."""
        for risen in (False,) if self.rise is None else (False, True):
            for share in self.factor, self.factor / 2, -self.factor / 2:
                self._check_curve(cell, share, self._sample_at(since), risen, "tracking error")

    def check_static_contact(self, cell: Workcell) -> None:
        """Raises `CertificationFailed` for a contact that no slowing would avoid."""
        self._check_curve(cell, 0, 0, False, "the trajectory")
        if self.rise is not None:
            self._check_curve(cell, 0, 0, True, "if the arm does not feel its load, compensating for that")

    def check_limits(self, cell: Workcell) -> None:
        """Raises `CertificationFailed` if the arm would overshoot a limit on its measured motion."""
        joints, curve = cell.space.arm.joints.copy(), self._curve(self.factor)
        low, high = self.desired.min(axis=0), self.desired.max(axis=0)
        strip = (joints["envelope_offset"] + _CREEP) ** 2 / joints["envelope_gain"]
        joints["envelope_lower"] = np.minimum(joints["envelope_lower"], low - strip)
        joints["envelope_upper"] = np.maximum(joints["envelope_upper"], high + strip)
        outside = (curve.bounds[..., 0] < np.minimum(joints["lower"], low - ROUNDING / 2)) | (
            curve.bounds[..., 1] > np.maximum(joints["upper"], high + ROUNDING / 2)
        )
        if outside.any():
            segment, joint = np.argwhere(outside)[0]
            time = self.times[0] + segment * STEP
            raise CertificationFailed(f"{self.names[joint]} would overshoot its range", time)
        self._check_shares(joints, curve, _SPEEDS, 1)
        # A multiple of the error is no motion that torques produce, so torques get a margin instead.
        self._check_shares(joints, self._curve(1), _TORQUES, 1 - _TORQUE_MARGIN * (self.factor - 1))

    def _check_curve(self, cell: Workcell, share: float, first: int, risen: bool, cause: str) -> None:
        time, part, other = first_contact(cell.space, self._curve(share, first, risen), TOUCHING)
        if time >= 0:
            pair, time = cell.pair_names(part, other), time + self.times[first] + STEP
            raise CertificationFailed(
                f"{cause} could bring {pair[0]} against {pair[1]} at {time:.3f} s", time, pair
            )

    def _check_shares(self, joints: Records, curve: Quintics, kinds: list[int], most: float) -> None:
        def shares(begin: int, end: int) -> Floats:
            part = Quintics(
                curve.times[begin : end + 1], curve.coefficients[begin:end], curve.bounds[begin:end]
            )
            return np.asarray(limits.limit_shares(joints, part)[kinds].max(axis=1))

        begin, end = 0, len(curve.bounds)
        if (found := shares(begin, end)).max() <= most:
            return
        while end - begin > 1:
            middle = (begin + end) // 2
            begin, end = (middle, end) if shares(begin, middle).max() <= most else (begin, middle)
        kind = limits.KINDS[kinds[found.argmax()]]
        raise CertificationFailed(f"the arm would overshoot its {kind} limit", self.times[0] + begin * STEP)

    def _sample_at(self, time: float) -> int:
        return min(max(int((time - self.times[0]) / STEP), 0), len(self.times) - 2)

    def _curve(self, share: float, first: int = 0, risen: bool = False) -> Quintics:
        """The arm's motion from a sample on. Two segments that would leap up from rest are left out."""
        positions = self.desired - share * self.errors[0]
        if risen and self.rise is not None:
            positions += self.rise
        times, *rows = uniform_spline(positions[first:], STEP)
        return Trajectory(self.names, times[2:], *(row[2:] for row in rows)).curve


@inner
def _solve(matrix: Floats, vector: Floats) -> None:
    """Gauss's elimination, in place. The matrix is positive definite, so it needs no pivots."""
    for i in range(len(vector)):
        for k in range(len(vector)):
            if k != i:
                ratio = matrix[k, i] / matrix[i, i]
                vector[k] -= ratio * vector[i]
                for j in range(i, len(vector)):
                    matrix[k, j] -= ratio * matrix[i, j]
    for i in range(len(vector)):
        vector[i] /= matrix[i, i]


@kernel
def _integrate(joints: Records, gains: Floats, q: Floats, v: Floats, errors: Floats) -> None:
    """Fill in `errors` from their first row, by the trapezoidal rule, which a light wrist cannot upset."""
    dof, zero = len(joints), spread(0.0)
    angles, speeds, pushes, rest = stack(zero, dof), stack(zero, dof), stack(zero, dof), stack(zero, dof)
    frames, needed, mass = stack(base_frame(), dof + 1), stack(zero, dof), np.empty((WIDTH, dof, dof))
    column, change = stack(zero, dof), np.empty(dof)
    middles = (q[1:] + q[:-1]) / 2, (v[1:] + v[:-1]) / 2, (v[1:] - v[:-1]) / STEP
    for first in range(0, len(q) - 1, WIDTH):
        gather(middles[0], first, angles)
        gather(middles[1], first, speeds)
        gather(middles[2], first, pushes)
        forward(joints, angles, frames)
        inverse_dynamics(joints, frames, speeds, pushes, 0.0, needed)
        for j in range(dof):
            for i in range(dof):
                rest[i], pushes[i] = zero, spread(1.0 if i == j else 0.0)
            inverse_dynamics(joints, frames, rest, pushes, 0.0, column)
            for i in range(dof):
                for k in range(WIDTH):
                    mass[k, i, j] = lane(column[i], k)
        for k in range(min(WIDTH, len(q) - 1 - first)):
            n = first + k
            for j in range(dof):
                error, rate = errors[0, n, j], errors[1, n, j]
                change[j] = STEP * (
                    lane(needed[j], k) - gains[0, j] * (error + STEP / 2 * rate) - gains[1, j] * rate
                )
                mass[k, j, j] += STEP / 2 * gains[1, j] + STEP**2 / 4 * gains[0, j]
            _solve(mass[k], change)
            for j in range(dof):
                errors[1, n + 1, j] = errors[1, n, j] + change[j]
                errors[0, n + 1, j] = errors[0, n, j] + STEP * (errors[1, n, j] + change[j] / 2)
