"""Where a camera is fixed."""

from __future__ import annotations

from collections.abc import Mapping
from os.path import isfile
from typing import NamedTuple

from stride_ros.collision.workcell import RobotState
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.matrices import parse_numbers, read_matrix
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
        """Read "LINK x y z qx qy qz qw". Raises `InvalidInput`.

        Without a link it is the base. The pose may also be a 4 x 4 matrix, or a file of either.
        """
        first, _, rest = text.strip().partition(" ")
        link, rest = (first, rest.strip()) if first[:1].isalpha() and not isfile(text) else ("", text)
        try:
            numbers = read_matrix(rest) if isfile(rest) else parse_numbers(rest)
            if numbers.size not in (7, 12, 16):
                raise ValueError(f"it has {numbers.size} numbers")
            flat = numbers.ravel()
            mount = cls(
                link, Pose(flat[:3], flat[3:]) if len(flat) == 7 else Pose.from_matrix(flat.reshape(-1, 4))
            )
        except ValueError as error:
            raise InvalidInput(
                f"a mount must be 'LINK x y z qx qy qz qw', or a matrix's file, not {text!r}: {error}"
            ) from None
        mount.at(robot, dict.fromkeys(robot.joint_names, 0.0))
        return mount

    def at(self, robot: Robot, joints: Mapping[str, float]) -> Pose:
        """The pose of the camera's frame in the base frame, at these joints."""
        return RobotState.of(robot, joints).frame(_NOTHING, self.link) * self.pose
