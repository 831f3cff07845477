"""The limits at which the robot stops itself, under libfranka's names for the errors."""

from __future__ import annotations

from typing import NamedTuple

import coal
import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.robot.robot import Robot
from stride_ros.sim.arm import SimulatedArm
from stride_ros.sim.joints import SimulatedJoints

_MEASURED = {
    "position": "joint_position_limits_violation",
    "velocity": "joint_velocity_violation",
    "torque": "tau_j_range_violation",
}
_FLANGE = "cartesian_velocity_violation"
_SELF_COLLISION = "self_collision_avoidance_violation"
NOT_FINITE = "controller_torque_discontinuity"
ERRORS = (
    *_MEASURED.values(),
    _FLANGE,
    _SELF_COLLISION,
    NOT_FINITE,
    # These never trip by themselves.
    "joint_motion_generator_position_limits_violation",
    "joint_motion_generator_velocity_limits_violation",
    "joint_motion_generator_velocity_discontinuity",
    "joint_motion_generator_acceleration_discontinuity",
    "joint_reflex",
    "cartesian_reflex",
    "power_limit_violation",
    "communication_constraints_violation",
)

_OVERRUN = 0.001  # [rad] A rounding error past a bound.
_CREEP = 0.02  # [rad/s] Where an envelope has closed, a joint that only settles must not trip it.
_ROUNDING = 1 + 1e-6


class Reflex(NamedTuple):
    name: str
    detail: str


def _capsule_geometry(robot: Robot, model: pin.Model) -> pin.GeometryModel:
    geometry = pin.GeometryModel()
    for capsule in robot.self_collision.capsules:
        frame = model.frames[model.getFrameId(capsule.link, pin.BODY)]
        axis = capsule.ends[1] - capsule.ends[0]
        turn = pin.Quaternion.FromTwoVectors(np.array([0, 0, 1.0]), axis).matrix()
        pose = frame.placement * pin.SE3(turn, capsule.ends.mean(axis=0))
        shape = coal.Capsule(capsule.radius, np.linalg.norm(axis))
        geometry.addGeometryObject(pin.GeometryObject(capsule.name, frame.parentJoint, 0, pose, shape))
    for pair in robot.self_collision.capsule_pairs:
        geometry.addCollisionPair(pin.CollisionPair(*pair))
    return geometry


class Reflexes:
    """Finds the first limit that the arm breaks. It never sees the setpoints."""

    def __init__(self, robot: Robot, arm: SimulatedJoints) -> None:
        self._arm = arm
        if isinstance(arm, SimulatedArm):
            self._capsules = _capsule_geometry(robot, arm.model)
            self._data, self._overlaps = arm.model.createData(), pin.GeometryData(self._capsules)
        self._joints, self._limits = robot.joint_names, robot.limits
        limits, self._enveloped = robot.limits, bool(np.isfinite(robot.limits.envelope_lower).any())
        self._kinds = list(_MEASURED.items())
        self._upper = np.array(
            [limits.upper + _OVERRUN, limits.velocity * _ROUNDING, limits.torque * _ROUNDING]
        )
        self._lower = np.array([limits.lower - _OVERRUN, *-self._upper[1:]])

    def find(self) -> Reflex | None:
        arm = self._arm
        rows, lower, upper = np.array((arm.position, arm.velocity, arm.torque)), self._lower, self._upper
        if self._enveloped:
            lower, upper = lower.copy(), upper.copy()
            lower[1] = np.maximum(lower[1], -self._envelope(arm.position - self._limits.envelope_lower))
            upper[1] = np.minimum(upper[1], self._envelope(self._limits.envelope_upper - arm.position))
        if not (within := (lower <= rows) & (rows <= upper)).all():
            row, joint = np.argwhere(~within)[0]
            (what, name), value = self._kinds[row], rows[row, joint]
            bound = (lower if value < lower[row, joint] else upper)[row, joint]
            return Reflex(name, f"{self._joints[joint]} has a {what} of {value:.4g}, past {bound:.4g}")
        return self._find_cartesian(arm) if isinstance(arm, SimulatedArm) else None

    def _find_cartesian(self, arm: SimulatedArm) -> Reflex | None:
        if (speed := arm.flange_speed) > self._limits.flange_speed:
            return Reflex(
                _FLANGE, f"the flange has a speed of {speed:.4g}, past {self._limits.flange_speed:g}"
            )
        if pin.computeCollisions(arm.model, self._data, self._capsules, self._overlaps, arm.position, True):
            pair = self._capsules.collisionPairs[
                [r.isCollision() for r in self._overlaps.collisionResults].index(True)
            ]
            first, second = (self._capsules.geometryObjects[n].name for n in (pair.first, pair.second))
            return Reflex(_SELF_COLLISION, f"{first} overlaps {second}")
        return None

    def _envelope(self, room: Floats) -> Floats:
        """The top speed toward a bound that is this far away."""
        speed = np.sqrt(np.maximum(room, 0.0) * self._limits.envelope_gain) - self._limits.envelope_offset
        return np.maximum(speed, 0.0) + _CREEP
