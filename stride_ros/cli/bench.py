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
from stride_ros.planning.planner import Planner
from stride_ros.scene.shapes import MOST_POINTS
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
    clouds: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=MOST_POINTS, help="Give each scene only as N points on its surfaces."
        ),
    ] = None,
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
    report = summarise(suite.run(planner, problems, seed, pose_goals, save, clouds))
    print(json.dumps(report, indent=2) if as_json else table(report))


@app.command(name="clouds")
def raw_clouds(
    points: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=1000, max=12_000_000, help="A raw cloud's size. May be repeated."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Time a camera's raw cloud to a plannable scene, for 300,000 to 3 million points."""
    from stride_ros.bench import clouds

    rows = clouds.run(Planner(prior="panda_spheres"), points or (300_000, 1_000_000, 3_000_000))
    print(json.dumps(rows, indent=2) if as_json else clouds.table(rows))
