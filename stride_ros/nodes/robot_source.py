"""Where a node's `Robot` comes from: a built-in name, a file, or the descriptions that a driver publishes."""

from __future__ import annotations

import time
from functools import partial
from math import inf
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import String

from stride_ros.errors import InvalidInput, PlanningError, Unsupported
from stride_ros.nodes.parameters import parameter
from stride_ros.nodes.qos import LATCHED
from stride_ros.robot.description import RobotDescription
from stride_ros.robot.robot import Robot

_URDF, _SRDF = _TOPICS = "robot_description", "robot_description_semantic"
_DISCOVERY = 1.0  # [s] For a publisher to show itself.
_DELIVERY = 10.0  # [s] For one that has shown itself to deliver.
_DEFAULT = "panda"


def robot_parameter() -> Any:
    """The `robot` field of a node's settings."""
    return parameter(
        "auto",
        "panda, fr3, the path of a URDF, description (wait for robot_description),"
        " or auto (robot_description if it is published, else panda)",
    )


def load_robot(node: Node, robot: str) -> Robot:
    """What the `robot` parameter names. It may spin the node: call it before offering anything."""
    return find_robot(node, robot)[0]


def find_robot(node: Node, robot: str) -> tuple[Robot, str | RobotDescription]:
    """As `load_robot`, and also the name, path or description that it was made from."""
    if robot not in ("auto", "description"):
        return _announced(node, Robot.load(robot), robot), robot
    log, topic = node.get_logger(), node.resolve_topic_name(_URDF)
    if robot == "description":
        log.info(f"Waiting for {topic}.")
    texts = _listen(node, insist=robot == "description")
    if _URDF not in texts:
        late = f"{topic} came after this node had started, and is not used; restart with robot:=description"
        node.create_subscription(String, _URDF, lambda _: log.warning(late), LATCHED)
        return _announced(node, Robot.load(_DEFAULT), f"the default, as nothing publishes {topic}"), _DEFAULT
    try:
        description = RobotDescription.completed(texts[_URDF], texts.get(_SRDF))
        described = description.robot()
    except PlanningError as error:
        raise InvalidInput(f"{topic}: {error}; or set robot to a built-in arm or a URDF file") from None
    return _announced(node, described, topic), description


def _announced(node: Node, robot: Robot, source: str) -> Robot:
    if robot.carrying_joints:  # The nodes take every joint that is not planned for a finger's.
        raise Unsupported(f"{source}: {robot.carrying_joints[0]} moves the arm; add it to the SRDF's group")
    known = f", recognised as {' and '.join(robot.recognised_as)}" if robot.recognised_as else ""
    node.get_logger().info(
        f"The robot is {robot.name} ({source}){known}. Its tool link is {robot.tool_link}."
    )
    return robot


def _listen(node: Node, insist: bool) -> dict[str, str]:
    texts: dict[str, str] = {}

    def hear(topic: str, message: String) -> None:
        texts[topic] = message.data

    subscriptions = [node.create_subscription(String, t, partial(hear, t), LATCHED) for t in _TOPICS]
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    try:
        for topic in _TOPICS:
            began = time.monotonic()
            while topic not in texts:
                patience = _DELIVERY if node.count_publishers(node.resolve_topic_name(topic)) else _DISCOVERY
                if time.monotonic() - began > (inf if insist and topic == _URDF else patience):
                    return texts
                executor.spin_once(0.05)
        return texts
    finally:
        executor.remove_node(node)
        executor.shutdown()
        for subscription in subscriptions:
            node.destroy_subscription(subscription)
