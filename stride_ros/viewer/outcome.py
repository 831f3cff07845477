"""Plan the workbench's problem, and say what came of it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from stride_ros.errors import Cancelled, PlanningError
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.plotting.drawing import Item
from stride_ros.plotting.plans import objective_items, sample_items
from stride_ros.plotting.playback import (
    Playback,
    motion_playback,
    sequence_playback,
    still_playback,
    task_playback,
)
from stride_ros.viewer.job import TaskRequest
from stride_ros.viewer.workbench import Workbench

if TYPE_CHECKING:
    from stride_ros.tasks.planner import TaskPlanner
    from stride_ros.tasks.task import Task

_SOURCES = {
    "direct": "direct, the straight line in joint space",
    "diffusion": "diffusion, a sample of the prior",
    "search": "search",
    "model": "the task's model",
}


class Outcome(NamedTuple):
    """What to play, and what to say of it.

    Attributes:
        samples: The prior's samples, as lines.
        colliding: The names of the two bodies that are the cause of a failure.
    """

    playback: Playback
    headline: str
    detail: str = ""
    failed: bool = False
    colliding: tuple[str, ...] = ()
    samples: tuple[Item, ...] = ()


def unplanned(bench: Workbench, headline: str, detail: str = "") -> Outcome:
    """The robot at its start, among what is wished of the motion."""
    cell, goals = bench.cell, bench.request.goals if bench.request else ()
    try:
        marks = list(objective_items(cell.start, cell.scene, goals, bench.job.wish.marks))
    except PlanningError:  # A goal in an unknown frame, which planning reports.
        marks = []
    return Outcome(still_playback(cell, marks), headline, detail)


def plan(bench: Workbench, should_stop: Callable[[], bool] | None = None) -> Outcome:
    """Raises `Cancelled` once `should_stop` is true. Any other failure is an outcome."""
    try:
        match request := bench.problem.request:
            case Request():
                return _motion(bench, request, should_stop)
            case SequenceRequest():
                return _sequence(bench, request, should_stop)
            case TaskRequest():
                return _task(bench, request, should_stop)
    except Cancelled:
        raise
    except PlanningError as error:
        pair = getattr(error, "pair", None) or ()
        return unplanned(bench, "No plan", f"{type(error).__name__}: {error}")._replace(
            failed=True, colliding=pair
        )


def _motion(bench: Workbench, request: Request, should_stop: Callable[[], bool] | None) -> Outcome:
    job, cell, ghost = bench.job, bench.cell, bench.ghost
    if ghost and not ghost.at_pose and bench.problem.request is not job.problem.request:
        return unplanned(bench, "No plan", f"Unreachable: {ghost.problem}")._replace(failed=True)
    result = bench.planner.plan(
        cell.scene,
        request,
        job.seed,
        objective=job.wish.objective,
        best=job.wish.best,
        should_stop=should_stop,
        frame=job.frame,
    )
    motion, samples = result.trajectory, tuple(sample_items(cell.start, result))
    if not isinstance(request.goal, JointGoal):
        bench.arrive(dict(zip(motion.joint_names, motion.positions[-1].tolist(), strict=True)))
    if (motion.positions == motion.positions[0]).all():
        return unplanned(bench, "The goal is at the start", "Drag the goal's handle.")
    detail = (
        f"Source: {_SOURCES.get(result.source, result.source)}. The motion takes {motion.duration:.2f} s."
    )
    detail += f" Its route is as in {result.recording}." if result.recording else ""
    detail += "" if result.score is None else f" Score: {result.score:.3g}."
    detail += " The prior's samples are blue." if samples else ""
    playback = motion_playback(cell, result, request.goals, job.wish.marks)
    return Outcome(playback, _planned(result.planning_time), detail, samples=samples)


def _sequence(bench: Workbench, request: SequenceRequest, should_stop: Callable[[], bool] | None) -> Outcome:
    found = bench.planner.plan_sequence(bench.cell.scene, request, bench.job.seed, should_stop=should_stop)
    detail = f"The moves of {len(request.steps)} steps take {found.duration:.2f} s."
    return Outcome(
        sequence_playback(bench.job.robot, request.steps, found), _planned(found.planning_time), detail
    )


def _task(bench: Workbench, request: TaskRequest, should_stop: Callable[[], bool] | None) -> Outcome:
    planner = _task_planner(request.task, bench.planner)
    found = planner.plan(request.goal, bench.cell.scene, seed=bench.job.seed, should_stop=should_stop)
    if not found.steps:
        return unplanned(bench, "The goal is met already")
    detail = f"Source: {_SOURCES[found.source]}. {len(found.steps)} steps take {found.duration:.1f} s."
    return Outcome(task_playback(bench.job.robot, found), _planned(found.planning_time), detail)


@lru_cache(maxsize=1)
def _task_planner(task: Task, planner: Planner) -> TaskPlanner:
    from stride_ros.tasks.planner import TaskPlanner

    return TaskPlanner(task, planner=planner)


def _planned(seconds: float) -> str:
    return f"Planned in {1e3 * seconds:.1f} ms" if seconds < 1 else f"Planned in {seconds:.2f} s"
