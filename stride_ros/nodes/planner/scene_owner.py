"""The one place where the scene changes."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from rclpy.node import Node

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import PlanningError
from stride_ros.formats.files.fields import Message
from stride_ros.formats.live.updates import Sender, mislaid, updated
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.parameters import on_changes
from stride_ros.nodes.planner.side_thread import SideThread
from stride_ros.nodes.scene_link import ScenePublisher
from stride_ros.robot.robot import Robot
from stride_ros.scene.live.scene import Key, LiveScene
from stride_ros.scene.scene import Scene

_PATIENCE = 5.0  # [s] An endless stream of updates must not hold planning up for good.
_POLL = 0.02  # [s]


class SceneOwner:
    """Holds the live scene, and sends each version to the other nodes.

    Whatever changes it must run in the callback group `side`, which `start` starts.

    Args:
        default: The scene for an empty `path`.

    Attributes:
        latest: The version and the scene.
        on_reload: Given the scene of a new `scene_file`, to amend before it takes effect.
    """

    def __init__(
        self,
        node: Node,
        robot: Robot,
        states: JointStates,
        path: str,
        mounted: bool,
        max_cloud_age: float,
        default: Scene | None = None,
    ) -> None:
        self._robot, self._states, self._mounted, self._log = robot, states, mounted, node.get_logger()
        self._default = default or Scene()
        self._link = ScenePublisher(node, max_cloud_age)
        self.side = SideThread(node, self._lose_track)
        self.on_reload: Callable[[LiveScene], object] = lambda live: None
        live = self._load(path)
        self.latest = self._link.publish(live.scene, "planner_node is still starting"), live
        on_changes(node, self._reload)

    def start(self) -> None:
        """Let other nodes rely on the scene. Until now it may have lacked a gap, such as a move_group's."""
        live = self.latest[1]
        self.latest = self._link.publish(live.scene, live.refusal), live
        self.side.start()

    def settled(self, should_stop: Callable[[], bool]) -> tuple[int, LiveScene]:
        """`latest`, once the updates that have come are in it. Not for the executor's thread."""
        deadline = time.monotonic() + _PATIENCE
        while not self.side.idle.wait(_POLL) and not should_stop() and time.monotonic() < deadline:
            pass
        return self.latest

    def update(self, sender: Sender, *messages: Message) -> bool:
        """Apply moveit_msgs/PlanningScene messages as one version, and return whether all was taken."""
        live, faults = self.latest[1], []
        try:
            for message in messages:
                live, more = updated(live, message, self._states.fresh, sender)
                faults += more
            self._replace(live)
        except Exception as error:  # A caller would otherwise wait for ever.
            self._lose_track(error)
            return False
        if faults:
            self._log.warning(f"Scene update: {'; '.join(faults[:5])}", throttle_duration_sec=1.0)
        return not faults

    def set_gap(self, key: Key, reason: str) -> None:
        """Refuse to plan for this reason, or with none, no longer."""
        if self.latest[1].gaps.get(key, "") != reason:
            live = self.latest[1].copy()
            live.gaps = {other: text for other, text in (live.gaps | {key: reason}).items() if text}
            self._replace(live)

    def lose(self, names: Sequence[str], joints: Mapping[str, float], reason: str) -> None:
        self._replace(mislaid(self.latest[1], names, joints, reason))

    def _lose_track(self, error: Exception) -> None:
        self._log.error(traceback.format_exc())
        cause = str(error) if isinstance(error, PlanningError) else f"internal error: {error!r}"
        self.set_gap(("fault", ""), f"{cause}; send the whole scene again")

    def _replace(self, live: LiveScene) -> None:
        version, old = self.latest
        if not live.plans_like(old):
            version = self._link.publish(live.scene, live.refusal)
            if live.refusal and live.refusal != old.refusal:
                self._log.error(f"Refusing to plan: {live.refusal}")
        self.latest = version, live
        if live.scene.held != old.scene.held:  # Fit its spheres now, outside any request's deadline.
            with suppress(PlanningError):  # Each request is told of that.
                build_workcell(self._robot, live.scene, dict.fromkeys(self._robot.joint_names, 0.0))

    def _load(self, path: str) -> LiveScene:
        scene = Scene.load(path) if path else self._default
        live = LiveScene.of(self._robot, scene, self._mounted)
        if path:
            self._log.info(f"Scene {path}: {len(scene.obstacles)} obstacles, {len(scene.held)} held objects.")
        elif not (self._mounted or scene.obstacles):
            self._log.warning("No scene_file: starting with no obstacles, not even a table.")
        return live

    def _reload(self, changes: Mapping[str, str]) -> None:
        if "scene_file" in changes:
            live = self._load(changes["scene_file"])
            self.on_reload(live)
            self._replace(live)
