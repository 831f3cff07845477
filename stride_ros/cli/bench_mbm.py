"""`stride bench mbm`: plan MotionBenchMaker's problems."""

import atexit
import gc
import json
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from stride_ros.cli.options import (
    ClearanceOption,
    FallbackOption,
    JsonOption,
    PriorOption,
    SeedOption,
    make_planner,
)
from stride_ros.cli.robot_options import DEFAULT_ROBOT, robot_options
from stride_ros.errors import Unsupported
from stride_ros.robot.source import RobotSource
from stride_ros.scene.shapes import MOST_POINTS
from stride_ros.trajectory.certify import CLEARANCE


@robot_options
def mbm(
    path: Annotated[
        Path, typer.Argument(help="A family of sceneN.yaml and requestN.yaml, or a folder of them.")
    ],
    as_json: JsonOption = False,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write DIR/FAMILY/trajectoryN.json.")
    ] = None,
    pose_goals: Annotated[
        bool,
        typer.Option(
            "--pose-goals",
            help="Aim at the tool's pose at each joint goal, to 1 mm and 1 mrad."
            " --save then writes these too.",
        ),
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
    peer: Annotated[
        bool, typer.Option("--peer", help="Give roboplan the same problems, and check both by one test.")
    ] = False,
    without_prior: Annotated[
        bool, typer.Option("--without-prior", help="Also plan every problem with no prior, as a further row.")
    ] = False,
    execute: Annotated[
        bool,
        typer.Option("--execute", help="Also run every plan through the executor, on the simulated arm."),
    ] = False,
    robot: RobotSource = DEFAULT_ROBOT,
    prior: PriorOption = "general",
    seed: SeedOption = 0,
    fallback: FallbackOption = True,
    clearance: ClearanceOption = CLEARANCE,
) -> None:
    """Plan MotionBenchMaker's problems, each once.

    A folder ARM with ARM.urdf, its SRDF and limits, and the families in ARM/problems needs no --robot.

    Times run from the parsed YAML to the result, and failures count. Motion and length are means over the
    solved problems. The floor is the slowest joint's time between the ends, at full speed and acceleration.

    With --execute, "commanded" is what the executor sends at full speed, and "executed" lasts until the arm
    rests within 0.01 rad of the goal.

    With --peer, roboplan gets the same hulls and limits, and its time leaves out building its scene. A
    trajectory counts under "touch" unless it is proven 0.1 mm clear.
    """
    from stride_ros.bench import mbm as suite
    from stride_ros.bench.report import summarise, table

    if peer and (pose_goals or clouds or without_prior):
        raise typer.BadParameter("--peer takes none of --pose-goals, --clouds and --without-prior")
    if peer and not find_spec("roboplan"):
        raise Unsupported("--peer needs roboplan: pip install roboplan")
    problems = suite.find_problems(path, per_family)
    robot = suite.robot_for(problems[0], robot)
    planner = make_planner(robot, prior, fallback, clearance)
    plan = partial(suite.run, seed=seed, pose_goals=pose_goals, clouds=clouds)
    more, tables = {}, []
    if peer:
        from stride_ros.bench import comparison

        atexit.unregister(gc.freeze)  # roboplan would report its frozen objects as leaks.
        records, more["side_by_side"] = comparison.run(planner, problems, seed, save)
        tables.append(comparison.table(more["side_by_side"]))
    elif without_prior:
        baseline, records, others = make_planner(robot, "none", fallback, clearance), [], []
        for family in suite.families(problems):  # In turns, so that a machine whose speed drifts slows both.
            records += plan(planner, family, save=save)
            others += plan(baseline, family)
        more["without_prior"] = summarise(others)["overall"]
    else:
        records = plan(planner, problems, save=save)
    report = summarise(records) | more
    if execute:
        from stride_ros.bench import mbm_execution

        report["execution"] = mbm_execution.run(planner, problems, records)
        tables.append(mbm_execution.table(report["execution"]))
    print(json.dumps(report, indent=2) if as_json else "\n\n".join([table(report), *tables]))
