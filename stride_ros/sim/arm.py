"""The arm's rigid-body dynamics. They are pinocchio's, so they share no fault with the planner's kernels."""

from __future__ import annotations

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.robot.robot import Robot
from stride_ros.sim.description import configuration
from stride_ros.sim.joints import STEP, SimulatedJoints

_LIFT_OFF, _SLIDE_OFF = 0.0005, 0.01  # [m] The tool's rise, and its travel, that take a load off its support.
_PRESLIDING = 1e-4  # [rad] Friction holds a joint like a spring, until it has given this much.


class SimulatedArm(SimulatedJoints):
    """Joints that each add the torque of gravity to the commanded one, as a Franka's do.

    The compensation of gravity does not know of the `payload`.

    Args:
        drives: (3, dof) the joints' rotor inertia, dry friction and viscous friction.

    Attributes:
        friction: (2, dof) the dry and the viscous friction.
    """

    def __init__(self, robot: Robot, drives: Floats, position: Floats) -> None:
        super().__init__(robot, position)
        whole = robot.urdf.model
        others = dict(zip(robot.other_joints, robot.other_positions({}), strict=True))
        locked = [whole.getJointId(name) for name in others]
        self.model = model = pin.buildReducedModel(whole, locked, configuration(robot.urdf, others))
        model.armature, self.friction = drives[0], drives[1:]
        self._data, self._slew = model.createData(), robot.limits.torque_rate * STEP
        self._flanges = [model.getFrameId(link, pin.BODY) for link in robot.flange_links]
        self._command: Floats = self._rest
        self._grip: Floats = self._rest  # The share of the dry friction that acts, from -1 to 1.
        self.torque = self._gravity()
        self._tool, self._loaded = model.getFrameId(robot.tool_link, pin.BODY), model
        self._support: Floats | None = None

    @property
    def flange_speed(self) -> float:
        pin.forwardKinematics(self.model, self._data, self.position, self.velocity)
        velocities = (pin.getFrameVelocity(self.model, self._data, each).linear for each in self._flanges)
        return float(max(linear.dot(linear) for linear in velocities) ** 0.5)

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
        super().brake()
        self._command, self.torque = self._rest, self._gravity()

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
