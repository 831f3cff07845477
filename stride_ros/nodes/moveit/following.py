"""Following the planning scene of a move_group that runs beside Stride."""

from __future__ import annotations

import time
from math import inf
from typing import Any

from moveit_msgs.msg import PlanningScene
from moveit_msgs.srv import GetPlanningScene

from stride_ros.formats.files.fields import Message
from stride_ros.formats.live.report import SceneComponents
from stride_ros.formats.live.updates import MOVE_GROUP
from stride_ros.nodes.clocks import steady_timer
from stride_ros.nodes.messages import from_dict, to_dict
from stride_ros.nodes.scene.server import SceneServer
from stride_ros.scene.live.scene import LiveScene

_PERIOD = 0.25  # [s]
_SECOND_REQUEST = 2.0  # [s] Until a new publisher has found this node, its diffs are lost without a trace.
_PATIENCE = 10.0  # [s] For an answer, before asking again.


class MoveGroupFollower:
    """Asks for the whole scene whenever the move_group is new, and applies its diffs from then on.

    Planning is refused while that scene is not known. All this runs on the scene's own thread.
    """

    def __init__(self, server: SceneServer, namespace: str) -> None:
        node, prefix = server.inputs.node, namespace.rstrip("/")
        self._node, self._server = node, server
        self._topic, service = f"{prefix}/monitored_planning_scene", f"{prefix}/get_planning_scene"
        self._unknown = f"move_group's scene is not known; it must publish {self._topic} and serve {service}"
        self._client = node.create_client(GetPlanningScene, service)
        self._publishers: set[bytes] = set()
        self._request: Any = None
        self._diffs_since: list[Message] = []
        self._next_request, self._requests_left = inf, 0
        server.set_gap(MOVE_GROUP, self._unknown)
        node.get_logger().info(f"Waiting for move_group's scene, from {service}.")
        server.on_reload = self._reloaded
        server.inputs.subscribe(PlanningScene, self._topic, self._receive, self._missed)
        steady_timer(node, _PERIOD, self._watch)

    def _reloaded(self, live: LiveScene) -> None:
        live.gaps[MOVE_GROUP] = self._unknown
        self._publishers = set()

    def _missed(self) -> None:
        """A lost diff leaves the scene stale until the whole of it has come again."""
        self._server.losses.note(self._topic)
        self._cancel_request()
        self._next_request, self._requests_left = 0.0, max(self._requests_left, 1)

    def _watch(self) -> None:
        found = (
            self._node.get_publishers_info_by_topic(self._topic) if self._client.service_is_ready() else ()
        )
        publishers = {bytes(info.endpoint_gid) for info in found}
        if publishers != self._publishers:
            if not publishers & self._publishers:
                self._server.set_gap(MOVE_GROUP, self._unknown)
            self._publishers, self._next_request, self._requests_left = publishers, 0.0, 2
            self._cancel_request()
        if publishers and self._requests_left and time.monotonic() > self._next_request:
            self._cancel_request()
            self._next_request = time.monotonic() + _PATIENCE
            question = from_dict(
                GetPlanningScene.Request, {"components": {"components": int(SceneComponents.ALL)}}
            )
            self._request = self._client.call_async(question)
            self._request.add_done_callback(self._answered)

    def _cancel_request(self) -> None:
        if self._request:
            self._client.remove_pending_request(self._request)
        self._request, self._diffs_since = None, []

    def _answered(self, asked: Any) -> None:
        if asked is not self._request:
            return
        # A diff that overtook the answer may be newer than it. One that is older is mended by a later diff.
        self._server.update("move_group", to_dict(asked.result().scene), *self._diffs_since)
        self._server.set_gap(MOVE_GROUP, "")
        self._server.losses.forget(self._topic)
        self._request, self._diffs_since = None, []
        self._next_request, self._requests_left = time.monotonic() + _SECOND_REQUEST, self._requests_left - 1

    def _receive(self, scene: Message) -> None:
        self._server.update("move_group", scene)
        if self._request:
            self._diffs_since.append(scene)
