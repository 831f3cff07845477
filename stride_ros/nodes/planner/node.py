"""`planner_node`: owns the planner and the scene, and serves Stride's actions and MoveIt's interfaces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from rclpy.node import Node

from stride_ros.errors import InvalidInput, ObjectiveFailed
from stride_ros.formats.files import values
from stride_ros.formats.request.failures import FailureFolder
from stride_ros.nodes.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.parameters import check_ages, check_names, declare, parameter
from stride_ros.nodes.planner.crew import Means
from stride_ros.nodes.planner.displays import Displays
from stride_ros.nodes.planner.jobs import Jobs
from stride_ros.nodes.planner.moving import Moving
from stride_ros.nodes.planner.plan_action import serve_plan_trajectory
from stride_ros.nodes.planner.planning import Planning
from stride_ros.nodes.planner.start import UNHEARD_FINGERS, StartResolver
from stride_ros.nodes.planner.task_action import TaskAction
from stride_ros.nodes.robot_source import find_robot, robot_parameter
from stride_ros.nodes.running import run
from stride_ros.nodes.scene.server import SceneServer
from stride_ros.planning.objectives import installed
from stride_ros.planning.objectives.message import BUILT_IN
from stride_ros.planning.planner import Planner
from stride_ros.tasks.planner import TaskPlanner
from stride_ros.tasks.task import Task
from stride_ros.trajectory.certify import CLEARANCE


@dataclass(frozen=True)
class Settings:
    """The node's parameters. `Planner` checks those that are its own."""

    robot: str = robot_parameter()
    prior: str = parameter("general", "general, none, a bundled prior or the path of a trained one")
    fallback: bool = parameter(True, "Whether to search when the prior's samples fail")
    clearance: float = parameter(CLEARANCE, "The gap to keep from obstacles and the arm itself [m]")
    scene_file: str = parameter(
        "",
        "A PlanningScene as YAML, or a .scene file; empty means the task's, or no obstacles",
        read_only=False,
    )
    mounting_plane: bool = parameter(False, "Whether the arm stands on an endless plane, beside any scene")
    follow_namespace: str = parameter(
        "", "The namespace, such as /, of a move_group whose planning scene to follow; empty means none"
    )
    move_action: str = parameter("move_action", "The name of the MoveGroup action")
    joint_state_topics: Sequence[str] = parameter(
        ("joint_states",), "The topics that together give the arm's and the gripper's current state"
    )
    max_state_age: float = parameter(0.5, "How old a joint's position may be and count as current [s]")
    use_cloud: bool = parameter(False, "Whether to plan and move only with canonicalizer_node's cloud")
    max_cloud_age: float = parameter(1.0, "How old each camera's last usable cloud may be [s]")
    result_lifetime: int = parameter(2, "How long a result is kept for its client to ask for it [s]")
    failure_folder: str = parameter("", "Where to save failed requests for stride plan; empty means nowhere")
    task_file: str = parameter("", "The task file that plan_task's goals are about; empty means none")
    task_model: str = parameter(
        "own", "own (beside the task file), none, or the path of a trained task model"
    )

    def __post_init__(self) -> None:
        check_ages(self, "max_state_age", "max_cloud_age")
        if not 1 <= self.result_lifetime <= 3600:
            raise values.wrong("result_lifetime", "between 1 and 3600 s", self.result_lifetime)
        check_names("joint_state_topics", self.joint_state_topics)
        check_names("move_action", [self.move_action])
        if self.follow_namespace:
            if not self.follow_namespace.startswith("/"):
                raise values.wrong("follow_namespace", "absolute, beginning with /", self.follow_namespace)
            check_names("follow_namespace", [f"{self.follow_namespace.rstrip('/')}/get_planning_scene"])


class PlannerService:
    """Offers its interfaces only once the planner is warm."""

    def __init__(self, node: Node) -> None:
        settings, log = declare(node, Settings), node.get_logger()
        has_moveit = find_spec("moveit_msgs") is not None
        leader = settings.follow_namespace
        if leader and not has_moveit:
            raise InvalidInput("follow_namespace needs the package moveit_msgs")
        if leader and leader.rstrip("/") == node.get_namespace().rstrip("/"):
            raise InvalidInput("follow_namespace is this node's own namespace; start Stride in another one")
        robot, source = find_robot(node, settings.robot)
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
        model = None if settings.task_model == "none" else settings.task_model
        tasks = TaskPlanner(task, model, planner) if task else None
        _import_objectives(node)
        folder = settings.failure_folder
        failures = FailureFolder(folder, planner, source, settings.prior) if folder else None
        situations = StartResolver(node, robot, states, server)
        planning = Planning(planner, situations, Displays(node), failures)
        self._jobs = jobs = Jobs(node, settings.result_lifetime)
        self._moving = moving = Moving(node, jobs, planning)
        if has_moveit:
            from stride_ros.nodes.moveit.following import MoveGroupFollower
            from stride_ros.nodes.moveit.motions import Motions
            from stride_ros.nodes.moveit.queries import Queries
            from stride_ros.nodes.moveit.scenes import SceneInterfaces

            if leader:
                MoveGroupFollower(server, leader)
            SceneInterfaces(node, server, states)
            Queries(node, jobs, planning)
            Motions(node, jobs, planning, moving, settings.move_action)
        else:
            log.info("moveit_msgs is not installed, so MoveIt's interfaces are not served.")
        TaskAction(Means(jobs, planning, moving, server, states), tasks)
        serve_plan_trajectory(jobs, planning, moving)
        publish_diagnostics(node, robot.name, self._health)
        server.start(on_ready=lambda: log.info(f"Ready to plan for {robot.name}."))

    def close(self) -> None:
        self._jobs.close()
        self._server.close()

    @property
    def busy(self) -> bool:
        return bool(self._jobs.open) or self._server.busy

    def _health(self) -> Health:
        (snapshot, live, *_), states, jobs = self._server.latest, self._states, self._jobs
        figures = {
            "scene version": snapshot.version,
            "obstacles": len(live.scene.obstacles),
            "held objects": len(live.held),
            "open requests": len(jobs.open),
            **{f"requests {outcome}": jobs.counts[outcome] for outcome in ("succeeded", "failed", "stopped")},
            "last failure": jobs.last_failure,
            "malformed joint states": states.dropped,
            "executor": "found" if self._moving.available else "not found",
        }
        if refusal := self._server.problem:
            return Health(ERROR, refusal, figures)
        statuses = self._node.resolve_topic_name("execute_trajectory/_action/status")
        rivals = self._node.count_publishers(statuses) > 1
        others = self._robot.other_joints
        warning = (
            ("a move_group serves this namespace too; give Stride its own" if rivals else "")
            or states.staleness(states.readings)
            or (UNHEARD_FINGERS if others and states.readings.keys().isdisjoint(others) else "")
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
