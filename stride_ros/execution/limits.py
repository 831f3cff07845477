"""The limits of commanded motions. They leave room for tracking error, so a plan runs as it is timed."""

from __future__ import annotations

from stride_ros.arrays import Records

_MARGINS = {
    "velocity": 0.965,
    "flange_speed": 0.965,
    "acceleration": 0.99,
    "torque": 0.92,
    "torque_rate": 0.85,
    "envelope_offset": 0.95,
    "envelope_gain": 0.95**2,
}
_ROOM_TO_BRAKE = 0.96  # of the acceleration


def commanded_limits(joints: Records) -> Records:
    """The joint table with the limits that every command keeps, brakes included."""
    joints = joints.copy()
    for name, margin in _MARGINS.items():
        joints[name] *= margin
    return joints


def cruising_limits(joints: Records, velocity_scale: float, acceleration_scale: float) -> Records:
    """The joint table to plan with, for at most these fractions of the arm's own limits."""
    cruising = commanded_limits(joints)
    cruising["velocity"] = joints["velocity"] * min(velocity_scale, _MARGINS["velocity"])
    cruising["flange_speed"] = joints["flange_speed"] * min(velocity_scale, _MARGINS["flange_speed"])
    cruising["acceleration"] = joints["acceleration"] * min(acceleration_scale, _ROOM_TO_BRAKE)
    return cruising
