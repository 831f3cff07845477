"""Predict how far an arm under PD effort control strays from a trajectory, and whether there is room.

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
from stride_ros.execution.rules import Rules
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
"""Seconds between the samples of a forecast."""
DOUBT = 2.0
"""The model knows no friction and no rotor inertia, so there must be room for this many times its error."""

_AFTERWARDS = 0.4  # s past the end, which covers the overshoot
_CREEP = 0.02  # rad/s that an error may move at where a speed envelope has fallen to zero
_BRAKING_DOUBT = 1.5  # Less, so that a motion which only just fits can still be braked.
_TORQUE_MARGIN = 0.05
_SPEEDS, _TORQUES = [limits.VELOCITY, limits.FLANGE_SPEED], [limits.TORQUE, limits.TORQUE_RATE]


@dataclass(frozen=True, eq=False)
class Forecast:
    """(N, dof) desired positions at (N,) times, and (2, N, dof) errors and their rates."""

    names: tuple[str, ...]
    times: Floats
    desired: Floats
    errors: Floats
    doubt: float

    @classmethod
    def of(
        cls, joints: Records, rules: Rules, trajectory: Trajectory, after: Forecast | None = None
    ) -> Forecast:
        """From rest, or for a brake from the errors that `after` has reached when it begins."""
        times = np.arange(trajectory.times[0], trajectory.duration + _AFTERWARDS, STEP)
        q, v = (np.ascontiguousarray(trajectory.sample(times, order)) for order in range(2))
        errors = np.zeros((2, *q.shape))
        if after:
            errors[:, 0] = after.errors[:, round((times[0] - after.times[0]) / STEP)]
        if rules.stiffness:
            _integrate(joints, np.array([rules.stiffness, rules.damping], float), q, v, errors)
        return cls(trajectory.joint_names, times, q, errors, _BRAKING_DOUBT if after else DOUBT)

    @cached_property
    def largest(self) -> Floats:
        """Each joint's largest error."""
        return np.asarray(abs(self.errors[0]).max(axis=0))

    def contact(self, cell: Workcell, since: float = 0.0) -> CertificationFailed | None:
        """Where the arm would touch something: with its error, with more, or with as much the other way."""
        for share in self.doubt, self.doubt / 2, -self.doubt / 2:
            first = min(max(int((since - self.times[0]) / STEP), 0), len(self.times) - 2)
            time, part, other = first_contact(cell.space, self._curve(share, first), TOUCHING)
            if time >= 0:
                one, two = cell.pair_names(part, other)
                time += self.times[first] + STEP
                return CertificationFailed(
                    f"tracking error could bring {one} against {two} at {time:.3f} s", time
                )
        return None

    def excess(self, cell: Workcell) -> CertificationFailed | None:
        """Where the arm would overshoot one of the limits that it enforces on its measured motion."""
        joints, curve = cell.space.arm.joints.copy(), self._curve(self.doubt)
        low, high = self.desired.min(axis=0), self.desired.max(axis=0)
        strip = (joints["envelope_offset"] + _CREEP) ** 2 / joints["envelope_gain"]
        joints["envelope_lower"] = np.minimum(joints["envelope_lower"], low - strip)
        joints["envelope_upper"] = np.maximum(joints["envelope_upper"], high + strip)
        outside = (curve.bounds[..., 0] < np.minimum(joints["lower"], low - ROUNDING / 2)) | (
            curve.bounds[..., 1] > np.maximum(joints["upper"], high + ROUNDING / 2)
        )
        if outside.any():
            segment, joint = np.argwhere(outside)[0]
            return CertificationFailed(
                f"{self.names[joint]} would overshoot its range", self.times[0] + segment * STEP
            )
        # A multiple of the error is no motion that torques produce, so for those the doubt is a margin.
        most = 1 - _TORQUE_MARGIN * (self.doubt - 1)
        return self._breach(joints, curve, _SPEEDS, 1) or self._breach(joints, self._curve(1), _TORQUES, most)

    def _breach(
        self, joints: Records, curve: Quintics, kinds: list[int], most: float
    ) -> CertificationFailed | None:
        def shares(begin: int, end: int) -> Floats:
            part = Quintics(
                curve.times[begin : end + 1], curve.coefficients[begin:end], curve.bounds[begin:end]
            )
            return np.asarray(limits.limit_shares(joints, part)[kinds].max(axis=1))

        begin, end = 0, len(curve.bounds)
        if (found := shares(begin, end)).max() <= most:
            return None
        while end - begin > 1:
            middle = (begin + end) // 2
            begin, end = (middle, end) if shares(begin, middle).max() <= most else (begin, middle)
        kind = limits.KINDS[kinds[found.argmax()]]
        return CertificationFailed(f"the arm would overshoot its {kind} limit", self.times[0] + begin * STEP)

    def _curve(self, share: float, first: int = 0) -> Quintics:
        """The arm's motion from a sample on. Two segments that would leap up from rest are left out."""
        times, *rows = uniform_spline(self.desired[first:] - share * self.errors[0, first:], STEP)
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
