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
        self, situation: PlanningContext, trajectory: JointTrajectory, planned: Planned | None = None
    ) -> None:
        self._publish(situation, trajectory)
        self._draw(situation, _plan_items(situation, *planned) if planned else ())

    def show_task(self, situation: PlanningContext, plan: TaskPlan) -> None:
        self._draw(situation, task_items(RobotState.of(situation.live.robot, situation.joints), plan))

    def show_sequence(self, situation: PlanningContext, plan: SequencePlan) -> None:
        if plan.trajectories and (self.watchers or self._trajectories.get_subscription_count()):
            self._publish(situation, trajectory_message(joined(plan.trajectories)))
        self._draw(situation, sequence_items(situation.live.robot, plan))

    def _publish(self, situation: PlanningContext, trajectory: JointTrajectory) -> None:
        if self._trajectories.get_subscription_count():
            self._trajectories.publish(trajectory)
        for watcher in self.watchers:
            watcher(situation, trajectory)

    def _draw(self, situation: PlanningContext, items: Iterable[Item]) -> None:
        if self._candidates.get_subscription_count():
            self._candidates.publish(marker_array(items, situation.live.robot.base_frame))


def _plan_items(situation: PlanningContext, request: Request, wish: Wish, result: Result) -> Iterator[Item]:
    start = RobotState.of(situation.live.robot, situation.joints)
    yield from ranked_items(start, result) if wish.objective or wish.best > 1 else sample_items(start, result)
    yield from objective_items(start, situation.scene, request.goals, wish.marks)
