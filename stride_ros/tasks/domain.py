"""The symbolic domain: states, steps, and the preconditions and effects of the four skills."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stride_ros.tasks.entities import HAND, OPEN, SHUT

SKILLS = PICK, PLACE, _, CLOSE = "pick", "place", OPEN, "close"

State = tuple[str, ...]
"""Where each object is, and then how each drawer is, in the order of `Domain.entities`."""


class Step(NamedTuple):
    """A skill with its target: pick an object, place the held one at a station, or open or close a drawer."""

    skill: str
    target: str

    def __str__(self) -> str:
        return f"{self.skill} {self.target}"


class Demonstration(NamedTuple):
    """One demonstrated job: its steps, with the state before each and the one after the last."""

    states: Sequence[State]
    steps: Sequence[Step]


class Domain:
    """The rules that hold in any workcell, whatever its geometry.

    The hand and each station hold one object, and a station in a drawer needs that drawer open.

    Args:
        names: The skills that the task has.
        stations: For each, the drawer that it is in, or "".

    Attributes:
        entities: The objects and then the drawers, in the order of a `State`.
        index: Each entity's place in that order.
        steps: Every step of the task.
    """

    def __init__(
        self,
        names: Sequence[str],
        objects: Sequence[str],
        drawers: Sequence[str],
        stations: Mapping[str, str],
    ) -> None:
        self.entities = (*objects, *drawers)
        self.index = {name: number for number, name in enumerate(self.entities)}
        self._drawer = {station: self.index[drawer] for station, drawer in stations.items() if drawer}
        targets = {PICK: objects, PLACE: list(stations), OPEN: drawers, CLOSE: drawers}
        self.steps = tuple(Step(skill, target) for skill in names for target in targets[skill])
        self._by_gripper_state = [
            [step for step in self.steps if (step.skill == PLACE) == full] for full in (False, True)
        ]

    def candidates(self, state: State) -> Sequence[Step]:
        """The steps worth checking in a state: places if the hand is full, and otherwise all the rest."""
        return self._by_gripper_state[HAND in state]

    def describe(self, state: State, step: Step) -> str:
        """The step in words, with both its object and its station."""
        if step.skill not in (PICK, PLACE):
            return str(step)
        name, station = self.entities[self.moved_entity(state, step)], self.station(state, step)
        word = "from" if step.skill == PICK else "in" if station in self._drawer else "on"
        return f"{step.skill} {name} {word} {station}"

    def moved_entity(self, state: State, step: Step) -> int:
        """The index of the object or drawer that a step moves."""
        return state.index(HAND) if step.skill == PLACE else self.index[step.target]

    def station(self, state: State, step: Step) -> str:
        """Where a pick or a place happens."""
        return step.target if step.skill == PLACE else state[self.index[step.target]]

    def is_accessible(self, state: State, station: str) -> bool:
        """Whether a station is outside any drawer, or in an open one."""
        return station not in self._drawer or state[self._drawer[station]] == OPEN

    def violation(self, state: State, step: Step) -> str:
        """The precondition that the step breaks in this state, in words, or "" if it breaks none."""
        if step.skill == PLACE:
            if HAND not in state:
                return "the hand is empty"
            if step.target in state:
                return f"{self.entities[state.index(step.target)]} is there"
        elif HAND in state:
            return f"the hand holds {self.entities[state.index(HAND)]}"
        elif step.skill != PICK:
            end = effect(step)
            return f"it is {end} already" if state[self.index[step.target]] == end else ""
        if not self.is_accessible(state, station := self.station(state, step)):
            return f"{self.entities[self._drawer[station]]} is not open"
        return ""

    def successor(self, state: State, step: Step) -> State:
        """The state after the step."""
        number = self.moved_entity(state, step)
        return (*state[:number], effect(step), *state[number + 1 :])


def effect(step: Step) -> str:
    """Where a step leaves its object, or how it leaves its drawer."""
    return step.target if step.skill == PLACE else _EFFECTS[step.skill]


_EFFECTS = {PICK: HAND, OPEN: OPEN, CLOSE: SHUT}
