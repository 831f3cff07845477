"""Where a node's `Robot` comes from: a built-in name, a file, or the descriptions that a driver publishes."""

from __future__ import annotations

import time
from functools import partial
from math import inf
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.nodes.parameters import parameter
from stride_ros.robot.described import described_robot
from stride_ros.robot.robot import Robot

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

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
    if robot not in ("auto", "description"):
        return Robot.load(robot)
    log = node.get_logger()
    if robot == "description":
        log.info(f"Waiting for {node.resolve_topic_name(_URDF)}.")
    texts = _listen(node, insist=robot == "description")
    if _URDF not in texts:
        log.info(
            f"Nothing publishes {node.resolve_topic_name(_URDF)}, so the robot is the built-in {_DEFAULT}."
        )
        late = f"{_URDF} came after this node had started, and is not used; restart with robot:=description"
        node.create_subscription(String, _URDF, lambda _: log.warning(late), LATCHED)
        return Robot.load(_DEFAULT)
    try:
        described, twins = described_robot(texts[_URDF], texts.get(_SRDF))
    except PlanningError as error:
        raise InvalidInput(
            f"{_URDF} is unusable: {error}; or set robot to a built-in name or a file"
        ) from None
    log.info(f"The robot is {described.name} from {_URDF}, within the limits of {' and '.join(twins)}.")
    return described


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
