"""One figure of a planned motion."""

from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from matplotlib.figure import Figure

from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath
from stride_ros.planning.objectives.message import NO_MARKS, Marks
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.states import start_cell
from stride_ros.plotting.animation import save_playback
from stride_ros.plotting.curves import draw_curves
from stride_ros.plotting.drawing import ANIMATIONS, LineItem, TextItem
from stride_ros.plotting.picture import best_view, draw
from stride_ros.plotting.plans import TOOL_COLOUR, objective_items, ranked_items
from stride_ros.plotting.playback import Playback, motion_playback, motion_title
from stride_ros.plotting.sweep import obstacle_items, sweep_items
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene

_PIXELS = 1400
_MARGIN = 0.45  # m about the sweep that the picture takes in
_LEGEND = {
    **{group: group for group in ("start", "on the way", "goal", "held")},
    "best": "tool",
    "alternatives": "next best",
    "points": "point",
    "peaks": "peak",
    "goal_region": "goal region",
    "keep_away": "keep away",
}


def motion_figure(
    robot: Robot, scene: Scene, request: Request, result: Result, marks: Marks = NO_MARKS
) -> Figure:
    """Draw a planned motion: the arm's sweep through the scene, beside its joints' curves.

    Args:
        robot: The arm that was planned for.
        scene: The scene that was planned in.
        request: The request that was planned.
        result: The planner's result. Its alternatives are drawn too.
        marks: An objective's points, peaks and regions, to be drawn with the motion.
    """
    cell = start_cell(robot, scene, request.start, request.held)
    cell, trajectory = cell.slowed(request.velocity_scale, request.acceleration_scale), result.trajectory
    figure = Figure(figsize=(15, 8), dpi=110)
    left, right = figure.subfigures(1, 2, squeeze=False)[0]
    paths = list(ranked_items(cell.start, result, TOOL_COLOUR))
    lines, arms = [item for item in paths if isinstance(item, LineItem)], len(robot.tool_links)
    best, others = lines[:arms], lines[arms:]
    subject = [
        *sweep_items(cell, trajectory),
        *best,
        *(replace(line, group="alternatives") for line in others),
    ]
    around = [*obstacle_items(cell), *objective_items(cell.start, scene, request.goals, marks)]
    around += [item for item in paths if others and isinstance(item, TextItem)]
    axes, view = left.add_axes((0.02, 0.07, 0.96, 0.88)), best_view(subject, around, _MARGIN, _PIXELS)[0]
    keys = draw(axes, [*subject, *around], view, _PIXELS, _LEGEND)
    axes.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, frameon=False)
    left.suptitle(motion_title(robot, result), parse_math=False)
    draw_curves(right, cell, trajectory)
    right.subplots_adjust(left=0.08, right=0.98, bottom=0.06, top=0.92, wspace=0.22, hspace=0.16)
    right.suptitle("joints, with their limits dashed")
    return figure


def save_figure(
    path: FilePath, robot: Robot, scene: Scene, request: Request, result: Result, marks: Marks = NO_MARKS
) -> None:
    """Write `motion_figure` in the format that the path's suffix names, or an .html or .gif animation."""
    cell = start_cell(robot, scene, request.start, request.held)
    write_plot(
        path,
        lambda: motion_figure(robot, scene, request, result, marks),
        lambda: motion_playback(cell, result, request.goals, marks),
    )


def write_plot(path: FilePath, figure: Callable[[], Figure], playback: Callable[[], Playback]) -> None:
    """Make and write whichever of the two the path's suffix calls for."""
    if Path(path).suffix.lower() in ANIMATIONS:
        save_playback(path, playback())
    else:
        write_figure(path, figure())


def write_figure(path: FilePath, figure: Figure) -> None:
    picture = BytesIO()
    figure.savefig(picture, format=Path(path).suffix[1:].lower())
    write_atomically(path, picture.getvalue())
