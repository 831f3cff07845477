"""A six-joint arm that is not a Franka, from example-robot-data."""

from importlib.metadata import distribution
from pathlib import Path

import yaml

from stride_ros.robot.robot import Robot

SHARE = Path(str(distribution("example-robot-data").locate_file("cmeel.prefix/share")))
UR5_URDF = SHARE / "example-robot-data/robots/ur_description/urdf/ur5_robot.urdf"
UR5_SRDF = SHARE / "example-robot-data/robots/ur_description/srdf/ur5.srdf"
UR5_JOINTS = tuple(
    f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
)


def ur5_robot(tmp_path: Path) -> Robot:
    """The UR5, with an acceleration limit of 5 rad/s² written to a file in `tmp_path`."""
    limits = tmp_path / "joint_limits.yaml"
    entries = {joint: {"has_acceleration_limits": True, "max_acceleration": 5.0} for joint in UR5_JOINTS}
    limits.write_text(yaml.safe_dump({"joint_limits": entries}))
    return Robot.from_files(UR5_URDF, UR5_SRDF, limits, tool="tool0")
