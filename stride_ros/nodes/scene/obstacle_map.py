"""The cameras' obstacle map, on its way from canonicalizer_node into planner_node's scene.

The map is sent only when it changes, each time with a stamp of its own: with each point's noise for
planner_node, and without as `obstacle_cloud`. After every view, a `MapStatus` names that stamp, and says how
lately each camera has confirmed that cloud.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from math import isfinite
from typing import NamedTuple

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from stride_interfaces.msg import MapStatus

from stride_ros.arrays import Bools, Floats
from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import nanoseconds_of
from stride_ros.nodes.clouds import read_map, write_map, write_points
from stride_ros.nodes.qos import LATCHED
from stride_ros.perception.known import remaining_cloud
from stride_ros.perception.obstacle_map import require_fresh
from stride_ros.perception.self_filter import TOUCHING, SelfFilter
from stride_ros.perception.settings import Sensing
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Obstacle, Scene
from stride_ros.scene.shapes import Cloud, Sphere

_CLOUD, _MAP, _STATUS = "obstacle_cloud", "scene_link/map", "scene_link/map_status"
_DECIMALS = 4  # Of a joint's position: the noise of an arm at rest is no reason to mask again.


class MapSnapshot(NamedTuple):
    """One version of the map: `ObstacleMap.points` and `.noise`, and the cameras' last word on them."""

    points: Floats
    noise: Floats
    status: MapStatus


class MapPublisher:
    """canonicalizer_node's end."""

    def __init__(self, node: Node, base_frame: str, sensing: Sensing) -> None:
        self._clouds = node.create_publisher(PointCloud2, _CLOUD, LATCHED)
        self._maps = node.create_publisher(PointCloud2, _MAP, LATCHED)
        self._statuses = node.create_publisher(MapStatus, _STATUS, LATCHED)
        self._base_frame, self._sensing = base_frame, sensing
        self._sent: Floats | None = None
        self._stamp = 0

    def publish(
        self,
        points: Floats,
        noise: Floats,
        stamps: Mapping[str, float],
        joints: Mapping[str, float],
        frame: FrameEstimate | None,
    ) -> None:
        """Confirm the map as of each camera's stamp. The points are sent if they are another array."""
        if points is not self._sent:
            self._sent, self._stamp = points, max(round(min(stamps.values()) * NANOSECONDS), self._stamp + 1)
            self._maps.publish(write_map(points, noise, self._base_frame, self._stamp))
            self._clouds.publish(write_points(points, self._base_frame, self._stamp))
        status = MapStatus(cloud_stamp=self._stamp, padding=self._sensing.padding)
        status.calibration_error = self._sensing.calibration_error
        status.cameras, status.stamps = list(stamps), list(map(float, stamps.values()))
        status.joint_names, status.joint_positions = list(joints), list(map(float, joints.values()))
        if frame:
            status.frame_status, status.frame_angle = frame.status, float(frame.angle)
            status.frame_confidence, status.frame_residual = float(frame.confidence), float(frame.residual)
        self._statuses.publish(status)

    def withdraw(self) -> None:
        """Make the map stale until the next `publish`."""
        self._sent, self._stamp = None, 0
        self._statuses.publish(MapStatus())


class MapSubscriber:
    """planner_node's end. `on_message` is called after each message.

    Attributes:
        latest: None before the first map, and after it has been cleared.
    """

    def __init__(self, node: Node, on_message: Callable[[], object]) -> None:
        self.latest: MapSnapshot | None = None
        self._on_message, self._status = on_message, MapStatus()
        self._points = self._noise = np.zeros((0, 3), np.float32)
        self._stamp = 0
        node.create_subscription(PointCloud2, _MAP, self._receive_cloud, LATCHED)
        node.create_subscription(MapStatus, _STATUS, self._receive_status, LATCHED)

    def _receive_cloud(self, cloud: PointCloud2) -> None:
        (self._points, self._noise), self._stamp = read_map(cloud), nanoseconds_of(cloud.header.stamp)
        self._receive_status(self._status)

    def _receive_status(self, status: MapStatus) -> None:
        """Either may come first. A cloud that trails the statuses is as old as its own stamp."""
        self._status = status
        if not (status.cloud_stamp and self._stamp):
            self.latest = None
        elif status.cloud_stamp == self._stamp:
            self.latest = MapSnapshot(self._points, self._noise, status)
        elif not self.latest or self.latest.points is not self._points:
            aged = copy(status)
            aged.cameras, aged.stamps = [_CLOUD], [self._stamp / NANOSECONDS]
            self.latest = MapSnapshot(self._points, self._noise, aged)
        self._on_message()


class MaskedCloud:
    """The map less what lies on the arm and on declared objects. It is indexed only when that changes."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._inputs: tuple[object, ...] = ()
        self._points: Floats | None = None
        self._known: Bools = np.zeros(0, bool)
        self._declared: object = None
        self._on_declared: Bools = np.zeros(0, bool)
        self._cloud: Cloud | None = None

    def warm_up(self) -> None:
        """Load the kernels, so that the first map does not wait for them."""
        ball = Scene([Obstacle("warm-up ball", Sphere(0.1, Pose((5, 0, 0))))])
        far = MapSnapshot(
            np.array([[9, 0, 0]], np.float32), np.zeros((1, 3), np.float32), MapStatus(padding=0.01)
        )
        self.of(far, ball, dict.fromkeys(self._robot.joint_names, 0.0))

    def of(self, snapshot: MapSnapshot, declared: Scene, measured: Mapping[str, float]) -> Cloud | None:
        """None if no point is left. The arm is masked where it is `measured`, or else where it was seen."""
        points, noise, status = snapshot
        joints = dict(zip(status.joint_names, status.joint_positions, strict=True))
        joints |= {name: q for name, q in measured.items() if isfinite(q)}
        joints = {name: round(q, _DECIMALS) for name, q in joints.items()}
        if points is not self._points or (declared, joints) != self._inputs:
            self_filter = SelfFilter(self._robot, declared, joints)
            if points is not self._points or self_filter.declared != self._declared:
                self._on_declared = self_filter.on_declared(
                    points, noise, status.padding, status.calibration_error
                )
                self._declared = self_filter.declared
            known = self._on_declared | self_filter.on_arm(points, status.padding, TOUCHING)
            if points is not self._points or not np.array_equal(known, self._known):
                self._cloud = remaining_cloud(points, known, self_filter)
            self._inputs, self._points, self._known = (declared, joints), points, known
        return self._cloud


def read_frame(status: MapStatus) -> FrameEstimate | None:
    if not status.frame_status:
        return None
    return FrameEstimate(
        status.frame_angle, status.frame_confidence, status.frame_status, status.frame_residual
    )


def require_fresh_map(status: MapStatus | None, now: float, max_age: float) -> None:
    """Raise `StaleCloud` unless every camera has confirmed the map within `max_age` of `now` [s]."""
    stamps = dict(zip(status.cameras, status.stamps, strict=True)) if status else {}
    require_fresh(stamps, now, max_age)
