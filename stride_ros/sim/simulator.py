"""The arm, its controller, its reflexes and its gripper, on the caller's clock."""

from __future__ import annotations

import numpy as np

from stride_ros.errors import ControlFailed, InvalidInput, UnknownName
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import read_yaml
from stride_ros.locations import DATA
from stride_ros.robot.controller import ControllerProfile
from stride_ros.robot.robot import Robot
from stride_ros.sim.arm import STEP, SimulatedArm
from stride_ros.sim.controller import Controller
from stride_ros.sim.description import BuiltInDescription
from stride_ros.sim.faults import Faults
from stride_ros.sim.goals import SimulatedGoal
from stride_ros.sim.gripper import Gripper
from stride_ros.sim.reflexes import NOT_FINITE, Reflex, Reflexes
from stride_ros.sim.task_objects import TaskObjects
from stride_ros.sim.tolerances import ToleranceOverrides
from stride_ros.sim.waypoints import Waypoints

DISTROS = ("humble", "jazzy")

_NO_OVERRIDES = ToleranceOverrides()


class Simulator:
    """A built-in arm. It has no thread: nothing happens between calls of `advance`.

    Args:
        start: Joint positions; by default the `ready` state.
        distro: Whose controller and driver to act as.
        now: The time to begin at [s].

    Attributes:
        time: That of the latest control period, which the arm's state and the reference belong to.
        reflex: Why the robot has stopped itself, until `recover`.
        object_mass: Of the object between the fingers, which the arm feels once it has grasped it [kg].
        objects: A task's. If set, they decide what the fingers meet, and what that weighs.
    """

    def __init__(
        self, robot: Robot, start: values.Vector | None = None, distro: str = "jazzy", now: float = 0.0
    ) -> None:
        if distro not in DISTROS:
            raise UnknownName("distro", distro, DISTROS)
        self.robot, self.description, joints = robot, BuiltInDescription(robot.name), robot.joint_names
        start = list(robot.named_states["ready"].values()) if start is None else start
        position = np.array(values.numbers(start, "the start positions", len(joints)))
        for name, q, low, high in zip(joints, position, robot.limits.lower, robot.limits.upper, strict=True):
            if not low <= q <= high:
                raise InvalidInput(f"{name} cannot start at {q:g}; its range is {low:g} to {high:g}")
        control, self._humble = read_yaml(DATA / "config/franka_control.yaml"), distro == "humble"
        drives = np.array([control[key] for key in ("rotor_inertia", "friction", "viscosity")])
        self.arm = SimulatedArm(robot, self.description.urdf, drives, position)
        profile = ControllerProfile.stock(robot)
        gains = np.array([profile.stiffness, profile.damping])
        self.controller = Controller(joints, self.arm, gains, self._humble)
        self.gripper = Gripper(robot.gripper, **control["gripper"])
        self.reflex: Reflex | None = None
        self.objects: TaskObjects | None = None
        self.object_mass = 0.0
        self._reflexes = Reflexes(robot, self.arm.model)
        self._origin, self._steps, self._asleep = now, 0, True

    @property
    def time(self) -> float:
        return self._origin + self._steps * STEP

    @property
    def resting(self) -> bool:
        """Whether nothing will move until it is told to. Then `advance` costs nothing."""
        return self._asleep and not self.gripper.goal

    @property
    def faults(self) -> Faults:
        return self.controller.faults

    @faults.setter
    def faults(self, faults: Faults) -> None:
        joints, controller = self.robot.joint_names, self.controller
        faults.check(joints)
        was_silent, controller.faults = self.faults.silent_controller, faults
        self.arm.blocked = joints.index(faults.blocked_joint) if faults.blocked_joint else None
        self.gripper.misses, self._asleep = faults.missed_grasp, False
        if faults.silent_controller:
            controller.active = False
        elif was_silent:
            controller.restart(active=self._humble or not self.reflex)
        if faults.trip_reflex and not self.reflex:
            self._trip(Reflex(faults.trip_reflex, "it was switched on"))
        controller.answer()

    def follow(
        self, waypoints: Waypoints, stamp: float = 0.0, overrides: ToleranceOverrides = _NO_OVERRIDES
    ) -> SimulatedGoal:
        """Give the controller a goal whose times count from `stamp`, or from now if that is 0.

        Raises:
            GoalRejected: The controller rejects it.
        """
        goal = self.controller.follow(waypoints, self.time - stamp if stamp else None, overrides)
        self._asleep = False
        return goal

    def publish(self, waypoints: Waypoints, stamp: float = 0.0) -> None:
        """As `follow`, but through the controller's `joint_trajectory` topic, so with no goal."""
        self.controller.replace(waypoints, self.time - stamp if stamp else None)
        self._asleep = False

    def cancel(self, goal: SimulatedGoal) -> None:
        self.controller.cancel(goal)
        self.gripper.cancel(goal)

    def recover(self) -> None:
        """Clear a reflex and hold the arm where it stopped. Raises `ControlFailed` if that cannot be done."""
        if not self.reflex:
            return
        if self.faults.trip_reflex:
            raise ControlFailed("trip_reflex is still set")
        if not self.arm.still:
            raise ControlFailed("the arm is still braking")
        self.reflex = None
        self.controller.restart(active=not self.faults.silent_controller)

    def advance(self, now: float) -> None:
        """Run every control period up to `now`. If the clock has been set back, go on from there."""
        due = int((now - self._origin) / STEP + 1e-6) - self._steps
        if due < 0:
            self._origin, self._steps = now, 0
            return
        self._steps += due
        if self.objects and not self.resting:
            self.objects.update(self.arm.position, self.gripper, self.faults)
        self.gripper.advance(due * STEP)
        mass = self.objects.held_mass if self.objects else self.object_mass
        if (mass := mass * self.gripper.holding) != self.arm.payload:
            self.arm.carry(mass)
            self._asleep = False
        with np.errstate(invalid="ignore", over="ignore"):
            for _ in range(due):
                if self._asleep:
                    break
                self._step()

    def _step(self) -> None:
        arm, controller = self.arm, self.controller
        if self.reflex or not controller.active:
            arm.brake()
            controller.update()
        elif np.isfinite(torque := controller.torque).all():
            arm.drive(torque)
            controller.update()
            if reflex := self._reflexes.find(arm):
                self._trip(reflex)
                return
        else:
            self._trip(Reflex(NOT_FINITE, "the commanded torque is not finite"))
            return
        self._asleep = not (controller.run and controller.active) and arm.still

    def _trip(self, reflex: Reflex) -> None:
        """Jazzy deactivates the controller. Humble's runs on, unheeded."""
        self.reflex = reflex
        if not self._humble and self.controller.active:
            self.controller.restart(active=False)
