"""The cameras' map, copied to other nodes with a heartbeat.

`obstacle_cloud` is sent only when the map changes, each time with a stamp of its own. After every view,
`cloud_link/state` names that stamp in JSON, and says how lately each camera has confirmed that cloud.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from math import isfinite
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from stride_ros.arrays import Floats
from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.errors import StaleCloud
from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import nanoseconds_of, now_on
from stride_ros.nodes.clouds import read_points, write_points
from stride_ros.nodes.qos import LATCHED
from stride_ros.perception.known import with_cloud
from stride_ros.perception.obstacle_map import require_fresh
from stride_ros.robot.robot import Robot
from stride_ros.scene.live.fingers import steadied
from stride_ros.scene.scene import Scene

_CLOUD, _STATE = "obstacle_cloud", "cloud_link/state"


class CloudPublisher:
    """The canonicalizer's end."""

    def __init__(self, node: Node, base_frame: str, padding: float) -> None:
        self._clouds = node.create_publisher(PointCloud2, _CLOUD, LATCHED)
        self._states = node.create_publisher(String, _STATE, LATCHED)
        self._base_frame, self._padding = base_frame, padding
        self._sent: Floats | None = None
        self._stamp = 0

    def publish(
        self,
        points: Floats,
        stamps: Mapping[str, float],
        joints: Mapping[str, float],
        frame: FrameEstimate | None,
    ) -> None:
        """Confirm the map as of each camera's stamp. The points are sent if they are another array."""
        if points is not self._sent:
            self._sent, self._stamp = points, max(round(min(stamps.values()) * NANOSECONDS), self._stamp + 1)
            self._clouds.publish(write_points(points, self._base_frame, self._stamp))
        state = {"cloud": self._stamp, "stamps": stamps, "joints": joints, "padding": self._padding}
        self._states.publish(String(data=json.dumps(state | {"frame": frame and asdict(frame)})))

    def withdraw(self) -> None:
        """Make every copy unusable until the next `publish`."""
        self._sent, self._stamp = None, 0
        self._states.publish(String(data="{}"))


@dataclass(eq=False)
class Sight:
    """One version of the map. Its `stamps` and `joints` advance for as long as the cameras confirm it."""

    cloud: PointCloud2
    stamps: Mapping[str, float]
    joints: Mapping[str, float]
    padding: float
    frame: FrameEstimate | None

    def added_to(self, robot: Robot, declared: Scene, measured: Mapping[str, float]) -> Scene:
        """The scene with the cloud, less what lies on its objects or on the arm where that really stands."""
        joints = {**self.joints, **{name: q for name, q in measured.items() if isfinite(q)}}
        points = read_points(self.cloud)
        return with_cloud(robot, declared, points, steadied(robot, joints), padding=self.padding)


class CloudCopy:
    """`on_change` is called, in the callback group, when `sight` has become another."""

    def __init__(
        self, node: Node, on_change: Callable[[], object] = lambda: None, group: CallbackGroup | None = None
    ) -> None:
        self.sight: Sight | None = None
        self._clock, self._on_change = node.get_clock(), on_change
        self._cloud = PointCloud2()
        self._state: dict[str, Any] = {}
        node.create_subscription(PointCloud2, _CLOUD, self._hear_cloud, LATCHED, callback_group=group)
        node.create_subscription(String, _STATE, self._hear_state, LATCHED, callback_group=group)

    def fresh(self, sight: Sight | None, max_age: float) -> Sight:
        """That sight, unless it is missing, withdrawn or old. Raises `StaleCloud`."""
        try:
            stamps = sight.stamps if sight and self.sight else {}
            require_fresh(stamps, now_on(self._clock), max_age)
        except StaleCloud as error:
            raise StaleCloud(f"{error}; see canonicalizer_node's diagnostics") from None
        assert sight
        return sight

    def _hear_cloud(self, message: PointCloud2) -> None:
        self._cloud = message
        self._match()

    def _hear_state(self, message: String) -> None:
        self._state = json.loads(message.data)
        self._match()

    def _match(self) -> None:
        """Either may come first, and a large cloud may trail the states for good."""
        old, cloud, state = self.sight, self._cloud, self._state
        if not state:
            self.sight = None
        elif stamp := nanoseconds_of(cloud.header.stamp):
            frame = state["frame"] and FrameEstimate(**state["frame"])
            if not old or old.cloud is not cloud:
                stamps = {_CLOUD: stamp / NANOSECONDS}
                self.sight = Sight(cloud, stamps, state["joints"], state["padding"], frame)
            if (sight := self.sight) and stamp == state["cloud"]:
                sight.stamps, sight.joints, sight.frame = state["stamps"], state["joints"], frame
        if self.sight is not old:
            self._on_change()
