"""`marker_node`: RViz's handles and pictures, as a client of planner_node and executor_node."""

from __future__ import annotations

import time
from collections.abc import Callable
from math import isfinite

from rclpy.node import Node
from stride_interfaces.action import RunTrajectory
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import PlanningError
from stride_ros.nodes.clocks import steady_timer
from stride_ros.nodes.diagnostics import OK, WARN, Health, publish_diagnostics
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.marker import handles
from stride_ros.nodes.marker.display import MarkerDisplay
from stride_ros.nodes.marker.follow_mode import FollowMode
from stride_ros.nodes.marker.handle_controller import HandleController
from stride_ros.nodes.marker.handle_server import HandleServer
from stride_ros.nodes.marker.planner_client import PlannerClient
from stride_ros.nodes.marker.settings import MarkerSettings
from stride_ros.nodes.marker.stop_thread import StopThread
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.parameters import declare
from stride_ros.nodes.robot_source import load_robot
from stride_ros.nodes.running import run
from stride_ros.nodes.scene.subscriber import SceneSubscriber
from stride_ros.planning.planner import Planner
from stride_ros.plotting.interactive.ghost import GhostSolver
from stride_ros.plotting.interactive.session import PlanningSession, StatusLine
from stride_ros.trajectory.trajectory import Trajectory

_FRAME_TIME = 0.05  # [s]
_FINGER_STEP = 1e-3  # [m or rad] A smaller change is noise, and not worth a new picture.


class MarkerService:
    """The Stop button is there from the start; the goal, once the planner and the arm have been heard."""

    busy = False

    def __init__(self, node: Node, make_server: Callable[[Node, str], HandleServer] = HandleServer) -> None:
        settings = declare(node, MarkerSettings)
        self._log, self._robot = node.get_logger(), load_robot(node, settings)
        frame = self._robot.base_frame
        self._planner, self._display = Planner(self._robot, prior=None), MarkerDisplay(node, self._robot)
        self._states = JointStates(node, self._robot, settings.joint_state_topics, max_age=1.0)
        self._joints: dict[str, float] = {}
        self._scenes = SceneSubscriber(node, self._scene_changed)
        self._client = PlannerClient(node, frame, self._refused)
        self._server = make_server(node, handles.NAMESPACE)
        self._session: PlanningSession | None = None
        self._declared: object = None
        self._checked_scene: object = None
        self._others: tuple[float, ...] = ()
        self._status, self._problem, self._closed = StatusLine(""), "", False
        self._report(StatusLine("Waiting for planner_node and the arm's joint states."))
        self._timer = steady_timer(node, _FRAME_TIME, self._tick)
        publish_diagnostics(node, self._robot.name, self._health)
        self._stop_thread = StopThread(node, self._on_feedback, self._report)
        self._follow_mode = FollowMode(node, self._stop_thread)
        self._server.update([handles.stop_button(self._robot)], [])
        self._log.info("Ready.")

    def close(self) -> None:
        self._closed = True
        self._timer.cancel()
        self._stop_thread.close()
        self._server.close()

    def _tick(self) -> None:
        if not self._stop_thread.alive:
            raise RuntimeError("the thread that carries Stop has died")
        if self._session or self._client.ready:
            self._follow_scene()
        if session := self._session:
            self._follow_mode.stream(session.ghost.joints)
            self._display.show_goal(self._cell, session.ghost)
            self._display.show_preview(self._cell, session.preview, time.monotonic())
        if snapshot := self._scenes.latest:
            self._display.show_cloud(snapshot.scene)

    def _arm(self) -> dict[str, float]:
        """Each joint's last finite position."""
        self._joints = self._joints | {name: q for name, q in self._states.latest().items() if isfinite(q)}
        return self._joints

    def _scene_changed(self) -> None:
        if self._scenes.problem:
            self._report(StatusLine(self._scenes.problem, failed=True))
        elif self._status.text == self._problem:
            self._report(StatusLine("The scene is known again."))
        self._problem = self._scenes.problem

    def _follow_scene(self) -> None:
        """Follow the scene, the cloud and the fingers."""
        robot, joints, current = self._robot, self._arm(), self._scenes.latest
        if current is None or not joints.keys() >= set(robot.joint_names):
            return
        scene, others = current.declared, robot.other_positions(joints)
        new_scene, with_cloud = scene is not self._declared, current.scene
        if (
            not new_scene
            and with_cloud is self._checked_scene
            and all(abs(a - b) < _FINGER_STEP for a, b in zip(others, self._others, strict=True))
        ):
            return
        self._declared, self._checked_scene, self._others = scene, with_cloud, others
        solver = GhostSolver(self._planner, with_cloud, dict(zip(robot.other_joints, others, strict=True)))
        try:
            self._cell = cell = build_workcell(robot, scene, joints)
        except PlanningError as error:
            self._report(StatusLine(f"The scene does not fit this node's robot: {error}", failed=True))
            return
        if self._session is None:
            self._session = PlanningSession(solver, joints, self._client.plan, self._run, self._report)
            self._controller = HandleController(
                self._server, self._session, self._client, cell, self._arm, self._follow_mode.begin
            )
        else:
            self._session.set_scene(solver)
        if new_scene:
            self._controller.set_scene(cell)

    def _on_feedback(self, feedback: Feedback, clicked: float) -> None:
        if self._session and not self._closed:
            try:
                self._controller.on_feedback(feedback, clicked)
            except PlanningError as error:
                self._report(StatusLine(f"Ignored: {error}", failed=True))

    def _run(self, trajectory: Trajectory, clicked: float) -> None:
        version = current.version if (current := self._scenes.latest) else 0
        goal = {"trajectory": trajectory.to_message(), "scene_version": version}
        self._stop_thread.run(from_dict(RunTrajectory.Goal, goal), clicked)

    def _refused(self, cause: str) -> None:
        self._report(StatusLine(cause, failed=True))
        if not self._closed:
            self._controller.restore()

    def _report(self, status: StatusLine) -> None:
        if status != self._status:
            self._status = status
            self._display.show_status(status)
            if status.failed:
                self._log.warning(status.text)

    def _health(self) -> Health:
        if self._closed or not self._stop_thread.connected:
            return Health(WARN, "executor_node is not connected, so Stop has no effect on it", {})
        return Health(OK if self._session else WARN, self._status.text, {})


def main() -> int:
    return run("marker_node", MarkerService)
