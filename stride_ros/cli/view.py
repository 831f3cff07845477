"""`stride view`: the planner in a browser."""

import os
import signal
import threading
import webbrowser
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    PriorOption,
    SeedOption,
    load_robot,
    planner_for,
)
from stride_ros.cli.robot_options import DEFAULT_ROBOT, robot_options
from stride_ros.errors import MalformedFile
from stride_ros.formats.files.documents import read_yaml
from stride_ros.locations import DATA
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.request import Request
from stride_ros.robot.source import RobotSource
from stride_ros.trajectory.certify import CLEARANCE

if TYPE_CHECKING:
    from stride_ros.viewer.job import ViewerJob

_EXAMPLES = DATA / "examples"
_SERVING = {"scene", "host", "port", "browser"}


@robot_options
@objective_options
def view(
    context: typer.Context,
    scene: Annotated[
        str | None,
        typer.Argument(
            help="A scene as for `stride plan`, a saved folder or failure, or with --goal a task."
        ),
    ] = None,
    request: Annotated[
        str | None,
        typer.Argument(
            help="A MotionPlanRequest or a MotionSequenceRequest. With --goal, a scene for the task."
        ),
    ] = None,
    goal: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A task's goal, as for `stride task`.")
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Whoever can reach this address can edit and save.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=64000, help="If it is taken, the next that is free.")
    ] = 8080,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
    cloud: CloudOption = None,
    cloud_radius: CloudRadiusOption = None,
    cloud_scale: CloudScaleOption = None,
    frame_angle: FrameAngleOption = None,
    objectives: ObjectiveOptions = NO_OBJECTIVES,
    robot: RobotSource = DEFAULT_ROBOT,
    prior: PriorOption = "general",
    seed: SeedOption = 0,
    fallback: FallbackOption = True,
    clearance: ClearanceOption = CLEARANCE,
) -> None:
    """Drag goals and obstacles in a browser, and see the plan follow. With no scene, open an example.

    It never commands a real arm. The page saves in the working folder. End it with Ctrl-C.
    """
    from stride_ros.formats.request.replay import SCRIPT, replay_arguments
    from stride_ros.planning.sequences.request import SequenceRequest
    from stride_ros.viewer.job import Problem, TaskRequest, ViewerJob

    deliver = context.obj or partial(_serve, context, host=host, port=port, browser=browser)
    if scene and (Path(scene).is_dir() or Path(scene).name == SCRIPT):
        if given := [p for p in context.params.keys() - _SERVING if _is_given(context, p)]:
            raise typer.BadParameter(f"a saved folder brings its own {min(given).replace('_', '-')}")
        folder = Path(scene) if Path(scene).is_dir() else Path(scene).parent
        deliver(_job(context, replay_arguments(folder), folder))
        return
    wanted: Request | SequenceRequest | TaskRequest | None = None
    if goal is not None:
        from stride_ros.tasks.goals import TaskGoal
        from stride_ros.tasks.task import Task

        if not scene:
            raise typer.BadParameter("--goal needs a task file")
        TaskGoal(task := Task.load(scene), goal)
        scene, request, wanted = request or str(task.scene_path), scene, TaskRequest(task, goal)
    elif request is not None:
        is_sequence = isinstance(content := read_yaml(request), Mapping) and "items" in content
        wanted = SequenceRequest.load(request) if is_sequence else Request.load(request)
    elif scene is None:
        wanted = Request.load(_EXAMPLES / "workcell/request.yaml")
    wish = objectives.wish()
    path = str(_EXAMPLES / "workcell/scene.yaml") if scene is None else scene
    surroundings = read_scene(path, cloud, cloud_radius, cloud_scale)
    arm = load_robot(robot, wanted.group if request and isinstance(wanted, Request | SequenceRequest) else "")
    if scene is None and robot != DEFAULT_ROBOT:
        assert isinstance(wanted, Request) and isinstance(wanted.goal, PoseGoal)
        problem = Problem.for_another(arm, surroundings, wanted.goal)
    else:
        problem = Problem.completed(arm, surroundings, wanted)
    problem.cell(arm)  # What does not fit the robot is refused before a page opens.
    if isinstance(problem.request, Request):
        features = features_of(surroundings, problem.request, wish)
    elif wish.objective or wish.best > 1:
        raise typer.BadParameter("a sequence or a task takes no objective and no --best")
    else:
        features = ["holding", "sequences"]
    planner = partial(planner_for, prior=prior, fallback=fallback, clearance=clearance, warm_for=features)
    file = os.path.abspath(request) if request else ""
    deliver(ViewerJob(robot, arm, problem, planner, prior, seed, wish, given_frame(frame_angle), file))


def _is_given(context: typer.Context, parameter: str) -> bool:
    source = context.get_parameter_source(parameter)
    return source is not None and source.name == "COMMANDLINE"


def _job(context: typer.Context, arguments: Sequence[str], folder: Path) -> "ViewerJob":
    """What this command would open with other arguments, which name their files from within `folder`."""
    jobs: list[ViewerJob] = []
    words = [str(folder / word) if os.path.isfile(folder / word) else word for word in arguments]
    context.command.main(words, "stride view", standalone_mode=False, obj=jobs.append)
    if not jobs:
        raise MalformedFile(f"{folder}: its command asks for help, and not for a plan")
    return jobs[0]


def _serve(context: typer.Context, job: "ViewerJob", host: str, port: int, browser: bool) -> None:
    from stride_ros.plotting.browser.server import Server
    from stride_ros.viewer.app import Viewer
    from stride_ros.viewer.saving import keep_unsaved

    examples: dict[str, Callable[[], ViewerJob]] = {
        name: partial(_job, context, arguments, _EXAMPLES)
        for name, arguments in read_yaml(_EXAMPLES / "viewer.yaml").items()
    }
    server, viewer = Server(host, port), None
    print(f"viewing     {server.url}  (Ctrl-C ends it)", flush=True)
    if browser:  # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    for ending in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(ending) == signal.SIG_DFL:  # Under nohup, it is not.
            signal.signal(ending, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            (viewer := Viewer(server, job, Path.cwd(), examples)).run()
    finally:
        if viewer and (kept := keep_unsaved(viewer.bench)):
            print(f"unsaved     edits are kept; open them with: stride view {kept}")
        server.stop()
