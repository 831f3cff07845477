"""A score to maximise, as a weighted sum of terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput, ObjectiveFailed, PlanningError
from stride_ros.formats.files import values
from stride_ros.planning.objectives.motions import Motions

Score = Callable[[Motions], Any]
"""Maps B motions to B numbers. Higher is better."""
Slope = Callable[[Motions], tuple[Floats, Floats]]
"""Maps motions to (B,) values and their (B, T, dof) gradient by the joints."""

MOST_TERMS, MOST_STOPS = 64, 16


@dataclass(frozen=True)
class Term:
    """`score` selects motions. `smooth` guides them: by `slope`, or without that by finite differences.

    Attributes:
        stops: How many places it may send the tool to, for each of which a path needs more control points.
            With none, it guides only the choice of an end.
        ceiling: What `smooth` is when the term is fully met, if that is known.
    """

    score: Score
    smooth: Score
    slope: Slope | None = None
    stops: int = 1
    ceiling: float = np.inf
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
        if not 1 <= (stops := values.whole(stops, "stops")) <= MOST_STOPS:
            raise values.wrong("stops", f"between 1 and {MOST_STOPS}", stops)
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
            self.terms = (Term(score, nothing, stops=0), *(replace(t, score=nothing) for t in guide.terms))

    def __call__(self, motions: Motions) -> Floats:
        """The (B,) scores. Raises `ObjectiveFailed`."""
        return sum((term.weight * rated(term.score, motions) for term in self.terms), nothing(motions))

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
    return score if isinstance(score, Objective) else Objective(score)


def _of(terms: tuple[Term, ...]) -> Objective:
    if len(terms) > MOST_TERMS:
        raise InvalidInput(f"an objective can be the sum of {MOST_TERMS} at most")
    objective = object.__new__(Objective)
    objective.terms = terms
    return objective


def nothing(motions: Motions) -> Floats:
    return np.zeros(len(motions))


INDIFFERENT = _of((Term(nothing, nothing, stops=0),))


def called(function: Callable[[Motions], Any], motions: Motions) -> Any:
    """Users' code gets arrays of its own, which it may change."""
    try:
        return function(Motions(motions.cell, motions.joints.copy()))
    except PlanningError:
        raise
    except (Exception, SystemExit) as error:
        mixed = "ndarray" in str(error) and "Tensor" in str(error)
        hint = "; motions are tensors with Objective(score, torch=True), and arrays without" * mixed
        raise ObjectiveFailed(f"the objective raised {type(error).__name__}: {error}{hint}") from error


def rated(score: Score, motions: Motions) -> Floats:
    return checked(called(score, motions), len(motions), "the objective", "motion")


def checked(found: Any, count: int, who: str, each: str) -> Floats:
    """What users' code returned, if that is `count` finite numbers."""
    try:
        scores = np.asarray(found)
    except (TypeError, ValueError, RuntimeError):
        scores = np.asarray(None)
    if scores.dtype.kind not in "biuf" or scores.shape != (count,):
        given = f"shape {scores.shape}" if scores.dtype.kind in "biuf" else type(found).__name__
        raise ObjectiveFailed(f"{who} must return one number for each {each}, shape ({count},), not {given}")
    if not np.isfinite(scores).all():
        bad = "NaN" if np.isnan(scores).any() else "infinity"
        raise ObjectiveFailed(f"{who} returned {bad} for a {each}; every score must be a finite number")
    return scores.astype(float)
