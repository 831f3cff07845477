"""The options that name a robot, which are the same for every command."""

from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from stride_ros.cli.option_groups import Command, with_options
from stride_ros.robot.source import RobotSource

DEFAULT_ROBOT = RobotSource()

_ROBOT = (
    "A built-in arm, a MoveIt config package, or a URDF or xacro file; panda by default."
    ' xacro arguments follow it within the quotes: "ur_moveit_config ur_type:=ur5e".'
)
_DETAILS = {
    "group": (str, "NAME", "The SRDF group, or joints with commas between; by default the longest chain."),
    "tool": (str, "LINK", "The link that pose goals move; by default the end effector's."),
    "srdf": (str, "FILE", "An SRDF or its xacro, in place of the one that comes with the robot."),
    "limits": (str, "FILE", "A joint_limits.yaml, in place of the one that comes with the robot."),
    "package": (list[str], "DIR", "A ROS package that is not sourced, or a folder of them. May be repeated."),
}


def robot_options(command: Command) -> Command:
    """Offer a command's `robot` parameter as --robot, --group, --tool, --srdf, --limits and --package.

    The parameter is a `RobotSource`, or a sequence of them if --robot may be repeated.
    """
    several = signature(command, eval_str=True).parameters["robot"].annotation is not RobotSource
    robot = (list[str], "NAME|PATH", f"{_ROBOT} May be repeated.") if several else (str, "NAME|PATH", _ROBOT)

    def sources(robot: Any, package: list[str] | None, **details: Any) -> RobotSource | list[RobotSource]:
        names = DEFAULT_ROBOT.robot if robot is None else robot
        listed = names if isinstance(names, list) else [names]
        found = [RobotSource(name, packages=package or (), **details) for name in listed]
        return found if several else found[0]

    options = [_option(name, *entry) for name, entry in ({"robot": robot} | _DETAILS).items()]
    return with_options(command, "robot", options, sources)


def _option(name: str, kind: Any, metavar: str, text: str) -> Parameter:
    annotation = Annotated[kind | None, typer.Option(f"--{name}", metavar=metavar, help=text)]
    return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=annotation)
