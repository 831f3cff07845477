"""The arm controller's latest setpoint, from its state topic and from its action's feedback."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from stride_ros.execution.interface import Reference
from stride_ros.nodes.clocks import seconds_of
from stride_ros.nodes.qos import NEWEST

_PERIOD = 0.008  # [s] Jazzy's controller publishes at 1 kHz, which would take a whole core to read.
_CLOCK_JUMP = 1.0  # [s] A stamp that is this much older than the last is not just late.


class ControllerReference:
    """The topic also shows the setpoint between goals, and sooner than feedback, which comes at 20 Hz.

    Attributes:
        latest: None until the controller has reported one.
        on_topic: Whether any has come on the state topic.
    """

    def __init__(self, node: Node, controller: str, joint_names: tuple[str, ...]) -> None:
        self._names = joint_names
        self.latest: Reference | None = None
        self.on_topic = False
        topic = f"{controller}/controller_state"
        node.create_subscription(
            JointTrajectoryControllerState, topic, self._hear_state, NEWEST, callback_group=_Throttle()
        )

    def hear_feedback(self, feedback: Any) -> None:
        self._hear(feedback, feedback.desired, self.latest.speed_scaling if self.latest else 1.0)

    def _hear_state(self, state: JointTrajectoryControllerState) -> None:
        self.on_topic = True
        # Controllers that know no speed scaling leave the field at 0, or lack it.
        self._hear(state, state.reference, getattr(state, "speed_scaling_factor", 0.0))

    def _hear(self, message: Any, point: Any, speed_scaling: float) -> None:
        stamp, names, last = seconds_of(message.header.stamp), list(message.joint_names), self.latest
        if not stamp or len(point.positions) != len(names) or not set(names) >= set(self._names):
            return
        if last and 0 <= last.stamp - stamp < _CLOCK_JUMP:
            return
        order = [names.index(name) for name in self._names]
        velocities = np.take(point.velocities, order) if len(point.velocities) == len(names) else None
        if np.isfinite(positions := np.take(point.positions, order)).all():
            self.latest = Reference(stamp, positions, velocities, speed_scaling or 1.0)


class _Throttle(CallbackGroup):  # type: ignore[misc]
    """Leaves its subscription out of the executor's wait for a while after each message."""

    def __init__(self) -> None:
        super().__init__()
        self._due = 0.0

    def can_execute(self, entity: Any) -> bool:
        return time.monotonic() >= self._due

    def beginning_execution(self, entity: Any) -> bool:
        return True

    def ending_execution(self, entity: Any) -> None:
        self._due = time.monotonic() + _PERIOD
