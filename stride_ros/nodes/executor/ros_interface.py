"""The robot interface, over ROS."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject
from moveit_msgs.srv import ApplyPlanningScene
from rclpy.node import Node

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import ControllerUnavailable, StaleState
from stride_ros.execution.interface import ArmState, CommandHandle, Reference
from stride_ros.execution.monitor import MAX_CLOCK_OFFSET
from stride_ros.execution.scene_check import with_fingers
from stride_ros.nodes.clocks import now_on
from stride_ros.nodes.executor.arm_controllers import ArmControllers, SharedCommand
from stride_ros.nodes.executor.driver_client import DriverGoal, call
from stride_ros.nodes.executor.gripper_client import GripperClient, gripper_actions
from stride_ros.nodes.executor.settings import ExecutorSettings
from stride_ros.nodes.joint_states import JointStates, Reading
from stride_ros.nodes.scene.subscriber import SceneSubscriber
from stride_ros.robot.controller import ControllerProfile
from stride_ros.robot.robot import Robot
from stride_ros.scene.live.snapshot import SceneSnapshot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory


class RosRobotInterface:
    """Implements `RobotInterface`. `on_scene` is called as soon as the scene has changed."""

    def __init__(
        self, node: Node, robot: Robot, settings: ExecutorSettings, on_scene: Callable[[], object]
    ) -> None:
        self._node, self._robot, self._settings = node, robot, settings
        self.states = JointStates(node, robot, settings.joint_state_topics, settings.max_state_age)
        self._scenes = SceneSubscriber(node, on_scene, prepare=self._pack, check_restarts=True)
        controllers = settings.controller or f"{robot.name}_arm_controller/follow_joint_trajectory"
        actions = controllers.replace(",", " ").split()
        self.controllers = ArmControllers(node, robot, actions, settings.profile(robot))
        self._grippers = {
            tool: GripperClient(node, name, robot.grippers[tool].joints)
            for tool, name in gripper_actions(robot.tool_links, settings.gripper_action).items()
        }
        self._scene_server = node.create_client(ApplyPlanningScene, "apply_planning_scene")

    def now(self) -> float:
        return now_on(self._node.get_clock())

    def steady(self) -> float:
        return time.monotonic()

    def arm_state(self) -> ArmState:
        readings = self._current(self._robot.joint_names)
        rows = np.array([(r.stamp, r.position, r.velocity) for r in readings.values()])
        return ArmState(float(rows[:, 0].min()), rows[:, 1], rows[:, 2])

    def other_joints(self) -> Mapping[str, float]:
        readings = self._current((*self._robot.joint_names, *self._robot.other_joints))
        others = {name: readings[name].position for name in self._robot.other_joints if name in readings}
        if missing := [name for name in self._robot.body_joints if name not in others]:
            raise StaleState(
                f"no position of {missing[0]} has been heard; check joint_state_topics", self.states.patience
            )
        if not np.isfinite(list(others.values())).all():
            raise StaleState(f"the position of one of {', '.join(others)} is not finite")
        return others

    def reference(self) -> Reference | None:
        return self.controllers.reference()

    def overheard(self) -> float:
        return self.controllers.overheard()

    def scene(self) -> SceneSnapshot:
        return self._scenes.current(self._settings.max_scene_age, self._settings.max_scene_backlog)

    def require_controller(self) -> None:
        self.controllers.require()

    def controller_count(self) -> int:
        return len(self.controllers)

    def controller_profile(self) -> ControllerProfile:
        return self.controllers.profile()

    def require_gripper(self, tool: str) -> None:
        if tool not in self._grippers:
            raise ControllerUnavailable(f"there is no gripper_action for {tool}")
        self._grippers[tool].require_server()

    def send_trajectory(self, trajectory: Trajectory, stamp: float | None) -> CommandHandle:
        return self.controllers.send(trajectory, stamp)

    def stream_trajectory(self, trajectory: Trajectory, stamp: float) -> bool:
        return self.controllers.stream(trajectory, stamp)

    def move_gripper(self, tool: str, position: float, force: float) -> CommandHandle:
        return self._grippers[tool].send(position, force)

    def attach(self, item: HeldObject) -> CommandHandle:
        change = AttachedCollisionObject(
            link_name=item.link, touch_links=item.touch_links, weight=item.weight
        )
        change.object.id, change.object.operation = item.name, CollisionObject.ADD
        return self._apply(change)

    def detach(self, name: str) -> CommandHandle:
        removal = CollisionObject(id=name, operation=CollisionObject.REMOVE)
        return self._apply(AttachedCollisionObject(object=removal))

    def cancel(self, command: CommandHandle) -> None:
        if isinstance(command, DriverGoal | SharedCommand):
            command.cancel()

    def cancel_all(self) -> CommandHandle:
        return self.controllers.cancel_all()

    def warn(self, text: str) -> None:
        self._node.get_logger().warning(text)

    def _current(self, names: Iterable[str]) -> dict[str, Reading]:
        """Those that have been heard. Old stamps alone may only mean that the driver's clock is behind."""
        heard, max_age = self.states.readings, self._settings.max_state_age
        readings = {name: heard[name] for name in names if name in heard}
        if staleness := self.states.staleness(readings):
            times = (min(r.received, r.measured + MAX_CLOCK_OFFSET) for r in readings.values())
            complete = readings.keys() >= set(self._robot.joint_names)
            if not complete or self.steady() - min(times) > max_age:
                raise StaleState(staleness, self.states.patience)
        return readings

    def _pack(self, scene: Scene) -> None:
        """Pack a new scene on the thread that reads it, so that the one which brakes finds it cached."""
        fingers = {name: q for name, q in self.states.latest().items() if np.isfinite(q)}
        scene, fingers = with_fingers(self._robot, scene, fingers)
        build_workcell(
            self._robot, scene, {**scene.joints, **fingers, **dict.fromkeys(self._robot.joint_names, 0.0)}
        )

    def _apply(self, change: AttachedCollisionObject) -> CommandHandle:
        request = ApplyPlanningScene.Request()
        request.scene.is_diff = request.scene.robot_state.is_diff = True
        request.scene.robot_state.attached_collision_objects = [change]
        return call(self._scene_server, request, lambda reply: reply.success)
