"""What coroutines on rclpy's executor need in order to wait, and that rclpy lacks."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent import futures
from math import inf
from threading import Lock
from typing import TypeVar

from rclpy.node import Node
from rclpy.task import Future

from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import steady_timer

T = TypeVar("T")


async def result_of(node: Node, future: futures.Future[T]) -> T:
    """Await a future of the standard library, which any thread may complete."""
    done = Future()

    def finish(_: object) -> None:
        done.set_result(None)
        _wake(node)

    future.add_done_callback(finish)
    await done
    return future.result()


def _wake(node: Node) -> None:
    if executor := node.executor:  # There is none once the node has stopped spinning.
        executor.wake()


class AsyncCondition:
    """A condition variable for coroutines, with timeouts on the steady clock. Any thread may `notify` it."""

    def __init__(self, node: Node) -> None:
        self._node, self._lock, self._notified = node, Lock(), Future()
        self._waiters, self._deadline = 0, inf
        self._timer = steady_timer(node, 1.0, self._expire)
        self._timer.cancel()

    async def wait_for(self, predicate: Callable[[], object], timeout: float = inf) -> bool:
        """Whether the predicate came to hold in time [s]. It is tested at once, and after each `notify`."""
        deadline = time.monotonic() + timeout
        self._waiters += 1
        try:
            while True:
                notified = self._notified  # Before the test, so that no notification is missed.
                if predicate():
                    return True
                if (left := deadline - time.monotonic()) <= 0:
                    return False
                if deadline < self._deadline:
                    self._deadline = deadline
                    self._timer.timer_period_ns = int(min(left, 60) * NANOSECONDS) + 1
                    self._timer.reset()
                await notified
        finally:
            self._waiters -= 1

    async def wait(self, timeout: float) -> None:
        """Return after the next `notify`, or the timeout [s]."""
        await self.wait_for(self._notified.done, timeout)

    def notify(self, *_: object) -> None:
        if self._waiters:
            with self._lock:
                notified, self._notified = self._notified, Future()
            notified.set_result(None)
            _wake(self._node)

    def _expire(self) -> None:
        self._timer.cancel()
        self._deadline = inf
        self.notify()
