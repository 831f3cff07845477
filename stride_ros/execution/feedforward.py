"""Make a PD controller follow a plan, by shaping its setpoints.

The controller has no feedforward, so the error itself must supply the torque τ that the plan needs. Setpoints
that lead the plan by e, where D ė + P e = τ, supply it while the arm stays on the plan.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.robot.dynamics import GRAVITY, joint_torques
from stride_ros.simd.jit import kernel, shared

STIFFNESS, DAMPING, ROTOR_INERTIA, FRICTION, VISCOSITY = range(5)
"""The rows of `ArmModel.parameters`."""

_GAP = 0.02  # s between setpoints, unless that would cut a segment of the plan into more than
_MOST_PIECES = 4
_FADING = 0.3  # of the limit on the torque's rate
_SLIDING = 0.02  # rad/s, by which friction has set in
# Time constants past the plan's end, at which the lead's decay gets a point.
_DECAY = 0.0, 0.25, 0.8, 1.9, 4.0


class ArmModel(NamedTuple):
    """What the torque of a motion is predicted from.

    Attributes:
        joints: The joint table, with the inertia of what the arm holds.
        load: The joint table of a massless arm that holds 1 kg where a load would be.
        parameters: (5, dof) the fields of a `ControllerProfile`.
        mass: The load whose weight the arm's own gravity compensation does not know of [kg].
        covariance: Of the flattened `parameters`.
    """

    joints: Records
    load: Records
    parameters: Floats
    mass: float
    covariance: Floats


@shared
def friction_sign(velocity: Floats) -> Floats:
    sign: Floats = np.tanh(velocity / _SLIDING)
    return sign


@kernel
def setpoint_times(knots: Floats, time_constant: float) -> Floats:
    """A plan's times, more between them, and a few past its end for the lead to die away."""
    times, count = np.empty(_MOST_PIECES * len(knots) + len(_DECAY)), 0
    for n in range(len(knots) - 1):
        h = knots[n + 1] - knots[n]
        pieces = min(int(h / _GAP + 0.7), _MOST_PIECES) if h > _GAP else 1
        for piece in range(pieces):
            times[count], count = np.rint((knots[n] + h * piece / pieces) * 1e9) / 1e9, count + 1
    for k in range(len(_DECAY)):
        times[count + k] = knots[-1] + np.rint(_DECAY[k] * time_constant * 1e3) / 1e3
    return times[: count + len(_DECAY)]


@kernel
def shape(model: ArmModel, times: Floats, planned: Floats, first: Floats, extra: Floats) -> Floats:
    """The setpoints for the plan's (3, N, dof) states at `times`, and for (N, dof) `extra` torques.

    They begin as `first`.
    """
    q, v, a, rest, parameters = planned[0], planned[1], planned[2], np.zeros(extra.shape), model.parameters
    torques, commanded = joint_torques(model.joints, q, v, a, 0.0), np.empty(planned.shape)
    weights = joint_torques(model.load, q, rest, rest, GRAVITY) if model.mass else rest
    for j in range(q.shape[1]):
        stiffness, damping, torque = parameters[STIFFNESS, j], parameters[DAMPING, j], torques[:, j]
        joint = model.joints[j]
        for n in range(len(times)):
            torque[n] += parameters[ROTOR_INERTIA, j] * a[n, j] + parameters[VISCOSITY, j] * v[n, j]
            torque[n] += parameters[FRICTION, j] * friction_sign(v[n, j]) + model.mass * weights[n, j]
            torque[n] += extra[n, j]
        lead, lag = first[0, j] - q[0, j], damping / stiffness
        # A change of the model is faded in, as the driver would clip a step of the torque.
        step = stiffness * lead + damping * (first[1, j] - v[0, j]) - torque[0]
        fade = min(max(abs(step) / (_FADING * joint.torque_rate), _GAP), times[-1] / 2)
        for n in range(len(times)):
            torque[n] += step * max(1 - times[n] / fade, 0.0)
        for n in range(1, len(times) - 1):
            before, after = times[n] - times[n - 1], times[n + 1] - times[n]
            rise, next_rise = (torque[n] - torque[n - 1]) / before, (torque[n + 1] - torque[n]) / after
            # Exact for a torque that is linear between the points.
            transient = lead - (torque[n - 1] - lag * rise) / stiffness
            lead = (torque[n] - lag * rise) / stiffness + transient * math.exp(-before / lag)
            rate = (torque[n] - stiffness * lead) / damping
            bend = ((rise * after + next_rise * before) / (before + after) - stiffness * rate) / damping
            commanded[0, n, j], commanded[1, n, j], commanded[2, n, j] = (
                q[n, j] + lead,
                v[n, j] + rate,
                a[n, j] + bend,
            )
        for order in range(3):
            commanded[order, 0, j] = first[order, j]
            commanded[order, -1, j] = 0.0 if order else q[-1, j] + torque[-1] / stiffness
    return commanded
