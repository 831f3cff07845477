"""Find out from a controller's own parameters which joints it drives, and how."""

from __future__ import annotations

import time
from collections.abc import Callable
from math import inf

from rcl_interfaces.msg import ParameterValue
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.task import Future

from stride_ros.errors import ControllerUnavailable
from stride_ros.nodes.qos import DISCOVERY

_BETWEEN_REQUESTS = 1.0  # [s] A controller may be replaced, or its gains changed.


class ControllerParameters:
    """Reads `joints`, `command_interfaces` and `gains`, as joint_trajectory_controller has them.

    Args:
        controller: The controller's node.

    Attributes:
        joints: Those of the `planned` joints that it commands; all of them, unless it says otherwise.
        gains: P and D for each, if it commands efforts.
        doubt: What it has failed to tell.
    """

    def __init__(self, node: Node, controller: str, planned: tuple[str, ...]) -> None:
        self._controller, self._planned, self.joints = controller, planned, planned
        self.gains: dict[str, tuple[float, float]] = {}
        self._client = node.create_client(GetParameters, f"{controller}/get_parameters")
        self._reply: Future | None = None
        self._asked, self._sought, self._known, self.doubt = -inf, inf, False, ""

    def require(self) -> None:
        """Raises `ControllerUnavailable` until the attributes are known."""
        if not self._known:
            raise ControllerUnavailable(f"{self._controller} has not told its gains yet", DISCOVERY + 1)

    def poll(self) -> None:
        """Ask again if that is due. Call it while the controller's action is served, and no goal runs."""
        now = time.monotonic()
        if not self._client.service_is_ready():
            self._sought = min(self._sought, now)
            if not self._known and now - self._sought > DISCOVERY:
                self._known, self.doubt = True, "has no parameters"
        elif now - self._asked > _BETWEEN_REQUESTS:
            self._ask(["joints", "command_interfaces"], self._hear_joints)

    def _ask(self, names: list[str], hear: Callable[[list[ParameterValue]], None]) -> None:
        """rclcpp answers with nothing at all if it lacks one of the names."""
        if self._reply and not self._reply.done():
            self._client.remove_pending_request(self._reply)
        self._reply, self._asked = (
            self._client.call_async(GetParameters.Request(names=names)),
            time.monotonic(),
        )
        self._reply.add_done_callback(lambda reply: hear(list(reply.result().values)))

    def _hear_joints(self, found: list[ParameterValue]) -> None:
        own, interfaces = [list(value.string_array_value) for value in found] or ([], [])
        joints = tuple(name for name in self._planned if name in own or not own)
        if interfaces == ["effort"]:
            names = [f"gains.{joint}.{term}" for joint in joints for term in "pd"]
            self._ask(names, lambda gains: self._hear_gains(joints, [gain.double_value for gain in gains]))
        else:
            self._adopt(joints, {}, "" if interfaces else "gives no command interface")

    def _hear_gains(self, joints: tuple[str, ...], gains: list[float]) -> None:
        if len(gains) == 2 * len(joints) and all(0 < gain < inf for gain in gains):
            self._adopt(joints, {name: (gains[2 * n], gains[2 * n + 1]) for n, name in enumerate(joints)}, "")
        else:
            self._adopt(joints, {}, "gives no PD gains")

    def _adopt(self, joints: tuple[str, ...], gains: dict[str, tuple[float, float]], doubt: str) -> None:
        self.joints, self.gains, self.doubt, self._known = joints, gains, doubt, True
