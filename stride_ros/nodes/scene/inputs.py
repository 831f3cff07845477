"""The thread on which the scene's updates arrive, and how far it has got with them."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from math import inf
from threading import Condition, get_ident
from typing import Any

from rclpy.node import Node

from stride_ros.formats.files.fields import Message
from stride_ros.nodes.helper_node import HelperNode
from stride_ros.nodes.serialized import read_serialized

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

QUEUE_DEPTH = 4096
"""Past 5,000 messages, Fast DDS would leave the newest with their publisher, where they cannot be seen."""

_BETWEEN_BATCHES, _BURST = 0.01, 4  # [s] On average over so many, which spares the other nodes in a flood.
_LARGEST_BATCH, _MOST_WORK = 0.02, 0.15  # [s] Of the thread's processor time, which no other load stretches.


class SceneInputs(HelperNode):
    """Applies messages as they come, commits them in batches, and notes when none is left.

    Args:
        commit: Publishes what has been applied.
        on_error: As for `HelperNode`.

    Attributes:
        complete_until: Every message that had arrived by this monotonic time has been committed.
        on_caught_up: Called, on this thread, whenever that advances.
    """

    def __init__(
        self, parent: Node, commit: Callable[[], object], on_error: Callable[[Exception], object]
    ) -> None:
        super().__init__(parent, "scene", on_error)
        self.complete_until, self._progress = -inf, Condition()
        self.on_caught_up: Callable[[], object] = lambda: None
        self._commit, self._committed = commit, deque([-inf] * _BURST, _BURST)
        self._idle_looks: list[float] = []
        self._wanted, self._work_done = -inf, 0.0
        self._clock: int | None = None
        self._applied, self._batch_began, self._idle_at = False, 0.0, 0
        self._losses: dict[str, Callable[[], object]] = {}
        self._look_again = self.node.create_guard_condition(self._look)

    def subscribe(
        self, kind: Any, topic: str, apply: Callable[[Message], object], on_loss: Callable[[], object]
    ) -> None:
        """Hand each message to `apply`, as a dict. `on_loss` is called if one may have been lost.

        It is called at once, and again when the queue is empty: no older message can make up for the loss.
        """

        def lose(_: object = None) -> None:
            self._losses[topic] = on_loss
            self.received()
            on_loss()

        taken_at = deque[int](maxlen=QUEUE_DEPTH - 1)

        def receive(first: bytes) -> None:
            due = min(self._committed[0] + _BURST * _BETWEEN_BATCHES, self._committed[-1] + _BETWEEN_BATCHES)
            opens_batch = not self._applied
            if opens_batch and (wait := due - time.monotonic()) > 0:
                time.sleep(wait)
            self._applied = True
            self._look_again.trigger()
            taken_at.append(time.time_ns())
            apply(read_serialized(kind, first))
            # A round of the executor costs more than applying a message, so those that wait are taken here.
            end = time.thread_time() + _LARGEST_BATCH
            while taken := subscription.handle.take_message(kind, True):
                message, info = taken
                taken_at.append(time.time_ns())
                # DDS reports the messages that never arrive, but not those that a full queue drops. It has
                # been full if this message was there when the one a whole queue ahead of it was taken.
                arrived = info["received_timestamp"] or self._idle_at
                if len(taken_at) == taken_at.maxlen and arrived <= taken_at[0]:
                    lose()
                apply(read_serialized(kind, message))
                if time.thread_time() > end:
                    self.received()
                    return
            if opens_batch:  # A lone change need not wait for the looks at the other queues.
                self._commit()

        events = SubscriptionEventCallbacks(message_lost=lose)
        subscription = self.node.create_subscription(
            kind, topic, receive, QUEUE_DEPTH, event_callbacks=events, raw=True
        )

    def received(self) -> None:
        """Note that a queue may hold more. A callback that changes the scene from a deep one has to."""
        self._idle_looks = []
        self._look_again.trigger()

    def catch_up(self) -> None:
        """Have `complete_until` pass the present moment. Any thread may call this."""
        self._wanted = time.monotonic()
        self._look_again.trigger()

    def wait_for(self, moment: float, timeout: float) -> bool:
        """Whether `complete_until` reaches this monotonic time within `timeout` [s]."""
        with self._progress:
            if self.complete_until < moment:
                self.catch_up()
            return self._progress.wait_for(lambda: self.complete_until >= moment, timeout)

    @property
    def behind(self) -> bool:
        """Whether the thread has been working for long without getting to the end of its queues."""
        if self.closed or self._clock is None:
            return False
        return time.clock_gettime(self._clock) - self._work_done > _MOST_WORK

    def _look(self) -> None:
        """Runs once in each of the executor's rounds, in which it serves every queue.

        So with no `received` from the first of three looks to the last, a whole round has emptied them all.
        """
        self._idle_looks.append(time.monotonic())
        if len(self._idle_looks) < 3:
            self._look_again.trigger()
            if self._applied and time.thread_time() - self._batch_began > _LARGEST_BATCH:
                self._commit()
                self._batch_began = time.thread_time()
            return
        (empty_at, *_), self._idle_looks = self._idle_looks, []
        self._idle_at = time.time_ns() - round((time.monotonic() - empty_at) * 1e9)
        while self._losses:
            self._losses.popitem()[1]()
        self._commit()
        if self._applied:
            self._applied = False
            self._committed.append(time.monotonic())
        self._work_done = self._batch_began = time.thread_time()
        self._clock = time.pthread_getcpuclockid(get_ident())
        with self._progress:
            self.complete_until = empty_at
            self._progress.notify_all()
        self.on_caught_up()
        if self._wanted > empty_at:
            self._look_again.trigger()
