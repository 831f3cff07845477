"""One camera's clouds or depth images, as they wait to be used."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from math import inf
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from stride_ros.errors import InvalidInput
from stride_ros.nodes.canonicalizer.poses import CloudLocator, LocatedCloud
from stride_ros.nodes.clocks import steady_timer
from stride_ros.perception.camera_messages import CLOUD, COMPRESSED, IMAGE, info_topic

_WAITING = 16  # Clouds: half a second of a usual camera's.
_PATIENCE = 1.0  # [s] For the joints and tf to catch up with a cloud.
_MATCHING = 0.5  # [s]
_KINDS = {CLOUD: PointCloud2, IMAGE: Image, COMPRESSED: CompressedImage}


class CameraSubscriber:
    """Queues one camera's clouds until the joints and tf have caught up with their stamps.

    The topic's publisher decides whether those are clouds, or images with a CameraInfo beside them.
    It subscribes reliably unless a publisher cannot serve that: best effort loses most large clouds.

    Attributes:
        problem: Why the last cloud was not used; empty if it was.
    """

    def __init__(self, node: Node, topic: str, on_cloud: Callable[[], object]) -> None:
        self._node, self._on_cloud, self.topic = node, on_cloud, node.resolve_topic_name(topic)
        self.problem, self.received, self.used = "no cloud has come", 0, 0
        self._clouds: deque[tuple[float, Any]] = deque(maxlen=_WAITING)
        self._taken, self._stuck_since = -inf, inf
        self._subscriptions: dict[str, Any] = {}
        self._info: CameraInfo | None = None
        self._match()
        steady_timer(node, _MATCHING, self._match)

    @property
    def waiting(self) -> bool:
        return bool(self._clouds) and self._clouds[-1][0] > self._taken

    def take(self, locator: CloudLocator) -> LocatedCloud | None:
        """The newest cloud whose pose is known. Older ones are dropped.

        Raises:
            InvalidInput: No cloud's pose has been known for too long, and they are dropped.
        """
        clouds, trouble = [entry for entry in self._clouds.copy() if entry[0] > self._taken], None
        for arrival, cloud in reversed(clouds):
            try:
                view = locator.locate(self.topic, cloud, self._info)
            except InvalidInput as error:
                trouble = error
            else:
                self._taken, self._stuck_since = arrival, inf
                return view
        if trouble:
            self._stuck_since = min(self._stuck_since, now := time.monotonic())
            if now - self._stuck_since > _PATIENCE:
                self._taken, self._stuck_since = clouds[-1][0], inf
                raise trouble
        return None

    def skip(self) -> None:
        """Give up the clouds that have come so far."""
        self._taken, self._stuck_since = time.monotonic(), inf

    def _receive(self, cloud: Any) -> None:
        self.received += 1
        self._clouds.append((time.monotonic(), cloud))
        self._on_cloud()

    def _receive_info(self, info: CameraInfo) -> None:
        self._info = info

    def _match(self) -> None:
        node, old = self._node, self._subscriptions.get(self.topic)
        publishers = node.get_publishers_info_by_topic(self.topic)
        offered = (_KINDS[info.topic_type] for info in publishers if info.topic_type in _KINDS)
        kind = next(offered, old.msg_type if old else PointCloud2)
        self._subscribe(self.topic, kind, self._receive, publishers, DurabilityPolicy.VOLATILE)
        if kind is not PointCloud2:
            topic = node.resolve_topic_name(info_topic(self.topic))
            publishers = node.get_publishers_info_by_topic(topic)
            offers = {info.qos_profile.durability for info in publishers}
            latched = DurabilityPolicy.TRANSIENT_LOCAL
            durability = latched if offers == {latched} else DurabilityPolicy.VOLATILE
            self._subscribe(topic, CameraInfo, self._receive_info, publishers, durability)

    def _subscribe(
        self, topic: str, kind: Any, receive: Callable[[Any], None], publishers: list[Any], durability: Any
    ) -> None:
        lossy = ReliabilityPolicy.BEST_EFFORT
        any_lossy = any(info.qos_profile.reliability == lossy for info in publishers)
        wanted = lossy if any_lossy else ReliabilityPolicy.RELIABLE
        if old := self._subscriptions.get(topic):
            profile = old.qos_profile
            if (old.msg_type, profile.reliability, profile.durability) == (kind, wanted, durability):
                return
            self._node.destroy_subscription(old)
        qos = QoSProfile(depth=2, reliability=wanted, durability=durability)
        self._subscriptions[topic] = self._node.create_subscription(kind, topic, receive, qos)
