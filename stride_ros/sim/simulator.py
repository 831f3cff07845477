"""The arm, its controllers, its reflexes and its gripper, on the caller's clock."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from stride_ros.errors import ControlFailed, InvalidInput, UnknownName
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import read_yaml
from stride_ros.locations import DATA
from stride_ros.planning.states import home_positions
from stride_ros.robot.controller import ControllerProfile
from stride_ros.robot.robot import Robot
from stride_ros.sim.arm import SimulatedArm
from stride_ros.sim.controller import Controller
from stride_ros.sim.description import PublishedDescription
from stride_ros.sim.faults import Faults
from stride_ros.sim.goals import SimulatedGoal
from stride_ros.sim.gripper import SimulatedGripper
from stride_ros.sim.joints import STEP, ServoArm
from stride_ros.sim.reflexes import NOT_FINITE, Reflex, Reflexes
from stride_ros.sim.task_objects import TaskObjects
from stride_ros.sim.tolerances import ToleranceOverrides
from stride_ros.sim.waypoints import Waypoints

DISTROS = ("humble", "jazzy")

_NO_OVERRIDES = ToleranceOverrides()


class Simulator:
    """Any robot: a built-in arm under effort control, and any other under position control.

    It has no thread: nothing happens between calls of `advance`.

    Args:
        start: Joint positions; by default the `ready` state, or whichever the robot calls home.
        distro: Whose controller and driver to act as.
        now: The time to begin at [s].
        groups: SRDF groups that share the planned joints, to have a controller each.
        position_control: Whether a built-in arm is under position control too.

    Attributes:
        controllers: By name. `controller` is the first, and the one that a method uses by default.
        grippers: One for each hand. Only that of the robot's `tool_link`, `gripper`,
            meets `objects` and feels a mass.
        time: That of the latest control period, which the arm's state and the reference belong to.
        reflex: Why the robot has stopped itself, until `recover`.
        object_mass: Of the object between the fingers, which the arm feels once it has grasped it [kg].
        objects: A task's. If set, they decide what the fingers meet, and what that weighs.
    """

    def __init__(
        self,
        robot: Robot,
        start: values.Vector | None = None,
        distro: str = "jazzy",
        now: float = 0.0,
        *,
        groups: Sequence[str] = (),
        position_control: bool = False,
    ) -> None:
        if distro not in DISTROS:
            raise UnknownName("distro", distro, DISTROS)
        self.robot, joints = robot, robot.joint_names
        if start is None:
            home = robot.named_states.get("ready") or home_positions(robot)
            start = np.clip([home[name] for name in joints], robot.limits.lower, robot.limits.upper)
        position = np.array(values.numbers(start, "the start positions", len(joints)))
        for name, q, low, high in zip(joints, position, robot.limits.lower, robot.limits.upper, strict=True):
            if not low <= q <= high:
                raise InvalidInput(f"{name} cannot start at {q:g}; its range is {low:g} to {high:g}")
        control, self._humble = read_yaml(DATA / "config/franka_control.yaml"), distro == "humble"
        drives = np.array([control[key] for key in ("rotor_inertia", "friction", "viscosity")])
        profile = ControllerProfile() if position_control else ControllerProfile.stock(robot)
        self.arm: SimulatedArm | ServoArm = ServoArm(robot, position)
        if profile.stiffness:
            self.arm = SimulatedArm(robot, np.tile(drives, len(robot.arms)), position)
        self.controllers: dict[str, Controller] = {}
        for name, own in _controlled_joints(robot, groups).items():
            indices = {joint: joints.index(joint) for joint in own}
            gains = np.array([profile.stiffness, profile.damping])
            gains = gains[:, list(indices.values())] if profile.stiffness else gains
            self.controllers[name] = Controller(indices, self.arm, gains, self._humble)
        self.controller = next(iter(self.controllers.values()))
        self.grippers = [SimulatedGripper(hand, **control["gripper"]) for hand in robot.grippers.values()]
        self.gripper = self.grippers[robot.tool_links.index(robot.tool_link)]
        self.reflex: Reflex | None = None
        self.objects: TaskObjects | None = None
        self.object_mass = 0.0
        self._reflexes = Reflexes(robot, self.arm)
        self._origin, self._steps, self._asleep = now, 0, True

    @cached_property
    def description(self) -> PublishedDescription:
        return PublishedDescription(self.robot)

    @property
    def time(self) -> float:
        return self._origin + self._steps * STEP

    @property
    def resting(self) -> bool:
        """Whether nothing will move until it is told to. Then `advance` costs nothing."""
        return self._asleep and not any(gripper.goal for gripper in self.grippers)

    @property
    def faults(self) -> Faults:
        return self.controller.faults

    @faults.setter
    def faults(self, faults: Faults) -> None:
        joints, was_silent = self.robot.joint_names, self.faults.silent_controller
        faults.check(joints)
        self.arm.blocked = joints.index(faults.blocked_joint) if faults.blocked_joint else None
        self._asleep = False
        for gripper in self.grippers:
            gripper.misses = faults.missed_grasp
        for controller in self.controllers.values():
            controller.faults = faults
            if faults.silent_controller:
                controller.active = False
            elif was_silent:
                controller.restart(active=self._humble or not self.reflex)
            controller.answer()
        if faults.trip_reflex and not self.reflex:
            self._trip(Reflex(faults.trip_reflex, "it was switched on"))

    def follow(
        self,
        waypoints: Waypoints,
        stamp: float = 0.0,
        overrides: ToleranceOverrides = _NO_OVERRIDES,
        controller: Controller | None = None,
    ) -> SimulatedGoal:
        """Give the controller a goal whose times count from `stamp`, or from now if that is 0.

        Raises:
            GoalRejected: The controller rejects it.
        """
        goal = (controller or self.controller).follow(
            waypoints, self.time - stamp if stamp else None, overrides
        )
        self._asleep = False
        return goal

    def publish(self, waypoints: Waypoints, stamp: float = 0.0, controller: Controller | None = None) -> None:
        """As `follow`, but through the controller's `joint_trajectory` topic, so with no goal."""
        (controller or self.controller).replace(waypoints, self.time - stamp if stamp else None)
        self._asleep = False

    def cancel(self, goal: SimulatedGoal) -> None:
        for controller in self.controllers.values():
            controller.cancel(goal)
        for gripper in self.grippers:
            gripper.cancel(goal)

    def recover(self) -> None:
        """Clear a reflex and hold the arm where it stopped. Raises `ControlFailed` if that cannot be done."""
        if not self.reflex:
            return
        if self.faults.trip_reflex:
            raise ControlFailed("trip_reflex is still set")
        if not self.arm.still:
            raise ControlFailed("the arm is still braking")
        self.reflex = None
        for controller in self.controllers.values():
            controller.restart(active=not self.faults.silent_controller)

    def advance(self, now: float) -> None:
        """Run every control period up to `now`. If the clock has been set back, go on from there."""
        due = int((now - self._origin) / STEP + 1e-6) - self._steps
        if due < 0:
            self._origin, self._steps = now, 0
            return
        self._steps += due
        if self.objects and not self.resting:
            self.objects.update(self.arm.position, self.gripper, self.faults)
        for gripper in self.grippers:
            gripper.advance(due * STEP)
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
        arm, controllers = self.arm, self.controllers.values()
        command = np.empty(len(arm.position))
        for controller in controllers:
            command[controller.indices] = controller.command
        if not (driven := not self.reflex and all(each.active for each in controllers)):
            arm.brake()
        elif np.isfinite(command).all():
            arm.drive(command)
        else:
            self._trip(Reflex(NOT_FINITE, "the command is not finite"))
            return
        for controller in controllers:
            controller.update()
        if driven and (reflex := self._reflexes.find()):
            self._trip(reflex)
            return
        self._asleep = not any(each.run and each.active for each in controllers) and arm.still

    def _trip(self, reflex: Reflex) -> None:
        """Jazzy deactivates the controllers. Humble's run on, unheeded."""
        self.reflex = reflex
        for controller in self.controllers.values():
            if not self._humble and controller.active:
                controller.restart(active=False)


def _controlled_joints(robot: Robot, groups: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each controller's name, with its joints."""
    if not groups:
        return {f"{robot.name}_arm_controller": robot.joint_names}
    if unknown := set(groups) - robot.subgroups.keys():
        raise UnknownName("group", min(unknown), robot.subgroups)
    if sorted(joint for group in groups for joint in robot.subgroups[group]) != sorted(robot.joint_names):
        raise InvalidInput(f"{' and '.join(groups)} must have each planned joint exactly once")
    return {f"{group}_controller": robot.subgroups[group] for group in groups}
