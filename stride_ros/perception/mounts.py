"""Where a camera is fixed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from stride_ros.collision.workcell import RobotState
from stride_ros.errors import InvalidInput
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene

_NOTHING = Scene()


class Mount(NamedTuple):
    """The frame of a camera's clouds, as a pose in one of the robot's links."""

    link: str
    pose: Pose

    @classmethod
    def parse(cls, text: str, robot: Robot) -> Mount:
        """Read "LINK x y z qx qy qz qw". Raises `InvalidInput`."""
        try:
            link, *words = text.split()
            x, y, z, i, j, k, w = map(float, words)
            mount = cls(link, Pose((x, y, z), (i, j, k, w)))
        except ValueError as error:
            raise InvalidInput(f"a mount must be 'LINK x y z qx qy qz qw', not {text!r}: {error}") from None
        mount.at(robot, dict.fromkeys(robot.joint_names, 0.0))
        return mount

    def at(self, robot: Robot, joints: Mapping[str, float]) -> Pose:
        """The pose of the camera's frame in the base frame, at these joints."""
        return RobotState.of(robot, joints).frame(_NOTHING, self.link) * self.pose
