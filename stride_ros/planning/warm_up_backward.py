"""The warm-up's second compiler. Its arguments are a prior's name, which may be empty, and features.

A kernel serves every robot, so this needs only a bundled one.
"""

import sys

from stride_ros.diffusion.prior import find_prior
from stride_ros.planning.warm_up import SmallMotion
from stride_ros.robot.robot import Robot


def main(prior: str, *extras: str) -> None:
    robot = Robot.load("panda")
    for stage in reversed(SmallMotion(robot, find_prior(prior, robot) if prior else None, extras).stages()):
        stage()


if __name__ == "__main__":
    main(*sys.argv[1:])
