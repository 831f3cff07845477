"""Choose where in a goal's region the motion ends."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.formats.files import values
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.objective import Objective, Term
from stride_ros.planning.objectives.points import checked_points
from stride_ros.planning.objectives.scores import checked_scores

MAX_PEAKS = 1000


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
        self.terms = (Term(self._score, self._score, stops=0, reward=self._rewards),)

    def _score(self, motions: Motions) -> Floats:
        return self._rewards(Motions(motions.cell, motions.joints[:, -1:]).tool_positions[:, 0])

    def _rewards(self, places: Floats) -> Floats:
        return checked_scores(self._reward(places), len(places), "the reward", "position")


class Peaks:
    """A reward for `Place`: a sum of Gaussian bumps.

    Args:
        points: Their (N, 3) centres in the base frame.
        heights: One height for all, or one for each.
        widths: Likewise, their standard deviations [m].
    """

    def __init__(self, points: ArrayLike, heights: ArrayLike = 1.0, widths: ArrayLike = 0.1) -> None:
        self.points = checked_points(points, MAX_PEAKS)
        count = len(self.points)
        self._heights, self._widths = values.array(heights, "heights"), values.array(widths, "widths")
        for what, given in ("heights", self._heights), ("widths", self._widths):
            if given.shape not in ((), (1,), (count,)):
                raise values.wrong(what, f"one number, or {count}", given.tolist())
        if not self._widths.min() > 0:
            raise values.wrong("widths", "above 0", self._widths.tolist())

    def __call__(self, positions: Floats) -> Floats:
        spreads = np.linalg.norm(positions[:, None] - self.points, axis=2) / self._widths
        rewards: Floats = (self._heights * np.exp(-0.5 * spreads**2)).sum(1)
        return rewards
