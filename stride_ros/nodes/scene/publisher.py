"""The sending end of the scene link."""

from __future__ import annotations

import time
from collections.abc import Callable
from threading import Lock

from rclpy.node import Node
from std_msgs.msg import Empty
from stride_interfaces.msg import IndexedGeometry, MapStatus, SceneUpdate

from stride_ros.nodes.clocks import steady_timer
from stride_ros.nodes.scene.encoder import SceneEncoder
from stride_ros.nodes.scene.geometry import write_cloud
from stride_ros.nodes.scene.topics import OBJECT_UPDATES, RESEND, UPDATE_QOS, UPDATES
from stride_ros.scene.live.tracker import NO_MOTIONS, Motions
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Cloud

HEARTBEAT = 0.05  # [s]


class ScenePublisher:
    """Sends each version of the scene as its changes from the last, and a heartbeat in between.

    Heartbeats are empty updates on the same topic, so none can overtake a change. Any thread may publish.

    Args:
        max_cloud_age: How old a camera's last view may be [s]; 0 if there are no cameras.
        progress: Gives the monotonic time until which the published scene has every update that was
            received, and a problem if it has fallen behind since.

    Attributes:
        server_id: The time of day at the start [ns]. Versions count on from it, so they rise across restarts.
    """

    def __init__(
        self,
        node: Node,
        max_cloud_age: float = 0.0,
        progress: Callable[[], tuple[float, str]] = lambda: (time.monotonic(), ""),
    ) -> None:
        self.server_id = time.time_ns()
        self._version, self._max_cloud_age, self._progress = self.server_id, max_cloud_age, progress
        self._encoder, self._lock = SceneEncoder(), Lock()
        self._scene: Scene | None = None
        self._motions = NO_MOTIONS
        self._cloud: Cloud | None = None
        self._cloud_id, self._cloud_message = "", list[IndexedGeometry]()
        self._problem, self._map, self._confirmed = "", MapStatus(), 0
        self._updates = node.create_publisher(SceneUpdate, UPDATES, UPDATE_QOS)
        self._object_updates = node.create_publisher(SceneUpdate, OBJECT_UPDATES, UPDATE_QOS)
        node.create_subscription(Empty, RESEND, self._resend, 1)
        steady_timer(node, HEARTBEAT, self._beat)

    def publish(
        self,
        scene: Scene,
        problem: str = "",
        cloud: Cloud | None = None,
        map_status: MapStatus | None = None,
        confirmations: int = 0,
        motions: Motions = NO_MOTIONS,
    ) -> int:
        """Send what has changed, and return the version.

        Args:
            scene: The declared objects.
            problem: Why the scene must not be relied on.
            cloud: The cameras' cloud, and `map_status` how lately they have confirmed it.
            confirmations: How often a user has replaced or confirmed the whole scene.
            motions: Of those of the scene's obstacles that move.
        """
        with self._lock:
            base, new_cloud = 0 if self._scene is None else self._version, cloud is not self._cloud
            same, self._motions = scene is self._scene and motions is self._motions, motions
            changes, meshes = ([], []) if same else self._encoder.encode(scene, motions)
            self._version += bool(changes or new_cloud)
            if new_cloud:
                self._cloud_id, self._cloud_message = str(self._version) if cloud else "", []
            news = (problem, confirmations) != (self._problem, self._confirmed)
            self._scene, self._cloud, self._problem = scene, cloud, problem
            self._map, self._confirmed = map_status or MapStatus(), confirmations
            if news or self._version != base:
                self._send(SceneUpdate(base_version=base, changes=changes, meshes=meshes), new_cloud)
            return self._version

    def _beat(self) -> None:
        # A change that is being sent is its own heartbeat, and goals must not wait for it here.
        if self._scene is not None and self._lock.acquire(blocking=False):
            try:
                self._send(SceneUpdate(base_version=self._version))
            finally:
                self._lock.release()

    def _resend(self, _: Empty) -> None:
        with self._lock:
            if self._scene is not None:
                changes, meshes = self._encoder.messages.values(), self._encoder.meshes.values()
                self._send(SceneUpdate(changes=list(changes), meshes=list(meshes)), with_cloud=True)

    def _send(self, update: SceneUpdate, with_cloud: bool = False) -> None:
        update.complete_until, lag = self._progress()
        update.server_id, update.version, update.sent = self.server_id, self._version, time.monotonic()
        update.problem, update.confirmations = self._problem or lag, self._confirmed
        update.max_cloud_age, update.map = float(self._max_cloud_age), self._map
        if self._object_updates.get_subscription_count():
            self._object_updates.publish(update)
        if self._updates.get_subscription_count():
            update.cloud_id = self._cloud_id
            if with_cloud and self._cloud:
                self._cloud_message = self._cloud_message or [write_cloud(self._cloud_id, self._cloud)]
                update.cloud = self._cloud_message
            self._updates.publish(update)
