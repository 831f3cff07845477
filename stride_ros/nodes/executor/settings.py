"""`executor_node`'s parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

from stride_ros.execution.rules import CAUTIOUS, Rules
from stride_ros.formats.files.documents import read_yaml
from stride_ros.locations import DATA
from stride_ros.nodes.parameters import check_ages, check_names, parameter
from stride_ros.nodes.robot_source import robot_parameter

_FRANKA = read_yaml(DATA / "config/franka_control.yaml")


@dataclass(frozen=True)
class Settings:
    """`Rules` checks those that are its own."""

    robot: str = robot_parameter()
    controller: str = parameter(
        "",
        "The arm's FollowJointTrajectory action; empty means <robot>_arm_controller/follow_joint_trajectory",
    )
    gripper_action: str = parameter(
        "franka_gripper/gripper_action", "The gripper's GripperCommand action; empty means that there is none"
    )
    joint_state_topics: Sequence[str] = parameter(
        ("franka/joint_states", "franka_gripper/joint_states"),
        "The arm's and the gripper's own topics; not a merge, which would hide a dead driver",
    )
    simulated: bool = parameter(False, "Whether the arm is simulated, which lifts the default max_speed")
    max_speed: float = parameter(
        0.0, f"The share of the arm's speed and acceleration to allow; 0 means {CAUTIOUS}, or 1 if simulated"
    )
    clearance: float = parameter(
        Rules.clearance, "The gap that a trajectory must keep; use planner_node's [m]"
    )
    position_control: bool = parameter(False, "Whether the arm follows positions with no lag to allow for")
    stiffness: Sequence[float] = parameter(tuple(_FRANKA["stiffness"]), "The controller's P gains [N m/rad]")
    damping: Sequence[float] = parameter(tuple(_FRANKA["damping"]), "The controller's D gains [N m s/rad]")
    start_tolerance: float = parameter(
        Rules.start_tolerance, "How far a joint may be from the first point [rad]"
    )
    goal_tolerance: float = parameter(
        Rules.goal_tolerance, "How far a joint may rest from the last point [rad]"
    )
    tracking_tolerance: float = parameter(
        Rules.tracking_tolerance, "How far a joint may stray, beyond twice its predicted error [rad]"
    )
    command_delay: float = parameter(
        Rules.command_delay, "The time allowed for a brake to be found and to reach the controller [s]"
    )
    controller_timeout: float = parameter(
        Rules.controller_timeout, "How long the controller may be silent [s]"
    )
    max_state_age: float = parameter(0.25, "How old a joint's position may be and count as current [s]")
    max_scene_age: float = parameter(1.0, "How long planner_node may leave the scene unconfirmed [s]")
    task_file: str = parameter(
        "", "A task file, whose drawers are then kept on their lines; empty means none"
    )
    demonstration_file: str = parameter(
        "", "The JSON Lines file that demonstrations of the task are added to"
    )

    def __post_init__(self) -> None:
        check_ages(self, "max_state_age", "max_scene_age")
        check_names("joint_state_topics", self.joint_state_topics)
        for name in "controller", "gripper_action":
            check_names(name, filter(None, [getattr(self, name)]))

    def rules(self) -> Rules:
        given = {item.name: getattr(self, item.name) for item in fields(Rules)}
        given["max_speed"] = self.max_speed or (1.0 if self.simulated else CAUTIOUS)
        if self.position_control:
            given |= {"stiffness": (), "damping": ()}
        return Rules(**given)
