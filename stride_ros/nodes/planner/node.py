"""`planner_node`: owns the planner and the scene, and serves Stride's actions and MoveIt's interfaces."""

from __future__ import annotations

from importlib.util import find_spec

from rclpy.node import Node

from stride_ros.errors import InvalidInput, ObjectiveFailed
from stride_ros.formats.request.failures import FailureFolder
from stride_ros.formats.scene.warm_up import warm_up_shapes
from stride_ros.nodes.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.parameters import declare
from stride_ros.nodes.planner.motion_recorder import MotionRecorder
from stride_ros.nodes.planner.pipeline import PlanningPipeline
from stride_ros.nodes.planner.plan_action import serve_plan_trajectory
from stride_ros.nodes.planner.request_server import RequestServer
from stride_ros.nodes.planner.sequence_action import SequenceAction
from stride_ros.nodes.planner.settings import PlannerSettings
from stride_ros.nodes.planner.start import UNHEARD_FINGERS, StartResolver
from stride_ros.nodes.planner.task_action import TaskAction
from stride_ros.nodes.robot_source import find_robot
from stride_ros.nodes.running import run
from stride_ros.nodes.scene.server import SceneServer
from stride_ros.planning.objectives import installed
from stride_ros.planning.objectives.message import BUILT_IN
from stride_ros.planning.planner import Planner
from stride_ros.scene.live.fingers import fingers_unheard
from stride_ros.tasks.planner import TaskPlanner
from stride_ros.tasks.task import Task


class PlannerService:
    """Offers its interfaces only once the planner is warm."""

    def __init__(self, node: Node) -> None:
        settings, log = declare(node, PlannerSettings), node.get_logger()
        has_moveit = find_spec("moveit_msgs") is not None
        leader = settings.follow_namespace
        if leader and not has_moveit:
            raise InvalidInput("follow_namespace needs the package moveit_msgs")
        if leader and leader.rstrip("/") == node.get_namespace().rstrip("/"):
            raise InvalidInput("follow_namespace is this node's own namespace; start Stride in another one")
        robot, source = find_robot(node, settings)
        self._node, self._robot = node, robot
        self._states = states = JointStates(node, robot, settings.joint_state_topics, settings.max_state_age)
        age = settings.max_cloud_age if settings.use_cloud else 0.0
        task = Task.load(settings.task_file) if settings.task_file else None
        self._server = server = SceneServer(
            node,
            robot,
            states,
            settings.scene_file,
            settings.mounting_plane,
            age,
            task.scene if task else None,
        )
        log.info("Warming up. The first start on a machine compiles the kernels.")
        prior = None if settings.prior == "none" else settings.prior
        planner = Planner(robot, prior, settings.fallback, clearance=settings.clearance)
        warm_up_shapes()
        model = None if settings.task_model == "none" else settings.task_model
        tasks = TaskPlanner(task, model, planner) if task else None
        _import_objectives(node)
        folder = settings.failure_folder
        failures = FailureFolder(folder, planner, source, settings.prior) if folder else None
        self._requests = requests = RequestServer(node, settings.result_lifetime)
        self._recorder = MotionRecorder(
            node, robot, states, settings.recording_folder, settings.max_state_age
        )
        states.on_change, server.inputs.on_caught_up = self._on_joint_state, requests.inputs.notify
        starts = StartResolver(node, robot, states, server)
        self._pipeline = pipeline = PlanningPipeline(node, requests, planner, starts, failures)
        if has_moveit:
            from stride_ros.nodes.moveit.following import MoveGroupFollower
            from stride_ros.nodes.moveit.motions import MotionInterfaces
            from stride_ros.nodes.moveit.queries import QueryServices
            from stride_ros.nodes.moveit.scenes import SceneInterfaces
            from stride_ros.nodes.moveit.sequences import SequenceInterfaces

            if leader:
                MoveGroupFollower(server, leader)
            SceneInterfaces(node, server, states)
            QueryServices(node, pipeline)
            MotionInterfaces(node, pipeline, settings.move_action)
            SequenceInterfaces(pipeline)
        else:
            log.info("moveit_msgs is not installed, so MoveIt's interfaces are not served.")
        SequenceAction(pipeline, server, states)
        TaskAction(pipeline, server, states, tasks)
        serve_plan_trajectory(pipeline)
        publish_diagnostics(node, robot.name, self._health)
        server.start(on_ready=lambda: log.info(f"Ready to plan for {robot.name}."))

    def close(self) -> None:
        self._requests.close()
        self._server.close()

    @property
    def busy(self) -> bool:
        return bool(self._requests.open) or self._server.busy

    def _on_joint_state(self) -> None:
        self._recorder.note()
        self._requests.inputs.notify()

    def _health(self) -> Health:
        (snapshot, live, *_), states, requests = self._server.latest, self._states, self._requests
        figures = {
            "scene version": snapshot.version,
            "obstacles": len(live.scene.obstacles),
            "held objects": len(live.held),
            "open requests": len(requests.open),
            **{
                f"requests {outcome}": requests.counts[outcome]
                for outcome in ("succeeded", "failed", "stopped")
            },
            "last failure": requests.last_failure,
            "malformed joint states": states.dropped,
            "executor": "found" if self._pipeline.executor.available else "not found",
        }
        if refusal := self._server.problem:
            return Health(ERROR, refusal, figures)
        statuses = self._node.resolve_topic_name("execute_trajectory/_action/status")
        rivals = self._node.count_publishers(statuses) > 1
        warning = (
            ("a move_group serves this namespace too; give Stride its own" if rivals else "")
            or states.staleness(states.readings)
            or (UNHEARD_FINGERS if fingers_unheard(self._robot, states.readings) else "")
        )
        return Health(WARN if warning else OK, warning or "ready", figures)


def _import_objectives(node: Node) -> None:
    """Now, because a heavy import would take a goal's time, and could hold up the scene's heartbeat."""
    for name in installed.registered():
        try:
            if name in BUILT_IN:
                raise ObjectiveFailed(f"the installed objective {name!r} is hidden by the built-in one")
            installed.load(name)
            node.get_logger().info(f"Imported the objective {name!r}.")
        except ObjectiveFailed as error:
            node.get_logger().warning(f"Not available: {error}")


def main() -> int:
    return run("planner_node", PlannerService, "fastdds_clouds.xml")
