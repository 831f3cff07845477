"""From leaves to certified motions, and the best distinct ones of those."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.planning.ends import End
from stride_ros.planning.result import Source
from stride_ros.planning.tree.scoring import shares_along
from stride_ros.trajectory.trajectory import Trajectory

DISTINCT = 0.25
"""Two motions are distinct where some joint differs by this much at the same share of the way [rad]."""
_CLEARLY = 0.03  # of the duration
_OUTLINE = np.linspace(0, 1, 32)


def outline(points: Floats) -> Floats:
    """Evenly spaced points along the line through (T, dof) others: its shape, whatever its timing."""
    shares = shares_along(points)
    return np.stack([np.interp(_OUTLINE, shares, column) for column in points.T], 1)


@dataclass(frozen=True, eq=False)
class Fruit:
    """A certified trajectory, and its true score on its points at `times`."""

    trajectory: Trajectory
    source: Source
    end: End
    score: float
    times: Floats

    @cached_property
    def outline(self) -> Floats:
        return outline(self.trajectory.sample(self.times))


def is_new(shape: Floats, fruits: Sequence[Fruit]) -> bool:
    return all(abs(shape - fruit.outline).max() >= DISTINCT for fruit in fruits)


def best_distinct(fruits: Sequence[Fruit], tie: float, count: int) -> list[Fruit]:
    """The highest scores first, and among those within `tie` of the highest, the quickest.

    A straight line gives way only to a motion that is clearly quicker.
    """
    left, chosen = list(fruits), list[Fruit]()
    while left and len(chosen) < count:
        least = max(fruit.score for fruit in left) - tie
        tied = [fruit for fruit in left if fruit.score >= least]
        best = min(tied, key=lambda f: f.trajectory.duration * (1 - _CLEARLY * (f.source == "direct")))
        left.remove(best)
        if not chosen or is_new(best.outline, chosen):
            chosen.append(best)
    return chosen
