"""`stride plan`: one scene and one request, from files."""

from typing import Annotated

import typer

from stride_ros.cli.inputs import (
    CloudOption,
    CloudRadiusOption,
    FrameAngleOption,
    features_of,
    given_frame,
    read_scene,
)
from stride_ros.cli.objectives import NO_OBJECTIVES, ObjectiveOptions, objective_options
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
from stride_ros.cli.summary import certified_line, motion_line, summary_stream
from stride_ros.collision.workcell import RobotState
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.states import start_joints
from stride_ros.plotting.traces import describe_misses
from stride_ros.robot.source import RobotSource
from stride_ros.trajectory.certify import CLEARANCE


@robot_options
@objective_options
def plan(
    scene: SceneArgument,
    request: Annotated[str, typer.Argument(help="A MotionPlanRequest as YAML or JSON.")],
    cloud: CloudOption = None,
    cloud_radius: CloudRadiusOption = None,
    cloud_scale: CloudScaleOption = None,
    frame_angle: FrameAngleOption = None,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Write the JointTrajectory as JSON; with {rank} in FILE, each of --best. With /dev/stdout,"
            " the summary goes to standard error.",
        ),
    ] = None,
    plot: PlotOption = None,
    objectives: ObjectiveOptions = NO_OBJECTIVES,
    robot: RobotSource = DEFAULT_ROBOT,
    prior: PriorOption = "general",
    seed: SeedOption = 0,
    fallback: FallbackOption = True,
    clearance: ClearanceOption = CLEARANCE,
) -> None:
    """Plan one motion and print a summary.

    The exit status is 0 for a motion, 1 for a failure, and 2 for a mistake in the arguments. A failure
    touches no file, so an older --out stays as it was: check the status before you run it.
    """
    surroundings, wanted = read_scene(scene, cloud, cloud_radius, cloud_scale), Request.load(request)
    wish = objectives.wish()
    outs = (
        [*dict.fromkeys(out.replace("{rank}", str(n + 1)) for n in range(wish.best))]
        if out is not None
        else []
    )
    protect_inputs(
        [*outs, plot], [scene, request, *robot.files, prior, *(cloud or ()), *(objectives.objective or ())]
    )
    planner = make_planner(
        robot, prior, fallback, clearance, features_of(surroundings, wanted, wish), wanted.group
    )
    frame = given_frame(frame_angle)
    result = planner.plan(surroundings, wanted, seed, objective=wish.objective, best=wish.best, frame=frame)
    files = dict(zip(outs, (result, *result.alternatives), strict=False))
    for path, motion in files.items():
        motion.trajectory.save(path)
    log = summary_stream(out)
    print(_summary(result, len(wanted.goals), clearance), file=log)
    if points := wish.marks.points:
        start = RobotState.of(planner.robot, start_joints(planner.robot, surroundings, wanted.start))
        print(f"points      {describe_misses(start, result, points)}", file=log)
    if objectives.best > 1:
        print(_ranking(result, objectives.best), file=log)
    if files:
        print(f"trajectory  {', '.join(files)}", file=log)
    if plot is not None:
        from stride_ros.plotting.figure import save_figure

        save_figure(plot, planner.robot, surroundings, wanted, result, wish.marks)
        print(f"picture     {plot}", file=log)


def _summary(result: Result, goals: int, clearance: float) -> str:
    motion = result.trajectory
    lines = [
        f"planned     in {1e3 * result.planning_time:.1f} ms; source: {result.source}",
        motion_line(motion),
        certified_line(clearance),
    ]
    if frame := result.frame:
        turn = f"turned by {frame.angle:.3f} rad" if frame.status == "found" else frame.status
        lines.append(f"workcell    {turn}; planned with the {result.prior} prior")
    if result.recording:
        lines.append(f"route       as in {result.recording}")
    if goals > 1:
        lines.append(f"goal        number {result.goal_index} of 0 to {goals - 1}")
    if result.score is not None:
        lines.append(f"score       {result.score:.4g}")
    return "\n".join(lines)


def _ranking(result: Result, asked: int) -> str:
    lines = [f"distinct    {1 + len(result.alternatives)} of the {asked} motions asked for"]
    for rank, other in enumerate(result.alternatives, 2):
        score = "" if other.score is None else f", score {other.score:.4g}"
        lines.append(f"number {rank:<5}{other.trajectory.duration:.3f} s{score}")
    return "\n".join(lines)
