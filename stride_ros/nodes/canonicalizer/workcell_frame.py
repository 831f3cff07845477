"""The workcell's frame, predicted and published."""

from __future__ import annotations

from dataclasses import asdict
from math import cos, sin

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from stride_ros.arrays import Floats
from stride_ros.canonical.predictor import FrameEstimate, FramePredictor
from stride_ros.nodes.clocks import header_at
from stride_ros.nodes.diagnostics import OK, WARN
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.qos import LATCHED


class WorkcellFramePublisher:
    """Publishes the workcell's frame. One that is only a guess gets a status, but no pose or transform."""

    def __init__(self, node: Node, predictor: FramePredictor, base_frame: str, name: str) -> None:
        self._predictor, self._base_frame, self._name = predictor, base_frame, name
        self._poses = node.create_publisher(PoseStamped, "workcell_frame", 1)
        self._statuses = node.create_publisher(DiagnosticStatus, "workcell_frame/status", LATCHED)
        self._transforms = node.create_publisher(TFMessage, "/tf", 100)
        self._last: tuple[Floats, FrameEstimate] | None = None

    def publish(self, surfaces: Floats, stamp: float) -> FrameEstimate:
        if not self._last or self._last[0] is not surfaces:
            self._last = surfaces, self._predictor.locate(surfaces)
        estimate = self._last[1]
        figures = [KeyValue(key=key, value=str(value)) for key, value in asdict(estimate).items()]
        level = OK if estimate.status == "found" else WARN
        self._statuses.publish(
            DiagnosticStatus(level=level, name=self._name, message=estimate.status, values=figures)
        )
        if level == OK:
            header = header_at(stamp, self._base_frame)
            turn = [0, 0, sin(estimate.angle / 2), cos(estimate.angle / 2)]
            self._poses.publish(from_dict(PoseStamped, {"header": header, "pose": {"orientation": turn}}))
            transform = {"header": header, "child_frame_id": self._name, "transform": {"rotation": turn}}
            self._transforms.publish(from_dict(TFMessage, [transform]))
        return estimate
