"""`stride train`: a prior on expert paths that it makes, or a task's model on demonstrations."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stride_ros.cli.options import DEMONSTRATIONS, CloudScaleOption, load_robot, protect_inputs
from stride_ros.cli.robot_options import robot_options
from stride_ros.errors import InvalidInput, MalformedFile, PlanningError, Unsupported
from stride_ros.formats.files.atomic import made_folder
from stride_ros.formats.recordings.folder import recording_paths
from stride_ros.robot.source import RobotSource
from stride_ros.scene.scene import Scene
from stride_ros.tasks.defaults import TRAINING_STEPS

if TYPE_CHECKING:
    from stride_ros.tasks.task import Task

_MINUTES, _GENERAL_MINUTES, _STEPS = 5.0, 20.0, 40_000


@robot_options
def train(
    workcell: Annotated[
        Path | None,
        typer.Argument(
            help="A scene, a PCD or PLY cloud, or a task file. Without one, a general prior is trained."
        ),
    ] = None,
    demonstrations: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Train the task file's model on these JSON Lines. May be repeated."
        ),
    ] = None,
    recordings: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Tune the prior on the motions here: CSV, JointTrajectory files or bags."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="prior.safetensors by default; a task's model goes beside its file."
        ),
    ] = None,
    robot: Sequence[RobotSource] = (),
    regions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The boxes of the workcell that the tool works in, as YAML."),
    ] = None,
    cloud_scale: CloudScaleOption = None,
    minutes: Annotated[
        float | None,
        typer.Option(
            help=f"The time to spend: {_MINUTES:g} by default, or {_GENERAL_MINUTES:g} on a general prior."
        ),
    ] = None,
    examples: Annotated[int, typer.Option(min=100, help="The most expert paths to learn from.")] = 650_000,
    steps: Annotated[
        int | None, typer.Option(min=10, help=f"The most batches: {_STEPS}, or {TRAINING_STEPS} for a task.")
    ] = None,
    work: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keeps the paths and checkpoints; FILE.work by default."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=0, help="Processes that make paths; 0 is one for each core.")] = 0,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Make the paths on this Dask scheduler's workers.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the examples and the first weights.")] = 0,
) -> None:
    """Train a prior or a task's model. After a kill, the same command goes on where it was."""
    from stride_ros.tasks.proposals import default_model_path
    from stride_ros.tasks.task import Task

    if not workcell and regions:
        raise typer.BadParameter("--regions needs a WORKCELL")
    if demonstrations and (not workcell or regions or cluster):
        raise typer.BadParameter("--demonstrations needs a task file, and no --regions or --cluster")
    if recordings and (not workcell or regions or cluster or demonstrations):
        raise typer.BadParameter(
            "--recordings needs a WORKCELL, and no --regions, --cluster or --demonstrations"
        )
    task = Task.load(workcell) if workcell and demonstrations else None
    out = out or (default_model_path(task) if task else Path("prior.safetensors"))
    if workcell and len(robot) > 1:
        raise typer.BadParameter("a workcell's prior is for one --robot")
    usual = _MINUTES if workcell else _GENERAL_MINUTES
    if not 0 < (seconds := 60 * (usual if minutes is None else minutes)) < math.inf:
        raise typer.BadParameter("--minutes must be a number above 0")
    if out.is_dir() or not out.parent.is_dir():
        raise InvalidInput(f"{out}: cannot be written: it must be a file in a folder that exists")
    inputs = [workcell, regions, task.scene_path if task else None, *(demonstrations or ())]
    inputs += [Path(file) for source in robot for file in source.files if file]
    protect_inputs([out], [*inputs, *(recording_paths(recordings) if recordings else ())], [DEMONSTRATIONS])
    scene = _workcell(workcell, cloud_scale) if workcell and not task else None
    if not find_spec("torch"):
        raise Unsupported("training needs torch: pip install torch")
    if task and demonstrations:
        _train_task(task, demonstrations, out, steps or TRAINING_STEPS, seconds, seed, work)
        return
    from stride_ros.planning.bulk.pools import cluster_pool, local_pool
    from stride_ros.plotting.losses import save_losses
    from stride_ros.training.general import train_general, try_general
    from stride_ros.training.regions import load_regions
    from stride_ros.training.route_tuning import try_routes, tune_on_recordings
    from stride_ros.training.runs import TrainingRun
    from stride_ros.training.workcell import TrainingCell

    robots = [load_robot(source) for source in robot]
    cell = None if scene is None else TrainingCell(robots[0], scene, load_regions(regions) if regions else ())
    folder, plot = work or out.with_name(f"{out.name}.work"), out.with_name(f"{out.stem}.loss.png")
    workers = cluster_pool(cluster) if cluster else nullcontext(local_pool(jobs))
    with workers as pool, _progress_bars() as report:
        run = TrainingRun(folder, examples, steps or _STEPS, seed, pool, report)
        if cell and recordings:
            prior, losses = tune_on_recordings(run, cell, recordings, seconds)
        else:
            prior, losses = run.workcell(cell, seconds) if cell else train_general(run, robots, seconds)
        prior.save(out)
        save_losses(plot, losses)
        if not cell:
            trial = try_general(run, robots[0], out, seconds).text()
        else:
            trial = try_routes(cell, out, seed) if recordings else run.evaluate(cell, out, seconds).text()
    print(trial)
    print(f"prior     {out}\nlosses    {plot}\nwork      {folder} (can be deleted)")


def _workcell(path: Path, cloud_scale: float | None) -> Scene:
    from stride_ros.tasks.task import Task

    try:
        return Scene.load(path, cloud_scale)
    except MalformedFile:
        with suppress(PlanningError):
            Task.load(path)
            raise typer.BadParameter(f"{path} is a task file, which needs --demonstrations") from None
        raise


def _train_task(
    task: "Task", paths: list[Path], out: Path, steps: int, seconds: float, seed: int, work: Path | None
) -> None:
    from stride_ros.formats.task.demonstrations import load_demonstrations

    shown = [each for path in paths for each in load_demonstrations(path, task)]
    from stride_ros.training.task_fitting import fit_task

    checkpoint = (made_folder(work) if work else out.parent) / f"{out.name}.checkpoint"
    with _progress_bars() as report:
        model, _ = fit_task(
            task,
            shown,
            steps,
            "mask",
            seed,
            seconds,
            checkpoint,
            lambda share, loss: report("training", share, f"loss {loss:.3f}"),
        )
    model.save(out)
    checkpoint.unlink()
    print(f"shown     {len(shown)} demonstrations, of up to {max(len(each.steps) for each in shown)} steps")
    if unseen := [str(step) for step in task.domain.steps if not any(step in each.steps for each in shown)]:
        print(f"not shown {', '.join(unseen)}")
    print(f"model     {out}")


@contextmanager
def _progress_bars() -> Iterator[Callable[[str, float, str], None]]:
    from rich.progress import Progress, TaskID, TextColumn, TimeElapsedColumn

    columns = *Progress.get_default_columns()[:-1], TimeElapsedColumn(), TextColumn("{task.fields[remark]}")
    bars: dict[str, TaskID] = {}
    with Progress(*columns) as progress:

        def report(stage: str, share: float, remark: str) -> None:
            if stage not in bars:
                bars[stage] = progress.add_task(stage, total=1, remark=remark)
            progress.update(bars[stage], completed=share, remark=remark)

        yield report
