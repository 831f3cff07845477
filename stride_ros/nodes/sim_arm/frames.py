"""What robot_state_publisher would publish: the descriptions, and the links' transforms."""

from __future__ import annotations

from collections.abc import Mapping

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from stride_ros.nodes.clocks import header_at
from stride_ros.nodes.qos import LATCHED
from stride_ros.sim.description import PublishedDescription


class TransformPublisher:
    def __init__(self, node: Node, description: PublishedDescription, time: float, world: str) -> None:
        self._description = description
        for suffix, text in (("", description.urdf_text), ("_semantic", description.srdf_text)):
            if text:
                node.create_publisher(String, f"robot_description{suffix}", LATCHED).publish(
                    String(data=text)
                )
        fixed = self._transforms({}, fixed=True)
        if world and world not in description.urdf.links:
            fixed.transforms.append(root := TransformStamped(child_frame_id=description.urdf.links[0]))
            root.header.frame_id = world
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(_stamped(fixed, time))
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)
        self._positions: dict[str, float] = {}
        self._message = TFMessage()

    def publish(self, positions: Mapping[str, float], time: float) -> None:
        if not self._publisher.get_subscription_count():
            return
        if positions != self._positions:
            self._positions, self._message = dict(positions), self._transforms(positions, fixed=False)
        self._publisher.publish(_stamped(self._message, time))

    def _transforms(self, positions: Mapping[str, float], fixed: bool) -> TFMessage:
        transforms = []
        for joint, pose in self._description.placements(positions, fixed):
            item = TransformStamped(child_frame_id=joint.child)
            item.header.frame_id = joint.parent
            shift, turn = item.transform.translation, item.transform.rotation
            shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w = pose
            transforms.append(item)
        return TFMessage(transforms=transforms)


def _stamped(message: TFMessage, time: float) -> TFMessage:
    stamp = header_at(time).stamp
    for item in message.transforms:
        item.header.stamp = stamp
    return message
