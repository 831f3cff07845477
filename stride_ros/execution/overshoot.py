"""Keep a joint that comes near a bound from passing it, while the arm's model is in doubt.

A wrong parameter leaves a torque f unmet, and the tracking error e then follows M ë + D ė + P e = f. That
gives the error's covariance along the plan, and the joint is steered inward by as much as it may stray.
That takes the arm off its certified path by up to several millimetres, so an obstacle may allow only a part.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.execution.feedforward import (
    DAMPING,
    FRICTION,
    ROTOR_INERTIA,
    STIFFNESS,
    VISCOSITY,
    ArmModel,
    friction_sign,
)
from stride_ros.robot.dynamics import mass_matrices
from stride_ros.simd.jit import kernel

HasRoom = Callable[[Floats, Floats], bool]
"""Given N times in a plan and (3, N, dof) states, whether those states stay clear of the obstacles."""

_NEAR = 0.05  # rad from a bound, beyond which no joint strays
_WORST = 3.0  # standard deviations
_ROOM = 0.001  # rad: a stiff joint is kept this far inside its range, even if nothing is in doubt
_MOST_ROOM = 0.007  # rad: it may rest this far inside, friction included
_MEMORY = 0.6  # s for which a torque shows in the error
_RAMP = 0.25  # s over which a joint is steered inward, and let go
_SHARES = 1.0, 0.5, 0.25  # of the steering, to try beside an obstacle


class Steering(NamedTuple):
    """The (N, dof) `torques` to add to a plan's feedforward, and the (3, N, dof) `states` that result."""

    times: Floats
    states: Floats
    torques: Floats

    def fits(self, has_room: HasRoom, since: float = 0.0) -> bool:
        """Whether it has room from a time in the plan on."""
        first = max(int(self.times.searchsorted(since, "right")) - 1, 0)
        return has_room(self.times[first:], self.states[:, first:])


def steer(
    model: ArmModel, times: Floats, planned: Floats, commanded: Floats, has_room: HasRoom
) -> Steering | None:
    """The steering that keeps the joints within their bounds; None if none is needed, or none has room.

    Args:
        planned, commanded: The (3, N, dof) states of the plan, and of the setpoints without these torques.
    """
    joints, parameters = model.joints, model.parameters
    gaps = np.array([planned[0] - joints["lower"], joints["upper"] - planned[0]])
    if not (near := gaps < _NEAR).any():
        return None
    first, last = times[near.any(axis=(0, 2))][[0, -1]]
    span = slice(*times.searchsorted([first - _MEMORY, last + _MEMORY]))
    masses = mass_matrices(joints, planned[0, span]) + np.diag(parameters[ROTOR_INERTIA])
    spread = _error_spread(model, times[span], masses, planned[:, span], commanded[:, span])
    room = _ROOM * np.minimum(np.sqrt(parameters[STIFFNESS].max() / parameters[STIFFNESS]), 2)
    at_rest = np.maximum(_MOST_ROOM - parameters[FRICTION] / parameters[STIFFNESS], room)
    lacking = np.where(near[:, span], room + _WORST * spread - gaps[:, span], 0.0)
    if not (lacking > 0).any():
        return None
    shift = np.zeros(planned.shape)
    for side, j in np.argwhere((lacking > 0).any(axis=1)):
        most = max(at_rest[j] - gaps[side, -1, j], 0.0)
        shift[:, span, j] += (1, -1)[side] * _inward_shift(times[span], lacking[side, :, j], most)
    torques: Floats = parameters[STIFFNESS] * shift[0] + parameters[DAMPING] * shift[1]
    torques[span] += np.einsum("nij,nj->ni", masses, shift[2, span])
    shift[:, [0, -1]] = 0  # A tight end's gap is what the plan leaves there, not what the shift does.
    tries = (Steering(times, planned + share * shift, share * torques) for share in _SHARES)
    return next((steering for steering in tries if steering.fits(has_room)), None)


