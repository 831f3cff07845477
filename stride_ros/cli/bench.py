"""`stride bench`: run a suite and print its figures."""

import json
import sys
from contextlib import ExitStack, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from stride_ros.cli.bench_mbm import mbm
from stride_ros.cli.bench_pusht import pusht
from stride_ros.cli.options import (
    JsonOption,
    picture,
)
from stride_ros.errors import Unsupported
from stride_ros.formats.files.atomic import made_folder, write_atomically
from stride_ros.planning.planner import Planner
from stride_ros.tasks.defaults import SAMPLES, TRAINING_STEPS

app = typer.Typer(help="Measure the planner on a suite of problems.", no_args_is_help=True)
app.command()(mbm)
app.command()(pusht)


@app.command()
def breadth(
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Only the rows whose names hold this. May be repeated."),
    ] = None,
    command: Annotated[bool, typer.Option(help="Also time the command, as a process.")] = True,
    ros: Annotated[bool, typer.Option("--ros", help="Also time planner_node, from an rclpy client.")] = False,
    ur5: Annotated[bool, typer.Option("--ur5", help="Also time the UR5 of example-robot-data.")] = False,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", callback=picture, help="Draw the times.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the problems.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Time each feature at its usual size, and at ten times that or more."""
    from stride_ros.bench.breadth import cases, interfaces, suite
    from stride_ros.plotting.figure import write_figure

    if ros and not all(map(find_spec, ("rclpy", "moveit_msgs", "stride_interfaces"))):
        raise Unsupported("--ros needs a shell that has sourced ROS 2 and Stride's workspace")
    with ExitStack() as stack:
        arms, ways = dict(suite.ARMS), list[interfaces.Interface]([interfaces.library])
        if ur5:
            arms["ur5"] = suite.ur5_files(Path(stack.enter_context(TemporaryDirectory())))
        if ros:
            from stride_ros.bench.breadth.ros_interface import RosInterface

            ways.append(stack.enter_context(RosInterface()))
        if command:
            ways.append(interfaces.command)
        rows = list(suite.run(cases.features_matching(*only or [""]), arms, ways, seed=seed))
    print(json.dumps(rows, indent=2) if as_json else suite.table(rows))
    if plot:
        write_figure(plot, suite.figure(rows))


@app.command()
def bulk(
    plans: Annotated[
        list[int] | None, typer.Option(metavar="N", min=1, max=20_000, help="A job's size. May be repeated.")
    ] = None,
    queries: Annotated[int, typer.Option(min=100, max=10**6, help="Of each kind, in each scene.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the problems.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Time plan_many on one core and on all, for 300 to 10,000 plans; and BulkQueries."""
    from stride_ros.bench import bulk

    report = bulk.run(Planner(warm_for=()), plans or (300, 1000, 3000, 10_000), queries, seed)
    print(json.dumps(report, indent=2) if as_json else bulk.table(report))


