"""What the menus ask of planner_node: plans, and changes to the scene. Nothing here moves the arm."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

from moveit_msgs.msg import CollisionObject
from moveit_msgs.srv import ApplyPlanningScene
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.task import Future
from shape_msgs.msg import SolidPrimitive
from stride_interfaces.action import PlanTrajectory

from stride_ros.nodes.clocks import header_at, now_on
from stride_ros.nodes.drawing import write_pose
from stride_ros.nodes.messages import to_dict
from stride_ros.plotting.interactive.obstacles import NEW_SHAPES
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.trajectory.trajectory import Trajectory

_BURST = QoSProfile(depth=256)  # A drag makes a call for each pose.
_ABSENT = "planner_node is not running"


class PlannerClient:
    """Calls planner_node without waiting. `refused` is told why a change to the scene was not made."""

    def __init__(self, node: Node, frame: str, refused: Callable[[str], None]) -> None:
        self._frame, self._refused, self._clock = frame, refused, node.get_clock()
        self._plans = ActionClient(node, PlanTrajectory, "plan_trajectory")
        self._changes = node.create_client(ApplyPlanningScene, "apply_planning_scene", qos_profile=_BURST)

    @property
    def ready(self) -> bool:
        return bool(self._plans.server_is_ready() and self._changes.service_is_ready())

    def plan(
        self,
        joints: Mapping[str, float],
        succeeded: Callable[[Trajectory, str], None],
        failed: Callable[[str], None],
    ) -> None:
        def answered(reply: Future) -> None:
            result = reply.result().result
            if result.code == result.SUCCESS:
                succeeded(Trajectory.from_message(to_dict(result.trajectory)), result.source)
            else:
                failed(result.message)

        if not self.ready:
            failed(_ABSENT)
            return
        goal = PlanTrajectory.Goal(joint_names=list(joints), joint_positions=list(joints.values()))
        sent = self._plans.send_goal_async(goal)
        sent.add_done_callback(lambda _: sent.result().get_result_async().add_done_callback(answered))

    def add(self, name: str, kind: str, pose: Pose) -> None:
        primitive = SolidPrimitive(type=getattr(SolidPrimitive, kind.upper()), dimensions=NEW_SHAPES[kind])
        shapes = {"primitives": [primitive], "primitive_poses": [write_pose(IDENTITY)]}
        self._apply(CollisionObject(id=name, operation=CollisionObject.ADD, pose=write_pose(pose), **shapes))

    def move(self, name: str, pose: Pose, heard: float) -> None:
        """`heard` is when the handle was there [monotonic s], from which its velocity is estimated."""
        header = header_at(max(now_on(self._clock) - (time.monotonic() - heard), 0.0))
        self._apply(
            CollisionObject(header=header, id=name, operation=CollisionObject.MOVE, pose=write_pose(pose))
        )

    def remove(self, name: str) -> None:
        self._apply(CollisionObject(id=name, operation=CollisionObject.REMOVE))

    def _apply(self, change: CollisionObject) -> None:
        def answered(reply: Future) -> None:
            if not reply.result().success:
                self._refused(f"{change.id} is unchanged: planner_node refused, and its log says why")

        if not self.ready:
            self._refused(f"{change.id} is unchanged: {_ABSENT}")
            return
        change.header.frame_id = self._frame
        request = ApplyPlanningScene.Request()
        request.scene.is_diff = request.scene.robot_state.is_diff = True
        request.scene.world.collision_objects = [change]
        self._changes.call_async(request).add_done_callback(answered)
