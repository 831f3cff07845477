"""Carries what happens on the pages to the one thread that owns the viewer's state."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Hashable
from threading import Condition
from typing import Any

Action = Callable[[], object]


class Events:
    """A queue of actions, in which the newest position of a drag replaces those that are still waiting."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Hashable, Action]] = []
        self._condition = Condition()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def put(self, action: Action, gesture: Hashable = None) -> None:
        """From any thread. It replaces the last action if that has the same `gesture`."""
        with self._condition:
            if gesture is not None and self._waiting and self._waiting[-1][0] == gesture:
                self._waiting.pop()
            self._waiting.append((gesture, action))
            self._condition.notify()

    def take(self, timeout: float) -> list[Action]:
        """All that wait, after waiting up to `timeout` [s] for the first."""
        with self._condition:
            self._condition.wait_for(self.__bool__, timeout)
            taken, self._waiting = self._waiting, []
        return [action for _, action in taken]

    def on_input(self, action: Callable[[Any], object]) -> Callable[[Any], Coroutine[Any, Any, None]]:
        """A callback for one of viser's inputs, which queues `action` with the value that a user gave.

        viser keeps the order of coroutines only. It also calls back for our own changes, with no client.
        """

        async def callback(event: Any) -> None:
            if event.client:
                value = event.target.value
                self.put(lambda: action(value))

        return callback
