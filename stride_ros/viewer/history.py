"""Undo and redo."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from typing import Generic, TypeVar

State = TypeVar("State")

_MOST_STEPS = 200


class History(Generic[State]):
    """The `present` state, with those before it and those that were undone."""

    def __init__(self, present: State) -> None:
        self.present = present
        self.past, self.future = deque[State](maxlen=_MOST_STEPS), list[State]()
        self._gesture: Hashable = None

    def change(self, state: State, gesture: Hashable = None) -> None:
        """Changes in a row that have the same `gesture`, such as those of one drag, are undone as one."""
        if gesture is None or gesture != self._gesture:
            self.past.append(self.present)
        self.present, self.future, self._gesture = state, [], gesture

    def undo(self) -> None:
        if self.past:
            self.future.append(self.present)
            self.present, self._gesture = self.past.pop(), None

    def redo(self) -> None:
        if self.future:
            self.past.append(self.present)
            self.present, self._gesture = self.future.pop(), None
