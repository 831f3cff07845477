"""Where a node's `Robot` comes from: a built-in name, a file, or the descriptions that a driver publishes."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from math import inf

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import String

from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.nodes.parameters import parameter
from stride_ros.nodes.qos import LATCHED
from stride_ros.robot.robot import Robot
from stride_ros.robot.source import PUBLISHED, RobotSource
from stride_ros.settings import settings

_URDF, _SRDF = _TOPICS = "robot_description", "robot_description_semantic"
# Less than DDS's worst case, since every start without a driver has to sit it out.
_APPEARANCE = 1.0  # [s] For a publisher to show itself.
_DELIVERY = 10.0  # [s] For one that has shown itself to deliver.
_DEFAULT = "panda"


@settings
class RobotSettings:
    """The parameters that name a node's robot. Give every node the same."""

    robot: str = parameter(
        "auto",
        "A built-in arm, a MoveIt config package, or a URDF or xacro file, followed by any xacro arguments;"
        " description (wait for robot_description); or auto (the same if it is published, else panda)",
    )
    group: str = parameter("", "The SRDF group to plan, or joints with commas between; empty is the default")
    tool: str = parameter("", "The link that pose goals move; empty means the end effector's")
    srdf: str = parameter(
        "", "An SRDF or its xacro, as a path or a package:// address, in place of the robot's"
    )
    limits: str = parameter(
        "", "A joint_limits.yaml, as a path or a package:// address, in place of the robot's"
    )

    def source(self) -> RobotSource:
        given = (text or None for text in (self.group, self.tool, self.srdf, self.limits))
        group, tool, srdf, limits = given
        return RobotSource(self.robot, group, tool, srdf, limits)


def load_robot(node: Node, named: RobotSettings) -> Robot:
    """What the parameters name. It may spin the node: call it before offering anything."""
    return find_robot(node, named)[0]


def find_robot(node: Node, named: RobotSettings) -> tuple[Robot, RobotSource]:
    """As `load_robot`, and also what it was made from, with `auto` resolved."""
    source, origin = named.source(), named.robot
    if named.robot in ("auto", PUBLISHED):
        log, topic = node.get_logger(), node.resolve_topic_name(_URDF)
        if named.robot == PUBLISHED:
            log.info(f"Waiting for {topic}.")
        if _URDF in (texts := _listen(node, insist=named.robot == PUBLISHED)):
            try:
                robot = Robot(source.published(texts[_URDF], texts.get(_SRDF)), source.group, source.tool)
            except PlanningError as error:
                raise InvalidInput(
                    f"{topic}: {error}; or set robot to a built-in arm or a URDF file"
                ) from None
            return _announced(node, robot, topic), replace(source, robot=PUBLISHED)
        late = f"{topic} came after this node had started, and is not used; restart with robot:=description"
        node.create_subscription(String, _URDF, lambda _: log.warning(late), LATCHED)
        source, origin = replace(source, robot=_DEFAULT), f"the default, as nothing publishes {topic}"
    return _announced(node, Robot(source.read(), source.group, source.tool), origin), source


def _announced(node: Node, robot: Robot, source: str) -> Robot:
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
                patience = _DELIVERY if node.count_publishers(node.resolve_topic_name(topic)) else _APPEARANCE
                if time.monotonic() - began > (inf if insist and topic == _URDF else patience):
                    return texts
                executor.spin_once(0.05)
        return texts
    finally:
        executor.remove_node(node)
        executor.shutdown()
        for subscription in subscriptions:
            node.destroy_subscription(subscription)
