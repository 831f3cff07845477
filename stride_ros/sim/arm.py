"""The arm's rigid-body dynamics. They are pinocchio's, so they share no fault with the planner's kernels."""

from __future__ import annotations

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.formats.robot.urdf import Urdf
from stride_ros.robot.robot import Robot

STEP = 0.001
"""The control period [s]."""

_LIFT_OFF, _SLIDE_OFF = 0.0005, 0.01  # [m] The tool's rise, and its travel, that take a load off its support.
_PRESLIDING = 1e-4  # [rad] Friction holds a joint like a spring, until it has given this much.
_ASLEEP = 1e-5  # [rad/s], and [rad/s] gained in a second


class SimulatedArm:
    """Joints that each add the torque of gravity to the commanded one, as a Franka's do.

    Args:
        drives: (3, dof) the joints' rotor inertia, dry friction and viscous friction.

    Attributes:
        torque: What the joints' sensors would read: the command and gravity's share.
        friction: (2, dof) the dry and the viscous friction.
        payload: The mass that it has picked up [kg]. The compensation of gravity does not know of it.
        blocked: The index of a joint that something holds still.
    """

    def __init__(self, robot: Robot, urdf: Urdf, drives: Floats, position: Floats) -> None:
        fingers = [urdf.model.getJointId(name) for name in robot.other_joints]
        opened = np.r_[position, robot.other_positions({})]
        self.model = model = pin.buildReducedModel(urdf.model, fingers, opened)
        model.armature, self.friction = drives[0], drives[1:]
        self._data, self._flange = model.createData(), model.getFrameId(robot.flange_link, pin.BODY)
        self._limits, self._slew = robot.limits, robot.limits.torque_rate * STEP
        self._rest = np.zeros(len(position))
        self.position = position
        self.velocity: Floats = self._rest
        self.acceleration: Floats = self._rest
        self._command: Floats = self._rest
        self._grip: Floats = self._rest  # The share of the dry friction that acts, from -1 to 1.
        self.torque = self._gravity()
        self.blocked: int | None = None
        self._tool, self._loaded, self.payload = model.getFrameId(robot.tool_link, pin.BODY), model, 0.0
        self._support: Floats | None = None

    @property
    def still(self) -> bool:
        return bool(abs(self.velocity).max() < _ASLEEP and abs(self.acceleration).max() < _ASLEEP)

    @property
    def flange_speed(self) -> float:
        pin.forwardKinematics(self.model, self._data, self.position, self.velocity)
        linear = pin.getFrameVelocity(self.model, self._data, self._flange).linear
        return float(linear.dot(linear) ** 0.5)

    def carry(self, mass: float) -> None:
        """Hold this mass at the tool [kg]. It stands on something until it is lifted or moved away."""
        self.payload, self._loaded, tool = mass, pin.Model(self.model), self.model.frames[self._tool]
        self._loaded.appendBodyToJoint(
            tool.parentJoint, pin.Inertia(mass, np.zeros(3), np.zeros((3, 3))), tool.placement
        )
        self._support = self._tool_position() if mass else None

    def drive(self, command: Floats) -> None:
        """Take one step under these torques, which first pass the driver's rate limiter."""
        self._command = np.minimum(
            np.maximum(command, self._command - self._slew), self._command + self._slew
        )
        self.torque = self._command + self._gravity()
        self._grip = np.minimum(np.maximum(self._grip + self.velocity * (STEP / _PRESLIDING), -1), 1)
        friction = self.friction[0] * self._grip + self.friction[1] * self.velocity
        applied = self.torque + self._support_torque() - friction
        acceleration = pin.aba(self._loaded, self._data, self.position, self.velocity, applied)
        if (joint := self.blocked) is not None:
            # What a unit torque on that joint does to them all; the obstacle supplies enough to stop it.
            give = pin.computeMinverse(self._loaded, self._data, self.position)[joint]
            acceleration = acceleration - give / give[joint] * (acceleration + self.velocity / STEP)[joint]
        self._move(acceleration)

    def brake(self) -> None:
        """Take one step of the robot's own stop: straight on, as hard as the limits allow."""
        self._command = self._rest
        seconds = max((abs(self.velocity) / self._limits.acceleration).max(), STEP)
        self._move(-self.velocity / seconds)
        self.position = self.position.clip(self._limits.lower, self._limits.upper)
        self.torque = self._gravity()

    def _move(self, acceleration: Floats) -> None:
        self.acceleration = acceleration
        mean_velocity = self.velocity + acceleration * (STEP / 2)
        self.position = self.position + mean_velocity * STEP
        self.velocity = self.velocity + acceleration * STEP

    def _tool_position(self) -> Floats:
        pin.forwardKinematics(self.model, self._data, self.position)
        return np.array(pin.updateFramePlacement(self.model, self._data, self._tool).translation)

    def _support_torque(self) -> Floats:
        """What the surface under a freshly grasped load still bears of its weight."""
        if self._support is None:
            return self._rest
        shift = self._tool_position() - self._support
        if shift[2] > 2 * _LIFT_OFF or np.linalg.norm(shift) > _SLIDE_OFF:
            self._support = None
        weight = pin.computeGeneralizedGravity(self._loaded, self._data, self.position) - self._gravity()
        return np.asarray(weight * np.clip(1 - shift[2] / _LIFT_OFF, 0, 1))

    def _gravity(self) -> Floats:
        torque: Floats = pin.computeGeneralizedGravity(self.model, self._data, self.position)
        return torque
