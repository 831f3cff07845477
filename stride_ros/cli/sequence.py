"""`stride sequence`: one scene and one sequence, from files."""

from functools import partial
from typing import Annotated

import typer

from stride_ros.cli.options import (
    ClearanceOption,
    CloudScaleOption,
    FallbackOption,
    PlotOption,
    PriorOption,
    SceneArgument,
    SeedOption,
    make_planner,
    protect_inputs,
)
from stride_ros.cli.robot_options import DEFAULT_ROBOT, robot_options
from stride_ros.cli.summary import certified_line, summary_stream
from stride_ros.robot.source import RobotSource
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import CLEARANCE


@robot_options
def sequence(
    scene: SceneArgument,
    request: Annotated[str, typer.Argument(help="A MotionSequenceRequest as YAML or JSON.")],
    cloud_scale: CloudScaleOption = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write the trajectories and the gripper's actions as JSON."),
    ] = None,
    plot: PlotOption = None,
    robot: RobotSource = DEFAULT_ROBOT,
    prior: PriorOption = "general",
    seed: SeedOption = 0,
    fallback: FallbackOption = True,
    clearance: ClearanceOption = CLEARANCE,
) -> None:
    """Plan a sequence of blended moves, grasps, releases and dwells, and list its moves.

    The exit status is as for `stride plan`, and a failure touches no file.
    """
    from stride_ros.planning.sequences.request import SequenceRequest
    from stride_ros.planning.sequences.summary import summary

    surroundings, wanted = Scene.load(scene, cloud_scale), SequenceRequest.load(request)
    protect_inputs([out, plot], [scene, request, *robot.files, prior])
    planner = make_planner(robot, prior, fallback, clearance, ["holding", "sequences"], wanted.group)
    plan = planner.plan_sequence(surroundings, wanted, seed)
    log = summary_stream(out)
    if out is not None:
        plan.save(out)
    print(summary(wanted, plan), file=log)
    print(certified_line(clearance), file=log)
    if out is not None:
        print(f"moves       {out}", file=log)
    if plot is not None:
        from stride_ros.plotting.figure import write_plot
        from stride_ros.plotting.playback import sequence_playback
        from stride_ros.plotting.sequence import sequence_figure

        playback = partial(sequence_playback, planner.robot, wanted.steps, plan)
        write_plot(plot, partial(sequence_figure, planner.robot, plan), playback)
        print(f"picture     {plot}", file=log)
