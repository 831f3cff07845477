"""Estimate the controller's gains, the joints' friction and an unknown load while the arm moves.

A Kalman filter compares the torque that the controller must have given with the torque that the measured
motion took. Its regressors come from the plan, so that noise in the measurements cannot bias it.
"""

from __future__ import annotations

from dataclasses import astuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.execution.feedforward import (
    DAMPING,
    FRICTION,
    ROTOR_INERTIA,
    STIFFNESS,
    VISCOSITY,
    ArmModel,
    friction_sign,
)
from stride_ros.robot.controller import ControllerProfile
from stride_ros.robot.dynamics import GRAVITY, joint_torques
from stride_ros.simd.jit import kernel

# For each row of the parameters: the prior's standard deviation, and the range of the estimate, as factors.
_DEVIATION = np.array([0.12, 0.12, 0.4, 0.6, 1.0])[:, None]
_LEAST, _MOST = np.array([0.7, 0.7, 0.2, 0.0, 0.0])[:, None], np.array([1.4, 1.4, 2.0, 2.2, 3.0])[:, None]
_SHARED = 0.5  # The part of the gains' variance that is common to all of them.
_MEMORY = 20.0  # s over which the doubt grows back
_UNKNOWN_LOAD, _HEAVIEST = (0.3, 1.0), 3.0  # kg: the doubt with an empty hand and with a full one; the bound
_NOTABLE, _NOTABLE_MASS = 0.2, 0.04  # prior deviations, and kg, by which a change is worth a new command
_POSITION_NOISE = 0.0002  # rad
_TIMING_NOISE = 0.0004  # s
_TORQUE_LAG = 0.001  # s
_MODEL_ERROR = 0.04  # of the torque
_STICKING = 0.03  # rad/s, below which friction may have any value
_JUMP, _OUTLIER = 2.5, 5.0  # standard deviations
_TELLING = 1.0  # N m/kg, below which a joint hardly feels a load


class Identification:
    """Keeps the model of an arm under PD control up to date."""

    def __init__(self, controller: ControllerProfile, joints: Records) -> None:
        nominal = np.array(astuple(controller))
        deviation, gains = np.r_[(_DEVIATION * nominal).ravel(), 0.0], 2 * len(joints)
        self._prior = np.diag(deviation**2)
        self._prior[:gains, :gains] *= 1 - _SHARED
        self._prior[:gains, :gains] += _SHARED * np.outer(deviation[:gains], deviation[:gains])
        self._estimate, self._covariance = np.r_[nominal.ravel(), 0.0], self._prior.copy()
        self._range = np.c_[np.array([_LEAST * nominal, _MOST * nominal]).reshape(2, -1), [0.0, 0.0]]
        self._notable = np.r_[_NOTABLE * deviation[:-1] + 1e-12, _NOTABLE_MASS]
        self._joints, self._load, self._used = joints, joints, self._estimate.copy()

    def use(self) -> ArmModel:
        """The present model, from which `has_changed` then counts."""
        self._used = self._estimate.copy()
        parameters, covariance = self._used[:-1].reshape(-1, len(self._joints)), self._covariance[:-1, :-1]
        return ArmModel(self._joints, self._load, parameters, float(self._used[-1]), covariance.copy())

    def has_changed(self, at_rest: bool) -> bool:
        """Whether the estimate has moved by enough to matter. At rest, only the load does."""
        changed = abs(self._estimate - self._used) > self._notable
        return bool(changed[-1] if at_rest else changed.any())

    def set_load(self, joints: Records, load: Records, holding: bool, weight: float) -> None:
        """Start again on the load: `weight` kg are declared, which the arm may have been told of or not."""
        self._joints, self._load = joints, load
        self._range[1, -1] = max(1.5 * weight, _HEAVIEST)
        self._covariance[-1] = self._covariance[:, -1] = 0
        doubt = max(weight, _UNKNOWN_LOAD[holding], self._estimate[-1])
        self._covariance[-1, -1] = self._prior[-1, -1] = doubt**2

    def doubtful_torques(self, q: Floats) -> Floats:
        """One standard deviation of the torques that the load's weight takes at these positions."""
        rest = np.zeros((1, len(q)))
        weights = joint_torques(self._load, np.array([q]), rest, rest, GRAVITY)[0]
        return np.asarray(abs(weights) * self._covariance[-1, -1] ** 0.5)

    def assume_mass(self, mass: float) -> None:
        """Start again on the load, from this estimate [kg]."""
        self._estimate[-1], self._range[1, -1] = mass, max(1.5 * mass, self._range[1, -1])
        self._covariance[-1] = self._covariance[:, -1] = 0
        self._covariance[-1, -1] = max(self._prior[-1, -1], mass**2)

    def observe(self, step: float, measured: Floats, planned: Floats, commanded: Floats) -> None:
        """Learn from one interval of `step` seconds.

        Args:
            measured: (2, 2, dof) the positions and the velocities, at the interval's two ends.
            planned, commanded: (3, 2, dof) states at the same two times.
        """
        arrays = self._estimate, self._covariance, self._prior, self._range
        _update(self._joints, self._load, *arrays, step, measured, planned, commanded)


