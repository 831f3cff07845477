"""The life of a node's process: start, spin, and stop on a signal or a crash."""

from __future__ import annotations

import gc
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import Protocol

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from stride_ros.errors import PlanningError
from stride_ros.locations import DATA
from stride_ros.nodes.action_server import results_are_owed
from stride_ros.nodes.teardown import destroy, exit_after

_TICK = 0.1  # [s] Python handles a signal only once the executor's wait has returned.
_SWITCH_INTERVAL = 0.0005  # [s] How long a thread may keep the GIL.
_LINGER = 0.2  # [s] For the last results to be delivered.
_TEARDOWN = 3  # [s] For the node to leave the graph.
_GRACE = 5.0  # [s] For open goals to end.


class Service(Protocol):
    """What runs on a node."""

    def close(self) -> None:
        """Begin to end all open work. The executor goes on spinning."""

    @property
    def busy(self) -> bool:
        """Whether any work is still open."""


class _Signals:
    """Catches the signals to end. rclpy's own handlers would shut DDS down with goals still unanswered.

    Attributes:
        interrupting: Whether the first signal also raises `KeyboardInterrupt`, to cut a start-up short.
    """

    def __init__(self) -> None:
        self.received, self.interrupting = False, True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)
        # A terminal that is closed, or an ssh link that drops, must brake too; unless under nohup.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, self._handle)

    def _handle(self, *_: object) -> None:
        first, self.received = not self.received, True
        if first and self.interrupting:
            raise KeyboardInterrupt


def run(name: str, start: Callable[[Node], Service], dds_profile: str = "fastdds_services.xml") -> int:
    """Serve until a signal comes, and return the exit status: 1 for bad parameters, or after a crash."""
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(DATA / "config" / dds_profile))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # A parameter file or an argument that ROS cannot parse.
        print(f"{name}: Cannot start: {error}", file=sys.stderr)
        return 1
    node, status = Node(name, automatically_declare_parameters_from_overrides=True), 1
    try:
        status = _start_and_serve(node, start)
    finally:
        exit_after(_TEARDOWN, status)
        destroy(node)
        rclpy.shutdown()
    return status


def _start_and_serve(node: Node, start: Callable[[Node], Service]) -> int:
    try:
        signals = _Signals()
        service = start(node)
        signals.interrupting = False
    except KeyboardInterrupt:
        return 0
    except PlanningError as error:
        node.get_logger().fatal(f"Cannot start: {error}")
        return 1
    return _serve(node, service, signals)


def _serve(node: Node, service: Service, signals: _Signals) -> int:
    # A cancel must wait neither for a full garbage collection nor for a thread that reads a mesh.
    gc.freeze()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    crashed = False

    def spin() -> None:
        nonlocal crashed
        try:
            executor.spin_once(_TICK)
        except PlanningError as error:
            node.get_logger().fatal(f"Cannot go on: {error}", throttle_duration_sec=1.0)
            crashed = True
        except Exception:  # It ends the node as a signal does, since a moving arm has to be braked first.
            node.get_logger().fatal(traceback.format_exc(), throttle_duration_sec=1.0)
            crashed = True

    while not (signals.received or crashed):
        spin()
    service.close()
    closed = last_busy = time.monotonic()
    while time.monotonic() < min(last_busy + _LINGER, closed + _GRACE):
        was_busy = service.busy or results_are_owed(node)
        spin()
        if was_busy:  # The last results are still to be sent, however long that turn took.
            last_busy = time.monotonic()
    executor.shutdown()
    return int(crashed)
