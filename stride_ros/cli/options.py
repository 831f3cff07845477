"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from stride_ros.planning.planner import Planner

RobotOption = Annotated[str, typer.Option(metavar="NAME|URDF", help="A built-in arm, or the path of a URDF.")]
PriorOption = Annotated[
    str, typer.Option(metavar="NAME|PATH", help="general, panda_spheres, none, or a trained prior's path.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same motion.")]
FallbackOption = Annotated[bool, typer.Option(help="Search when the prior's samples fail.")]
ClearanceOption = Annotated[float, typer.Option(metavar="METRES", help="The gap to keep.")]

_PICTURES = ".png", ".jpg", ".jpeg", ".pdf", ".svg"


def picture(path: str | None) -> str | None:
    if path is not None and Path(path).suffix.lower() not in _PICTURES:
        raise typer.BadParameter(f"{path!r} must end in one of {', '.join(_PICTURES)}")
    return path


def make_planner(robot: str, prior: str, fallback: bool, clearance: float) -> Planner:
    return Planner(robot, None if prior == "none" else prior, fallback, clearance=clearance)
