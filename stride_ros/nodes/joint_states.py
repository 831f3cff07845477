"""The arm's current state, from `sensor_msgs/JointState` topics."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, repeat
from math import inf
from typing import NamedTuple

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from stride_ros.errors import Cancelled, NotAtStart, PlanningError, StaleState
from stride_ros.formats.scene.state_message import RESTING_SPEED
from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import nanoseconds_of
from stride_ros.robot.robot import Robot

_PATIENCE = 1.0  # [s] A client may discover this node before the node discovers the driver.
_POLL = 0.005  # [s]
_BETWEEN_WARNINGS = 5.0  # [s]


class Reading(NamedTuple):
    """One joint, as it was `measured` at a time on the monotonic clock.

    `stamp` is its message's, in seconds on the node's clock, or its arrival if the message has none.
    """

    position: float
    velocity: float
    measured: float
    stamp: float


class JointStates:
    """Keeps each joint's latest reading, since an arm and its gripper may publish separately.

    Args:
        record: Given each well-formed message, after its stamp [s].

    Attributes:
        readings: A new dict after each message, so another thread may hold on to one.
        dropped: How many malformed messages have come.
    """

    def __init__(
        self,
        node: Node,
        robot: Robot,
        topics: Iterable[str],
        max_age: float,
        record: Callable[[float, JointState], object] | None = None,
    ) -> None:
        self._robot, self._max_age = robot, max_age
        self._clock, self._log = node.get_clock(), node.get_logger()
        self._known = frozenset((*robot.joint_names, *robot.other_joints))
        self.readings: dict[str, Reading] = {}
        self.dropped, self._record = 0, record
        self._topics = [
            node.create_subscription(JointState, topic, self._hear, qos_profile_sensor_data).topic_name
            for topic in topics
        ]

    def latest(self) -> dict[str, float]:
        """Whatever positions have been heard, however long ago."""
        return {name: reading.position for name, reading in self.readings.items()}

    def fresh(self) -> dict[str, float]:
        """The positions of the planned joints, and of those other joints that have ever been heard.

        This waits briefly for fresh readings, so do not call it from the executor's thread.
        """
        return self._await(lambda: False, lambda _: None)

    def at_rest(self, should_stop: Callable[[], bool], since: float = -inf) -> dict[str, float]:
        """As `fresh`, once the arm has been measured at rest after the monotonic time `since`."""

        def unrest(readings: Mapping[str, Reading]) -> PlanningError | None:
            for name in self._robot.joint_names:
                if readings[name].measured < since:
                    return StaleState(f"{name} has not been measured since the arm last moved")
                if abs(speed := readings[name].velocity) > RESTING_SPEED:
                    return NotAtStart(
                        f"{name} is moving, with a velocity of {speed:.3g}, and a plan starts at rest"
                    )
            return None

        return self._await(should_stop, unrest)

    def staleness(self, readings: Mapping[str, Reading]) -> str:
        """Why these readings are not the current state; empty if they are."""
        if missing := [name for name in self._robot.joint_names if name not in readings]:
            return (
                f"no position of {', '.join(missing)} has been heard on {', '.join(self._topics)};"
                " start the driver, or correct joint_state_topics; only a plan from a given start needs none"
            )
        oldest = min(readings, key=lambda name: readings[name].measured)
        if (age := time.monotonic() - readings[oldest].measured) > self._max_age:
            return (
                f"the position of {oldest} is {age:.3g} s old, and max_state_age is {self._max_age:g} s;"
                " check that the driver runs, and that its clock and use_sim_time agree with this node's"
            )
        return ""

    def _await(
        self, should_stop: Callable[[], bool], flaw: Callable[[Mapping[str, Reading]], PlanningError | None]
    ) -> dict[str, float]:
        deadline = time.monotonic() + _PATIENCE
        while True:
            staleness = self.staleness(readings := self.readings)
            if not (error := StaleState(staleness) if staleness else flaw(readings)):
                return {name: reading.position for name, reading in readings.items()}
            if should_stop():
                raise Cancelled("planning was cancelled")
            if time.monotonic() > deadline:
                raise error
            time.sleep(_POLL)

    def _hear(self, message: JointState) -> None:
        names, positions, velocities = message.name, message.position, message.velocity
        if not len(set(names)) == len(names) == len(positions) == (len(velocities) or len(names)):
            self.dropped += 1
            self._log.warning(
                f"Dropped a malformed joint state: {len(names)} names ({len(set(names))} distinct),"
                f" {len(positions)} positions and {len(velocities)} velocities.",
                throttle_duration_sec=_BETWEEN_WARNINGS,
            )
            return
        now = self._clock.now().nanoseconds
        stamp = nanoseconds_of(message.header.stamp) or now
        if self._record:
            self._record(stamp / NANOSECONDS, message)
        measured = time.monotonic() - max(now - stamp, 0) / NANOSECONDS
        self.readings = self.readings | {
            name: Reading(position, velocity, measured, stamp / NANOSECONDS)
            for name, position, velocity in zip(
                names, positions, chain(velocities, repeat(0.0)), strict=False
            )
            if name in self._known
        }
