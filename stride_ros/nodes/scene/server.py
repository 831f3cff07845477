"""The one place where the live scene changes."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from threading import RLock
from typing import NamedTuple

from rclpy.node import Node

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import PlanningError, StaleScene
from stride_ros.formats.files.fields import Message, listed
from stride_ros.formats.live.updates import MOVE_GROUP, Sender, apply_update, with_dropped_objects
from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import now_on
from stride_ros.nodes.helper_node import HelperNode
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.parameters import on_changes
from stride_ros.nodes.scene.inputs import SceneInputs
from stride_ros.nodes.scene.losses import LossTracker
from stride_ros.nodes.scene.obstacle_map import (
    MapSnapshot,
    MapSubscriber,
    MaskedCloud,
    read_frame,
    require_fresh_map,
)
from stride_ros.nodes.scene.publisher import ScenePublisher
from stride_ros.nodes.scene.transforms import Transforms
from stride_ros.robot.robot import Robot
from stride_ros.scene.live.scene import Key, LiveScene
from stride_ros.scene.live.snapshot import SceneSnapshot
from stride_ros.scene.live.tracker import NO_MOTIONS, Motions, ObstacleTracker, with_motions
from stride_ros.scene.scene import Scene

_PATIENCE = 10.0  # [s] For the updates that came before a request.
_FIRST_MAP = 5.0  # [s] The cameras may be starting, or the map may just have been cleared.
_MOMENT = 0.005  # [s] An idle thread needs a tenth of this to find its queues empty.
_BEHIND = "planner_node is behind with the scene's updates"


class Commit(NamedTuple):
    """A published snapshot, with the editable scene and the map that it was made from.

    Attributes:
        motions: Of the objects that move.
        error: Why the map could not be made part of it.
        stale: Why it may not be how things stand, as of `SceneServer.settled`.
    """

    snapshot: SceneSnapshot
    live: LiveScene
    map: MapSnapshot | None
    motions: Motions = NO_MOTIONS
    error: PlanningError | None = None
    stale: StaleScene | None = None


class SceneServer:
    """Keeps the live scene, adds the cameras' cloud, and publishes each version. It is thread-safe.

    Args:
        path: The scene file, and `default` the scene for an empty path.
        mounted: Whether the arm stands on an endless plane.
        max_cloud_age: How old a camera's last view may be [s]; 0 means that there are no cameras.

    Attributes:
        latest: The last commit.
        inputs: The thread for the subscriptions and services that change the scene.
        losses: What the scene may lack because of lost messages or a restart.
        helpers: The threads that start and end with the server.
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
        self._node, self._log, self._robot, self._states = node, node.get_logger(), robot, states
        self._mounted, self._max_cloud_age, self._default = mounted, max_cloud_age, default or Scene()
        self._lock, self._logged, self._starting = RLock(), "", True
        self._on_ready: Callable[[], object] = bool
        self.on_reload: Callable[[LiveScene], object] = lambda live: None
        self.inputs = inputs = SceneInputs(node, self.commit, self.fail)
        self.helpers: list[HelperNode] = [inputs]
        self.transforms = Transforms(robot)
        if find_spec("tf2_msgs"):
            self.transforms.listen(node)
        self._publisher = ScenePublisher(node, max_cloud_age, self._progress)
        self.losses = LossTracker(inputs, self._publisher.server_id)
        self._maps = MapSubscriber(inputs.node, inputs.catch_up) if max_cloud_age else None
        self._cloud, self._tracker = MaskedCloud(robot), ObstacleTracker()
        if max_cloud_age:
            self._cloud.warm_up()
        self._live = live = self._load(path)
        version = self._publisher.publish(live.scene, "planner_node is still starting")
        self.latest = Commit(SceneSnapshot(version, live.scene, live.scene), live, None)
        on_changes(node, self._reload)

    def start(self, on_ready: Callable[[], object] = bool) -> None:
        """Begin to take updates. `on_ready` is called once the scene, a followed one included, is known."""
        self._on_ready = on_ready
        for helper in self.helpers:
            helper.thread.start()
        self.inputs.catch_up()

    def close(self) -> None:
        for helper in self.helpers:
            helper.close()

    @property
    def busy(self) -> bool:
        return any(helper.thread.is_alive() for helper in self.helpers)

    @property
    def problem(self) -> str:
        """Why planning would be refused; empty if it would not."""
        commit = self.latest
        return str(commit.live.problem or commit.error or self._staleness(commit) or self._progress()[1])

    def settled(self, since: float) -> Commit:
        """The scene with every update that had arrived by the monotonic time `since`.

        Raises:
            StaleScene: Some are still to be applied. `inputs.on_caught_up` is called once they have been.
        """
        if not self.inputs.wait_for(since, _MOMENT) or self.inputs.behind:
            raise StaleScene(f"{_BEHIND}; send fewer, or smaller ones", _PATIENCE)
        commit = self.latest
        return commit._replace(stale=self._staleness(commit))

    def update(self, sender: Sender, *messages: Message) -> bool:
        """Apply moveit_msgs/PlanningScene messages, and return whether all of each was taken.

        A caller's are committed at once, and the others' with the rest of their batch.
        """
        faults = []
        with self._lock:
            try:
                live = self._live
                for message in messages:
                    before = live
                    live, more = apply_update(
                        live, message, self._states.wait_for_fresh, sender, self.transforms.locate
                    )
                    faults += more
                    self._track(message, before, live)
                self._live = live
            except Exception as error:  # A caller would otherwise wait for ever.
                self.fail(error)
                return False
            if sender != "move_group" and not all(message.get("is_diff") for message in messages):
                self.losses.confirm()
            taken = sender != "caller" or self.commit()
        if faults:
            self._log.warning(f"Scene update: {'; '.join(faults[:5])}", throttle_duration_sec=1.0)
        return taken and not faults

    def set_gap(self, key: Key, reason: str) -> None:
        """Refuse to plan for this reason; or with none, lift the refusal."""
        with self._lock:
            if self._live.gaps.get(key, "") != reason:
                self._live = live = self._live.copy()
                live.gaps = {other: text for other, text in (live.gaps | {key: reason}).items() if text}
        self.inputs.catch_up()

    def fail(self, error: Exception) -> None:
        """Refuse to plan until the whole scene has come again. Call it while the error is being handled."""
        expected = isinstance(error, PlanningError)
        self._log.error(
            f"Scene update: {error}" if expected else traceback.format_exc(), throttle_duration_sec=1.0
        )
        cause = str(error) if expected else f"internal error: {error!r}"
        self.set_gap(("fault", ""), f"{cause}; send the whole scene again")

    def lose(self, names: Sequence[str], joints: Mapping[str, float], reason: str) -> None:
        """Put held objects down as of these joints, and refuse to plan until each is added again."""
        with self._lock:
            self._live = with_dropped_objects(self._live, names, joints, reason)
            self.commit()

    def commit(self) -> bool:
        """Publish what has been applied, or if that fails, undo it and refuse to plan."""
        with self._lock:
            old = self.latest
            try:
                self._publish()
            except Exception as error:
                self._live = old.live
                self.fail(error)
                self._publish()
                return False
            if (scene := self.latest.snapshot.declared).held != old.snapshot.declared.held:
                with suppress(PlanningError):  # Fit its spheres now, outside any request's deadline.
                    build_workcell(self._robot, scene, dict.fromkeys(self._robot.joint_names, 0.0))
        return True

    def _track(self, message: Message, before: LiveScene, after: LiveScene) -> None:
        """Tell the tracker of each object that the message has put somewhere."""
        entries = {
            entry.get("id"): entry for entry in listed(message.get("world") or {}, "collision_objects")
        }
        now = now_on(self._node.get_clock())
        for name, entry in entries.items():
            if (obstacle := after.world.obstacle(name)) and obstacle is not before.world.obstacle(name):
                stamp = entry.get("header", {}).get("stamp", {})
                self._tracker.observe(
                    obstacle, stamp.get("sec", 0) + stamp.get("nanosec", 0) / NANOSECONDS, now
                )

    def _publish(self) -> None:
        live, snapshot, seen = self._live, self.latest.snapshot, self._maps.latest if self._maps else None
        declared, cloud, error = live.scene, None, None
        try:
            cloud = self._cloud.of(seen, declared, self._states.latest()) if seen else None
        except PlanningError as caught:
            error = caught
        problem = live.problem or str(error or self.losses.lost_message() or "")
        status = seen.status if seen else None
        motions = self._tracker.motions(now_on(self._node.get_clock()), live.world)
        version = self._publisher.publish(
            declared, problem, cloud, status, self.losses.confirmations, motions
        )
        if version != snapshot.version:
            frame = read_frame(seen.status) if seen else None
            scene, stamp = with_motions(declared.with_cloud(cloud), motions)
            snapshot = SceneSnapshot(version, declared, scene, frame, stamp)
        self.latest = Commit(snapshot, live, seen, motions, error)
        if self._starting and MOVE_GROUP not in live.gaps:
            self._starting = False
            self._on_ready()
        if problem and problem != self._logged and not self._starting:
            self._log.error(f"Refusing to plan: {problem}")
        self._logged = problem

    def _staleness(self, commit: Commit) -> StaleScene | None:
        try:
            if self._max_cloud_age:
                status = commit.map.status if commit.map else None
                require_fresh_map(status, now_on(self._node.get_clock()), self._max_cloud_age)
        except StaleScene as error:
            if not commit.map:
                error.patience = _FIRST_MAP
            return error
        return self.losses.lost_message() or self.losses.lost_in_restart()

    def _progress(self) -> tuple[float, str]:
        self.inputs.catch_up()
        return self.inputs.complete_until, _BEHIND if self.inputs.behind else ""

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
            with self._lock:
                self.on_reload(live)
                self._live = live
                self.losses.confirm()
                self.commit()
