"""`stride task`: the steps to a goal, with their trajectories."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from stride_ros.cli.options import (
    ClearanceOption,
    PlotOption,
    PriorOption,
    SeedOption,
    make_planner,
    protect_inputs,
)
from stride_ros.cli.robot_options import DEFAULT_ROBOT, robot_options
from stride_ros.cli.summary import certified_line, summary_stream
from stride_ros.robot.source import RobotSource
from stride_ros.scene.scene import Scene
from stride_ros.tasks.defaults import TIMEOUT
from stride_ros.trajectory.certify import CLEARANCE

if TYPE_CHECKING:
    from stride_ros.tasks.plan import TaskPlan


@robot_options
def task(
    task_file: Annotated[str, typer.Argument(help="The stations, objects and skills, as YAML.")],
    goal: Annotated[list[str], typer.Argument(help='As in "both cans in the drawer, and the drawer shut".')],
    start: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Where things are, if not as the task's scene has them."),
    ] = None,
    scene: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A scene that shows where things are, in place of the task's."),
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME|PATH", help="own (beside the task file), none (A* alone), or a path.")
    ] = "own",
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the steps and their moves as JSON.")
    ] = None,
    plot: PlotOption = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time allowed for planning.")
    ] = TIMEOUT,
    fallback: Annotated[bool, typer.Option(help="Run A* when the model's steps fail.")] = True,
    robot: RobotSource = DEFAULT_ROBOT,
    prior: PriorOption = "general",
    seed: SeedOption = 0,
    clearance: ClearanceOption = CLEARANCE,
) -> None:
    """Plan the steps to a goal and print them."""
    from stride_ros.tasks.goals import TaskGoal
    from stride_ros.tasks.planner import TaskPlanner
    from stride_ros.tasks.proposals import TaskModel
    from stride_ros.tasks.task import Task

    if start and scene:
        raise typer.BadParameter("give --start or --scene, not both")
    loaded, text = Task.load(task_file), " ".join(goal)
    protect_inputs([out, plot], [loaded.path, loaded.scene_path, scene, model, *robot.files, prior])
    TaskGoal(loaded, text)  # A mistyped goal is reported before the planner has loaded.
    current = loaded.arranged(start) if start else Scene.load(scene) if scene else None
    proposer = None if model == "none" else TaskModel.load(loaded, None if model == "own" else model)
    motion_planner = make_planner(robot, prior, True, clearance, ["holding", "sequences"])
    planner = TaskPlanner(loaded, proposer, motion_planner, fallback)
    plan = planner.plan(text, current, seed=seed, timeout=timeout)
    if out is not None:
        plan.save(out)
    log = summary_stream(out)
    print(_summary(plan, clearance), file=log)
    if out is not None:
        print(f"steps       {out}", file=log)
    if plot is not None and plan.steps:
        from stride_ros.plotting.figure import write_plot
        from stride_ros.plotting.playback import task_playback
        from stride_ros.plotting.storyboard import task_figure

        arm = motion_planner.robot
        write_plot(plot, partial(task_figure, arm, loaded, plan), partial(task_playback, arm, plan))
        print(f"picture     {plot}", file=log)


def _summary(plan: "TaskPlan", clearance: float) -> str:
    if not plan.steps:
        return "the goal is met already, so there are no steps"
    width = max(len(step.text) for step in plan.steps)
    count = sum(len(step.trajectories) for step in plan.steps)
    lines = [f"{n:2}  {step.text:{width}}  {step.duration:4.1f} s" for n, step in enumerate(plan.steps, 1)]
    lines += [f"banned      {cause}" for cause in plan.banned]
    lines += [
        f"planned     in {plan.planning_time:.2f} s; source: {plan.source}, after {plan.samples} samples",
        f"motion      {plan.duration:.1f} s in {count} trajectories",
        certified_line(clearance),
    ]
    return "\n".join(lines)
