"""Why grasps and places were refused."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from stride_ros.errors import PickFailed, PlanningError

_MOST_CAUSES, _MOST_NUMBERS = 5, 6


@dataclass
class Refusals:
    """The last cause met for each grasp and each place, by number, and which are hopeless in any posture."""

    grasps: dict[int, PlanningError] = field(default_factory=dict)
    places: dict[int, PlanningError] = field(default_factory=dict)
    hopeless_grasps: set[int] = field(default_factory=set)
    hopeless_places: set[int] = field(default_factory=set)
    hopeless_pairs: set[tuple[int, int]] = field(default_factory=set)
    workable_grasps: set[int] = field(default_factory=set)

    def accept_grasp(self, grasp: int) -> None:
        self.grasps.pop(grasp, None)
        self.workable_grasps.add(grasp)

    def refuse_grasp(self, grasp: int, error: PlanningError, hopeless: bool) -> None:
        if grasp not in self.workable_grasps:
            error.step, self.grasps[grasp] = None, error
        if hopeless:
            self.hopeless_grasps.add(grasp)

    def refuse_place(self, place: int, error: PlanningError, hopeless: bool) -> None:
        error.step, self.places[place] = None, error
        if hopeless:
            self.hopeless_places.add(place)

    def rules_out(self, grasp: int, place: int) -> bool:
        return (
            grasp in self.hopeless_grasps
            or place in self.hopeless_places
            or (grasp, place) in self.hopeless_pairs
        )

    def error(self, object_id: str, grasp_count: int) -> PickFailed:
        """One error that gives each cause with the grasps or places that it stops."""
        if len(self.grasps) == grasp_count:
            self.places.clear()
        text = f"{object_id} cannot be {'placed' if self.places else 'picked'}: {self.causes()}"
        first = next(iter((self.places or self.grasps).values()))
        return PickFailed(text, getattr(first, "pair", None), self.grasps, self.places)

    def causes(self) -> str:
        return "; ".join([*_grouped("place", self.places), *_grouped("grasp", self.grasps)])


def _grouped(kind: str, errors: Mapping[int, PlanningError]) -> list[str]:
    groups: dict[object, list[int]] = {}
    for number, error in sorted(errors.items()):
        groups.setdefault((type(error), getattr(error, "pair", None)), []).append(number)
    texts = []
    for numbers in sorted(groups.values(), key=len, reverse=True)[:_MOST_CAUSES]:
        more = f" and {len(numbers) - _MOST_NUMBERS} more" if len(numbers) > _MOST_NUMBERS else ""
        listed = ", ".join(map(str, numbers[:_MOST_NUMBERS]))
        texts.append(f"{kind}{'s' * (len(numbers) > 1)} {listed}{more}: {errors[numbers[0]]}")
    return texts + [f"{len(groups) - _MOST_CAUSES} other causes"] * (len(groups) > _MOST_CAUSES)
