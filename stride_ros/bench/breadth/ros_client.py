"""A blocking rclpy client of nodes that it starts itself, in a private namespace on this host."""

from __future__ import annotations

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from importlib.metadata import entry_points
from tempfile import TemporaryFile
from typing import Any
from unittest.mock import patch

import rclpy
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor

from stride_ros.errors import PlanningError
from stride_ros.locations import DATA
from stride_ros.nodes.teardown import destroy

_TIMEOUT = 600  # [s] A first start compiles the kernels.
_CAMERA_PROFILE = str(DATA / "config/fastdds_clouds.xml")  # As a camera's process should have.


class RosClient(ExitStack):
    """Spins only while it waits. Closing it ends the nodes that it started."""

    def __init__(self) -> None:
        super().__init__()
        os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS="")
        context = rclpy.Context()
        rclpy.init(args=[], context=context)
        self.callback(rclpy.shutdown, context=context)
        with patch.dict(os.environ, FASTRTPS_DEFAULT_PROFILES_FILE=_CAMERA_PROFILE):
            self.node = rclpy.create_node("client", namespace=f"/bench_{uuid.uuid4().hex}", context=context)
        self.callback(destroy, self.node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self._log = self.enter_context(TemporaryFile())  # noqa: SIM115
        self._processes: list[subprocess.Popen[bytes]] = []
        self._clients: dict[str, Any] = {}

    def start(self, executable: str, **parameters: object) -> None:
        """Start one of Stride's nodes with these parameters."""
        module = entry_points(group="console_scripts")[executable].module
        command = [sys.executable, "-c", f"from {module} import main; raise SystemExit(main())"]
        command += ["--ros-args", "-r", f"__ns:={self.node.get_namespace()}"]
        command += [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        process = self.enter_context(subprocess.Popen(command, stdout=self._log, stderr=self._log))
        self.callback(process.terminate)
        self._processes.append(process)

    def until(self, condition: Callable[[], object]) -> None:
        """Spin until the condition holds."""
        deadline = time.monotonic() + _TIMEOUT
        while not condition():
            if time.monotonic() > deadline or any(node.poll() is not None for node in self._processes):
                self._log.seek(0)
                raise PlanningError(f"the nodes did not answer: {self._log.read().decode()[-2000:]}")
            self._executor.spin_once(0.02)

    def call(self, kind: Any, name: str, /, **fields: object) -> Any:
        """A service's response."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
            self.until(self._clients[name].service_is_ready)
        return self._wait(self._clients[name].call_async(kind.Request(**fields)))

    def act(self, kind: Any, name: str, /, **fields: object) -> Any:
        """An action's result."""
        return self._wait(self.begin(kind, name, lambda _: None, **fields)).result

    def begin(self, kind: Any, name: str, on_feedback: Callable[[Any], None], /, **fields: object) -> Any:
        """Send an action's goal, and return the future of its result."""
        if name not in self._clients:
            self._clients[name] = client = ActionClient(self.node, kind, name)
            self.until(client.server_is_ready)
        goal, client = kind.Goal(**fields), self._clients[name]
        handle = self._wait(client.send_goal_async(goal, lambda message: on_feedback(message.feedback)))
        return handle.get_result_async()

    def _wait(self, future: Any) -> Any:
        self.until(future.done)
        return future.result()
