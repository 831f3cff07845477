"""The demo's moving obstacle, published as an object tracker would publish it."""

from __future__ import annotations

from moveit_msgs.msg import CollisionObject
from rclpy.node import Node

from stride_ros.formats.scene.scene_writer import write_object
from stride_ros.nodes.clocks import header_at, now_on, steady_timer
from stride_ros.nodes.messages import from_dict
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Sphere

NAME = "moving_ball"

_X, _Z, _HALF_WAY, _RADIUS = 0.75, 0.72, 0.4, 0.06  # [m] Above the usual ways through the example workcell.
_SPEED = 0.15  # [m/s]
_PERIOD = 0.1  # [s]
_QUEUE = 1000  # planner_node refuses to plan once a message has been lost.


def publish_ball(node: Node, frame: str) -> None:
    """Keep telling `collision_object` of a ball that goes to and fro."""
    publisher = node.create_publisher(CollisionObject, "collision_object", _QUEUE)

    def publish() -> None:
        now = now_on(node.get_clock())
        pose = Pose((_X, abs(_SPEED * now % (4 * _HALF_WAY) - 2 * _HALF_WAY) - _HALF_WAY, _Z))
        ball = from_dict(CollisionObject, write_object(NAME, frame, [Sphere(_RADIUS, pose)], pose))
        ball.header = header_at(now, frame)
        publisher.publish(ball)

    steady_timer(node, _PERIOD, publish)
