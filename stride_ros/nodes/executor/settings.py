"""`executor_node`'s parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields

from stride_ros.execution.settings import DEFAULT_MAX_SPEED, ExecutionSettings
from stride_ros.nodes.parameters import Age, RosName, RosNames, parameter
from stride_ros.nodes.robot_source import RobotSettings
from stride_ros.robot.controller import ControllerProfile
from stride_ros.robot.robot import Robot
from stride_ros.settings import settings

MAX_SPEED_TOPIC = "executor/max_speed"
"""Tells planner_node the cap, so that it can time its plans for it."""


@settings
class ExecutorSettings(RobotSettings):
    """`ExecutionSettings` checks those that are its own."""

    controller: RosNames = parameter(
        "",
        "The arm's FollowJointTrajectory action, or each arm's with commas between;"
        " empty means <robot>_arm_controller/follow_joint_trajectory",
    )
    gripper_action: RosNames = parameter(
        "franka_gripper/gripper_action",
        "The gripper's GripperCommand or ParallelGripperCommand action, or each hand's with commas between;"
        " empty means that there is none",
    )
    joint_state_topics: Sequence[RosName] = parameter(
        ("franka/joint_states", "franka_gripper/joint_states"),
        "The arm's and the gripper's own topics; not a merge, which would hide a dead driver",
    )
    simulated: bool = parameter(False, "Whether the arm is simulated, which lifts the default max_speed")
    max_speed: float = parameter(
        0.0,
        f"The share of the arm's speed and acceleration to allow, from 0.01 to 1;"
        f" 0 means {DEFAULT_MAX_SPEED}, or 1 if simulated",
    )
    clearance: float = parameter(
        ExecutionSettings.clearance, "The gap that a trajectory must keep; use planner_node's [m]"
    )
    prior: str = parameter(
        "general", "For detours and targets: general, none, or a prior as for planner_node"
    )
    position_control: bool = parameter(
        False, "Whether to send no feedforward, whatever the controller's parameters say"
    )
    stiffness: Sequence[float] = parameter(
        (0.0,), "P gains in place of the controller's own; [0.0] means none [N m/rad]"
    )
    damping: Sequence[float] = parameter(
        (0.0,), "D gains in place of the controller's own; [0.0] means none [N m s/rad]"
    )
    start_tolerance: float = parameter(
        ExecutionSettings.start_tolerance, "How far a joint may be from the first point [rad]"
    )
    goal_tolerance: float = parameter(
        ExecutionSettings.goal_tolerance, "How far a joint may rest from the last point [rad]"
    )
    tracking_tolerance: float = parameter(
        ExecutionSettings.tracking_tolerance,
        "How far a stiff joint may stray from the plan; a soft one, up to twice that [rad]",
    )
    command_delay: float = parameter(
        ExecutionSettings.command_delay,
        "The time allowed for a brake or a detour to be found and to reach the controller [s]",
    )
    controller_timeout: float = parameter(
        ExecutionSettings.controller_timeout, "How long the controller may be silent [s]"
    )
    max_state_age: Age = parameter(0.25, "How old a joint's position may be and count as current [s]")
    max_scene_age: Age = parameter(1.0, "How long planner_node may leave the scene unconfirmed [s]")
    max_scene_backlog: float = parameter(
        ExecutionSettings.max_scene_backlog,
        "How long the arm may move on while changes of the scene are known to be waiting [s]",
    )
    task_file: str = parameter(
        "", "A task file, whose drawers are then kept on their lines; empty means none"
    )
    demonstration_file: str = parameter(
        "", "The JSON Lines file that demonstrations of the task are added to"
    )

    def execution(self) -> ExecutionSettings:
        given = {item.name: getattr(self, item.name) for item in fields(ExecutionSettings)}
        given["max_speed"] = self.max_speed or (1.0 if self.simulated else DEFAULT_MAX_SPEED)
        return ExecutionSettings(**given)

    def profile(self, robot: Robot) -> ControllerProfile | None:
        """The controller as these parameters have it, or None if they leave that to the controller's own."""
        if self.position_control:
            return ControllerProfile()
        stock = ControllerProfile.stock(robot)
        stiffness, damping = (() if list(gains) == [0] else gains for gains in (self.stiffness, self.damping))
        if not (stiffness or damping):
            return None
        return ControllerProfile.stock(robot, stiffness or stock.stiffness, damping or stock.damping)
