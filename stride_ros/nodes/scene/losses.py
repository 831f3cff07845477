"""What the scene may lack: messages that were lost, and edits from before a restart."""

from __future__ import annotations

import time
from collections.abc import Sequence

from stride_interfaces.msg import SceneLoss

from stride_ros.errors import StaleScene
from stride_ros.nodes.qos import DISCOVERY, LATCHED
from stride_ros.nodes.scene.inputs import SceneInputs
from stride_ros.nodes.scene.topics import LOSS

_MOST_NAMED = 8
_COMPARISON = 10.0  # [s] For an executor to find a restarted planner, and to compare the scenes.


def restart_problem(names: Sequence[str]) -> str:
    """Why nothing may move after a restart that lost these parts of the scene."""
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    return (
        f"planner_node has restarted without {', '.join(names[:_MOST_NAMED])}{more} as they last were;"
        " give each again, send the whole scene, or call confirm_scene to go on without"
    )


class LossTracker:
    """Remembers each possible loss until the user has replaced or confirmed the whole scene.

    Attributes:
        confirmations: How often the user has done that.
    """

    def __init__(self, inputs: SceneInputs, server_id: int) -> None:
        self._inputs, self._server_id, self.confirmations = inputs, server_id, 0
        # A client can discover a new planner before that has discovered the executor.
        self._discovered = time.monotonic() + DISCOVERY
        self._topics: dict[str, None] = {}
        self._report: SceneLoss | None = None
        self._reports = inputs.node.create_subscription(SceneLoss, LOSS, self._receive, LATCHED)

    def note(self, topic: str) -> None:
        """A message on this topic may have been lost."""
        self._topics[topic] = None

    def forget(self, topic: str) -> None:
        """All that this topic has said has been replaced."""
        self._topics.pop(topic, None)

    def confirm(self) -> None:
        """Take the scene as complete."""
        self._topics.clear()
        self.confirmations += 1

    def lost_message(self) -> StaleScene | None:
        if not (topics := list(self._topics)):
            return None
        remedy = "send the whole scene, or repeat the messages and call confirm_scene"
        return StaleScene(f"a message on {topics[0]} may have been lost; {remedy}", patience=0.0)

    def lost_in_restart(self) -> StaleScene | None:
        """What a running executor reports. Until it has, it may have outlived an earlier planner_node."""
        report = self._report
        if self.confirmations or report == SceneLoss(server_id=self._server_id):
            return None
        discovering = time.monotonic() < self._discovered
        if not (discovering or self._inputs.node.count_publishers(self._reports.topic_name)):
            return None
        if report and report.server_id == self._server_id:
            return StaleScene(restart_problem(report.names))
        return StaleScene(
            "executor_node has not yet compared the scene with the one that it knew", _COMPARISON
        )

    def _receive(self, report: SceneLoss) -> None:
        self._report = report
        self._inputs.catch_up()
