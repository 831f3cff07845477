"""`stride bench`: run a suite and print its figures."""

import json
from pathlib import Path
from typing import Annotated

import typer

from stride_ros.bench import mbm as suite
from stride_ros.bench.report import summarise, table
from stride_ros.cli.options import (
    ClearanceOption,
    FallbackOption,
    PriorOption,
    RobotOption,
    SeedOption,
    make_planner,
)
from stride_ros.trajectory.certify import CLEARANCE

app = typer.Typer(help="Measure the planner on a suite of problems.", no_args_is_help=True)


@app.command()
def mbm(
    path: Annotated[
        Path, typer.Argument(help="A family of sceneN.yaml and requestN.yaml, or a folder of them.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write DIR/FAMILY/trajectoryN.json.")
    ] = None,
    pose_goals: Annotated[
        bool,
        typer.Option("--pose-goals", help="Aim at the tool's pose at each joint goal, to 1 mm and 1 mrad."),
    ] = False,
    per_family: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the first N of each.")
    ] = None,
    robot: RobotOption = "panda",
    prior: PriorOption = "general",
    seed: SeedOption = 0,
    fallback: FallbackOption = True,
    clearance: ClearanceOption = CLEARANCE,
) -> None:
    """Plan MotionBenchMaker's problems."""
    problems = suite.find_problems(path, per_family)
    planner = make_planner(robot, prior, fallback, clearance)
    report = summarise(suite.run(planner, problems, seed, pose_goals, save))
    print(json.dumps(report, indent=2) if as_json else table(report))
