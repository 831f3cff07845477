"""The cameras' cloud in the scenes that are planned in."""

from __future__ import annotations

import time
from collections.abc import Callable

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.errors import StaleCloud
from stride_ros.nodes.cloud_link import CloudCopy
from stride_ros.nodes.joint_states import JointStates
from stride_ros.perception.known import with_cloud
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Obstacle, Scene
from stride_ros.scene.shapes import Sphere

_PATIENCE = 1.0  # [s] The map may just have been cleared, or the canonicalizer only just discovered.
_POLL = 0.01  # [s]
_DECIMALS = 4  # Of a joint's position: the noise of an arm at rest is no reason to mask again.


class Seeing:
    """A cloud is masked and indexed only when a request needs it."""

    def __init__(
        self, node: Node, robot: Robot, states: JointStates, max_age: float, group: CallbackGroup
    ) -> None:
        self._robot, self._states, self._max_age = robot, states, max_age
        ball = Scene([Obstacle("warm-up ball", Sphere(0.1, Pose((5, 0, 0))))])
        with_cloud(robot, ball, [(9.0, 0.0, 0.0)], dict.fromkeys(robot.joint_names, 0.0))
        self._clouds = CloudCopy(node, group=group)
        self._last: tuple[object, Scene] = None, ball

    def await_cloud(self, should_stop: Callable[[], bool]) -> None:
        """Wait briefly for a fresh one. Not for the executor's thread."""
        deadline = time.monotonic() + _PATIENCE
        while self.staleness and not should_stop() and time.monotonic() < deadline:
            time.sleep(_POLL)

    def look(self, declared: Scene) -> tuple[Scene, FrameEstimate | None]:
        """The scene with the cloud, and the canonicalizer's frame. Raises `StaleCloud`.

        The arm is masked where it is measured: at a request's own state, that would hide a collision.
        """
        sight, joints = self._clouds.fresh(self._clouds.sight, self._max_age), self._states.latest()
        key, last = (declared, sight, {name: round(q, _DECIMALS) for name, q in joints.items()}), self._last
        if key != last[0]:
            self._last = last = key, sight.added_to(self._robot, declared, joints)
        return last[1], sight.frame

    @property
    def staleness(self) -> str:
        """Why planning would be refused; empty if it would not."""
        try:
            self._clouds.fresh(self._clouds.sight, self._max_age)
        except StaleCloud as error:
            return str(error)
        return ""
