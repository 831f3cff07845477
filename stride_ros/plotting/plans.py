"""Planned motions and their objectives as items of the drawing list."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import RobotState
from stride_ros.planning.goals import Goal
from stride_ros.planning.objectives.message import Marks
from stride_ros.planning.result import Result
from stride_ros.planning.sequences.plan import ArmMove, SequencePlan
from stride_ros.plotting.drawing import Colour, Item, LineItem, PointItem, SolidItem, TextItem, colour
from stride_ros.plotting.scenes import above_arm
from stride_ros.plotting.traces import goal_regions, tool_positions, tool_trace, tool_traces
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene

if TYPE_CHECKING:
    from stride_ros.tasks.plan import TaskPlan

BEST_WIDTH = 0.006
"""Of the best motion's line [m]. Pictures draw a line this wide as a solid."""

GREEN, TOOL_COLOUR = colour("#33ff66"), colour("#d81b4a")
_SAMPLE, _ALTERNATIVE = colour("#4d99ff", 0.6), colour("#6b5fe8")
_POINT, _YELLOW = colour("#f23fd9"), colour("#ffd91a")
_REGION, _AVOIDED = colour("#2fbf71", 0.25), colour("#e5484d", 0.3)


def sample_items(start: RobotState, result: Result) -> Iterator[Item]:
    """The tool's path in each of the prior's samples."""
    for path in result.candidates:
        for tool in start.robot.tool_links:
            yield LineItem(tool_positions(start, path, tool), 0.002, _SAMPLE, "candidates")


def ranked_items(start: RobotState, result: Result, best: Colour = GREEN) -> Iterator[Item]:
    """The tool's path in the best motion and in each alternative, with their ranks and scores."""
    motions = result, *result.alternatives
    traces = [tool_traces(start, motion.trajectory, 100) for motion in motions]
    for rank, (motion, own) in enumerate(zip(motions, traces, strict=True), 1):
        width, shade = (BEST_WIDTH, best) if rank == 1 else (BEST_WIDTH / 2, _ALTERNATIVE)
        yield from (LineItem(trace, width, shade, "best") for trace in own)
        if motion.score is not None or result.alternatives:
            label = f"#{rank}" if motion.score is None else f"#{rank}: {motion.score:.3g}"
            x, y, z = _most_distinct(own[0], [other[0] for other in traces if other is not own])
            yield TextItem(label, (x, y, z + 0.03), shade, "scores")


def objective_items(start: RobotState, scene: Scene, goals: Iterable[Goal], marks: Marks) -> Iterator[Item]:
    """The points to pass, the peaks of a reward, the regions to keep away from, and the goals' regions."""
    for number, (x, y, z) in enumerate(marks.points, 1):
        yield PointItem((x, y, z), _POINT, "points")
        yield TextItem(str(number), (x, y, z + 0.036), _POINT, "points")
    yield from (PointItem(peak, _YELLOW, "peaks") for peak in marks.peaks)
    yield from (SolidItem([shape], _AVOIDED, "keep_away") for shape in marks.avoided)
    yield from (SolidItem([region], _REGION, "goal_region") for region in goal_regions(start, scene, goals))


def task_items(start: RobotState, plan: TaskPlan) -> Iterator[Item]:
    """The tool's path in each step, with the step's text where it ends."""
    for number, step in enumerate(plan.steps, 1):
        traces = [tool_trace(start, trajectory, 40) for trajectory in step.trajectories]
        yield from (LineItem(trace, BEST_WIDTH / 2, _YELLOW, f"step {number}") for trace in traces)
        x, y, z = traces[-1][-1]
        yield TextItem(f"{number} {step.text}", (x, y, z), _YELLOW, f"step {number}")


def step_item(robot: Robot, text: str) -> Item:
    """The text of the running step, above the robot."""
    return TextItem(text, above_arm(robot, (0.2, 0, 0.6)), _ALTERNATIVE, "step")


def sequence_items(
    robot: Robot, plan: SequencePlan, empty: Colour = GREEN, loaded: Colour = _POINT
) -> Iterator[Item]:
    """The tool's path, in another colour where it carries something, and each step's number."""
    places: dict[tuple[float, ...], list[int]] = {}
    tool = robot.tool_link
    for move in plan.moves:
        start = RobotState.of(robot, move.before.joints)
        q = np.array([start.q])
        if isinstance(move, ArmMove):
            motion, holding = move.trajectory, {item.link for item in move.before.held}
            traces = tool_traces(start, motion, min(100 * len(move.steps), 2000))
            for link, trace in zip(robot.tool_links, traces, strict=True):
                elsewhere = {
                    name for other in robot.tool_links if other != link for name in robot.hand_links(other)
                }
                style = (loaded, "carrying") if holding - elsewhere else (empty, "tool")
                if move.purpose != "dwell" and motion.duration:
                    yield LineItem(trace, BEST_WIDTH, *style)
            q = motion.sample(move.arrivals)
            # A step's number goes to the hand that moves most, or else to the one that moved last.
            ways = [np.ptp(trace, axis=0).max() for trace in traces]
            tool = robot.tool_links[np.argmax(ways)] if max(ways) else tool
        else:
            tool = move.tool or robot.tool_link
        for number, place in zip(move.steps, tool_positions(start, q, tool), strict=True):
            places.setdefault(tuple(place.round(2).tolist()), []).append(number)
    for (x, y, z), numbers in places.items():
        yield TextItem(", ".join(map(str, dict.fromkeys(numbers))), (x, y, z + 0.03), _ALTERNATIVE, "steps")


def _most_distinct(trace: Floats, others: Sequence[Floats]) -> Floats:
    """The point of a trace that is farthest from the others, or else its middle."""
    gaps = (
        np.linalg.norm(trace[:, None] - np.concatenate(others)[::4], axis=2).min(axis=1) if others else None
    )
    point: Floats = trace[len(trace) // 2 if gaps is None else gaps.argmax()]
    return point
