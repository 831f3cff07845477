"""Each plan, shown to whoever is watching."""

from __future__ import annotations

from collections.abc import Callable

from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from stride_ros.nodes.planner.situation import Situation
from stride_ros.planning.result import Result

_WIDTH = 0.002  # [m]
_COLOR = ColorRGBA(r=0.3, g=0.6, b=1.0, a=0.6)


class Displays:
    """`watchers` are told of each trajectory too. All this runs on the thread that planned."""

    def __init__(self, node: Node) -> None:
        self._trajectories = node.create_publisher(JointTrajectory, "planned_trajectory", 10)
        self._candidates = node.create_publisher(MarkerArray, "candidate_paths", 1)
        self.watchers: list[Callable[[Situation, JointTrajectory], object]] = []

    def show(self, situation: Situation, trajectory: JointTrajectory, result: Result | None = None) -> None:
        if self._trajectories.get_subscription_count():
            self._trajectories.publish(trajectory)
        for watcher in self.watchers:
            watcher(situation, trajectory)
        if self._candidates.get_subscription_count():
            self._candidates.publish(_traces(situation, result))


def _traces(situation: Situation, result: Result | None) -> MarkerArray:
    robot = situation.live.robot
    others = robot.other_positions(situation.joints)
    markers = [Marker(action=Marker.DELETEALL)]
    for number, path in enumerate(result.candidates if result else ()):
        places = [robot.link_pose(robot.tool_link, q, others)[:3, 3].tolist() for q in path]
        points = [Point(x=x, y=y, z=z) for x, y, z in places]
        markers.append(
            Marker(ns="candidates", id=number, type=Marker.LINE_STRIP, color=_COLOR, points=points)
        )
        markers[-1].scale.x = _WIDTH
    for marker in markers:
        marker.header.frame_id = robot.base_frame
    return MarkerArray(markers=markers)
