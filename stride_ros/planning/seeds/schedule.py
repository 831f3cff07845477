"""Which seed strategies a plan tries before RRT-Connect, round by round."""

from __future__ import annotations

from stride_ros.diffusion.sampler import Sampling
from stride_ros.planning.seeds.diffusion import Diffusion
from stride_ros.planning.seeds.line import ClearLine, OptimisedLine, TightLine
from stride_ros.planning.seeds.strategy import SeedStrategy
from stride_ros.planning.seeds.via_point import ViaPoint

Round = tuple[SeedStrategy, ...]
Schedule = tuple[Round, ...]
"""A new goal state gets the first round. Those past the second run, in a loop, only without RRT-Connect."""

ROUNDS_BEFORE_RRT = 2
GUESS = Sampling(samples=1, levels=(1.0,), between=0, after=1)
"""One step from pure noise gives the mean of the prior's paths, as regression would."""

_FEW = Sampling(samples=4, levels=(0.9, 0.55), between=0, after=3)
_MORE = Sampling(samples=8, levels=(0.9, 0.65, 0.4), between=0, after=4)
_MANY = Sampling(samples=16, levels=(0.9, 0.55), between=0, after=4)
FIRST_BATCH = GUESS.samples + _FEW.samples


def first_round(*strategies: SeedStrategy) -> Round:
    """Strategies, after the straight line that keeps well clear and before the one that only just does."""
    return ClearLine(), *strategies, TightLine()


def default_schedule(with_prior: bool, sampling: Sampling | None = None, with_home: bool = True) -> Schedule:
    """The schedule that measures best. A user's `sampling` replaces each of its own.

    `with_home` says whether the arm has a named state. Without one, a via point seldom lies in open space.
    """
    if not with_prior:
        return first_round(OptimisedLine()), ()
    guess, few, more, many = (sampling or default for default in (GUESS, _FEW, _MORE, _MANY))
    return (
        first_round(*(Diffusion(each, passes=2) for each in dict.fromkeys((guess, few)))),
        (*[ViaPoint(Diffusion(guess), 0.0)] * with_home, OptimisedLine()),
        (ViaPoint(Diffusion(guess), 0.3), ViaPoint(Diffusion(few), 0.3), Diffusion(more, kept=2, passes=3)),
        *(
            (Diffusion(many, kept=3, scatter=noise), ViaPoint(Diffusion(few), 0.5))
            for noise in (1.0, 2.5, 0.0)
        ),
    )
