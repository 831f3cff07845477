"""Call users' score functions, and check what they return."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import ObjectiveFailed, PlanningError
from stride_ros.planning.objectives.motions import Motions

Score = Callable[[Motions], Any]
"""Maps B motions to B numbers. Higher is better."""
Slope = Callable[[Motions], tuple[Floats, Floats]]
"""Maps motions to (B,) values and their (B, T, dof) gradient by the joints."""


def call_on_copy(function: Callable[[Motions], Any], motions: Motions) -> Any:
    """Call a user's function on a copy of the motions, which it may change. Raises `ObjectiveFailed`."""
    return guarded(function, Motions(motions.cell, motions.joints.copy()))


def guarded(function: Callable[[Any], Any], argument: Any) -> Any:
    """Call a user's function. Raises `ObjectiveFailed`."""
    try:
        return function(argument)
    except PlanningError:
        raise
    except (Exception, SystemExit) as error:
        failure = ObjectiveFailed(f"the objective raised {type(error).__name__}: {error}")
        if isinstance(error, TypeError) and "torch" in sys.modules:
            failure.note("motions are tensors with Objective(score, torch=True), and arrays without")
        raise failure from error


def evaluate_score(score: Score, motions: Motions) -> Floats:
    """A user's (B,) scores for B motions, checked."""
    return checked_scores(call_on_copy(score, motions), len(motions), "the objective", "motion")


def checked_scores(found: Any, count: int, who: str, each: str) -> Floats:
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
