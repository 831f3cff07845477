"""A controller's latest setpoint, from its state topic and from its action's feedback."""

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
        latest: That of the planned joints that it commands; None until it has reported one.
        indices: Of those joints, among the planned ones.
        unplanned: The setpoint of each other joint that it commands.
        on_topic: Whether any has come on the state topic.
    """

    def __init__(self, node: Node, controller: str, joint_names: tuple[str, ...]) -> None:
        self._names = joint_names
        self.latest: Reference | None = None
        self.on_topic, self._scales = False, False
        self.indices: list[int] = []
        self.unplanned: dict[str, float] = {}
        topic = f"{controller}/controller_state"
        node.create_subscription(
            JointTrajectoryControllerState, topic, self._hear_state, NEWEST, callback_group=_Throttle()
        )

    def hear_feedback(self, feedback: Any) -> None:
        self._hear(feedback, feedback.desired, self.latest.speed_scaling if self.latest else 1.0)

    def _hear_state(self, state: JointTrajectoryControllerState) -> None:
        self.on_topic = True
        # Controllers that know no speed scaling leave the field at 0, or lack it.
        factor = getattr(state, "speed_scaling_factor", 0.0)
        self._scales |= factor > 0
        self._hear(state, state.reference, factor if self._scales else 1.0)

    def _hear(self, message: Any, point: Any, speed_scaling: float) -> None:
        stamp, names, last = seconds_of(message.header.stamp), list(message.joint_names), self.latest
        if not stamp or len(point.positions) != len(names):
            return
        if last and 0 <= last.stamp - stamp < _CLOCK_JUMP:
            return
        indices = [index for index, name in enumerate(self._names) if name in names]
        order = [names.index(self._names[index]) for index in indices]
        velocities = np.take(point.velocities, order) if len(point.velocities) == len(names) else None
        if order and np.isfinite(point.positions).all():
            self.latest = Reference(stamp, np.take(point.positions, order), velocities, speed_scaling)
            pairs = zip(names, point.positions, strict=True)
            self.indices, self.unplanned = indices, {name: q for name, q in pairs if name not in self._names}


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
