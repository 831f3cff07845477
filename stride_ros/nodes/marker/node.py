"""`marker_node`: RViz's handles and pictures, as a client of planner_node and executor_node."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
from stride_ros.nodes.marker.board import Board
from stride_ros.nodes.marker.controls import Controls
from stride_ros.nodes.marker.display import MarkerDisplay
from stride_ros.nodes.marker.planner_link import PlannerLink
from stride_ros.nodes.marker.stop_line import StopLine
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.parameters import check_names, declare, parameter
from stride_ros.nodes.robot_source import load_robot, robot_parameter
from stride_ros.nodes.running import run
from stride_ros.nodes.scene.subscriber import SceneSubscriber
from stride_ros.planning.planner import Planner
from stride_ros.plotting.interactive.ghost import Poser
from stride_ros.plotting.interactive.session import Session, Status
from stride_ros.trajectory.trajectory import Trajectory

_FRAME_TIME = 0.05  # [s]
_FINGER_STEP = 1e-3  # [m or rad] A smaller change is noise, and not worth a new picture.


@dataclass(frozen=True)
class Settings:
    robot: str = robot_parameter()
    joint_state_topics: Sequence[str] = parameter(
        ("joint_states",), "The topics that together give the arm's and the gripper's current state"
    )

    def __post_init__(self) -> None:
        check_names("joint_state_topics", self.joint_state_topics)


class MarkerService:
    """The Stop button is there from the start; the goal, once the planner and the arm have been heard."""

    busy = False

    def __init__(self, node: Node, make_board: Callable[[Node, str], Board] = Board) -> None:
        settings = declare(node, Settings)
        self._log, self._robot = node.get_logger(), load_robot(node, settings.robot)
        frame = self._robot.base_frame
        self._planner, self._display = Planner(self._robot, prior=None), MarkerDisplay(node, self._robot)
        self._states = JointStates(node, self._robot, settings.joint_state_topics, max_age=1.0)
        self._joints: dict[str, float] = {}
        self._scenes = SceneSubscriber(node, self._scene_changed)
        self._link = PlannerLink(node, frame, self._refused)
        self._board = make_board(node, handles.NAMESPACE)
        self._session: Session | None = None
        self._seen: object = None
        self._judged_in: object = None
        self._drawn: object = None
        self._others: tuple[float, ...] = ()
        self._status, self._problem, self._closed = Status(""), "", False
        self._report(Status("Waiting for planner_node and the arm's joint states."))
        self._timer = steady_timer(node, _FRAME_TIME, self._tick)
        publish_diagnostics(node, self._robot.name, self._health)
        self._line = StopLine(node, self._hear, self._report)
        self._board.update([handles.stop_button(self._robot)], [])
        self._log.info("Ready.")

    def close(self) -> None:
        self._closed = True
        self._timer.cancel()
        self._line.close()
        self._board.close()

    def _tick(self) -> None:
        if not self._line.alive:
            raise RuntimeError("the thread that carries Stop has died")
        if self._session or self._link.ready:
            self._observe()
        if session := self._session:
            if self._drawn is not (ghost := session.ghost):
                self._drawn = ghost
                self._display.show_goal(self._cell, ghost)
            self._display.show_preview(self._cell, session.preview, time.monotonic())
        if snapshot := self._scenes.latest:
            self._display.show_cloud(snapshot.scene)

    def _arm(self) -> dict[str, float]:
        """Each joint's last finite position."""
        self._joints = self._joints | {name: q for name, q in self._states.latest().items() if isfinite(q)}
        return self._joints

    def _scene_changed(self) -> None:
        if self._scenes.problem:
            self._report(Status(self._scenes.problem, failed=True))
        elif self._status.text == self._problem:
            self._report(Status("The scene is known again."))
        self._problem = self._scenes.problem

    def _observe(self) -> None:
        """Follow the scene, the cloud and the fingers."""
        robot, joints, current = self._robot, self._arm(), self._scenes.latest
        if current is None or not joints.keys() >= set(robot.joint_names):
            return
        scene, others = current.declared, robot.other_positions(joints)
        new_scene, with_cloud = scene is not self._seen, current.scene
        if (
            not new_scene
            and with_cloud is self._judged_in
            and all(abs(a - b) < _FINGER_STEP for a, b in zip(others, self._others, strict=True))
        ):
            return
        self._seen, self._judged_in, self._others, self._drawn = scene, with_cloud, others, None
        poser = Poser(self._planner, with_cloud, dict(zip(robot.other_joints, others, strict=True)))
        try:
            self._cell = cell = build_workcell(robot, scene, joints)
        except PlanningError as error:
            self._report(Status(f"The scene does not fit this node's robot: {error}", failed=True))
            return
        if self._session is None:
            self._session = Session(poser, joints, self._link.plan, self._run, self._report)
            self._controls = Controls(self._board, self._session, self._link, cell, self._arm)
        else:
            self._session.observe(poser)
        if new_scene:
            self._controls.observe(cell)

    def _hear(self, feedback: Feedback, clicked: float) -> None:
        if self._session and not self._closed:
            try:
                self._controls.hear(feedback, clicked)
            except PlanningError as error:
                self._report(Status(f"Ignored: {error}", failed=True))

    def _run(self, trajectory: Trajectory, clicked: float) -> None:
        version = current.version if (current := self._scenes.latest) else 0
        goal = {"trajectory": trajectory.to_message(), "scene_version": version}
        self._line.run(from_dict(RunTrajectory.Goal, goal), clicked)

    def _refused(self, cause: str) -> None:
        self._report(Status(cause, failed=True))
        if not self._closed:
            self._controls.restore()

    def _report(self, status: Status) -> None:
        if status != self._status:
            self._status = status
            self._display.show_status(status)
            if status.failed:
                self._log.warning(status.text)

    def _health(self) -> Health:
        if self._closed or not self._line.connected:
            return Health(WARN, "executor_node is not connected, so Stop has no effect on it", {})
        return Health(OK if self._session else WARN, self._status.text, {})


def main() -> int:
    return run("marker_node", MarkerService)
