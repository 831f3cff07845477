"""`stride follow`: a Cartesian path, from files."""

from pathlib import Path
from typing import Annotated, Any

import typer

from stride_ros.cli.options import (
    ClearanceOption,
    CloudScaleOption,
    make_planner,
    protect_inputs,
)
from stride_ros.cli.robot_options import DEFAULT_ROBOT, robot_options
from stride_ros.cli.summary import certified_line, motion_line, summary_stream
from stride_ros.errors import LineBlocked
from stride_ros.formats.files.documents import read_yaml
from stride_ros.formats.files.fields import convert
from stride_ros.formats.request.cartesian_message import as_motion_request, follow_arguments
from stride_ros.formats.request.request_message import read_request
from stride_ros.planning.request import Request
from stride_ros.robot.robot import Robot
from stride_ros.robot.source import RobotSource
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import CLEARANCE


@robot_options
def follow(
    scene: Annotated[str, typer.Argument(help="The scene, as for `stride plan`.")],
    path: Annotated[str, typer.Argument(help="A GetCartesianPath request as YAML or JSON.")],
    speed: Annotated[
        float | None, typer.Option(metavar="M/S", help="The speed to hold, in place of the file's.")
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="METRES", help="How far the link may stray; by default 0.001.")
    ] = None,
    free_roll: Annotated[
        bool | None, typer.Option(help="Let the link turn about its own z axis.", show_default=False)
    ] = None,
    partial: Annotated[bool, typer.Option(help="Accept a motion that covers only part of the path.")] = False,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the JointTrajectory as JSON.")
    ] = None,
    cloud_scale: CloudScaleOption = None,
    robot: RobotSource = DEFAULT_ROBOT,
    clearance: ClearanceOption = CLEARANCE,
) -> None:
    """Move the tool through a list of poses, and print a summary.

    The exit status is as for `stride plan`. A path that is blocked is a failure, unless --partial is given.
    """
    protect_inputs([out], [scene, path, *robot.files])
    surroundings, message = Scene.load(scene, cloud_scale), read_yaml(path)
    request = convert(lambda content: _request(content, Path(path).parent), message, path)
    planner = make_planner(robot, "none", False, clearance, ("holding", "following"), request.group)
    arguments = convert(lambda content: _arguments(content, request, planner.robot), message, path)
    given = {"speed": speed, "tolerance": tolerance, "free_roll": free_roll}
    arguments |= {key: value for key, value in given.items() if value is not None}
    motion, fraction = followed = planner.follow(surroundings, **arguments)
    if (blockage := followed.blockage) and not partial:
        raise LineBlocked(f"the path is blocked {blockage}", blockage.pair, blockage.reason, fraction)
    lines = [
        f"followed    {fraction:.1%} of the path through {len(arguments['waypoints'])} poses",
        *([f"blocked     {blockage}"] if blockage else []),
        motion_line(motion),
        certified_line(clearance),
    ]
    if out is not None:
        motion.save(out)
        lines.append(f"trajectory  {out}")
    print(*lines, sep="\n", file=summary_stream(out))


def _request(message: Any, folder: Path) -> Request:
    return Request(**read_request(as_motion_request(message), folder))


def _arguments(message: Any, request: Request, robot: Robot) -> dict[str, Any]:
    arguments = follow_arguments(message, request, robot.group_tool(request.group))
    return arguments | {"start": request.start, "held": request.held, "timeout": request.timeout}
