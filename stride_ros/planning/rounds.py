"""What a plan tries before it searches, round by round."""

from __future__ import annotations

from dataclasses import dataclass, replace

from stride_ros.diffusion.sampler import Sampling


@dataclass(frozen=True)
class Draw:
    """One go at a pair of ends.

    Attributes:
        sampling: How to draw from the prior. None takes straight lines, and counts as search.
        kept: How many of the samples to refine.
        passes: The most passes of refinement for each.
        relay: To go by way of the arm's resting pose, how far from it to stray [rad].
        scatter: As in `Sampler.sample`.
    """

    sampling: Sampling | None
    kept: int = 1
    passes: int = 4
    relay: float | None = None
    scatter: float = 0.0


Rounds = tuple[tuple[Draw, ...], ...]
"""Every new end gets the first round's draws. Without the search, the last rounds repeat."""

BEFORE_SEARCH = 3
GUESS = Sampling(samples=1, levels=(1.0,), between=0, after=1)
"""One step from pure noise gives the mean of the prior's paths, as regression would."""

_FEW = Sampling(samples=4, levels=(0.9, 0.55), between=0, after=5)
_MORE = Sampling(samples=8, levels=(0.9, 0.65, 0.4), between=0, after=8)
_MANY = Sampling(samples=16, levels=(0.9, 0.55), between=0, after=8)
_SAMPLED: Rounds = (
    (Draw(_FEW, passes=2),),
    (Draw(GUESS, relay=0.0), Draw(GUESS, relay=0.3)),
    (Draw(_FEW, relay=0.3), Draw(_MORE, kept=2, passes=3), Draw(None)),
    *((Draw(_MANY, kept=3, scatter=scatter), Draw(_FEW, relay=0.5)) for scatter in (1.0, 2.5, 0.0)),
)
_STRAIGHT: Rounds = (Draw(None),), (Draw(None, relay=0.0),), ()
FIRST_BATCH = _FEW.samples


def choose_rounds(with_prior: bool, sampling: Sampling | None) -> Rounds:
    """A user's `sampling` stands in for each of ours."""
    return tuple(
        tuple(replace(draw, sampling=sampling) if sampling and draw.sampling else draw for draw in draws)
        for draws in (_SAMPLED if with_prior else _STRAIGHT)
    )
