"""The arm's current state, from `sensor_msgs/JointState` topics."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, repeat
from math import inf
from threading import Condition
from typing import NamedTuple

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from stride_ros.errors import NotAtStart, StaleState
from stride_ros.formats.scene.state_message import RESTING_SPEED
from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import nanoseconds_of
from stride_ros.nodes.qos import DISCOVERY
from stride_ros.robot.robot import Robot

_PATIENCE = 1.0  # [s] For a fresh reading, or for the arm to come to rest.
_FIRST_MESSAGE = DISCOVERY + _PATIENCE  # [s] For a driver that has yet to be heard.
_BETWEEN_WARNINGS = 5.0  # [s]


class Reading(NamedTuple):
    """One joint's last measurement.

    Attributes:
        measured: When it was taken, going by its stamp, on the monotonic clock.
        stamp: Its message's, in seconds on the node's clock, or its arrival if the message has none.
        received: When it arrived, on the monotonic clock.
    """

    position: float
    velocity: float
    measured: float
    stamp: float
    received: float


class JointStates:
    """Keeps each joint's latest reading, since an arm and its gripper may publish separately.

    Args:
        max_age: How old a reading may be and count as current [s].
        record: Given each well-formed message, after its stamp [s].

    Attributes:
        readings: A new dict after each message, so another thread may hold on to one.
        dropped: How many malformed messages have come.
        on_change: Called after each message.
    """

    def __init__(
        self,
        node: Node,
        robot: Robot,
        topics: Sequence[str],
        max_age: float,
        record: Callable[[float, JointState], object] | None = None,
    ) -> None:
        self._node, self._robot, self._max_age, self._record = node, robot, max_age, record
        self._known = frozenset((*robot.joint_names, *robot.other_joints))
        self.readings: dict[str, Reading] = {}
        self.dropped, self._news = 0, Condition()
        self.on_change: Callable[[], object] = lambda: None
        self._topics = [node.resolve_topic_name(topic) for topic in topics]
        self._silent, self._awaited = frozenset(self._topics), dict[tuple[str, int], float]()
        for topic, resolved in zip(topics, self._topics, strict=True):
            self._subscribe(topic, resolved)

    @property
    def heard(self) -> bool:
        """Whether every topic that has a publisher has brought a message."""
        return not any(map(self._node.count_publishers, self._silent))

    @property
    def patience(self) -> float:
        """How long it is worth waiting for a state [s]: longer while a driver may be undiscovered."""
        return _FIRST_MESSAGE if self._discovering(unpublished=True) else _PATIENCE

    def latest(self) -> dict[str, float]:
        """Whatever positions have been heard, however long ago."""
        return {name: reading.position for name, reading in self.readings.items()}

    def recent(self) -> dict[str, float]:
        """Those of the positions that are current."""
        oldest = time.monotonic() - self._max_age
        return {name: item.position for name, item in self.readings.items() if item.measured >= oldest}

    def fresh(self) -> dict[str, float]:
        """The positions of the planned joints, and of those other joints that have ever been heard.

        Raises:
            StaleState: One is missing or old.
        """
        return {name: reading.position for name, reading in self._fresh_readings().items()}

    def wait_for_fresh(self) -> dict[str, float]:
        """As `fresh`, but it waits briefly, so it is not for the executor's thread."""
        with self._news:
            self._news.wait_for(lambda: not self.staleness(self.readings), self.patience)
        return self.fresh()

    def at_rest(self, since: float = -inf) -> dict[str, float]:
        """As `fresh`, for an arm that has been measured at rest after the monotonic time `since`.

        Raises:
            StaleState, NotAtStart: It has not been measured, or it is moving.
        """
        readings = self._fresh_readings()
        for name in self._robot.joint_names:
            if readings[name].measured < since:
                raise StaleState(f"{name} has not been measured since the arm last moved")
            if abs(speed := readings[name].velocity) > RESTING_SPEED:
                raise NotAtStart(
                    f"{name} is moving, with a velocity of {speed:.3g}, and a plan starts at rest"
                )
        return {name: reading.position for name, reading in readings.items()}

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

    def _fresh_readings(self) -> dict[str, Reading]:
        if staleness := self.staleness(readings := self.readings):
            raise StaleState(staleness, self.patience)
        if len(readings) < len(self._known) and self._discovering(unpublished=False):
            raise StaleState(f"nothing has been heard yet on {', '.join(self._silent)}", 2 * _FIRST_MESSAGE)
        return readings

    def _discovering(self, unpublished: bool) -> bool:
        """Whether a silent topic has only lately been waited for, or has only lately gained a publisher."""
        now = time.monotonic()
        topics = [(topic, self._node.count_publishers(topic)) for topic in self._silent]
        waits = [now - self._awaited.setdefault(key, now) for key in topics if key[1] or unpublished]
        return min(waits, default=inf) < _FIRST_MESSAGE

    def _subscribe(self, topic: str, resolved: str) -> None:
        def receive(first: JointState) -> None:
            """Take all that wait. With one for each round of the executor, a busy node would stay behind."""
            self._receive(resolved, first)
            for _ in range(qos_profile_sensor_data.depth):
                if not (taken := subscription.handle.take_message(JointState, False)):
                    return
                self._receive(resolved, taken[0])

        subscription = self._node.create_subscription(JointState, topic, receive, qos_profile_sensor_data)

    def _receive(self, topic: str, message: JointState) -> None:
        names, positions, velocities = message.name, message.position, message.velocity
        if not len(set(names)) == len(names) == len(positions) == (len(velocities) or len(names)):
            self.dropped += 1
            self._node.get_logger().warning(
                f"Dropped a malformed joint state: {len(names)} names ({len(set(names))} distinct),"
                f" {len(positions)} positions and {len(velocities)} velocities.",
                throttle_duration_sec=_BETWEEN_WARNINGS,
            )
            return
        now, received = self._node.get_clock().now().nanoseconds, time.monotonic()
        stamp = nanoseconds_of(message.header.stamp) or now
        if self._record:
            self._record(stamp / NANOSECONDS, message)
        measured = received - max(now - stamp, 0) / NANOSECONDS
        rows = zip(names, positions, chain(velocities, repeat(0.0)), strict=False)
        with self._news:
            self.readings = self.readings | {
                name: Reading(position, velocity, measured, stamp / NANOSECONDS, received)
                for name, position, velocity in rows
                if name in self._known
            }
            self._silent -= {topic}
            self._news.notify_all()
        self.on_change()
