"""The supervisor's `Rig`, over ROS."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory, GripperCommand
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject
from moveit_msgs.srv import ApplyPlanningScene
from rclpy.node import Node
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectory

from stride_ros.errors import StaleScene
from stride_ros.execution.ports import ArmState, Command
from stride_ros.execution.run import present_cell
from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import now_on, seconds_of, stamp_at
from stride_ros.nodes.executor.goals import Goal, Goals
from stride_ros.nodes.executor.settings import Settings
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.scene.subscriber import SceneSubscriber
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory


class RosRig:
    """`on_scene` is called as soon as the scene has changed."""

    def __init__(self, node: Node, robot: Robot, settings: Settings, on_scene: Callable[[], object]) -> None:
        self._node, self._robot, self._max_scene_age = node, robot, settings.max_scene_age
        self._states = JointStates(node, robot, settings.joint_state_topics, settings.max_state_age)
        self._scenes = SceneSubscriber(node, on_scene, prepare=self._pack, check_restarts=True)
        controller = settings.controller or f"{robot.name}_arm_controller/follow_joint_trajectory"
        self._controller = Goals(node, FollowJointTrajectory, controller, _arm_result, self._arm_feedback)
        self._gripper = None
        if settings.gripper_action:
            self._gripper = Goals(node, GripperCommand, settings.gripper_action, _gripper_result)
        self._owner = node.create_client(ApplyPlanningScene, "apply_planning_scene")

    def now(self) -> float:
        return now_on(self._node.get_clock())

    def steady(self) -> float:
        return time.monotonic()

    def arm(self) -> ArmState | str:
        readings = self._states.readings
        arm = {name: readings[name] for name in self._robot.joint_names if name in readings}
        if staleness := self._states.staleness(arm):
            return staleness
        rows = np.array([(r.stamp, r.position, r.velocity) for r in arm.values()])
        return ArmState(float(rows[:, 0].min()), rows[:, 1], rows[:, 2])

    def others(self) -> Mapping[str, float] | str:
        readings = self._states.readings
        others = {name: readings[name].position for name in self._robot.other_joints if name in readings}
        if not np.isfinite(list(others.values())).all():
            return f"the position of one of {', '.join(others)} is not finite"
        return self._states.staleness(readings) or others

    def scene(self) -> tuple[int, Scene] | str:
        try:
            snapshot = self._scenes.current(self._max_scene_age)
        except StaleScene as error:
            return str(error)
        return snapshot.version, snapshot.scene

    def absence(self, gripper: bool) -> str:
        goals = self._gripper if gripper else self._controller
        return goals.absence() if goals else "there is no gripper_action"

    def follow(self, trajectory: Trajectory, stamp: float | None) -> Command:
        message = from_dict(JointTrajectory, trajectory.to_message())
        if stamp is not None:
            # A stamp of zero would mean "on receipt".
            message.header.stamp = stamp_at(max(round(stamp * NANOSECONDS), 1))
        return self._controller.send(FollowJointTrajectory.Goal(trajectory=message))

    def grip(self, width: float, force: float) -> Command:
        assert self._gripper
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = width / 2, force
        return self._gripper.send(goal)

    def attach(self, item: HeldObject) -> Command:
        change = AttachedCollisionObject(
            link_name=item.link, touch_links=item.touch_links, weight=item.weight
        )
        change.object.id, change.object.operation = item.name, CollisionObject.ADD
        return self._apply(change)

    def detach(self, name: str) -> Command:
        return self._apply(
            AttachedCollisionObject(object=CollisionObject(id=name, operation=CollisionObject.REMOVE))
        )

    def cancel(self, command: Command) -> None:
        if isinstance(command, Goal):
            command.cancel()

    def warn(self, text: str) -> None:
        self._node.get_logger().warning(text)

    def _pack(self, scene: Scene) -> None:
        """Pack a new scene on the thread that reads it, so that the one which brakes finds it cached."""
        others = self.others()
        fingers = {} if isinstance(others, str) else others
        present_cell(self._robot, scene, {**dict.fromkeys(self._robot.joint_names, 0.0), **fingers})

    def _apply(self, change: AttachedCollisionObject) -> Command:
        command, request = Command(time.monotonic()), ApplyPlanningScene.Request()
        request.scene.is_diff = request.scene.robot_state.is_diff = True
        request.scene.robot_state.attached_collision_objects = [change]

        def hear(future: Future) -> None:
            command.succeeded = future.result().success
            command.report = "" if command.succeeded else "refused the change; see its log"

        self._owner.call_async(request).add_done_callback(hear)
        return command

    def _arm_feedback(self, command: Command, feedback: Any) -> None:
        desired = dict(zip(feedback.joint_names, feedback.desired.positions, strict=False))
        stamp = seconds_of(feedback.header.stamp)
        if stamp and desired.keys() >= set(names := self._robot.joint_names):
            command.setpoint = stamp, np.array([desired[name] for name in names])


def _arm_result(_: Command, result: Any) -> str:
    return f"error {result.error_code}: {result.error_string}" if result.error_code else ""


def _gripper_result(command: Command, result: Any) -> str:
    command.width = result.position  # Franka's driver takes half the opening, but reports all of it.
    return "" if result.reached_goal or result.stalled else "it did not reach the width"
