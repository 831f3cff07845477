"""The receiving end of the scene link."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import inf
from typing import NamedTuple

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from std_msgs.msg import Empty
from stride_interfaces.msg import MapStatus, SceneLoss, SceneUpdate

from stride_ros.errors import StaleScene
from stride_ros.nodes.clocks import now_on
from stride_ros.nodes.qos import LATCHED
from stride_ros.nodes.scene.changes import Key
from stride_ros.nodes.scene.decoder import SceneDecoder
from stride_ros.nodes.scene.geometry import read_cloud
from stride_ros.nodes.scene.losses import restart_problem
from stride_ros.nodes.scene.obstacle_map import read_frame, require_fresh_map
from stride_ros.nodes.scene.topics import LOSS, OBJECT_UPDATES, RESEND, UPDATE_QOS, UPDATES
from stride_ros.scene.live.snapshot import SceneSnapshot
from stride_ros.scene.live.tracker import with_motions
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Cloud

_BETWEEN_REQUESTS = 0.5  # [s]
_CLOCK_DRIFT = 1e-3  # The most by which two computers' steady clocks are taken to differ in rate.


class _Status(NamedTuple):
    """What the server last said. `complete_until` is on this computer's monotonic clock.

    `backlog` is for how long it has kept sending without getting to the end of its queues [s].
    """

    snapshot: SceneSnapshot | None = None
    problem: str = "planner_node has not sent its scene"
    complete_until: float = -inf
    max_cloud_age: float = 0.0
    map: MapStatus | None = None
    backlog: float = 0.0


class SceneSubscriber:
    """A copy of planner_node's scene. Updates are decoded on a thread of their own, and nothing is indexed.

    Args:
        on_change: Called on the node's executor once `latest`, or the server's verdict on it, has changed.
        prepare: Called with each scene on the decoding thread before it is shown, to pay its first costs.
        cloud: Whether to receive the cameras' cloud.
        check_restarts: Whether to refuse, and have the planner refuse, a scene that a restart has changed.
    """

    def __init__(
        self,
        node: Node,
        on_change: Callable[[], object] | None = None,
        *,
        prepare: Callable[[Scene], object] | None = None,
        cloud: bool = True,
        check_restarts: bool = False,
    ) -> None:
        self._clock, self._prepare, self._wants_cloud = node.get_clock(), prepare, cloud
        self._status, self._decoder, self._last = _Status(), SceneDecoder(), SceneUpdate()
        self._cloud: Cloud | None = None
        self._in_step, self._former_servers, self._lost = False, set[int](), set[Key]()
        self._offset, self._heard, self._asked, self._reported = inf, 0.0, -inf, SceneLoss()
        self._advanced = 0.0  # When the server first sent its present `complete_until`, on its own clock.
        self._queue = deque[tuple[float, bytes]]()  # An update stays here until `_status` shows it.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="scene")
        self._changed = node.create_guard_condition(on_change) if on_change else None
        self._requests = node.create_publisher(Empty, RESEND, 1)
        self._losses = node.create_publisher(SceneLoss, LOSS, LATCHED) if check_restarts else None
        topic = UPDATES if cloud else OBJECT_UPDATES
        node.create_subscription(SceneUpdate, topic, self._receive, UPDATE_QOS, raw=True)

    @property
    def latest(self) -> SceneSnapshot | None:
        """The last snapshot, however old or incomplete; None before the first."""
        return self._status.snapshot

    @property
    def problem(self) -> str:
        """Why `latest` must not be relied on, its age aside; empty if it can be."""
        return self._status.problem

    @property
    def max_cloud_age(self) -> float:
        """How old the server allows a camera's last view to be [s]; 0 if it uses no cameras."""
        return self._status.max_cloud_age

    def current(self, max_age: float = 1.0, max_backlog: float = inf) -> SceneSnapshot:
        """The snapshot to move in. This never waits.

        Raises:
            StaleScene: There is none, the server cannot vouch for it or has not for `max_age` [s], updates
                are known to have waited at either end for `max_backlog` [s], or its cloud is old.
        """
        unread = self._queue.copy()
        snapshot, problem, complete_until, max_cloud_age, map_status, backlog = self._status
        if problem or not snapshot:
            raise StaleScene(problem)
        if (age := time.monotonic() - complete_until) > max_age:
            raise StaleScene(f"planner_node has not confirmed the scene for {age:.3g} s")
        if backlog > max_backlog:
            raise StaleScene(f"planner_node is {backlog:.3g} s behind with the scene's updates")
        if unread and (waited := time.monotonic() - unread[0][0]) > max_backlog:
            raise StaleScene(f"this node is {waited:.3g} s behind with planner_node's scene")
        if max_cloud_age and self._wants_cloud:
            require_fresh_map(map_status, now_on(self._clock), max_cloud_age)
        return snapshot

    def _receive(self, serialized: bytes) -> None:
        self._queue.append((time.monotonic(), serialized))
        self._thread.submit(self._decode)

    def _decode(self) -> None:
        """Apply all the updates that wait, and build one snapshot for them."""
        old, waiting = self._status, self._queue.copy()
        if not waiting:
            return
        try:
            for arrival, serialized in waiting:
                self._apply(deserialize_message(serialized, SceneUpdate), arrival)
            if self._in_step:
                self._status = self._new_status()
            elif old.snapshot:
                self._status = old._replace(problem="an update of planner_node's scene has been missed")
        except Exception as error:  # An old copy must never pass for the current one.
            self._in_step = False
            self._status = old._replace(problem=f"planner_node's scene cannot be used: {error}")
        for _ in waiting:
            self._queue.popleft()
        if not self._in_step and time.monotonic() - self._asked > _BETWEEN_REQUESTS:
            self._asked = time.monotonic()
            self._requests.publish(Empty())
        if self._changed and self._status[:2] != old[:2]:
            self._changed.trigger()

    def _apply(self, update: SceneUpdate, arrival: float) -> None:
        last, whole = self._last, not update.base_version
        if update.server_id in self._former_servers:
            return
        same_server = update.server_id == last.server_id
        follows = self._in_step and same_server and last.version == (update.base_version or update.version)
        self._in_step = follows or whole
        if not self._in_step:
            return
        if not follows:
            self._start_again(update, same_server)
        elif not whole:
            self._decoder.apply(update.changes, update.meshes)
            self._lost.difference_update((change.kind, change.name) for change in update.changes)
        if update.confirmations > (last.confirmations if same_server else 0):
            self._lost.clear()
        if update.cloud_id != last.cloud_id:
            self._in_step = bool(update.cloud or not update.cloud_id)
            self._cloud = read_cloud(update.cloud[0]) if update.cloud else None
            update.cloud_id = update.cloud_id if self._cloud else ""
        # Each update has the server look at its queues, so this stands still only while it cannot empty them.
        if update.complete_until != last.complete_until:
            self._advanced = update.sent
        # The least delay so far relates the two clocks, so time spent in a queue counts towards the age.
        drifted = self._offset + _CLOCK_DRIFT * (arrival - self._heard) if same_server else inf
        self._offset, self._heard, self._last = min(drifted, arrival - update.sent), arrival, update

    def _start_again(self, whole: SceneUpdate, same_server: bool) -> None:
        decoder, old = SceneDecoder(), self._decoder.messages
        decoder.apply(whole.changes, whole.meshes)
        new = decoder.messages
        changed = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
        if same_server:
            self._lost -= changed
        elif self._last.server_id:
            self._former_servers.add(self._last.server_id)
            self._lost |= changed
        self._decoder = decoder

    def _new_status(self) -> _Status:
        update, snapshot, problem = self._last, self._status.snapshot, self._last.problem
        if not snapshot or snapshot.version != update.version:
            declared = self._decoder.scene()
            scene, stamp = with_motions(declared.with_cloud(self._cloud), self._decoder.motions)
            if self._prepare:
                self._prepare(scene)
            snapshot = SceneSnapshot(update.version, declared, scene, read_frame(update.map), stamp)
        if self._losses:
            loss = SceneLoss(server_id=update.server_id, names=sorted({name for _, name in self._lost}))
            if loss != self._reported:
                self._reported = loss
                self._losses.publish(loss)
            problem = problem or (restart_problem(loss.names) if loss.names else "")
        complete_until, backlog = update.complete_until + self._offset, update.sent - self._advanced
        return _Status(snapshot, problem, complete_until, update.max_cloud_age, update.map, backlog)
