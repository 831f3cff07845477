"""A planned motion, sequence or task as a drawing list for each instant."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.planning.goals import Goal
from stride_ros.planning.objectives.message import NO_MARKS, Marks
from stride_ros.planning.result import Result
from stride_ros.planning.sequences.plan import ArmMove, Move, SequencePlan
from stride_ros.planning.sequences.steps import SequenceStep, label_of
from stride_ros.plotting.cell_view import SceneLook, robot_items
from stride_ros.plotting.drawing import Item, LineItem
from stride_ros.plotting.plans import BEST_WIDTH, TOOL_COLOUR, objective_items, ranked_items, sequence_items
from stride_ros.plotting.scenes import HELD
from stride_ros.plotting.traces import tool_traces
from stride_ros.robot.robot import Robot
from stride_ros.trajectory.trajectory import Trajectory, standing

if TYPE_CHECKING:
    from stride_ros.tasks.plan import TaskPlan

Layers = dict[str, Sequence[Item]]
"""A drawing list in named parts. A part that has not changed is the same object as before."""

_GRIP = 0.3  # [s] For which a gripper's action is shown.


class Clip(NamedTuple):
    """A trajectory in the cell that it was planned in, with the `paths` to draw while it runs."""

    cell: Workcell
    trajectory: Trajectory
    paths: Sequence[Item]


class PlaybackStep(NamedTuple):
    """A step of a sequence or a task, and when it begins [s]."""

    time: float
    text: str


@dataclass(frozen=True, eq=False)
class Playback:
    """Clips that run one after another."""

    title: str
    clips: Sequence[Clip]
    steps: Sequence[PlaybackStep] = ()

    @cached_property
    def starts(self) -> list[float]:
        """When each clip begins, and when the last one ends [s]."""
        return [0.0, *accumulate(clip.trajectory.duration for clip in self.clips)]

    @property
    def duration(self) -> float:
        return self.starts[-1]

    def step_at(self, time: float) -> str:
        """The text of the step that is running, if there are steps."""
        return next((step.text for step in reversed(self.steps) if step.time <= time), "")

    def layers(
        self, time: float, look: SceneLook, obstacles: Collection[str] = (), bodies: Collection[str] = ()
    ) -> Layers:
        """The picture at a time [s], with these obstacles, and these links and held objects, in red."""
        number = bisect_right(self.starts[1:-1], time)
        (cell, trajectory, paths), time = self.clips[number], time - self.starts[number]
        q = trajectory.sample([time])[0]
        return {
            "obstacles": look.obstacles(cell, time, obstacles),
            "robot": robot_items(cell, q, bodies),
            "held": look.held(cell, q, bodies),
            "paths": paths,
        }

    def frame_times(self, rate: float, most: int) -> Floats:
        """Even times from end to end: `rate` a second, or fewer if there would be more than `most`."""
        return np.linspace(0, self.duration, int(np.clip(np.ceil(self.duration * rate) + 1, 2, most)))


def still_playback(cell: Workcell, paths: Sequence[Item] = ()) -> Playback:
    """The robot standing at the cell's start."""
    return Playback(cell.start.robot.name, [_standing(cell, 0.0, paths)])


def motion_playback(
    cell: Workcell, result: Result, goals: Iterable[Goal] = (), marks: Marks = NO_MARKS
) -> Playback:
    """One motion, with its alternatives, its goals' regions and its objective's marks."""
    paths = [
        *ranked_items(cell.start, result, TOOL_COLOUR),
        *objective_items(cell.start, cell.scene, goals, marks),
    ]
    return Playback(motion_title(cell.start.robot, result), [Clip(cell, result.trajectory, paths)])


def motion_title(robot: Robot, result: Result) -> str:
    title = f"{robot.name}: {result.trajectory.duration:.2f} s, source: {result.source}"
    return title if result.score is None else f"{title}, score: {result.score:.3g}"


def sequence_playback(robot: Robot, steps: Sequence[SequenceStep], plan: SequencePlan) -> Playback:
    """The moves that `plan` has for a sequence's steps, under the path of them all."""
    paths = list(sequence_items(robot, plan, TOOL_COLOUR, HELD))
    clips, begins, elapsed = [_clip(robot, move, paths) for move in plan.moves], dict[int, float](), 0.0
    for move, clip in zip(plan.moves, clips, strict=True):
        for number, time in zip(move.steps, (0.0, *getattr(move, "arrivals", ())), strict=False):
            begins.setdefault(number, elapsed + time)
        elapsed += clip.trajectory.duration
    named = [PlaybackStep(time, f"{number}. {label_of(steps[number])}") for number, time in begins.items()]
    return Playback(f"{robot.name}: {plan.duration:.2f} s", clips, named)


def task_playback(robot: Robot, plan: TaskPlan) -> Playback:
    """The steps of a task, of which there must be some, each under its own path."""
    clips, steps = list[Clip](), list[PlaybackStep]()
    for number, step in enumerate(plan.steps, 1):
        steps.append(PlaybackStep(sum(clip.trajectory.duration for clip in clips), f"{number}. {step.text}"))
        paths: list[Item] = []
        clips += [_clip(robot, move, paths) for move in step.moves]
        for motion in step.trajectories:
            traces = tool_traces(clips[-1].cell.start, motion, 60)
            paths += [LineItem(trace, BEST_WIDTH, TOOL_COLOUR, "tool") for trace in traces]
    return Playback(f"{robot.name}: {len(steps)} steps, {plan.duration:.1f} s", clips, steps)


def _clip(robot: Robot, move: Move, paths: Sequence[Item]) -> Clip:
    if isinstance(move, ArmMove):
        return Clip(build_workcell(robot, move.before, move.before.joints), move.trajectory, paths)
    return _standing(build_workcell(robot, move.after, move.after.joints), _GRIP, paths)


def _standing(cell: Workcell, duration: float, paths: Sequence[Item]) -> Clip:
    return Clip(cell, standing(cell.start.robot.joint_names, np.array(cell.start.q), duration), paths)
