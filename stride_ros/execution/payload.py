"""Weigh a load that the arm's own gravity compensation does not know of, while the arm rests.

Under PD effort control only the position error can hold such a load up, so the arm hangs below its setpoints
by the load's torque over the stiffness. The feedforward carries the mass that is found here, and refines it.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.execution.feedforward import STIFFNESS, ArmModel
from stride_ros.robot.dynamics import GRAVITY, joint_torques
from stride_ros.trajectory.certify import check_clearance
from stride_ros.trajectory.retiming import resampled
from stride_ros.trajectory.sweep import TOUCHING
from stride_ros.trajectory.trajectory import Trajectory

_FRICTION = 0.003  # [rad] Friction alone may leave a joint this far from its setpoint.
_SHORTEST_LEVER = 0.02  # [m] A joint with less does not tell the mass.
_CENTRE_OF_MASS = 0.1  # [m] How far a load's centre may be from where it is assumed.
_SAMPLES = 64


def expected_load(
    cell: Workcell, model: ArmModel, q: Floats, setpoint: Floats, known: bool
) -> tuple[float, float]:
    """The mass to carry from rest, and the part of it that the arm may turn out not to feel [kg].

    What the fingers hold counts in full while it may still stand on something: unless the arm has carried it,
    so that its mass is `known` to the model, and it is in the air.
    """
    known = known and not len(cell.supports_at(q))
    mass = model.mass if known else _grasped_weight(cell)
    felt = _felt_mass(model, q, setpoint)
    sag = _sag(model, q)
    j = abs(sag * model.parameters[STIFFNESS]).argmax()
    excess = min(felt * abs(sag[j]), (setpoint - q)[j] * np.sign(sag[j])) - mass * abs(sag[j])
    if excess > _FRICTION or (known and (mass - felt) * abs(sag[j]) > _FRICTION):
        return felt, 0.0 if known else felt - mass
    return mass, 0.0 if known else max(mass - felt, 0.0)


def check_rise(cell: Workcell, model: ArmModel, plan: Trajectory, mass: float) -> None:
    """Raises `CertificationFailed` if the arm would touch something, were it lifted for a mass it lacks."""
    times = np.unique(np.linspace(0, plan.duration, _SAMPLES).round(3))
    dense = resampled(plan, times, times)
    risen = replace(dense, positions=dense.positions + mass * _sag(model, dense.positions))
    try:
        check_clearance(cell.resting_at(*plan.positions[[0, -1]]), risen.curve, TOUCHING)
    except CertificationFailed as error:
        error.note("that is if the arm does not feel its load, which the setpoints have to carry")
        raise


def holding(model: ArmModel | None, q: Floats, setpoint: Floats, tolerance: float) -> Floats:
    """The setpoint that keeps a resting arm at `q`: it still carries the load, but pushes on nothing."""
    carrying, slack = q, np.full(len(q), tolerance)
    if model:
        mass = _felt_mass(model, q, setpoint)
        carrying = q + mass * _sag(model, q)
        slack += mass * GRAVITY * _CENTRE_OF_MASS / model.parameters[STIFFNESS]
    return np.where(abs(setpoint - carrying) <= slack, setpoint, carrying)


def _grasped_weight(cell: Workcell) -> float:
    """Not a wrist camera's, which is part of the load that the arm has been told of."""
    hands = cell.start.robot.grippers
    fingers = {link for hand in hands.values() for link in hand.finger_links}
    return sum(x.weight for x in cell.held if x.link in hands or not fingers.isdisjoint(x.touch_links))


def _sag(model: ArmModel, q: Floats) -> Floats:
    """Map (..., dof) positions to the setpoint less the position, for each kilogram [rad/kg]."""
    rows = np.array(q, float, order="C").reshape(-1, len(model.load))
    torques = joint_torques(model.load, rows, 0 * rows, 0 * rows, GRAVITY)
    return np.asarray(torques.reshape(q.shape) / model.parameters[STIFFNESS])


def _felt_mass(model: ArmModel, q: Floats, setpoint: Floats) -> float:
    """The median over the three most loaded joints, so that one which is blocked does not count [kg]."""
    sag = _sag(model, q)
    torques = abs(sag * model.parameters[STIFFNESS])
    telling = [j for j in np.argsort(-torques)[:3] if torques[j] > GRAVITY * _SHORTEST_LEVER]
    return max(float(np.median((setpoint - q)[telling] / sag[telling])), 0.0) if telling else 0.0
