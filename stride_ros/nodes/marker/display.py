"""The topics that RViz draws: the scene, the cameras' obstacles, the ghost, the preview and the status."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from stride_ros.collision.workcell import Workcell
from stride_ros.nodes.clouds import write_points
from stride_ros.nodes.drawing import marker_array
from stride_ros.nodes.qos import LATCHED
from stride_ros.plotting.drawing import Item, LineItem
from stride_ros.plotting.interactive import live_view
from stride_ros.plotting.interactive.ghost import Ghost
from stride_ros.plotting.interactive.session import Preview, StatusLine
from stride_ros.plotting.plans import BEST_WIDTH
from stride_ros.plotting.surfaces import thinned_points, transformed
from stride_ros.plotting.traces import tool_traces
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Cloud

_TRACE_POINTS = 60
_POINT_SPACING, _MOST_POINTS = 0.015, 30_000  # [m] The handle can be clicked between points this far apart.


class MarkerDisplay:
    """Each topic is latched, and each message is the whole picture, so that RViz may start at any time."""

    def __init__(self, node: Node, robot: Robot) -> None:
        self._robot, self._scene_view = robot, live_view.SceneView()
        self._topics = {
            name: node.create_publisher(MarkerArray, f"{name}_markers", LATCHED)
            for name in ("scene", "goal", "preview", "status")
        }
        self._clouds = node.create_publisher(PointCloud2, "undeclared_cloud", LATCHED)
        self._ghost: object = None
        self._scene: Scene | None = None
        self._drawn_clouds: list[Cloud] = []
        self._trace: tuple[Preview, list[LineItem]] | None = None

    def show_goal(self, cell: Workcell, ghost: Ghost) -> None:
        """Draw the ghost if it has changed, and the scene if that has, or would hide the goal's handle."""
        if (look := (ghost, cell.held, cell.start.others)) != self._ghost:
            self._ghost = look
            self._show("goal", live_view.ghost_items(cell, ghost))
        if (items := self._scene_view.update(cell, ghost.pose.position[2])) is not None:
            self._show("scene", items)

    def show_cloud(self, scene: Scene) -> None:
        """Draw the scene's clouds, thinned."""
        if scene is self._scene or not self._clouds.get_subscription_count():
            return
        self._scene = scene
        clouds = [shape for item in scene.obstacles for shape in item.shapes if isinstance(shape, Cloud)]
        if clouds != self._drawn_clouds:
            self._drawn_clouds, placed = clouds, [transformed(c.points, c.pose.matrix()) for c in clouds]
            points = thinned_points(np.concatenate([np.zeros((0, 3)), *placed]), _POINT_SPACING, _MOST_POINTS)
            self._clouds.publish(write_points(points, self._robot.base_frame, 0))

    def show_preview(self, cell: Workcell, preview: Preview | None, now: float) -> None:
        """Draw the next frame of the animation, or clear it."""
        if preview is None:
            if self._trace:
                self._trace = None
                self._show("preview", [])
        elif self._topics["preview"].get_subscription_count():
            if self._trace is None or self._trace[0] is not preview:
                traces = tool_traces(cell.start, preview.trajectory, _TRACE_POINTS)
                self._trace = preview, [LineItem(trace, BEST_WIDTH, live_view.TRACE) for trace in traces]
            arm = live_view.arm_item(cell, preview.positions(now), live_view.PREVIEW)
            self._show("preview", [arm, *self._trace[1]])

    def show_status(self, status: StatusLine) -> None:
        self._show("status", [live_view.status_item(self._robot, status)])

    def _show(self, topic: str, items: Iterable[Item]) -> None:
        self._topics[topic].publish(marker_array(items, self._robot.base_frame))
