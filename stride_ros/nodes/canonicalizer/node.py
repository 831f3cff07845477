"""`canonicalizer_node`: keeps one map for all cameras, and publishes it with the workcell's frame."""

from __future__ import annotations

import time
import traceback
from threading import Event, Lock, Thread

from rclpy.node import Node

from stride_ros.canonical.predictor import FrameEstimate, FramePredictor
from stride_ros.diffusion.prior import find_prior
from stride_ros.errors import PlanningError
from stride_ros.formats.files import values
from stride_ros.formats.files.fields import convert
from stride_ros.nodes.canonicalizer.camera import CameraSubscriber
from stride_ros.nodes.canonicalizer.poses import CloudLocator, LocatedCloud
from stride_ros.nodes.canonicalizer.settings import CanonicalizerSettings
from stride_ros.nodes.canonicalizer.workcell_frame import WorkcellFramePublisher
from stride_ros.nodes.clocks import now_on
from stride_ros.nodes.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from stride_ros.nodes.parameters import declare
from stride_ros.nodes.robot_source import load_robot
from stride_ros.nodes.running import run
from stride_ros.nodes.scene.obstacle_map import MapPublisher
from stride_ros.nodes.scene.subscriber import SceneSubscriber
from stride_ros.nodes.triggers import serve_trigger
from stride_ros.perception.camera_messages import read_view
from stride_ros.perception.obstacle_map import ObstacleMap
from stride_ros.scene.live.fingers import fingers_unheard, with_finger_sweeps
from stride_ros.scene.live.tracker import shapes_around
from stride_ros.scene.scene import Scene

_POLL = 0.01  # [s] While a cloud waits for its joints or its transform.
_USUAL_AGE = 1.0  # [s] Without planner_node's own limit.


class CanonicalizerService:
    """The map has a thread of its own, so that no joint state or transform is missed while it works."""

    def __init__(self, node: Node) -> None:
        settings = declare(node, CanonicalizerSettings)
        sensing, self._log, self._clock = settings.sensing(), node.get_logger(), node.get_clock()
        self._robot = robot = load_robot(node, settings)
        self._locator, self._period = CloudLocator(node, robot, settings), 1 / settings.max_rate
        prior = None if settings.prior == "none" else find_prior(settings.prior, robot)
        self._frames = None
        if prior and prior.frame:
            predictor = convert(FramePredictor.from_tensors, prior.frame, settings.prior)
            self._frames = WorkcellFramePublisher(node, predictor, robot.base_frame, settings.frame_name)
        self._depth_scale = settings.depth_scale or None
        self._wake, self._lock, self._closed = Event(), Lock(), False
        self._cameras = [CameraSubscriber(node, topic, self._wake.set) for topic in settings.cameras]
        values.distinct([camera.topic for camera in self._cameras], "cameras")
        self._map = ObstacleMap(robot, sensing)
        self._publisher = MapPublisher(node, robot.base_frame, sensing)
        self._scenes, self._scene = SceneSubscriber(node, self._wake.set, cloud=False), Scene()
        self._view: LocatedCloud | None = None
        self._estimate: FrameEstimate | None = None
        serve_trigger(node, "clear_map", self._clear)
        publish_diagnostics(node, robot.name, self._health)
        self._thread = Thread(target=self._work, name="map", daemon=True)
        self._thread.start()
        self._log.info(f"Ready for clouds on {', '.join(camera.topic for camera in self._cameras)}.")

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    @property
    def busy(self) -> bool:
        return self._thread.is_alive()

    def _work(self) -> None:
        while not self._closed:
            self._wake.wait(_POLL if any(camera.waiting for camera in self._cameras) else None)
            self._wake.clear()
            due = time.monotonic() + self._period
            with self._lock:
                try:
                    self._follow_scene()
                    if used := sum(map(self._use, self._cameras)):
                        self._publish()
                except Exception:  # Nothing was confirmed, so the cloud goes stale unless this passes.
                    self._log.error(traceback.format_exc(), throttle_duration_sec=5.0)
                    used = True
            if used:
                time.sleep(max(due - time.monotonic(), 0))

    def _follow_scene(self) -> None:
        """Take the newest scene. A grasped object leaves the map at once, while the arm is still there."""
        if snapshot := self._scenes.latest:
            held, self._scene = {item.name for item in self._scene.held}, snapshot.declared
            if self._view and any(item.name not in held for item in self._scene.held):
                self._update(self._view)
                self._publish()

    def _use(self, camera: CameraSubscriber) -> bool:
        try:
            if not (view := camera.take(self._locator)):
                return False
            self._update(view)
        except PlanningError as error:
            camera.problem = str(error)
            self._log.warning(f"A cloud on {camera.topic} is not used: {error}", throttle_duration_sec=5.0)
            return False
        camera.problem, camera.used = "", camera.used + 1
        return True

    def _update(self, view: LocatedCloud) -> None:
        robot, scene = self._robot, self._scene
        if fingers_unheard(robot, view.joints):
            scene = with_finger_sweeps(robot, scene)
        points = read_view(view.camera, view.cloud, view.info, self._depth_scale)
        snapshot = self._scenes.latest
        tracked = shapes_around(snapshot.scene, view.stamp - snapshot.stamp) if snapshot else []
        self._map.update(
            points, view.pose, view.joints, scene, stamp=view.stamp, camera=view.camera, tracked=tracked
        )
        self._view = view

    def _publish(self) -> None:
        """Nothing is published until every camera has been heard."""
        if self._view and len(stamps := self._map.stamps) == len(self._cameras):
            if self._frames:
                self._estimate = self._frames.publish(self._map.surfaces, max(stamps.values()))
            self._publisher.publish(
                self._map.points, self._map.noise, stamps, self._view.joints, self._estimate
            )

    def _clear(self) -> str:
        with self._lock:
            self._map.clear()
            self._publisher.withdraw()
            self._view = self._estimate = None
            for camera in self._cameras:
                camera.skip()
        return "the map is stale until every camera's next usable cloud"

    def _health(self) -> Health:
        now, stamps, estimate = now_on(self._clock), self._map.stamps, self._estimate
        figures: dict[str, object] = {"points": len(self._map.points), "map version": self._map.version}
        if estimate:
            figures |= {"frame": estimate.status, "angle": estimate.angle, "confidence": estimate.confidence}
        level, problems = OK, []
        for camera in self._cameras:
            age = now - stamps.get(camera.topic, float("-inf"))
            figures[camera.topic] = (
                f"{camera.received} received, {camera.used} used, the last {age:.2f} s old"
            )
            stale = not abs(age) <= (self._scenes.max_cloud_age or _USUAL_AGE)
            if stale or camera.problem:
                level = max(level, ERROR if stale else WARN)
                problems.append(f"{camera.topic}: {camera.problem or 'no recent cloud'}")
        return Health(level, "; ".join(problems) or "ready", figures)


def main() -> int:
    return run("canonicalizer_node", CanonicalizerService, "fastdds_clouds.xml")
