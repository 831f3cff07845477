"""The right-click menus, as the flat numbered lists that RViz takes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

Verb = Literal["", "stop", "plan", "execute", "follow", "state", "here", "add", "unlock", "lock", "remove"]

STOP_ID = 1


class MenuCommand(NamedTuple):
    """What an entry does, and to what. The heading of a submenu has no verb."""

    verb: Verb
    subject: str = ""


class MenuItem(NamedTuple):
    id: int
    parent_id: int
    title: str


class Menus:
    """Builds the menus. An entry's number is never reused, since a click may come from an old menu."""

    def __init__(self) -> None:
        self._ids = {MenuCommand("stop"): STOP_ID}

    def command(self, entry_id: int) -> MenuCommand:
        return next((command for command, known in self._ids.items() if known == entry_id), MenuCommand(""))

    def of_goal(
        self, states: Iterable[str], kinds: Iterable[str], locked: Iterable[str]
    ) -> tuple[MenuItem, ...]:
        return (
            self._entry("Plan", MenuCommand("plan")),
            self._entry("Execute", MenuCommand("execute")),
            self._entry("Stop", MenuCommand("stop")),
            self._entry("Follow", MenuCommand("follow")),
            self._entry("Put goal at the arm", MenuCommand("here")),
            *self._submenu("Put goal at", "state", states),
            *self._submenu("Add obstacle", "add", kinds),
            *self._submenu("Unlock obstacle", "unlock", locked),
        )

    def of_obstacle(self, name: str) -> tuple[MenuItem, ...]:
        return (
            self._entry("Stop", MenuCommand("stop")),
            self._entry("Lock", MenuCommand("lock", name)),
            self._entry("Remove", MenuCommand("remove", name)),
        )

    def _submenu(self, title: str, verb: Verb, subjects: Iterable[str]) -> list[MenuItem]:
        heading = self._entry(title, MenuCommand("", title))
        entries = [self._entry(subject, MenuCommand(verb, subject), heading.id) for subject in subjects]
        return [heading, *entries] if entries else []

    def _entry(self, title: str, command: MenuCommand, parent_id: int = 0) -> MenuItem:
        return MenuItem(self._ids.setdefault(command, len(self._ids) + 1), parent_id, title)
