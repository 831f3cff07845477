"""The paths that the search has grown, and how they rank."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.planning.ends import End
from stride_ros.planning.result import Source

_WORTH = 20.0  # s of motion that the whole span of the scores is worth, when choosing what to grow


@dataclass(frozen=True, eq=False)
class Leaf:
    """A path with its true score, a guess at its duration with penalties [s], and whether it may be clear."""

    path: Floats
    end: End
    score: float
    seconds: float
    clear: bool
    source: Source


def by_promise(leaves: Sequence[Leaf]) -> list[Leaf]:
    """The best first. One that scores well but grazes an obstacle may be mended, or have a better child."""
    scores, seconds = np.array([(leaf.score, leaf.seconds) for leaf in leaves]).T
    below = scores.max() - scores
    # The first leaf is the plain motion, so the span does not shrink as the others close in on the best.
    span = max(below[0], np.median(below)) or below.max() or 1.0
    return [leaves[n] for n in (seconds + _WORTH * below / span).argsort(kind="stable")]
