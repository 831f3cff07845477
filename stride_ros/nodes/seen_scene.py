"""planner_node's scene with the cameras' cloud in it, for the nodes that follow both."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from rclpy.node import Node

from stride_ros.errors import StaleCloud
from stride_ros.nodes.cloud_link import CloudCopy, Sight
from stride_ros.nodes.scene_link import SceneCopy
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene


class _Mixture(NamedTuple):
    declared: tuple[int, Scene]
    sight: Sight
    scene: Scene


class SeenScene:
    """It uses the cloud exactly when planner_node does, so the two cannot be set up differently.

    Args:
        joints: Gives the measured positions.
        on_change, prepare: As for `SceneCopy`.

    Attributes:
        declared: The scene without the cloud.
    """

    def __init__(
        self,
        node: Node,
        robot: Robot,
        joints: Callable[[], Mapping[str, float]],
        on_change: Callable[[], object],
        prepare: Callable[[Scene], object] = lambda scene: None,
    ) -> None:
        self._node, self._robot, self._joints = node, robot, joints
        self._on_change, self._prepare = on_change, prepare
        self._clouds: CloudCopy | None = None
        self._mixture: _Mixture | None = None
        self._problem = ""
        self._mixer = ThreadPoolExecutor(1, thread_name_prefix="seen_scene")
        self.declared = SceneCopy(node, self._declared_changed, prepare)

    @property
    def latest(self) -> Scene | None:
        """With the last cloud, however old, or else without one."""
        mixture, declared = self._mixture, self.declared.current
        if declared and mixture and self.declared.max_cloud_age:
            return mixture.scene
        return declared[1] if declared else None

    def current(self) -> tuple[int, Scene] | str:
        """The declared scene's version, and the scene to move in; or why there is none."""
        mixture, declared = self._mixture, self.declared.current
        if not declared or not self.declared.max_cloud_age:
            return declared or self.declared.problem
        if self._problem or not self._clouds:
            return self._problem or "the cloud has not been read yet"
        try:
            self._clouds.fresh(mixture.sight if mixture else None, self.declared.max_cloud_age)
        except StaleCloud as error:
            return str(error)
        assert mixture
        return mixture.declared[0], mixture.scene

    def _declared_changed(self) -> None:
        if self.declared.max_cloud_age:
            if not self._clouds:
                self._mixed = self._node.create_guard_condition(self._on_change)
                self._clouds = CloudCopy(self._node, lambda: self._mixer.submit(self._mix))
            self._mixer.submit(self._mix)
        self._on_change()

    def _mix(self) -> None:
        assert self._clouds
        old, declared, sight = self._mixture, self.declared.current, self._clouds.sight
        if not (declared and sight):
            self._mixture = None
        elif not (old and old.declared is declared and old.sight is sight):
            try:
                self._prepare(scene := sight.added_to(self._robot, declared[1], self._joints()))
                self._mixture, self._problem = _Mixture(declared, sight, scene), ""
            except Exception as error:  # An old mixture must never pass for the current one.
                self._problem, self._mixture = f"the cloud cannot be used: {error}", None
            self._mixed.trigger()
