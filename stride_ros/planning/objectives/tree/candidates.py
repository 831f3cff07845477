"""Candidates: certified and scored motions, and the best distinct ones among them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.result import Source
from stride_ros.trajectory.quintics import states_at
from stride_ros.trajectory.trajectory import Trajectory

DISTINCT = 0.25
"""Two motions are distinct where some joint differs by this much at the same share of the way [rad]."""
_CLEARLY = 0.03  # of the duration
_OUTLINE = np.linspace(0, 1, 32)


def shares_along(points: Floats) -> Floats:
    """How far along the line through (N, dof) points each lies, from 0 to 1."""
    lengths = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    shares: Floats = lengths / max(lengths[-1], 1e-12)
    return shares


def passings(trajectory: Trajectory, joints: Floats) -> tuple[Floats, Floats]:
    """When a trajectory passes each of the (T, dof) points of the path that it was timed from, and where."""
    if len(trajectory.times) < 2:
        return np.zeros(len(joints)), trajectory.positions.repeat(len(joints), 0)
    clock, curve = np.linspace(0, trajectory.duration, 4 * len(joints)), trajectory.curve
    dense = states_at(curve, clock)[0]
    along, shares, steps = shares_along(dense), shares_along(joints), np.diff(dense, axis=0)
    # Each cuts corners in its own way, so equal shares of their lengths are only a first guess.
    lengths = np.linalg.norm(steps, axis=1) + 1e-12
    for _ in range(2):
        inner, k = shares[1:-1], np.searchsorted(along[1:-1], shares[1:-1])
        misses = joints[1:-1] - states_at(curve, np.maximum.accumulate(np.interp(inner, along, clock)))[0]
        inner += (misses * steps[k]).sum(1) / (lengths[k] * lengths.sum())
    times: Floats = np.maximum.accumulate(np.interp(shares, along, clock))
    times[[0, -1]] = 0, trajectory.duration
    return times, states_at(curve, times)[0]


def outline(points: Floats) -> Floats:
    """A path's shape, whatever its timing: evenly spaced points along a (T, dof) polyline."""
    shares = shares_along(points)
    return np.stack([np.interp(_OUTLINE, shares, column) for column in points.T], 1)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A certified trajectory, and its true score on its `points` at `times`."""

    trajectory: Trajectory
    source: Source
    goal: GoalState
    score: float
    times: Floats
    points: Floats

    @cached_property
    def outline(self) -> Floats:
        return outline(self.points)


def is_new(shape: Floats, candidates: Sequence[Candidate]) -> bool:
    """Whether an outline is distinct from those of all these candidates."""
    return all(abs(shape - candidate.outline).max() >= DISTINCT for candidate in candidates)


def best_distinct(candidates: Sequence[Candidate], tie: float, count: int) -> list[Candidate]:
    """The highest scores first, and among those within `tie` of the highest, the quickest.

    A straight line gives way only to a motion that is clearly quicker.
    """
    left, chosen = list(candidates), list[Candidate]()
    while left and len(chosen) < count:
        least = max(candidate.score for candidate in left) - tie
        tied = [candidate for candidate in left if candidate.score >= least]
        best = min(tied, key=lambda f: f.trajectory.duration * (1 - _CLEARLY * (f.source == "direct")))
        left.remove(best)
        if not chosen or is_new(best.outline, chosen):
            chosen.append(best)
    return chosen
