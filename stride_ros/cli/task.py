"""`stride task`: the steps to a goal, with their trajectories."""

import sys
from typing import Annotated

import typer

from stride_ros.cli.options import (
    ClearanceOption,
    PriorOption,
    RobotOption,
    SeedOption,
    make_planner,
    picture,
    protect_inputs,
)
from stride_ros.scene.scene import Scene
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.plan import TaskPlan
from stride_ros.tasks.planner import TIMEOUT, TaskPlanner
from stride_ros.tasks.proposals import TaskModel
from stride_ros.tasks.task import Task
from stride_ros.trajectory.certify import CLEARANCE


def task(
    task_file: Annotated[str, typer.Argument(help="The stations, objects and skills, as YAML.")],
    goal: Annotated[list[str], typer.Argument(help='As in "both cans in the drawer, and the drawer shut".')],
    start: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Where things are, if not as the task's scene has them."),
    ] = None,
    scene: Annotated[str | None, typer.Option(metavar="FILE", help="In place of the task's scene.")] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME|PATH", help="own (beside the task file), none, or a model's path.")
    ] = "own",
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the steps and their moves as JSON.")
    ] = None,
    plot: Annotated[
        str | None,
        typer.Option(metavar="FILE", callback=picture, help="Draw the steps: PNG, JPEG, PDF or SVG."),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time allowed for planning.")
    ] = TIMEOUT,
    fallback: Annotated[bool, typer.Option(help="Try every order of steps when the model's fail.")] = True,
    robot: RobotOption = "panda",
    prior: PriorOption = "general",
    seed: SeedOption = 0,
    clearance: ClearanceOption = CLEARANCE,
) -> None:
    """Plan the steps to a goal and print them."""
    if start and scene:
        raise typer.BadParameter("give --start or --scene, not both")
    job, text = Task.load(task_file), " ".join(goal)
    protect_inputs([out, plot], [job.path, job.scene_path, scene, model, robot, prior])
    TaskGoal(job, text)  # A slip of the keys is reported before the planner has loaded.
    now = job.arranged(start) if start else Scene.load(scene) if scene else None
    proposer = None if model == "none" else TaskModel.load(job, None if model == "own" else model)
    motions = make_planner(robot, prior, True, clearance, ["holding"])
    planner = TaskPlanner(job, proposer, motions, fallback)
    plan = planner.plan(text, now, seed=seed, timeout=timeout)
    if out is not None:
        plan.save(out)
    log = sys.stderr if out == "/dev/stdout" else sys.stdout
    print(_summary(plan, clearance), file=log)
    if out is not None:
        print(f"steps       {out}", file=log)
    if plot is not None and plan.steps:
        from stride_ros.plotting.figure import write_figure
        from stride_ros.plotting.storyboard import task_figure

        write_figure(plot, task_figure(motions.robot, job, plan))
        print(f"picture     {plot}", file=log)


def _summary(plan: TaskPlan, clearance: float) -> str:
    if not plan.steps:
        return "the goal is met already, so there are no steps"
    width, count = (
        max(len(step.text) for step in plan.steps),
        sum(len(step.trajectories) for step in plan.steps),
    )
    lines = [f"{n:2}  {step.text:{width}}  {step.duration:4.1f} s" for n, step in enumerate(plan.steps, 1)]
    lines += [f"banned      {cause}" for cause in plan.banned]
    lines += [
        f"planned     in {plan.planning_time:.2f} s; source: {plan.source}, after {plan.samples} samples",
        f"motion      {plan.duration:.1f} s in {count} trajectories",
        f"certified   within every limit, for a clearance of {1e3 * clearance:g} mm",
    ]
    return "\n".join(lines)
