"""The leaves of the tree search, and their ranking."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.result import Source

_SCORE_SPAN_SECONDS = (
    20.0  # s of motion that the whole span of the scores is worth, when choosing what to grow
)


@dataclass(frozen=True, eq=False)
class Leaf:
    """A path that has been guided and scored, but not timed or certified.

    Attributes:
        seconds: An estimate of its duration, with penalties.
        clear: Whether it seems free of collisions.
    """

    path: Floats
    goal: GoalState
    score: float
    seconds: float
    clear: bool
    source: Source


def ranked(leaves: Sequence[Leaf]) -> list[Leaf]:
    """Leaves by score and duration, the most promising first. Those that graze an obstacle stay in."""
    scores, seconds = np.array([(leaf.score, leaf.seconds) for leaf in leaves]).T
    below = scores.max() - scores
    # The first leaf is the plain motion, so the span does not shrink as the others close in on the best.
    span = max(below[0], median(below.tolist())) or below.max() or 1.0
    return [leaves[n] for n in (seconds + _SCORE_SPAN_SECONDS * below / span).argsort(kind="stable")]
