"""The topics that RViz draws: the scene, the ghost, the preview and the status."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from rclpy.node import Node
from visualization_msgs.msg import Marker, MarkerArray

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import RobotState, Workcell
from stride_ros.nodes import drawing
from stride_ros.nodes.drawing import RED, WHITE, Colour
from stride_ros.nodes.qos import LATCHED
from stride_ros.plotting.interactive.ghost import Ghost
from stride_ros.plotting.interactive.session import Preview, Status
from stride_ros.plotting.interactive.surfaces import coarse_surface
from stride_ros.plotting.traces import tool_trace
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.scene.scene import Scene

_VALID, _INVALID, _PREVIEW = (0.2, 0.85, 0.35, 0.5), (*RED[:3], 0.6), (0.35, 0.6, 1.0, 0.6)
_OBSTACLE, _HELD, _TRACE = (0.8, 0.72, 0.58, 0.9), (0.85, 0.5, 0.95, 1.0), (1.0, 0.85, 0.1, 1.0)
_STATUS_PLACE, _FLAW_PLACE = Pose((0.2, 0, 1.5)), Pose((0.2, 0, 1.34))
_TRACE_POINTS = 60
_NOTHING = Scene()


class Layer:
    """A latched topic on which each message is the whole picture, so that RViz may start at any time."""

    def __init__(self, node: Node, topic: str, frame: str) -> None:
        self._publisher, self._frame = node.create_publisher(MarkerArray, topic, LATCHED), frame

    @property
    def watched(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def show(self, markers: Sequence[Marker]) -> None:
        for number, marker in enumerate(markers, 1):
            marker.id, marker.header.frame_id = number, marker.header.frame_id or self._frame
        self._publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers]))


class Display:
    def __init__(self, node: Node, robot: Robot) -> None:
        self._robot = robot
        self._scene, self._goal, self._preview, self._status = (
            Layer(node, f"{name}_markers", robot.base_frame)
            for name in ("scene", "goal", "preview", "status")
        )
        mounts = robot.posture(robot.other_positions({})).mounts
        # Making points is slow, so each part keeps one marker, which is posed and coloured for each message.
        self._links = [
            (link, IDENTITY, drawing.surface_marker(coarse_surface(geometry.hulls), WHITE))
            for link, geometry in robot.geometry.items()
            if mounts[link][0]  # A fixed link would only flicker in the real one.
        ]
        self._held: list[tuple[str, Pose, Marker]] = []
        self._traced: tuple[Preview, Marker] | None = None

    def scene(self, cell: Workcell) -> None:
        markers = [drawing.shape_marker(shape, _OBSTACLE) for shape in cell.shapes]
        for marker, name in zip(markers, cell.shape_names, strict=True):
            marker.ns = name
        self._held = []
        for item in cell.held:
            for shape in item.shapes:
                self._held.append((item.link, shape.pose, drawing.shape_marker(shape, _HELD)))
                markers.append(marker := drawing.shape_marker(shape, _HELD))
                marker.ns, marker.header.frame_id, marker.frame_locked = item.name, item.link, True
        self._scene.show(markers)

    def ghost(self, ghost: Ghost, others: tuple[float, ...]) -> None:
        q = np.array([ghost.joints[name] for name in self._robot.joint_names])
        flaw = [drawing.text_marker(f"Goal: {ghost.flaw}", RED, _FLAW_PLACE)] if ghost.flaw else []
        self._goal.show([*self._arm(q, others, _INVALID if ghost.flaw else _VALID), *flaw])

    def preview(self, preview: Preview | None, others: tuple[float, ...], now: float) -> None:
        """Draw the next frame of the animation, or clear it."""
        if preview is None:
            if self._traced:
                self._traced = None
                self._preview.show([])
        elif self._preview.watched:
            if self._traced is None or self._traced[0] is not preview:
                self._traced = preview, self._trace(preview, others)
            self._preview.show([*self._arm(preview.positions(now), others, _PREVIEW), self._traced[1]])

    def status(self, status: Status) -> None:
        self._status.show([drawing.text_marker(status.text, RED if status.failed else WHITE, _STATUS_PLACE)])

    def _arm(self, q: Floats, others: tuple[float, ...], colour: Colour) -> list[Marker]:
        state, markers = RobotState(self._robot, tuple(q), others), []
        for link, within, marker in (*self._links, *self._held):
            marker.pose = drawing.write_pose(state.frame(_NOTHING, link) * within)
            marker.color = drawing.write_colour(colour)
            markers.append(marker)
        return markers

    def _trace(self, preview: Preview, others: tuple[float, ...]) -> Marker:
        start = RobotState(self._robot, tuple(preview.trajectory.positions[0]), others)
        return drawing.line_marker(tool_trace(start, preview.trajectory, _TRACE_POINTS), 0.006, _TRACE)
