"""The joint trajectory controllers that share the planned joints, commanded as one."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import ControllerUnavailable
from stride_ros.execution.interface import CommandHandle, Reference
from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import stamp_at
from stride_ros.nodes.executor.controller_parameters import ControllerParameters
from stride_ros.nodes.executor.controller_state import ControllerReference
from stride_ros.nodes.executor.driver_client import DriverClient, DriverGoal, call
from stride_ros.nodes.executor.trajectory_topic import TrajectoryTopic
from stride_ros.nodes.trajectories import trajectory_message
from stride_ros.robot.controller import ControllerProfile
from stride_ros.robot.robot import Robot
from stride_ros.trajectory.trajectory import Trajectory


@dataclass(eq=False)
class SharedCommand(CommandHandle):
    """A request to each controller. It succeeds once all have, and a goal fails as soon as one has."""

    parts: list[CommandHandle] = field(default_factory=list)

    def add(self, part: CommandHandle) -> None:
        self.parts.append(part)
        part.on_change = self._merge

    def cancel(self) -> None:
        for part in self.parts:
            if isinstance(part, DriverGoal):
                part.cancel()

    def _merge(self) -> None:
        parts = self.parts
        self.accepted = _verdict([part.accepted for part in parts])
        if isinstance(parts[0], DriverGoal) or all(part.ended for part in parts):
            self.succeeded = _verdict([part.succeeded for part in parts])
        self.accepted_at = max(part.accepted_at for part in parts)
        self.heard = min((part.heard for part in parts if not part.ended), default=time.monotonic())
        failed = [part for part in parts if False in (part.accepted, part.succeeded)]
        self.report = (failed or parts)[0].report
        if self.accepted is False:  # No arm may run its share alone.
            self.cancel()


def _verdict(answers: list[bool | None]) -> bool | None:
    return False if False in answers else None if None in answers else True


class _Controller:
    """One controller's action, topics and parameters."""

    def __init__(self, node: Node, action: str, planned: tuple[str, ...]) -> None:
        self.name = name = node.resolve_topic_name(action).rpartition("/")[0]
        self.state = ControllerReference(node, name, planned)
        self.parameters, self.topic = ControllerParameters(node, name, planned), TrajectoryTopic(node, name)
        self.client = DriverClient(
            node, FollowJointTrajectory, action, _read_result, self.state.hear_feedback
        )
        self.canceller = node.create_client(CancelGoal, f"{action}/_action/cancel_goal")

    def message(self, trajectory: Trajectory, stamp: float | None) -> JointTrajectory:
        """Its share of a trajectory. Any joint of its own that is not planned keeps its setpoint."""
        names, held = trajectory.joint_names, self.state.unplanned
        if (own := self.parameters.joints) != names or held:
            rows = np.array([trajectory.positions, trajectory.velocities, trajectory.accelerations])
            rows = np.pad(rows[..., [names.index(name) for name in own]], [(0, 0), (0, 0), (0, len(held))])
            rows[0, :, len(own) :] = list(held.values())
            trajectory = Trajectory.unchecked((*own, *held), trajectory.times, *rows)
        message = trajectory_message(trajectory)
        if stamp is not None:
            # A stamp of zero would mean "on receipt".
            message.header.stamp = stamp_at(max(round(stamp * NANOSECONDS), 1))
        return message


