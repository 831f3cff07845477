"""Choose where in a goal's region the motion ends."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.files import values
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.objective import Objective, Term, checked

MOST_PEAKS = 1000


class Place(Objective):
    """End with the tool where a reward is highest, among the places that the request's goals allow.

    A `PoseGoal` with a wide `position_tolerance` is such a region.

    Args:
        reward: Maps (N, 3) positions of the tool in the base frame to N numbers.
    """

    def __init__(self, reward: Callable[[Floats], Any]) -> None:
        if not callable(reward):
            raise values.wrong("a reward", "a function of (N, 3) positions", reward)
        self._reward = reward
        self.terms = (Term(self._score, self._score, self._slope, stops=0),)

    def _score(self, motions: Motions) -> Floats:
        places = Motions(motions.cell, motions.joints[:, -1:]).tool_positions[:, 0]
        return checked(self._reward(places), len(places), "the reward", "position")

    def _slope(self, motions: Motions) -> tuple[Floats, Floats]:
        return self._score(motions), np.zeros_like(motions.joints)  # No bend of a path moves its end.


class Peaks:
    """A reward for `Place`: Gaussian bumps at (N, 3) points, with their heights and standard deviations [m]."""

    def __init__(self, points: ArrayLike, heights: ArrayLike = 1.0, widths: ArrayLike = 0.1) -> None:
        self._points = np.atleast_2d(values.array(points, "points"))
        count = len(self._points)
        if self._points.shape[1:] != (3,) or not 1 <= count <= MOST_PEAKS:
            raise InvalidInput(
                f"points must be 1 to {MOST_PEAKS} rows of x, y, z, not shape {self._points.shape}"
            )
        self._heights, self._widths = values.array(heights, "heights"), values.array(widths, "widths")
        for what, given in ("heights", self._heights), ("widths", self._widths):
            if given.shape not in ((), (1,), (count,)):
                raise values.wrong(what, f"one number, or {count}", given.tolist())
        if not self._widths.min() > 0:
            raise values.wrong("widths", "above 0", self._widths.tolist())

    def __call__(self, positions: Floats) -> Floats:
        spreads = np.linalg.norm(positions[:, None] - self._points, axis=2) / self._widths
        rewards: Floats = (self._heights * np.exp(-0.5 * spreads**2)).sum(1)
        return rewards