@kernel
def _update(
    joints: Records,
    load: Records,
    estimate: Floats,
    covariance: Floats,
    prior: Floats,
    bounds: Floats,
    step: float,
    measured: Floats,
    planned: Floats,
    commanded: Floats,
) -> None:
    dof, size = len(joints), len(estimate)
    q, v, a, rest = np.empty((1, dof)), np.empty((1, dof)), np.empty((1, dof)), np.zeros((1, dof))
    for j in range(dof):
        a[0, j], v[0, j] = (
            (measured[1, 1, j] - measured[1, 0, j]) / step,
            (measured[1, 0, j] + measured[1, 1, j]) / 2,
        )
        q[0, j] = (measured[0, 0, j] + measured[0, 1, j]) / 2 - a[0, j] * step * step / 12
    torque, weight = joint_torques(joints, q, v, a, 0.0)[0], joint_torques(load, q, rest, rest, GRAVITY)[0]
    for i in range(size):
        for k in range(size):
            covariance[i, k] += (prior[i, k] - covariance[i, k]) * step / _MEMORY
    seen, expected, spread = np.empty(6), np.empty(6), np.empty(size)
    for j in range(dof):
        # Means over the interval. Each parameter times its `seen`, summed, is the rigid bodies' torque.
        setpoint = (commanded[0, 0, j] + commanded[0, 1, j]) / 2 - (
            commanded[1, 1, j] - commanded[1, 0, j]
        ) * step / 12
        plan = (planned[0, 0, j] + planned[0, 1, j]) / 2 - (planned[1, 1, j] - planned[1, 0, j]) * step / 12
        setpoint_rate, plan_rate = (
            (commanded[0, 1, j] - commanded[0, 0, j]) / step,
            (planned[0, 1, j] - planned[0, 0, j]) / step,
        )
        sliding = min(abs(measured[1, 0, j]), abs(measured[1, 1, j])) > _STICKING
        sliding &= measured[1, 0, j] * measured[1, 1, j] > 0
        seen[STIFFNESS], expected[STIFFNESS] = setpoint - q[0, j], setpoint - plan
        seen[DAMPING], expected[DAMPING] = setpoint_rate - v[0, j], setpoint_rate - plan_rate
        seen[ROTOR_INERTIA], expected[ROTOR_INERTIA] = -a[0, j], (planned[1, 0, j] - planned[1, 1, j]) / step
        seen[FRICTION] = -friction_sign(v[0, j])
        expected[FRICTION] = seen[FRICTION] * sliding
        seen[VISCOSITY], expected[VISCOSITY] = -v[0, j], -plan_rate
        seen[5] = expected[5] = -weight[j]
        places = j, dof + j, 2 * dof + j, 3 * dof + j, 4 * dof + j, size - 1
        noise = (estimate[j] * (_POSITION_NOISE + _TIMING_NOISE * abs(v[0, j]))) ** 2 + (
            _MODEL_ERROR * torque[j]
        ) ** 2
        rise = estimate[dof + j] * (
            commanded[1, 1, j] - planned[1, 1, j] - commanded[1, 0, j] + planned[1, 0, j]
        )
        noise += (_TORQUE_LAG * (rise / step + estimate[j] * expected[DAMPING])) ** 2
        noise, surprise = noise + (0.0 if sliding else bounds[1, places[FRICTION]] ** 2), torque[j]
        for k in range(6):
            surprise -= estimate[places[k]] * seen[k]
        if (
            prior[-1, -1] > _UNKNOWN_LOAD[0] ** 2
            and surprise**2 > _JUMP**2 * noise
            and abs(weight[j]) > _TELLING
        ):
            # A held load's weight comes all at once, when it leaves what it stood on.
            covariance[-1, -1] = max(covariance[-1, -1], min((surprise / weight[j]) ** 2, prior[-1, -1]))
        variance = noise
        for i in range(size):
            spread[i] = 0.0
            for k in range(6):
                spread[i] += covariance[i, places[k]] * expected[k]
        for k in range(6):
            variance += expected[k] * spread[places[k]]
        if surprise * surprise > _OUTLIER**2 * variance:  # A knock, or a state with the wrong stamp.
            continue
        for i in range(size):
            gain = spread[i] / variance
            estimate[i] = min(max(estimate[i] + gain * surprise, bounds[0, i]), bounds[1, i])
            for k in range(size):
                covariance[i, k] -= gain * spread[k]