class ArmControllers:
    """The controllers' side of `RobotInterface`.

    Args:
        actions: Each controller's FollowJointTrajectory action.
        profile: To use in place of what their parameters say.
    """

    def __init__(
        self, node: Node, robot: Robot, actions: Sequence[str], profile: ControllerProfile | None
    ) -> None:
        self._robot, self._log, self._given = robot, node.get_logger(), profile
        self._all = [_Controller(node, action, robot.joint_names) for action in actions]
        self._read: tuple[object, ControllerProfile] | None = None
        self._merged: Reference | None = None

    def __len__(self) -> int:
        return len(self._all)

    def poll(self) -> None:
        """Keep their parameters up to date. Call it often while the arm does not move."""
        for controller in self._all:
            if controller.client.is_served:
                controller.parameters.poll()

    def require(self) -> None:
        """Raises `ControllerUnavailable` unless all can be reached."""
        for controller in self._all:
            controller.client.require_server()

    def profile(self) -> ControllerProfile:
        """Raises `ControllerUnavailable` until they have told that each planned joint is commanded once."""
        joints, parameters = self._robot.joint_names, [each.parameters for each in self._all]
        if not (self._given and len(self) == 1):
            for each in parameters:
                each.require()
        told = [(each.joints, each.gains) for each in parameters]
        if not self._read or self._read[0] != told:
            commanded = [name for each in parameters for name in each.joints]
            if odd := [name for name in joints if commanded.count(name) != 1]:
                names = " and ".join(each.name for each in self._all)
                raise ControllerUnavailable(f"{odd[0]} must be among the joints of {names} exactly once")
            self._read = told, self._given or self._told_profile()
        return self._read[1]

    def reference(self) -> Reference | None:
        """Their newest setpoints, with the stamp of the oldest."""
        states = [each.state for each in self._all]
        latest = [state.latest for state in states if state.latest]
        if sum(len(each.q) for each in latest) != len(self._robot.joint_names):
            return None
        if len(latest) == 1:
            return latest[0]
        stamp = min(each.stamp for each in latest)
        if not self._merged or self._merged.stamp != stamp:
            order = np.argsort([joint for state in states for joint in state.indices])
            speeds = [each.v for each in latest if each.v is not None]
            self._merged = Reference(
                stamp,
                np.concatenate([each.q for each in latest])[order],
                np.concatenate(speeds)[order] if len(speeds) == len(latest) else None,
                next((each.speed_scaling for each in latest if each.speed_scaling != 1), 1.0),
                [(state.indices, each.stamp - stamp) for state, each in zip(states, latest, strict=True)],
            )
        return self._merged

    def overheard(self) -> float:
        return max(each.topic.overheard for each in self._all)

    def send(self, trajectory: Trajectory, stamp: float | None) -> SharedCommand:
        command = SharedCommand(time.monotonic())
        for each in self._all:
            command.add(
                each.client.send(FollowJointTrajectory.Goal(trajectory=each.message(trajectory, stamp)))
            )
        return command

    def stream(self, trajectory: Trajectory, stamp: float) -> bool:
        # Only its setpoints would show that a controller has not taken one, so it has to be reporting them.
        # Of several controllers, some might take it and others not.
        controller = self._all[0]
        if usable := len(self) == 1 and controller.state.on_topic and controller.topic.is_served:
            controller.topic.publish(controller.message(trajectory, stamp))
        return usable

    def cancel_all(self) -> CommandHandle:
        """It succeeds if each had a goal to cancel."""
        command = SharedCommand(time.monotonic())
        for each in self._all:  # A request that names no goal and no time means all.
            command.add(call(each.canceller, CancelGoal.Request(), lambda reply: bool(reply.goals_canceling)))
        return command

    def _told_profile(self) -> ControllerProfile:
        gains: dict[str, tuple[float, float]] = {}
        for controller in self._all:
            name, told = controller.name, controller.parameters
            gains |= told.gains
            if told.doubt:
                advice = "If it is PD control, set stiffness and damping."
                self._log.warning(f"{name} {told.doubt}, so it gets no feedforward. {advice}")
            elif told.gains:
                stiffness, damping = zip(*told.gains.values(), strict=True)
                self._log.info(f"{name} commands efforts, with P {stiffness}, D {damping}.")
            else:
                self._log.info(f"{name} does not command efforts, so it gets no feedforward.")
        if len(gains) < len(joints := self._robot.joint_names):
            return ControllerProfile()
        return ControllerProfile.stock(self._robot, *zip(*(gains[name] for name in joints), strict=True))


def _read_result(command: CommandHandle, result: Any) -> bool:
    if result.error_code:
        command.report += f" (error {result.error_code}: {result.error_string})"
    return not result.error_code
