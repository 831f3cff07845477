"""A score to maximise, as a weighted sum of terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.point_targets import PointTargets
from stride_ros.planning.objectives.scores import Score, Slope, evaluate_score

MAX_TERMS, MAX_STOPS = 64, 16


@dataclass(frozen=True)
class Term:
    """One summand of an objective.

    Attributes:
        score: Ranks motions.
        smooth: A differentiable version of it, which guides them.
        slope: Gives `smooth` with its gradient. Without it, finite differences are used.
        stops: How many points it may send the tool to, for each of which a path needs more control points.
            With none, it guides only the choice of a goal state.
        ceiling: The value of `score` and `smooth` when the term is fully met, if that is known.
        reward: The score by (N, 3) final positions of the tool, if it depends on nothing else.
        targets: Gives the known points that such motions are due at, if `smooth` is their `misses`.
    """

    score: Score
    smooth: Score
    slope: Slope | None = None
    stops: int = 1
    ceiling: float = np.inf
    reward: Callable[[Floats], Floats] | None = None
    targets: Callable[[Motions], PointTargets] | None = None
    weight: float = 1.0


class Objective:
    """A score for motions. Objectives add, with each other and with plain functions, and scale by numbers.

    Args:
        score: Maps `Motions` to one finite number for each. Higher is better.
        surrogate: A smooth function or objective that guides motions in place of a score that jumps.
        torch: Whether the functions given take and return tensors, and so guide by their own gradient.
        stops: How many places the score may send the tool to. More give the motion more freedom to bend.
    """

    terms: tuple[Term, ...]
    __array_ufunc__ = None  # So that a NumPy number times an objective is an objective.

    def __init__(
        self, score: Score, surrogate: Score | None = None, *, torch: bool = False, stops: int = 1
    ) -> None:
        if not callable(score):
            raise values.wrong("an objective", "a function of motions", score)
        if not 1 <= (stops := values.whole(stops, "stops")) <= MAX_STOPS:
            raise values.wrong("stops", f"between 1 and {MAX_STOPS}", stops)
        slope: Slope | None = None
        if values.flag(torch, "torch"):
            from stride_ros.planning.objectives.autograd import through_torch

            score, slope = through_torch(score)
        self.terms = (Term(score, score, slope, stops),)
        if surrogate is not None:
            guide = (
                surrogate
                if isinstance(surrogate, Objective)
                else Objective(surrogate, torch=torch, stops=stops)
            )
            self.terms = (
                Term(score, zero_score, stops=0),
                *(replace(t, score=zero_score) for t in guide.terms),
            )

    def __call__(self, motions: Motions) -> Floats:
        """The (B,) scores. Raises `ObjectiveFailed`."""
        return sum(
            (term.weight * evaluate_score(term.score, motions) for term in self.terms), zero_score(motions)
        )

    def __add__(self, other: Score | Literal[0]) -> Objective:
        """0 is where `sum` starts."""
        return self if other == 0 else _of(self.terms + as_objective(other).terms)

    __radd__ = __add__

    def __mul__(self, factor: float) -> Objective:
        factor = values.number(factor, "an objective's weight")
        return _of(tuple(replace(term, weight=factor * term.weight) for term in self.terms))

    __rmul__ = __mul__

    def __neg__(self) -> Objective:
        return self * -1

    def __sub__(self, other: Score) -> Objective:
        return self + -as_objective(other)


def as_objective(score: Score) -> Objective:
    """An objective as it is, or a plain function as an objective."""
    return score if isinstance(score, Objective) else Objective(score)


def _of(terms: tuple[Term, ...]) -> Objective:
    if len(terms) > MAX_TERMS:
        raise InvalidInput(f"an objective can be the sum of {MAX_TERMS} at most")
    objective = object.__new__(Objective)
    objective.terms = terms
    return objective


def zero_score(motions: Motions) -> Floats:
    """The score that is indifferent to every motion."""
    return np.zeros(len(motions))


NO_OBJECTIVE = _of((Term(zero_score, zero_score, stops=0),))