def warm_up_guard(model: ArmModel) -> None:
    """Load the kernels, which only a plan near a bound would."""
    states = np.zeros((3, 2, dof := len(model.joints)))
    _error_spread(model, np.arange(2.0), np.array([np.eye(dof)] * 2), states, states)


def _inward_shift(times: Floats, lacking: Floats, most_at_rest: float) -> Floats:
    """(3, N) a smooth shift of at least `lacking`, and its two derivatives. The end's is limited."""
    shift, short = np.zeros((3, len(times))), np.flatnonzero(lacking > 0)
    for stretch in np.split(short, np.flatnonzero(np.diff(times[short]) > 2 * _RAMP) + 1):
        most = lacking[stretch].max()
        kept = min(most, most_at_rest) if stretch[-1] == short[-1] else 0.0
        release = min(times[stretch[lacking[stretch] >= min(kept, most)][-1]], times[-1] - _RAMP)
        shift += most * _ramp(times - times[stretch[0]] + _RAMP) - (most - kept) * _ramp(times - release)
    return shift


def _ramp(times: Floats) -> Floats:
    """(3, N) a quintic step from 0 to 1 that begins at time 0, and its two derivatives."""
    u = np.clip(times / _RAMP, 0, 1)
    w = u * (1 - u)
    return np.array(
        [u**3 * (1 + 3 * (1 - u) * (3 - 2 * u)), 30 * w * w / _RAMP, 60 * w * (1 - 2 * u) / _RAMP**2]
    )


def _error_spread(
    model: ArmModel, times: Floats, masses: Floats, planned: Floats, commanded: Floats
) -> Floats:
    """The (N, dof) standard deviations of the tracking error [rad], from none at the first time."""
    stiffness, damping = model.parameters[STIFFNESS], model.parameters[DAMPING]
    unmet = np.empty((len(times), *model.parameters.shape))  # The torque that a unit of each parameter adds.
    unmet[:, STIFFNESS], unmet[:, DAMPING] = commanded[:2] - planned[:2]
    unmet[:, ROTOR_INERTIA], unmet[:, VISCOSITY] = -planned[2], -planned[1]
    unmet[:, FRICTION] = -friction_sign(planned[1])
    steps = np.diff(times)
    h = steps[:, None, None]
    yielding = h * np.linalg.inv(masses[1:] + h / 2 * np.diag(damping) + h * h / 4 * np.diag(stiffness))
    errors = _sensitivities(steps, yielding, stiffness, damping, (unmet[1:] + unmet[:-1]) / 2)
    return np.asarray(np.sqrt(abs(np.einsum("njk,njk->nj", errors @ model.covariance, errors))))


@kernel
def _sensitivities(
    steps: Floats, yielding: Floats, stiffness: Floats, damping: Floats, unmet: Floats
) -> Floats:
    """Each joint's error for a unit of each parameter, (N, dof, parameters), by the implicit midpoint rule.

    Args:
        yielding: (N - 1, dof, dof) maps a step's net torques to its changes of velocity.
    """
    _, kinds, dof = unmet.shape
    size = kinds * dof
    errors, rates, net = np.zeros((len(steps) + 1, dof, size)), np.zeros((dof, size)), np.zeros((dof, size))
    for n, h in enumerate(steps):
        for j in range(dof):
            for k in range(size):
                errors[n + 1, j, k] = errors[n, j, k] + h / 2 * rates[j, k]
                net[j, k] = -stiffness[j] * errors[n + 1, j, k] - damping[j] * rates[j, k]
            for kind in range(kinds):
                net[j, kind * dof + j] += unmet[n, kind, j]
        for j in range(dof):
            for i in range(dof):
                for k in range(size):
                    rates[j, k] += yielding[n, j, i] * net[i, k]
            for k in range(size):
                errors[n + 1, j, k] += h / 2 * rates[j, k]
    return errors
