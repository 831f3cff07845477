"""`planner_node`: owns the planner and the scene, and serves `plan_trajectory`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rcl_interfaces.msg import SetParametersResult
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.validate_topic_name import validate_topic_name

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.files import values
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.parameters import declare, parameter
from stride_ros.nodes.plan_server import PlanServer
from stride_ros.nodes.running import run
from stride_ros.planning.planner import Planner
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import CLEARANCE


@dataclass(frozen=True)
class Settings:
    """The node's parameters. `Planner` checks those that are its own."""

    robot: str = parameter("panda", "panda, fr3, or the path of a URDF with its SRDF and limits beside it")
    prior: str = parameter("general", "general, none, or the path of a trained prior")
    fallback: bool = parameter(True, "Whether to search when the prior's samples fail")
    clearance: float = parameter(CLEARANCE, "The gap to keep from obstacles and the arm itself [m]")
    scene_file: str = parameter(
        "", "A PlanningScene as YAML, or a .scene file; empty means no obstacles", read_only=False
    )
    joint_state_topics: Sequence[str] = parameter(
        ("joint_states",), "The topics that together give the arm's and the gripper's current state"
    )
    max_state_age: float = parameter(0.5, "How old a joint's position may be and count as current [s]")
    result_lifetime: int = parameter(2, "How long a result is kept for its client to ask for it [s]")

    def __post_init__(self) -> None:
        if not 0 < self.max_state_age <= 60:
            raise values.wrong("max_state_age", "above 0 and at most 60 s", self.max_state_age)
        if not 1 <= self.result_lifetime <= 3600:
            raise values.wrong("result_lifetime", "between 1 and 3600 s", self.result_lifetime)
        for topic in self.joint_state_topics:
            try:
                validate_topic_name(topic)
            except InvalidTopicNameException as error:
                raise InvalidInput(f"joint_state_topics: {error}") from None


class PlannerService:
    """Offers its action only once the planner is warm."""

    def __init__(self, node: Node) -> None:
        settings = declare(node, Settings)
        self._log = node.get_logger()
        self._robot = robot = Robot.load(settings.robot)
        self._load_scene(settings.scene_file)
        self._log.info("Warming up. The first start on a machine compiles the kernels.")
        prior = None if settings.prior == "none" else settings.prior
        planner = Planner(robot, prior, settings.fallback, clearance=settings.clearance)
        joint_states = JointStates(node, robot, settings.joint_state_topics, settings.max_state_age)
        self._plans = PlanServer(node, planner, lambda: self._scene, joint_states, settings.result_lifetime)
        node.add_on_set_parameters_callback(self._set_parameters)
        self._log.info(f"Ready to plan for {robot.name}.")

    def close(self) -> None:
        self._plans.close()

    @property
    def busy(self) -> bool:
        return self._plans.open_goals > 0

    def _load_scene(self, path: str) -> None:
        scene = Scene.load(path) if path else Scene()
        # A frame or link that this robot lacks is the file's fault, not that of each later goal.
        build_workcell(self._robot, scene, {**dict.fromkeys(self._robot.joint_names, 0.0), **scene.joints})
        self._scene = scene
        if path:
            self._log.info(f"Scene {path}: {len(scene.obstacles)} obstacles, {len(scene.held)} held objects.")
        else:
            self._log.warning("No scene_file: planning with no obstacles, not even a table.")

    def _set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for item in parameters:
                if item.name == "scene_file":
                    self._load_scene(values.text(item.value, "scene_file"))
        except PlanningError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def main() -> int:
    return run("planner_node", PlannerService)
