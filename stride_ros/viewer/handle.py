"""A thing to drag in the 3D view."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from viser import SceneApi, SceneNodeDragEvent, TransformControlsEvent

from stride_ros.plotting.browser.nodes import placement, pose_of
from stride_ros.plotting.drawing import Colour, as_bytes
from stride_ros.scene.pose import Pose
from stride_ros.viewer.events import Events

_SIZE, _KNOB = 0.21, 0.034  # m


class Handle:
    """Arrows and rings for one axis at a time, about a knob that follows the mouse across the screen.

    Args:
        moved: Is given the new pose, and a value that stays the same throughout one drag.
    """

    def __init__(
        self,
        scene: SceneApi,
        name: str,
        shade: Colour,
        events: Events,
        moved: Callable[[Pose, Hashable], object],
    ) -> None:
        self._events, self._moved, self._gesture, self._offset = events, moved, object(), np.zeros(3)
        self._axes = scene.add_transform_controls(
            name, _SIZE, line_width=3, disable_sliders=True, depth_test=False, visible=False
        )
        self._knob = scene.add_icosphere(f"{name}_knob", _KNOB, as_bytes(shade), visible=False)
        self._axes.on_update(self._on_axes)
        self._knob.on_drag(self._on_knob)
        self._last: Pose | None = None
        self.held = False
        """Whether a mouse holds it."""

    def show(self, pose: Pose | None) -> None:
        """Put it at a pose, unless it is being dragged; or hide it."""
        self._axes.visible = self._knob.visible = pose is not None
        if pose is None:
            self.held = False
        elif not self.held:
            self._axes.position, self._axes.wxyz = placement(pose).values()
            self._knob.position = pose.position

    def remove(self) -> None:
        self._axes.remove()
        self._knob.remove()

    async def _on_axes(self, event: TransformControlsEvent) -> None:
        self._knob.position = self._axes.position
        self._on_drag(event.phase)

    async def _on_knob(self, event: SceneNodeDragEvent[Any]) -> None:
        if event.phase == "start":
            self._offset = self._axes.position - event.start_position
        self._axes.position = self._knob.position = self._offset + event.end_position
        self._on_drag(event.phase)

    def _on_drag(self, phase: str) -> None:
        """A mere click moves nothing."""
        if phase == "start":
            self.held, self._gesture = True, object()
            self._last = pose_of(self._axes.position, self._axes.wxyz)
            return
        gesture, pose = self._gesture, pose_of(self._axes.position, self._axes.wxyz)
        if pose != self._last:
            self._last = pose
            self._events.put(lambda: self._moved(pose, gesture), gesture)
        if phase == "end":
            self._events.put(lambda: self._release(gesture))

    def _release(self, gesture: object) -> None:
        self.held = self.held and gesture is not self._gesture
