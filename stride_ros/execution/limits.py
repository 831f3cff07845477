"""The limits of commanded motions. They leave room for tracking error, so a plan runs as it is timed."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.robot.dynamics import GRAVITY, joint_torques, mass_matrices

# These hold the overshoot of an arm whose gains are 20% off, before that has been learned.
_MARGINS = {
    "velocity": 0.945,
    "flange_speed": 0.91,
    "acceleration": 0.99,
    "torque": 0.88,
    "torque_rate": 0.85,
    "envelope_offset": 0.95,
    "envelope_gain": 0.95**2,
}
_ROOM_TO_BRAKE = 0.96  # of the acceleration
_BOUNCE = 0.5  # By this share a torque overshoots when it is suddenly needed.
_NEAR_BOUND = 0.025  # rad
_TORQUE_AT_BOUND = 0.22  # of the limit
_TRACKING_ROOM, _GENTLEST = 0.003, 0.25  # m at full acceleration, and the least fraction of that


def commanded_limits(joints: Records) -> Records:
    """The joint table with the limits that every command keeps, brakes included."""
    joints = joints.copy()
    for name, margin in _MARGINS.items():
        joints[name] *= margin
    return joints


def cruising_limits(joints: Records, velocity_scale: float, acceleration_scale: float) -> Records:
    """The joint table to plan with, for at most these fractions of the arm's own limits."""
    cruising = commanded_limits(joints)
    velocity_scale, acceleration_scale = cruising_scales(velocity_scale, acceleration_scale)
    cruising["velocity"] = joints["velocity"] * velocity_scale
    cruising["flange_speed"] = np.minimum(cruising["flange_speed"], joints["flange_speed"] * velocity_scale)
    cruising["acceleration"] = joints["acceleration"] * acceleration_scale
    return cruising


def cruising_scales(velocity_scale: float, acceleration_scale: float) -> tuple[float, float]:
    """A request's two scales, lowered to what a motion that is to be run may use."""
    return min(velocity_scale, _MARGINS["velocity"]), min(acceleration_scale, _ROOM_TO_BRAKE)


def accelerations_toward(joints: Records, goal: Floats) -> Floats:
    """Each joint's acceleration limit, lowered if it stops at a bound with a large inertia behind it.

    Wrong gains make a joint overshoot in proportion to the torque that stops it.
    """
    at_bound = np.minimum(goal - joints["lower"], joints["upper"] - goal) < _NEAR_BOUND
    inertias = mass_matrices(joints, goal[None])[0].diagonal()
    most = _TORQUE_AT_BOUND * joints["torque"] / np.maximum(inertias, 1e-9)
    shares = np.where(at_bound, np.clip(most / joints["acceleration"], _GENTLEST, 1), 1)
    return np.asarray(shares * joints["acceleration"])


def gentleness_in_doubt(joints: Records, q: Floats, doubtful: Floats) -> float:
    """The fraction of full acceleration that leaves room for a load to bounce, as its weight arrives.

    `doubtful` are the torques of that weight at the positions `q`.
    """
    spare, rest = joints["torque"] - _BOUNCE * doubtful, np.zeros((1, len(q)))
    if not (tight := spare < _MARGINS["torque"] * joints["torque"]).any():
        return 1.0
    spare = spare - abs(joint_torques(joints, np.array([q]), rest, rest, GRAVITY)[0])
    most = abs(mass_matrices(joints, q[None])[0]) @ joints["acceleration"]
    return float(np.clip((spare / most)[tight].min(), _GENTLEST, 1))


def gentleness(cell: Workcell, ends: Floats) -> Floats:
    """For each of a motion's (N, dof) ends, the fraction of full acceleration whose error has room there."""
    gaps = hull_clearances(cell.static().resting_at(*ends).space, ends, _TRACKING_ROOM)
    return np.asarray(np.clip(gaps / _TRACKING_ROOM, _GENTLEST, 1))
