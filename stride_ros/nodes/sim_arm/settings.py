"""`sim_arm_node`'s parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from stride_ros.nodes.parameters import parameter
from stride_ros.nodes.robot_source import RobotSettings
from stride_ros.settings import between, settings
from stride_ros.sim.faults import Faults


@settings
class SimArmSettings(Faults, RobotSettings):
    """The faults, `object_width` and `object_mass` can be set while it runs."""

    robot: str = parameter("panda", "Any robot, named as for planner_node")
    controlled_groups: str = parameter(
        "", "SRDF groups, with commas between, that each get a <group>_controller; empty means one for all"
    )
    position_control: bool = parameter(
        False, "Whether a built-in arm is under position control, as any other is"
    )
    distro: str = parameter("jazzy", "Whose controller to act as: humble or jazzy")
    start_positions: Sequence[float] = parameter(
        (0.0,), "Where the planned joints start; [0.0] means the ready state, or the robot's home [rad]"
    )
    publish_frames: bool = parameter(
        True, "Whether to publish tf and the robot's descriptions; turn it off beside a robot_state_publisher"
    )
    world_frame: str = parameter("", "A frame to publish at the robot's root link, unless it has such a link")
    object_width: float = parameter(
        0.0, "The width of an object between the open fingers, or 0 for none [m]", read_only=False
    )
    object_mass: Annotated[float, between(0, 10)] = parameter(
        0.0, "That object's mass, from 0 to 10, which the arm feels but is not told of [kg]", read_only=False
    )
    moving_ball: bool = parameter(
        False, "Whether to publish a ball that crosses the example workcell, on collision_object"
    )
    task_file: str = parameter(
        "", "A task file, whose objects and drawers the fingers then meet; empty means none"
    )
