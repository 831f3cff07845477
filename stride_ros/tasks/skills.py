"""What the four skills do. This much is built in; when to use them is learned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stride_ros.tasks.parts import HAND, OPEN, SHUT

SKILLS = PICK, PLACE, _, CLOSE = "pick", "place", OPEN, "close"

State = tuple[str, ...]
"""Where each object is, and then how each drawer is, in the order of `Skills.things`."""


class Step(NamedTuple):
    """Pick an object, place what is held at a station, or open or close a drawer."""

    skill: str
    target: str

    def __str__(self) -> str:
        return f"{self.skill} {self.target}"


class Skills:
    """A hand holds one thing, a station holds one thing, and what is in a drawer needs that open.

    Args:
        stations: Each with the drawer that it is in, or with nothing.
    """

    def __init__(
        self,
        names: Sequence[str],
        objects: Sequence[str],
        drawers: Sequence[str],
        stations: Mapping[str, str],
    ) -> None:
        self.things = (*objects, *drawers)
        self.index = {name: number for number, name in enumerate(self.things)}
        self._drawer = {station: self.index[drawer] for station, drawer in stations.items() if drawer}
        targets = {PICK: objects, PLACE: list(stations), OPEN: drawers, CLOSE: drawers}
        self.steps = tuple(Step(skill, target) for skill in names for target in targets[skill])
        self._by_hand = [
            [step for step in self.steps if (step.skill == PLACE) == full] for full in (False, True)
        ]

    def sensible(self, state: State) -> Sequence[Step]:
        """The steps for a hand that is as full or as empty as this one."""
        return self._by_hand[HAND in state]

    def spelt(self, state: State, step: Step) -> str:
        """The step with both its object and its station."""
        if step.skill not in (PICK, PLACE):
            return str(step)
        name, station = self.things[self.moved(state, step)], self.station(state, step)
        word = "from" if step.skill == PICK else "in" if station in self._drawer else "on"
        return f"{step.skill} {name} {word} {station}"

    def moved(self, state: State, step: Step) -> int:
        """The number of the thing that a step moves."""
        return state.index(HAND) if step.skill == PLACE else self.index[step.target]

    def station(self, state: State, step: Step) -> str:
        """Where a pick or a place happens."""
        return step.target if step.skill == PLACE else state[self.index[step.target]]

    def in_reach(self, state: State, station: str) -> bool:
        return station not in self._drawer or state[self._drawer[station]] == OPEN

    def objection(self, state: State, step: Step) -> str:
        """Why the step makes no sense in this state, or nothing."""
        if step.skill == PLACE:
            if HAND not in state:
                return "the hand is empty"
            if step.target in state:
                return f"{self.things[state.index(step.target)]} is there"
        elif HAND in state:
            return f"the hand holds {self.things[state.index(HAND)]}"
        elif step.skill != PICK:
            end = outcome(step)
            return f"it is {end} already" if state[self.index[step.target]] == end else ""
        if not self.in_reach(state, station := self.station(state, step)):
            return f"{self.things[self._drawer[station]]} is not open"
        return ""

    def after(self, state: State, step: Step) -> State:
        number = self.moved(state, step)
        return (*state[:number], outcome(step), *state[number + 1 :])


def outcome(step: Step) -> str:
    """Where or how a step leaves the thing that it moves."""
    return step.target if step.skill == PLACE else _OUTCOMES[step.skill]


_OUTCOMES = {PICK: HAND, OPEN: OPEN, CLOSE: SHUT}