@app.command()
def reactive(
    episodes: Annotated[int, typer.Option(min=1, help="For each scenario.")] = 30,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the episodes.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Change goal, dodge and chase on the simulated Panda, beside stopping to replan.

    The floor is the slowest joint's time from the arm's state when it was free to go. The error is the median
    of the tool's largest distances from its plans, and the lag its mean distance from a moving target.
    """
    from stride_ros.bench.reactive import suite

    rows = suite.run(episodes, seed)
    print(json.dumps(rows, indent=2) if as_json else suite.table(rows))


@app.command()
def cycles(
    trials: Annotated[int, typer.Option(min=1, max=10_000, help="Random jobs of each kind.")] = 50,
    simulated: Annotated[int, typer.Option(min=0, help="Trajectories to run on the simulated arm.")] = 20,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the jobs.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Measure whole jobs: blended moves, pick and place, a task, and process paths."""
    from stride_ros.bench.cycles import suite

    report = suite.run(Planner(), trials, simulated, seed)
    print(json.dumps(report, indent=2) if as_json else suite.table(report))


@app.command()
def guidance(
    problems: Annotated[int, typer.Option(min=1, help="Problems like those of training.")] = 500,
    per_family: Annotated[int, typer.Option(metavar="N", min=1, help="Hard problems of each family.")] = 60,
    as_json: JsonOption = False,
) -> None:
    """Compare schedules of denoising and guidance."""
    from stride_ros.bench import guidance

    report = guidance.run(problems, per_family)
    print(json.dumps(report, indent=2) if as_json else guidance.table(report))


@app.command()
def turned_spheres(
    prior: Annotated[
        str, typer.Option(metavar="NAME|PATH", help="A prior for that scene.")
    ] = "panda_spheres",
    queries: Annotated[int, typer.Option(min=1, max=1000, help="Planned with each prior.")] = 1000,
) -> None:
    """Compare the Panda Spheres prior with the general one, on rotated clouds of that scene."""
    from stride_ros.bench import turned_spheres

    print(turned_spheres.run(prior, queries))


@app.command()
def hard(
    per_family: Annotated[int, typer.Option(metavar="N", min=1, help="Problems of each family.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the problems and the samples.")] = 0,
    plot: Annotated[
        str | None,
        typer.Option(metavar="FILE", callback=picture, help="Draw success and motion time by budget."),
    ] = None,
    prior: Annotated[str, typer.Option(metavar="NAME|PATH", help="A prior for the Panda.")] = "general",
    as_json: JsonOption = False,
) -> None:
    """Compare the prior with RRT-Connect, on problems that optimising a straight line cannot solve."""
    from stride_ros.bench.hard import display, suite
    from stride_ros.plotting.figure import write_figure

    report = suite.run(Planner(prior=prior), per_family, seed)
    print(json.dumps(report, indent=2) if as_json else display.table(report))
    if plot:
        write_figure(plot, display.budget_figure(report))


@app.command(name="clouds")
def raw_clouds(
    points: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=1000, max=12_000_000, help="A raw cloud's size. May be repeated."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Time a camera's raw cloud to a plannable scene, for 300,000 to 3 million points."""
    from stride_ros.bench import clouds

    planner = Planner(prior="panda_spheres")
    assert planner.frames
    rows = clouds.run(planner.robot, planner.frames, points or (300_000, 1_000_000, 3_000_000))
    print(json.dumps(rows, indent=2) if as_json else clouds.table(rows))


@app.command()
def sensors(as_json: JsonOption = False) -> None:
    """Time a depth image, a later one, and an OctoMap, each to a plannable scene."""
    from stride_ros.bench import sensors
    from stride_ros.robot.robot import Robot

    rows = sensors.run(Robot.load("panda"))
    print(json.dumps(rows, indent=2) if as_json else sensors.table(rows))


@app.command()
def frames(
    workcells: Annotated[int, typer.Option(min=0, help="Generated workcells, besides panda_spheres.")] = 8,
    trials: Annotated[int, typer.Option(min=1, help="Random turns of each.")] = 50,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the workcells and the turns.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Train frame predictors, and measure their errors."""
    _require_torch()
    from stride_ros.bench import frames

    report = frames.run(workcells, trials, seed)
    print(json.dumps(report, indent=2) if as_json else frames.table(report))


@app.command()
def spheres(
    work: Annotated[
        Path, typer.Option(metavar="DIR", help="Keeps the comparison models, and gets the plot.")
    ] = Path("spheres.work"),
    queries: Annotated[int, typer.Option(min=2, help="Each is posed in both kinds of scene.")] = 200,
    examples: Annotated[int, typer.Option(min=10, help="Paths for each comparison model.")] = 200_000,
    steps: Annotated[int, typer.Option(min=1, help="Batches that each is trained on.")] = 30_000,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the queries and the samples.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Reproduce StRiDE's table. Also writes DIR/success.png and DIR/report.json."""
    _require_torch()
    from stride_ros.bench.spheres import display, suite
    from stride_ros.plotting.figure import write_figure

    report = suite.run(
        made_folder(work), queries, examples, steps, seed, lambda text: print(text, file=sys.stderr)
    )
    text = json.dumps(report, indent=2)
    print(text if as_json else display.table(report))
    write_atomically(work / "report.json", text.encode())
    write_figure(work / "success.png", display.success_figure(report))


@app.command()
def recordings(
    work: Annotated[
        Path, typer.Option(metavar="DIR", help="Gets the recordings, the priors and routes.png.")
    ] = Path("recordings.work"),
    queries: Annotated[int, typer.Option(min=2, help="In each kind of scene.")] = 200,
    steps: Annotated[int, typer.Option(min=10, help="The most batches of training.")] = 40_000,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the recordings and the queries.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Tune a prior on 40 simulated recordings of two routes, and measure how its plans keep to them."""
    _require_torch()
    from stride_ros.bench.recordings import display, suite
    from stride_ros.plotting.figure import write_figure

    outcome = suite.run(made_folder(work), queries, steps, seed)
    report = suite.summarise(outcome)
    print(json.dumps(report, indent=2) if as_json else display.table(report))
    write_figure(work / "routes.png", display.routes_figure(outcome))


@app.command()
def objectives(
    problems: Annotated[int, typer.Option(min=2, help="For each task.")] = 100,
    only: Annotated[str, typer.Option(metavar="TEXT", help="Only the tasks whose names hold this.")] = "",
    plot: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", callback=picture, help="Also sweep the guidance strength, and draw that."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the problems.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Compare tree-guided diffusion with its baselines and ablations."""
    from stride_ros.bench.objectives import display, suite
    from stride_ros.plotting.figure import write_figure

    report = suite.run(problems, seed, plot is not None, only)
    print(json.dumps(report, indent=2) if as_json else display.table(report))
    if plot:
        write_figure(plot, display.sweep_figure(report))


@app.command()
def gold(
    path: Annotated[Path, typer.Argument(help="The mazes and their gold, as JSON.")],
    work: Annotated[
        Path, typer.Option(metavar="DIR", help="Keeps each maze's prior, and gets the plot.")
    ] = Path("gold.work"),
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Random starts for each gold.")] = 5,
    examples: Annotated[int, typer.Option(min=20, help="Expert paths for each maze's prior.")] = 10_000,
    steps: Annotated[int, typer.Option(min=1, help="Batches that each is trained on.")] = 2000,
    as_json: JsonOption = False,
) -> None:
    """Pick gold in the TDP paper's mazes, beside Diffuser, MCSS and TAT. Also writes DIR/routes.png.

    In a maze's rows, # is a wall, O is free and G is the goal. A step takes 10 ms. The gold's cells are a row
    and a column, under maze2d-NAME for the fixed goal and multi2d-NAME for random ones. For example:

    {"mazes": {"bend": ["#####", "#OOO#", "#O#G#", "#####"]}, "gold": {"radius": 0.3,
    "max_steps": {"bend": 600}, "positions": {"maze2d-bend": [[2, 1]], "multi2d-bend": [[1, 2]]}}}
    """
    _require_torch()
    from stride_ros.bench.gold import display, mazes, priors, suite
    from stride_ros.plotting.figure import write_figure

    found = mazes.read_mazes(path)
    report = suite.run({maze: priors.trained_prior(maze, work, examples, steps) for maze in found}, seeds)
    write_figure(work / "routes.png", display.routes_figure(found, report.pop("routes")))
    print(json.dumps(report, indent=2) if as_json else display.table(report))


@app.command()
def tasks(
    episodes: Annotated[int, typer.Option(min=1, max=10_000, help="Goals, for each method.")] = 100,
    demonstrations: Annotated[int, typer.Option(min=1, max=10_000, help="For each model.")] = 500,
    steps: Annotated[int, typer.Option(min=1, help="Batches that each is trained on.")] = TRAINING_STEPS,
    samples: Annotated[
        int, typer.Option(min=1, help="The most that a method may draw for a goal.")
    ] = SAMPLES,
    simulated: Annotated[int, typer.Option(min=0, help="GenPlan's plans to run on the simulated arm.")] = 4,
    seed: Annotated[int, typer.Option(min=0, max=10**6, help="Chooses the demonstrations and goals.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Train on short jobs in the drawer and shelf, and ask for long ones."""
    _require_torch()
    from stride_ros.bench.tasks import suite

    report = suite.run(
        episodes, demonstrations, steps, samples, simulated, seed, lambda text: print(text, file=sys.stderr)
    )
    print(json.dumps(report, indent=2) if as_json else suite.table(report))


@app.command()
def babyai(
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this task. May be repeated.")
    ] = None,
    work: Annotated[Path, typer.Option(metavar="DIR", help="Keeps the models.")] = Path("babyai.work"),
    episodes: Annotated[int, typer.Option(min=1, max=10_000, help="Trials of each method.")] = 250,
    demonstrations: Annotated[int, typer.Option(min=1, max=10_000, help="For each model.")] = 500,
    steps: Annotated[int, typer.Option(min=1, help="Batches that each model is trained on.")] = 1500,
    seed: Annotated[int, typer.Option(min=0, max=10**6, help="Chooses the weights and the samples.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Check the task model against GenPlan's tables. Also writes DIR/report.json."""
    _require_torch()
    if not find_spec("minigrid"):
        raise Unsupported("this suite needs the babyai extra: pip install minigrid")
    from stride_ros.bench.babyai import suite

    with redirect_stdout(sys.stderr):  # The progress, and whatever minigrid prints.
        report = suite.run(task or (), made_folder(work), episodes, demonstrations, steps, seed)
    text = json.dumps(report, indent=2)
    print(text if as_json else suite.table(report))
    write_atomically(work / "report.json", text.encode())


def _require_torch() -> None:
    if not find_spec("torch"):
        raise Unsupported("this suite trains, which needs torch: pip install torch")
