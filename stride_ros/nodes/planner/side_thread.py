"""A second thread for some of a node's callbacks."""

from __future__ import annotations

from collections.abc import Callable
from threading import Event, Thread, current_thread
from typing import Any

from rclpy.action import ActionClient, ActionServer
from rclpy.callback_groups import CallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future

_TICK = 0.1  # [s]


class SideThread(CallbackGroup):  # type: ignore[misc]
    """A callback group whose messages are taken and handled on a thread of its own.

    Turning a large mesh into Python objects takes seconds, before any callback sees it. A multithreaded
    executor would hide that too, but lets a goal's cancel race its result, and slows every goal.

    Args:
        on_fault: Given any exception that a callback raises; the thread goes on.

    Attributes:
        idle: Set while no message of the group is being handled or waiting.
    """

    def __init__(self, node: Node, on_fault: Callable[[Exception], None]) -> None:
        super().__init__()
        self._executor, self._on_fault = _GroupExecutor(node, self), on_fault
        self._stopping, self._empty_spins = False, 0
        self.thread = Thread(target=self._spin, name="scene", daemon=True)
        self.idle = Event()
        self.idle.set()

    def start(self) -> None:
        """Also take over the services and QoS events that have no group.

        Setting a parameter may read a scene, and each entity left to the main executor slows its waits.
        """
        node = self._executor.served
        for entity in (*node.services, *node.waitables):
            is_action = isinstance(entity, ActionClient | ActionServer)
            if entity.callback_group is node.default_callback_group and not is_action:
                entity.callback_group = self
        self.thread.start()

    def submit(self, work: Callable[..., object], *arguments: object) -> Future:
        """Have the thread call `work`, between two messages."""
        return self._executor.create_task(work, *arguments)

    def stop(self) -> None:
        self._stopping = True
        self._executor.wake()

    def can_execute(self, entity: Any) -> bool:
        return current_thread() is self.thread

    def beginning_execution(self, entity: Any) -> bool:
        self.idle.clear()
        self._empty_spins = 0
        return True

    def ending_execution(self, entity: Any) -> None:
        pass

    def _spin(self) -> None:
        while not self._stopping:
            self._empty_spins += 1
            try:
                self._executor.spin_once(_TICK if self.idle.is_set() else 0)
            except Exception as error:
                self._on_fault(error)
            if self._empty_spins >= 2:  # The first may only have finished an earlier look at the queues.
                self.idle.set()


class _GroupExecutor(SingleThreadedExecutor):  # type: ignore[misc]
    """Serves one group of a node that belongs to another executor."""

    def __init__(self, node: Node, group: CallbackGroup) -> None:
        super().__init__(context=node.context)
        self.served, self._group = node, group

    def get_nodes(self) -> list[Node]:
        return [self.served]

    def can_execute(self, entity: Any) -> bool:
        return entity.callback_group is self._group and bool(super().can_execute(entity))
