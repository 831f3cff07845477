"""MoveIt's services and topics that read or change the scene."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningScene, PlanningSceneWorld
from moveit_msgs.srv import ApplyPlanningScene, GetPlanningScene
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_srvs.srv import Empty, Trigger

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.fields import Message
from stride_ros.formats.live.report import SceneComponents, write_planning_scene, write_planning_scene_diff
from stride_ros.formats.live.updates import NO_OCTOMAP
from stride_ros.nodes.clocks import steady_timer
from stride_ros.nodes.helper_node import HelperNode
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.raw_services import create_raw_service
from stride_ros.nodes.scene.server import SceneServer
from stride_ros.nodes.serialized import read_serialized

_MONITOR_PERIOD = 0.1  # [s]
_PATIENCE = 5.0  # [s] For the updates that came before a question.
_CALLS = QoSProfile(depth=1024)


def _whole_world(world: Message) -> Message:
    cleared = [{"operation": "remove"}, *world["collision_objects"]]
    octomap = {**world["octomap"], "octomap": {**world["octomap"]["octomap"], "id": "OcTree"}}
    return {"is_diff": True, "world": {"collision_objects": cleared, "octomap": octomap}}


_TOPICS: dict[str, tuple[Any, Callable[[Message], Message]]] = {
    "planning_scene": (PlanningScene, lambda scene: scene),
    "planning_scene_world": (PlanningSceneWorld, _whole_world),
    "collision_object": (
        CollisionObject,
        lambda item: {"is_diff": True, "world": {"collision_objects": [item]}},
    ),
    "attached_collision_object": (
        AttachedCollisionObject,
        lambda item: {
            "is_diff": True,
            "robot_state": {"is_diff": True, "attached_collision_objects": [item]},
        },
    ),
}


class SceneInterfaces:
    """Reports have a thread of their own, since writing a large scene out would hold up its updates."""

    def __init__(self, node: Node, server: SceneServer, states: JointStates) -> None:
        self._server, self._states, inputs = server, states, server.inputs
        for topic, (kind, _) in _TOPICS.items():
            inputs.subscribe(kind, topic, partial(self._receive, topic), partial(server.losses.note, topic))
        create_raw_service(inputs.node, ApplyPlanningScene, "apply_planning_scene", self._apply, _CALLS)
        for kind, name, respond in (
            (Empty, "clear_octomap", self._clear_octomap),
            (Trigger, "confirm_scene", self._confirm),
        ):
            inputs.node.create_service(kind, name, respond, qos_profile=_CALLS)
        log = node.get_logger()
        helper = HelperNode(node, "reports", lambda _: log.error(traceback.format_exc()))
        reports = helper.node
        reports.create_service(GetPlanningScene, "get_planning_scene", self._get, qos_profile=_CALLS)
        self._monitor = reports.create_publisher(PlanningScene, "monitored_planning_scene", _CALLS)
        self._shown, self._watchers = (server.latest.live, dict[str, float]()), 0
        steady_timer(reports, _MONITOR_PERIOD, self._show)
        server.helpers.append(helper)

    def _receive(self, topic: str, message: Message) -> None:
        self._server.update("publisher", _TOPICS[topic][1](message))
        if topic == "planning_scene_world":
            for replaced in topic, "collision_object":
                self._server.losses.forget(replaced)

    def _apply(self, call: bytes, response: Any) -> Any:
        self._server.inputs.received()
        try:
            scene = read_serialized(ApplyPlanningScene.Request, call)["scene"]
        except InvalidInput as error:
            self._server.fail(error)
            self._server.commit()
            return response
        response.success = self._server.update("caller", scene)
        return response

    def _clear_octomap(self, _: Any, response: Any) -> Any:
        self._server.update("caller", NO_OCTOMAP)
        return response

    def _confirm(self, _: Any, response: Any) -> Any:
        self._server.losses.confirm()
        response.success, response.message = self._server.commit(), "the scene is taken as it stands"
        return response

    def _get(self, call: GetPlanningScene.Request, _: Any) -> Any:
        self._server.inputs.wait_for(time.monotonic(), _PATIENCE)
        scene = write_planning_scene(
            self._server.latest.live, self._joints(), call.components.components or SceneComponents.ALL
        )
        return from_dict(GetPlanningScene.Response, {"scene": scene})

    def _joints(self) -> dict[str, float]:
        return self._states.latest() or self._server.latest.live.joints

    def _show(self) -> None:
        """Each new subscriber brings about a whole scene, so none misses a change while it connects."""
        before, self._watchers = self._watchers, self._monitor.get_subscription_count()
        old, self._shown = self._shown, (self._server.latest.live, self._joints())
        if self._watchers > before:
            self._monitor.publish(from_dict(PlanningScene, write_planning_scene(*self._shown)))
        elif self._watchers and old != self._shown:
            self._monitor.publish(from_dict(PlanningScene, write_planning_scene_diff(old[0], *self._shown)))
