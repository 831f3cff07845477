"""A hidden second node with a thread of its own, for callbacks that would hold up the first."""

from __future__ import annotations

from collections.abc import Callable
from threading import Thread

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter

from stride_ros.nodes.teardown import destroy


class HelperNode:
    """A node that shares its parent's namespace and remappings, but spins on its own thread.

    It is needed because rclpy takes seconds to turn a large mesh into Python objects before any callback.

    Args:
        on_error: Given any exception that a callback raises; the thread goes on.

    Attributes:
        node: Where to create the subscriptions, services and timers.
        thread: Start it once they are all there.
    """

    def __init__(self, parent: Node, purpose: str, on_error: Callable[[Exception], object]) -> None:
        name = f"_{parent.get_name()}_{purpose}"
        self.node = Node(
            name,
            context=parent.context,
            cli_args=["--ros-args", "-r", f"__node:={name}", "-r", f"__ns:={parent.get_namespace()}"],
            enable_rosout=False,
            start_parameter_services=False,
            parameter_overrides=[Parameter("use_sim_time", value=False)],
        )
        self._executor = SingleThreadedExecutor(context=parent.context)
        self._executor.add_node(self.node)
        self._on_error, self.closed = on_error, False
        self.thread = Thread(target=self._spin, name=purpose, daemon=True)
        parent.context.on_shutdown(self._destroy)

    def close(self) -> None:
        """Have the thread end after its present callback."""
        self.closed = True
        self._executor.wake()

    def _destroy(self) -> None:
        self.closed = True
        destroy(self.node)

    def _spin(self) -> None:
        while not self.closed:
            try:
                self._executor.spin_once()
            except Exception as error:
                self._on_error(error)
