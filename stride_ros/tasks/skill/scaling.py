"""Between a user's units and a network's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.tasks.skill.episodes import Episodes

_QUANTILES = 33
_RANKS = np.linspace(-1, 1, _QUANTILES) * 3**0.5  # Evenly spread, they have a variance of 1.
_MOST_DEVIATIONS = 10.0
_ROUNDING = 1e-6  # A column that varies by less than this share of its size is constant.


class Scaling(NamedTuple):
    """What the demonstrations say of each column.

    Attributes:
        mean: (observed,) of the observations.
        gain: (observed,) one over their standard deviations, or 0 where they never vary.
        quantiles: (33, observed) of the observations.
        anchors: (observed, acted) 1 where an action is counted from an observed number, as a target is from
            the tool's position.
        shift: (acted,) the mean of actions that are so counted.
        spread: (acted,) their standard deviation.
        bounds: (2, acted) the least and the greatest actions.
    """

    mean: Floats
    gain: Floats
    quantiles: Floats
    anchors: Floats
    shift: Floats
    spread: Floats
    bounds: Floats

    @classmethod
    def fit(cls, episodes: Episodes, ahead: int) -> Scaling:
        """For plans of `ahead` actions. Each is anchored to the observed number that it follows, if any."""
        seen, done, _ = episodes
        mean, deviation = seen.mean(axis=0), seen.std(axis=0)
        gain = 1 / np.where(deviation > _ROUNDING * abs(mean), deviation, np.inf)
        # By how much the variance of each action falls if each observed number is taken from it.
        gains = 2 * (seen - mean).T @ done / len(seen) - deviation[:, None] ** 2
        is_best = np.arange(len(mean))[:, None] == gains.argmax(axis=0)
        anchors = 1.0 * (is_best & (gains > done.var(axis=0) / 2) & (gain > 0)[:, None])
        moves = done[episodes.rows_ahead(ahead)[:, [0, ahead // 2, -1]]] - (seen @ anchors)[:, None]
        spread, bounds = moves.std(axis=(0, 1)), np.array([done.min(axis=0), done.max(axis=0)])
        quantiles = np.quantile(seen, np.linspace(0, 1, _QUANTILES), axis=0)
        return cls(mean, gain, quantiles, anchors, moves.mean(axis=(0, 1)), spread + (spread == 0), bounds)

    @staticmethod
    def shapes(observed: int, acted: int) -> dict[str, tuple[int, ...]]:
        """The shape of each field."""
        of_observations = (observed,), (observed,), (_QUANTILES, observed)
        of_actions = (observed, acted), (acted,), (acted,), (2, acted)
        return dict(zip(Scaling._fields, (*of_observations, *of_actions), strict=True))

    def features(self, observations: Floats) -> Floats:
        """Each of (B, observed) numbers in standard deviations, and then by its rank.

        Ranks are finest where the demonstrations spend their time, such as close to a goal.
        """
        standard = ((observations - self.mean) * self.gain).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        ranks = [np.interp(*pair, _RANKS) for pair in zip(observations.T, self.quantiles.T, strict=True)]
        return np.hstack([standard, np.transpose(ranks) * (self.gain > 0)], dtype=np.float32)

    def scaled(self, observations: Floats, plans: Floats) -> Floats:
        """(B, ahead, acted) actions as a network has them, given what was observed before the first."""
        return np.asarray((plans - (observations @ self.anchors)[:, None] - self.shift) / self.spread)

    def actions(self, observations: Floats, scaled: Floats) -> Floats:
        """The inverse of `scaled`, held within the bounds of what was demonstrated."""
        plans = scaled * self.spread + self.shift + (observations @ self.anchors)[:, None]
        return np.asarray(plans.clip(*self.bounds))
