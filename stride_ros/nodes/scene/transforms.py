"""The frames that only tf knows, each as a pose in a frame that the robot or the scene knows."""

from __future__ import annotations

import time
from contextlib import suppress
from functools import partial
from math import inf
from threading import Condition
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from stride_ros.errors import InvalidInput
from stride_ros.perception.frame_tree import anchor_of
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import IDENTITY, Pose

_LIFETIME = 10.0  # [s] Of a transform that is not static, as in tf2's buffer.
_PATIENCE = 1.0  # [s] An object may arrive just before its frame.


class _Edge(NamedTuple):
    parent: str
    pose: Pose
    expires: float


class Transforms:
    """The latest transforms on `/tf` and `/tf_static`. Any thread may read them.

    A frame is placed by the nearest of the robot's links above it, so a wrist camera follows the measured
    joints whether or not anything publishes the links.
    """

    def __init__(self, robot: Robot) -> None:
        self._links = frozenset(robot.link_names)
        self._edges: dict[str, _Edge] = {}
        self._bases = [link for link in robot.link_names if link in robot.base_aliases]
        self._aliases, self._awaited, self._news = robot.base_aliases, set[str](), Condition()

    def listen(self, node: Node) -> None:
        """Subscribe. This needs the package tf2_msgs."""
        from tf2_msgs.msg import TFMessage

        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", partial(self._receive, inf), latched)
        node.create_subscription(TFMessage, "/tf", partial(self._receive, _LIFETIME), 100)

    def locate(self, frame: str) -> tuple[str, Pose] | None:
        """A link, or else the root of the frame's tree, and the frame's pose there; None if tf has none.

        The first call for a frame that is not known waits briefly, so it is not for the executor's thread.
        """
        if frame not in self._aliases and frame not in self._awaited:
            with self._news:
                self._news.wait_for(lambda: self._anchor(frame), _PATIENCE)
            self._awaited.add(frame)
        return self._anchor(frame)

    def anchors(self) -> dict[str, tuple[str, Pose]]:
        """What `locate` gives for each frame that is not a link."""
        edges = self._edges
        frames = {*edges, *(edge.parent for edge in edges.values())} - self._links
        return {frame: anchor for frame in frames if (anchor := self._anchor(frame))}

    def _anchor(self, frame: str) -> tuple[str, Pose] | None:
        edges, now = self._edges, time.monotonic()

        def parent_of(child: str) -> tuple[str, Pose] | None:
            return (edge.parent, edge.pose) if (edge := edges.get(child)) and edge.expires > now else None

        return anchor_of(frame, parent_of, self._links, self._bases)

    def _receive(self, lifetime: float, message: Any) -> None:
        edges, expires = dict(self._edges), time.monotonic() + lifetime
        for item in message.transforms:
            child, parent = item.child_frame_id.lstrip("/"), item.header.frame_id.lstrip("/")
            if child and parent and not (child in self._links and parent in self._links):
                shift, turn = item.transform.translation, item.transform.rotation
                edges.pop(child, None)
                with suppress(InvalidInput):  # A transform that is not finite leaves its frame unknown.
                    pose = Pose((shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w))
                    # Without its transform, `world` would fall back to meaning the base.
                    edges[child] = _Edge(parent, pose, inf if child in self._aliases else expires)
            elif child in self._bases and parent in self._bases:
                edges[child] = _Edge(parent, IDENTITY, inf)
        with self._news:
            self._edges = edges
            self._news.notify_all()
