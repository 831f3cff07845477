"""MoveIt's services and topics that read or change the scene. All run on the scene's own thread."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningScene, PlanningSceneWorld
from moveit_msgs.srv import ApplyPlanningScene, GetPlanningScene
from rclpy.node import Node
from std_srvs.srv import Empty

from stride_ros.formats.files.fields import Message
from stride_ros.formats.live.report import Part, report, report_change
from stride_ros.formats.live.updates import OCTOMAP
from stride_ros.nodes.clocks import steady_timer
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.messages import from_dict, to_dict
from stride_ros.nodes.planner.jobs import BURST
from stride_ros.nodes.planner.scene_owner import SceneOwner
from stride_ros.nodes.qos import SCENE_UPDATES

_MONITOR_PERIOD = 0.1  # [s]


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


class Scenes:
    def __init__(self, node: Node, owner: SceneOwner, states: JointStates) -> None:
        self._owner, self._states, side = owner, states, owner.side
        for topic, (kind, as_scene) in _TOPICS.items():
            node.create_subscription(
                kind, topic, partial(self._hear, as_scene), SCENE_UPDATES, callback_group=side
            )
        for kind, name, respond in (
            (GetPlanningScene, "get_planning_scene", self._get),
            (ApplyPlanningScene, "apply_planning_scene", self._apply),
            (Empty, "clear_octomap", self._clear_octomap),
        ):
            node.create_service(kind, name, respond, qos_profile=BURST, callback_group=side)
        self._monitor = node.create_publisher(PlanningScene, "monitored_planning_scene", SCENE_UPDATES)
        self._shown, self._watchers = (owner.latest[1], dict[str, float]()), 0
        steady_timer(node, _MONITOR_PERIOD, self._show, side)

    def _hear(self, as_scene: Callable[[Message], Message], message: Any) -> None:
        self._owner.update("publisher", as_scene(to_dict(message)))

    def _apply(self, call: ApplyPlanningScene.Request, response: Any) -> Any:
        response.success = self._owner.update("caller", to_dict(call.scene))
        return response

    def _clear_octomap(self, _: Any, response: Any) -> Any:
        self._owner.set_gap(OCTOMAP, "")
        return response

    def _get(self, call: GetPlanningScene.Request, _: Any) -> Any:
        scene = report(self._owner.latest[1], self._joints(), call.components.components or Part.ALL)
        return from_dict(GetPlanningScene.Response, {"scene": scene})

    def _joints(self) -> dict[str, float]:
        return self._states.latest() or self._owner.latest[1].joints

    def _show(self) -> None:
        """Each new subscriber brings about a whole scene, so none misses a change while it connects."""
        before, self._watchers = self._watchers, self._monitor.get_subscription_count()
        old, self._shown = self._shown, (self._owner.latest[1], self._joints())
        if self._watchers > before:
            self._monitor.publish(from_dict(PlanningScene, report(*self._shown)))
        elif self._watchers and old != self._shown:
            self._monitor.publish(from_dict(PlanningScene, report_change(old[0], *self._shown)))
