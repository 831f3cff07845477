"""`executor_node`'s parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields

from stride_ros.execution.settings import DEFAULT_MAX_SPEED, ExecutionSettings
from stride_ros.formats.files.documents import read_yaml
from stride_ros.locations import DATA
from stride_ros.nodes.parameters import Age, OptionalRosName, RosName, parameter
from stride_ros.nodes.robot_source import robot_parameter
from stride_ros.settings import settings

_FRANKA = read_yaml(DATA / "config/controller.yaml")


@settings
class ExecutorSettings:
    """`ExecutionSettings` checks those that are its own."""

    robot: str = robot_parameter()
    controller: OptionalRosName = parameter(
        "",
        "The arm's FollowJointTrajectory action; empty means <robot>_arm_controller/follow_joint_trajectory",
    )
    gripper_action: OptionalRosName = parameter(
        "franka_gripper/gripper_action", "The gripper's GripperCommand action; empty means that there is none"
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
    position_control: bool = parameter(
        False, "Whether the arm follows positions exactly, with no lag or sag to allow for"
    )
    stiffness: Sequence[float] = parameter(tuple(_FRANKA["stiffness"]), "The controller's P gains [N m/rad]")
    damping: Sequence[float] = parameter(tuple(_FRANKA["damping"]), "The controller's D gains [N m s/rad]")
    start_tolerance: float = parameter(
        ExecutionSettings.start_tolerance, "How far a joint may be from the first point [rad]"
    )
    goal_tolerance: float = parameter(
        ExecutionSettings.goal_tolerance, "How far a joint may rest from the last point [rad]"
    )
    tracking_tolerance: float = parameter(
        ExecutionSettings.tracking_tolerance,
        "How far a joint may stray, beyond twice its predicted error [rad]",
    )
    command_delay: float = parameter(
        ExecutionSettings.command_delay,
        "The time allowed for a brake to be found and to reach the controller [s]",
    )
    controller_timeout: float = parameter(
        ExecutionSettings.controller_timeout, "How long the controller may be silent [s]"
    )
    max_state_age: Age = parameter(0.25, "How old a joint's position may be and count as current [s]")
    max_scene_age: Age = parameter(1.0, "How long planner_node may leave the scene unconfirmed [s]")
    task_file: str = parameter(
        "", "A task file, whose drawers are then kept on their lines; empty means none"
    )
    demonstration_file: str = parameter(
        "", "The JSON Lines file that demonstrations of the task are added to"
    )

    def execution(self) -> ExecutionSettings:
        given = {item.name: getattr(self, item.name) for item in fields(ExecutionSettings)}
        given["max_speed"] = self.max_speed or (1.0 if self.simulated else DEFAULT_MAX_SPEED)
        if self.position_control:
            given |= {"stiffness": (), "damping": ()}
        return ExecutionSettings(**given)
