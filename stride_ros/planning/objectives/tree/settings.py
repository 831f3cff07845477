"""The settings of the tree search."""

from __future__ import annotations

from dataclasses import dataclass

from stride_ros.formats.files import values

MAX_RESULTS = 32
_RANGES = {
    "parents": (1, 256),
    "children": (0, 256),
    "rounds": (0, 1000),
    "steps": (1, 1000),
    "detours": (0, 256),
    "denoising": (1, 64),
    "between": (0, 1000),
}


@dataclass(frozen=True)
class Tree:
    """How hard to search for a high score.

    Attributes:
        parents: Samples of the prior to begin with.
        children: Branches to grow in each round, from the best leaves so far.
        rounds: How many rounds there are, unless the objective is met or the deadline comes first. With
            neither children nor detours, each round draws new parents.
        steps: Evaluations of guidance on each new leaf.
        strength: How hard the objective pulls, in seconds of motion for a bend of one radian that raises it.
            It does not depend on the score's unit. With 0, the score only selects.
        repulsion: How far parents push each other apart [rad].
        detours: Children in each round that are planned through waypoints: the places that the objective
            would lead to if there were no obstacles.
        denoising: The prior's steps for each parent and child.
        between: Evaluations of guidance between two of those steps.
    """

    parents: int = 4
    children: int = 0
    rounds: int = 3
    steps: int = 15
    strength: float = 15.0
    repulsion: float = 0.25
    detours: int = 2
    denoising: int = 2
    between: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            self.__dict__[name] = count = values.whole(getattr(self, name), name)
            if not least <= count <= most:
                raise values.wrong(name, f"between {least} and {most}", count)
        for name in "strength", "repulsion":
            self.__dict__[name] = size = values.number(getattr(self, name), name)
            if not 0 <= size <= 1e4:
                raise values.wrong(name, "between 0 and 10,000", size)

    @classmethod
    def for_best(cls, count: int) -> Tree:
        """The defaults, with enough parents, far enough apart, for so many distinct results."""
        return cls(parents=3 * count, rounds=2, repulsion=2 * cls.repulsion) if count > 1 else cls()
