"""`marker_node`'s parameters."""

from __future__ import annotations

from collections.abc import Sequence

from stride_ros.nodes.parameters import RosName, parameter
from stride_ros.nodes.robot_source import RobotSettings
from stride_ros.settings import settings


@settings
class MarkerSettings(RobotSettings):
    joint_state_topics: Sequence[RosName] = parameter(
        ("joint_states",), "The topics that together give the arm's and the gripper's current state"
    )
