"""Each plan, shown to whoever is watching."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from stride_ros.collision.workcell import RobotState
from stride_ros.nodes.drawing import line_marker, shape_marker, text_marker
from stride_ros.nodes.planner.start import PlanningContext
from stride_ros.planning.objectives.message import Wish
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.plotting.traces import goal_regions, tool_places, tool_trace
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Sphere
from stride_ros.tasks.plan import TaskPlan

_SAMPLE, _BEST, _NEXT = (0.3, 0.6, 1.0, 0.6), (0.2, 1.0, 0.4, 1.0), (1.0, 0.6, 0.15, 1.0)
_POINT, _PEAK = (1.0, 0.3, 0.9, 1.0), (1.0, 0.85, 0.1, 1.0)
_REGION, _AVOIDED = (0.2, 1.0, 0.4, 0.2), (1.0, 0.15, 0.12, 0.3)
_BEAD = 0.012  # [m]

Planned = tuple[Request, Wish, Result]


class Displays:
    """`watchers` are told of each trajectory too. All this runs on the thread that planned."""

    def __init__(self, node: Node) -> None:
        self._trajectories = node.create_publisher(JointTrajectory, "planned_trajectory", 10)
        self._candidates = node.create_publisher(MarkerArray, "candidate_paths", 1)
        self.watchers: list[Callable[[PlanningContext, JointTrajectory], object]] = []

    def show(
        self, situation: PlanningContext, trajectory: JointTrajectory, planned: Planned | None = None
    ) -> None:
        if self._trajectories.get_subscription_count():
            self._trajectories.publish(trajectory)
        for watcher in self.watchers:
            watcher(situation, trajectory)
        self._draw(situation, _markers(situation, *planned) if planned else ())

    def show_task(self, situation: PlanningContext, plan: TaskPlan) -> None:
        self._draw(situation, _task_markers(situation, plan))

    def _draw(self, situation: PlanningContext, groups: Iterable[tuple[str, Marker]]) -> None:
        if self._candidates.get_subscription_count():
            markers = [Marker(action=Marker.DELETEALL)]
            for number, (group, shown) in enumerate(groups):
                shown.ns, shown.id = group, number
                markers.append(shown)
            for shown in markers:
                shown.header.frame_id = situation.live.robot.base_frame
            self._candidates.publish(MarkerArray(markers=markers))


def _markers(
    situation: PlanningContext, request: Request, wish: Wish, result: Result
) -> Iterator[tuple[str, Marker]]:
    """Each with its namespace, which RViz can hide."""
    start = RobotState.of(situation.live.robot, situation.joints)
    if not wish.objective and wish.best == 1:
        yield from (
            ("candidates", line_marker(tool_places(start, p), 0.002, _SAMPLE)) for p in result.candidates
        )
    else:
        for rank, motion in enumerate((result, *result.alternatives), 1):
            trace = tool_trace(start, motion.trajectory, 100)
            width, colour = (0.006, _BEST) if rank == 1 else (0.003, _NEXT)
            label = f"#{rank}" if motion.score is None else f"#{rank}: {motion.score:.3g}"
            yield "best", line_marker(trace, width, colour)
            yield "scores", text_marker(label, colour, Pose(trace[len(trace) // 2] + (0, 0, 0.03)))
    for number, (x, y, z) in enumerate(wish.marks.points, 1):
        yield "points", shape_marker(Sphere(_BEAD, Pose((x, y, z))), _POINT)
        yield "points", text_marker(str(number), _POINT, Pose((x, y, z + 3 * _BEAD)))
    yield from (("peaks", shape_marker(Sphere(_BEAD, Pose(peak)), _PEAK)) for peak in wish.marks.peaks)
    yield from (("keep_away", shape_marker(shape, _AVOIDED)) for shape in wish.marks.avoided)
    for region in goal_regions(start, situation.scene, request.goals):
        yield "goal_region", shape_marker(region, _REGION)


def _task_markers(situation: PlanningContext, plan: TaskPlan) -> Iterator[tuple[str, Marker]]:
    """Each step is named where it ends."""
    start = RobotState.of(situation.live.robot, situation.joints)
    for number, step in enumerate(plan.steps, 1):
        traces = [tool_trace(start, trajectory, 40) for trajectory in step.trajectories]
        yield from ((f"step {number}", line_marker(trace, 0.003, _BEST)) for trace in traces)
        yield f"step {number}", text_marker(f"{number} {step.text}", _BEST, Pose(traces[-1][-1]))
