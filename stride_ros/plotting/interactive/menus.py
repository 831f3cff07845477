"""The right-click menus, as the flat numbered lists that RViz takes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

Verb = Literal["", "stop", "plan", "execute", "state", "here", "add", "unlock", "lock", "remove"]

STOP_ID = 1


class Command(NamedTuple):
    """What an entry does, and to what. The heading of a submenu has no verb."""

    verb: Verb
    subject: str = ""


class Entry(NamedTuple):
    id: int
    parent_id: int
    title: str


class Menus:
    """A number keeps its meaning for good, since a click may come from a menu that has been replaced."""

    def __init__(self) -> None:
        self._ids = {Command("stop"): STOP_ID}

    def command(self, entry_id: int) -> Command:
        return next((command for command, known in self._ids.items() if known == entry_id), Command(""))

    def of_goal(
        self, states: Iterable[str], kinds: Iterable[str], locked: Iterable[str]
    ) -> tuple[Entry, ...]:
        return (
            self._entry("Plan", Command("plan")),
            self._entry("Execute", Command("execute")),
            self._entry("Stop", Command("stop")),
            self._entry("Put goal at the arm", Command("here")),
            *self._submenu("Put goal at", "state", states),
            *self._submenu("Add obstacle", "add", kinds),
            *self._submenu("Unlock obstacle", "unlock", locked),
        )

    def of_obstacle(self, name: str) -> tuple[Entry, ...]:
        return (
            self._entry("Stop", Command("stop")),
            self._entry("Lock", Command("lock", name)),
            self._entry("Remove", Command("remove", name)),
        )

    def _submenu(self, title: str, verb: Verb, subjects: Iterable[str]) -> list[Entry]:
        heading = self._entry(title, Command("", title))
        entries = [self._entry(subject, Command(verb, subject), heading.id) for subject in subjects]
        return [heading, *entries] if entries else []

    def _entry(self, title: str, command: Command, parent_id: int = 0) -> Entry:
        return Entry(self._ids.setdefault(command, len(self._ids) + 1), parent_id, title)
