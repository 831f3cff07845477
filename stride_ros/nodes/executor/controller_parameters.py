"""Find out from the arm controller's own parameters how it drives the arm."""

from __future__ import annotations

import time
from math import inf

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.task import Future

from stride_ros.errors import ControllerUnavailable
from stride_ros.robot.controller import ControllerProfile
from stride_ros.robot.robot import Robot

_DISCOVERY = 4.0  # [s] For the service, once the action is there. DDS can take 3 s to repeat an announcement.
_BETWEEN_REQUESTS = 1.0  # [s] A controller may be replaced, or its gains changed.


class ControllerParameters:
    """Reads `command_interfaces` and `gains`, as joint_trajectory_controller has them.

    Args:
        controller: The controller's node.
    """

    def __init__(self, node: Node, controller: str, robot: Robot) -> None:
        self._robot, self._controller, self._log = robot, controller, node.get_logger()
        self._client = node.create_client(GetParameters, f"{controller}/get_parameters")
        self._profile: ControllerProfile | None = None
        self._reply: Future | None = None
        self._asked, self._sought = -inf, inf

    @property
    def profile(self) -> ControllerProfile:
        """Raises `ControllerUnavailable` until it is known."""
        if self._profile is None:
            raise ControllerUnavailable(f"{self._controller} has not told its gains yet", _DISCOVERY + 1)
        return self._profile

    def poll(self) -> None:
        """Ask again if that is due. Call it while the controller's action is served, and no goal runs."""
        now = time.monotonic()
        if not self._client.service_is_ready():
            self._sought = min(self._sought, now)
            if self._profile is None and now - self._sought > _DISCOVERY:
                self._adopt(ControllerProfile(), f"{self._controller} has no parameters")
        elif now - self._asked > _BETWEEN_REQUESTS:
            if self._reply:
                self._client.remove_pending_request(self._reply)
            gains = [f"gains.{joint}.{term}" for term in "pd" for joint in self._robot.joint_names]
            self._reply = self._client.call_async(GetParameters.Request(names=["command_interfaces", *gains]))
            self._reply.add_done_callback(self._hear)
            self._asked = now

    def _hear(self, reply: Future) -> None:
        found, dof = reply.result().values, len(self._robot.joint_names)
        interfaces = list(found[0].string_array_value) if found else []
        gains = [value.double_value for value in found[1:]]
        if interfaces and interfaces != ["effort"]:
            self._adopt(ControllerProfile())
        elif interfaces and len(gains) == 2 * dof and all(0 < gain < inf for gain in gains):
            self._adopt(ControllerProfile.stock(self._robot, gains[:dof], gains[dof:]))
        else:
            self._adopt(ControllerProfile(), f"{self._controller} gives no command interface, or no PD gains")

    def _adopt(self, profile: ControllerProfile, doubt: str = "") -> None:
        if profile == self._profile:
            return
        self._profile = profile
        if doubt:
            self._log.warning(
                f"{doubt}, so it gets no feedforward. If it is PD control, set stiffness and damping."
            )
        elif profile.stiffness:
            self._log.info(
                f"{self._controller} commands efforts, with P {profile.stiffness}, D {profile.damping}."
            )
        else:
            self._log.info(f"{self._controller} does not command efforts, so it gets no feedforward.")
