"""`canonicalizer_node`'s parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import Annotated

from pydantic import Field

from stride_ros.errors import InvalidInput
from stride_ros.nodes.parameters import RosName, parameter
from stride_ros.nodes.robot_source import RobotSettings
from stride_ros.perception.settings import Sensing
from stride_ros.settings import between, settings

TF = "tf"


@settings
class CanonicalizerSettings(RobotSettings):
    """`Sensing` checks those that are its own."""

    prior: str = parameter("general", "planner_node's prior; a workcell's own gives the frame")
    cameras: Annotated[Sequence[RosName], Field(min_length=1)] = parameter(
        ("camera/points",), "Each camera's PointCloud2, or its depth Image with a camera_info beside it"
    )
    depth_scale: Annotated[float, between(0, 1)] = parameter(
        0.0,
        "Metres for each unit of the depth images; 0 means millimetres for integers, and metres for floats",
    )
    mounts: Sequence[str] = parameter(
        (TF,), "For each camera, tf, or its clouds' frame as 'LINK x y z qx qy qz qw'; one tf serves all"
    )
    joint_state_topics: Sequence[RosName] = parameter(
        ("joint_states",), "The topics that together give the arm's and the gripper's positions"
    )
    max_rate: Annotated[float, between(0.1, 100)] = parameter(
        10.0, "How many clouds of each camera to use at most, from 0.1 to 100 [Hz]"
    )
    frame_name: Annotated[str, Field(pattern="^[^/]")] = parameter(
        "workcell", "The predicted frame's name on tf, with no leading /"
    )
    unseen: str = parameter(Sensing.unseen, "Which unseen space is an obstacle: free, shadows or occupied")
    shadow_depth: float = parameter(Sensing.shadow_depth, "How far behind a surface its shadow reaches [m]")
    padding: float = parameter(Sensing.padding, "Points this near the arm or a held object lie on it [m]")
    noise: float = parameter(Sensing.noise, "The standard deviation of a range of 1 m [m]")
    calibration_error: float = parameter(
        Sensing.calibration_error, "How far from its declared place the cameras may see a surface [m]"
    )
    overhang: float = parameter(Sensing.overhang, "How far the hand and its load pass the last joint [m]")

    def __post_init__(self) -> None:
        if len(self.mounts) != len(self.cameras) and list(self.mounts) != [TF]:
            raise InvalidInput(f"there are {len(self.mounts)} mounts for {len(self.cameras)} cameras")

    def sensing(self) -> Sensing:
        return Sensing(**{item.name: getattr(self, item.name) for item in fields(Sensing)})
