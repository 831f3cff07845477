"""Publishes each plan for RViz and other viewers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from stride_ros.collision.workcell import RobotState
from stride_ros.nodes.drawing import marker_array
from stride_ros.nodes.planner.start import PlanningContext
from stride_ros.nodes.trajectories import trajectory_message
from stride_ros.planning.objectives.message import Wish
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.sequences.plan import SequencePlan
from stride_ros.plotting.drawing import Item
from stride_ros.plotting.plans import objective_items, ranked_items, sample_items, sequence_items, task_items
from stride_ros.tasks.plan import TaskPlan
from stride_ros.trajectory.trajectory import joined

Planned = tuple[Request, Wish, Result]


class Displays:
    """`watchers` are told of each trajectory too. All this runs on the thread that planned."""

    def __init__(self, node: Node) -> None:
        self._trajectories = node.create_publisher(JointTrajectory, "planned_trajectory", 10)
        self._candidates = node.create_publisher(MarkerArray, "candidate_paths", 1)
        self.watchers: list[Callable[[PlanningContext, JointTrajectory], object]] = []

    def show(
        self, context: PlanningContext, trajectory: JointTrajectory, planned: Planned | None = None
    ) -> None:
        self._publish(context, trajectory)
        self._draw(context, _plan_items(context, *planned) if planned else ())

    def show_task(self, context: PlanningContext, plan: TaskPlan) -> None:
        self._draw(context, task_items(RobotState.of(context.live.robot, context.joints), plan))

    def show_sequence(self, context: PlanningContext, plan: SequencePlan) -> None:
        if plan.trajectories and (self.watchers or self._trajectories.get_subscription_count()):
            self._publish(context, trajectory_message(joined(plan.trajectories)))
        self._draw(context, sequence_items(context.live.robot, plan))

    def _publish(self, context: PlanningContext, trajectory: JointTrajectory) -> None:
        if self._trajectories.get_subscription_count():
            self._trajectories.publish(trajectory)
        for watcher in self.watchers:
            watcher(context, trajectory)

    def _draw(self, context: PlanningContext, items: Iterable[Item]) -> None:
        if self._candidates.get_subscription_count():
            self._candidates.publish(marker_array(items, context.live.robot.base_frame))


def _plan_items(context: PlanningContext, request: Request, wish: Wish, result: Result) -> Iterator[Item]:
    start = RobotState.of(context.live.robot, context.joints)
    yield from ranked_items(start, result) if wish.objective or wish.best > 1 else sample_items(start, result)
    yield from objective_items(start, context.scene, request.goals, wish.marks)
