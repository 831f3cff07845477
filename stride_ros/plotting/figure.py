"""One figure of a planned motion."""

from io import BytesIO
from pathlib import Path

from matplotlib.figure import Figure

from stride_ros.collision.workcell import build_workcell
from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath
from stride_ros.planning.objectives.message import NO_MARKS, Marks
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.states import start_joints
from stride_ros.plotting.curves import draw_curves
from stride_ros.plotting.sweep import draw_sweep
from stride_ros.plotting.traces import goal_regions
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene


def motion_figure(
    robot: Robot, scene: Scene, request: Request, result: Result, marks: Marks = NO_MARKS
) -> Figure:
    """The arm's sweep in the scene, beside its joints' curves. It needs no display."""
    cell = build_workcell(robot, scene, start_joints(robot, scene, request.start), request.held)
    cell, trajectory = cell.slowed(request.velocity_scale, request.acceleration_scale), result.trajectory
    figure = Figure(figsize=(15, 8), dpi=110)
    left, right = figure.subfigures(1, 2, squeeze=False)[0]
    others = [other.trajectory for other in result.alternatives]
    regions = goal_regions(cell.start, scene, request.goals)
    draw_sweep(left.add_axes((0.02, 0.07, 0.96, 0.88)), cell, trajectory, others, marks, regions)
    title = f"{robot.name}: {trajectory.duration:.2f} s, source: {result.source}"
    left.suptitle(title if result.score is None else f"{title}, score: {result.score:.3g}", parse_math=False)
    draw_curves(right, cell, trajectory)
    right.subplots_adjust(left=0.08, right=0.98, bottom=0.06, top=0.92, wspace=0.22, hspace=0.16)
    right.suptitle("joints, with their limits dashed")
    return figure


def save_figure(
    path: FilePath, robot: Robot, scene: Scene, request: Request, result: Result, marks: Marks = NO_MARKS
) -> None:
    """Write `motion_figure` in the format that the path's suffix names."""
    write_figure(path, motion_figure(robot, scene, request, result, marks))


def write_figure(path: FilePath, figure: Figure) -> None:
    picture = BytesIO()
    figure.savefig(picture, format=Path(path).suffix[1:].lower())
    write_atomically(path, picture.getvalue())
