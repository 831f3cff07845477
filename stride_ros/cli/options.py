"""The options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from stride_ros.formats.files.documents import FilePath
from stride_ros.planning.planner import Planner
from stride_ros.planning.warm_up import WARM_UP_FEATURES
from stride_ros.plotting.drawing import ANIMATIONS
from stride_ros.robot.robot import Robot
from stride_ros.robot.source import RobotSource

SceneArgument = Annotated[
    str, typer.Argument(help="A PlanningScene as YAML or JSON, MoveIt's .scene text, or a PCD or PLY cloud.")
]
PriorOption = Annotated[
    str, typer.Option(metavar="NAME|PATH", help="general, panda_spheres, none, or a trained prior's path.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same motion.")]
FallbackOption = Annotated[bool, typer.Option(help="Run RRT-Connect when the prior's samples fail.")]
ClearanceOption = Annotated[
    float, typer.Option(metavar="METRES", help="The gap to keep from obstacles, from 0.001 to 0.1.")
]
CloudScaleOption = Annotated[
    float | None,
    typer.Option(metavar="METRES", help="The unit of the PCD and PLY clouds, such as 0.001 for millimetres."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]

DEMONSTRATIONS, MODELS = ".jsonl", ".safetensors"

_PICTURES = ".png", ".jpg", ".jpeg", ".pdf", ".svg"


def picture(path: str | None) -> str | None:
    """Check the suffix of a --plot that is a still picture."""
    return _ending_in(path, _PICTURES)


def _picture_or_animation(path: str | None) -> str | None:
    return _ending_in(path, (*_PICTURES, *ANIMATIONS))


def _ending_in(path: str | None, suffixes: Sequence[str]) -> str | None:
    if path is not None and Path(path).suffix.lower() not in suffixes:
        raise typer.BadParameter(f"{path!r} must end in one of {', '.join(suffixes)}")
    return path


PlotOption = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        callback=_picture_or_animation,
        help="Draw the plan as PNG, JPEG, PDF or SVG, or animate it as HTML or GIF.",
    ),
]


def protect_inputs(
    outputs: Sequence[FilePath | None],
    inputs: Sequence[FilePath | None],
    suffixes: Sequence[str] = (DEMONSTRATIONS, MODELS),
) -> None:
    """Refuse to write a file twice, over what the command reads, or over any with one of the suffixes."""
    written, read = ([Path(path).resolve() for path in paths if path] for paths in (outputs, inputs))
    if len(set(written)) < len(written):
        raise typer.BadParameter("--out and --plot name the same file")
    for path in written:
        if path.is_file() and (path in read or path.suffix.lower() in suffixes):
            raise typer.BadParameter(f"{path.name} names an input, which would be lost; write elsewhere")


def load_robot(source: RobotSource, asked: str = "") -> Robot:
    """Without --group, the group that a request has `asked` for is planned."""
    robot = Robot(source.read(), source.group, source.tool)
    if not source.group and asked in robot.other_groups:
        return Robot(robot.description, asked, source.tool)
    return robot


def make_planner(
    robot: RobotSource,
    prior: str,
    fallback: bool,
    clearance: float,
    warm_for: Sequence[str] = WARM_UP_FEATURES,
    asked: str = "",
) -> Planner:
    return planner_for(load_robot(robot, asked), prior, fallback, clearance, warm_for)


def planner_for(
    robot: Robot, prior: str, fallback: bool, clearance: float, warm_for: Sequence[str]
) -> Planner:
    return Planner(
        robot, None if prior == "none" else prior, fallback, clearance=clearance, warm_for=warm_for
    )
