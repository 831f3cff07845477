"""One simulated joint_trajectory_controller's action, topics and parameters."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

from control_msgs import msg as control_messages
from control_msgs.msg import JointTrajectoryControllerState
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from trajectory_msgs.msg import JointTrajectory

from stride_ros.nodes.qos import LATCHED
from stride_ros.nodes.sim_arm.actions import FollowAction, read_trajectory
from stride_ros.nodes.sim_arm.goal_server import GoalServer
from stride_ros.sim.goals import GoalRejected
from stride_ros.sim.simulator import Simulator


class ControllerServer(GoalServer):
    """Serves `sim.controllers[name]`. With `scalable`, it takes a speed scaling if control_msgs has that."""

    def __init__(
        self, node: Node, name: str, sim: Simulator, catch_up: Callable[[], None], scalable: bool
    ) -> None:
        self._controller = sim.controllers[name]
        self._follow = FollowAction(sim, self._controller)
        super().__init__(node, f"{name}/follow_joint_trajectory", self._follow, sim, catch_up)
        self._states = node.create_publisher(JointTrajectoryControllerState, f"{name}/controller_state", 10)
        node.create_subscription(JointTrajectory, f"{name}/joint_trajectory", self._replace, 10)
        if scalable and (kind := getattr(control_messages, "SpeedScalingFactor", None)):
            node.create_subscription(kind, f"{name}/speed_scaling_input", self._scale, LATCHED)
        node.create_service(GetParameters, f"{name}/get_parameters", self._tell_parameters)

    def publish_state(self) -> None:
        if self._controller.active and self._states.get_subscription_count():
            self._states.publish(self._follow.state())

    def _replace(self, message: JointTrajectory) -> None:
        self._catch_up()
        try:
            self._sim.publish(*read_trajectory(message), self._controller)
        except GoalRejected as reason:
            self._node.get_logger().error(f"A trajectory on the topic is ignored: {reason}")
        self._catch_up()

    def _scale(self, message: Any) -> None:
        self._catch_up()
        if 0 <= message.factor < inf:
            self._controller.speed_scaling = message.factor

    def _tell_parameters(self, request: GetParameters.Request, _: object) -> GetParameters.Response:
        """Those of the real controller's parameters that say how it drives the arm. Any other is not set."""
        controller = self._controller
        interface = "effort" if len(controller.stiffness) else "position"
        known: dict[str, object] = {"joints": list(controller.joints), "command_interfaces": [interface]}
        for joint, p, d in zip(controller.joints, controller.stiffness, controller.damping, strict=False):
            known |= {f"gains.{joint}.p": float(p), f"gains.{joint}.d": float(d)}
        found = [Parameter(name, value=known.get(name)).get_parameter_value() for name in request.names]
        return GetParameters.Response(values=found)
