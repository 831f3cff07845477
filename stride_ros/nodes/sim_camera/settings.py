"""`sim_camera_node`'s parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from stride_ros.nodes.parameters import RosName, parameter
from stride_ros.nodes.robot_source import RobotSettings
from stride_ros.settings import between, settings


@settings
class SimCameraSettings(RobotSettings):
    """`DepthCamera` checks the size."""

    joint_state_topics: Sequence[RosName] = parameter(
        ("franka/joint_states", "franka_gripper/joint_states"), "The topics that give the arm's positions"
    )
    mount: str = parameter(
        "base 1.3 0 1.3 0.6533 0.6533 -0.2706 -0.2706", "The optical frame, as 'LINK x y z qx qy qz qw'"
    )
    frame_name: str = parameter("camera_optical_frame", "That frame's name, in the clouds and on tf")
    width: int = parameter(240, "The image's width, up to 4096 [pixels]")
    height: int = parameter(180, "The image's height, up to 4096 [pixels]")
    rate: Annotated[float, between(0.1, 100)] = parameter(5.0, "Clouds a second, from 0.1 to 100")
    undeclared: str = parameter(
        "", "A scene file of obstacles that only the camera knows; empty means none", read_only=False
    )
    silent: bool = parameter(False, "A fault: no clouds are published", read_only=False)
    blind: bool = parameter(False, "A fault: every pixel is a hole", read_only=False)
