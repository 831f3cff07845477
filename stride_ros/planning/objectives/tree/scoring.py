"""Evaluate the objective on paths. Nothing else calls it, and the clock is checked before every call."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.clock import Clock
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.objective import Objective
from stride_ros.planning.objectives.scores import Score, call_on_copy, evaluate_score
from stride_ros.trajectory.splines import PINNED, even_weights
from stride_ros.trajectory.trajectory import Trajectory

SAMPLES_PER_CONTROL_POINT = 4
_LINE_SAMPLES = 8
_BATCH = 256  # motions a call, so that a slow objective cannot run far past the deadline
_NUDGE, _COARSE_STEP = 1e-3, 0.2  # rad
_UNOBSERVED = 1e-3  # of the effect of the joint that matters most


class Scorer:
    """Scores (B, count, dof) paths together with the retreat before them and their `tails` after them.

    Attributes:
        steers: Whether any term has a say in the path, rather than only in its goal.
        ceiling: The highest that `smooth` can be, or infinity if that is not known.
        observed: The joints that the objective depends on. The others are free to explore with.
    """

    def __init__(
        self,
        objective: Objective,
        cell: Workcell,
        count: int,
        retreat: Trajectory | None,
        goals: Sequence[GoalState],
        clock: Clock,
    ) -> None:
        lead = _line_samples(retreat)[:-1] if retreat else np.empty((0, len(cell.start.q)))
        self._tail_length, self._tails = (
            _LINE_SAMPLES * any(goal.approach for goal in goals),
            dict[GoalState, Floats](),
        )
        self._terms, self._cell, self._lead, self._clock = objective.terms, cell, lead, clock
        self._steering = [term for term in self._terms if term.stops and term.weight]
        self._weights = even_weights(count, SAMPLES_PER_CONTROL_POINT * count)
        self._free = slice(len(lead), len(lead) + len(self._weights))
        self.steers, self.observed = bool(self._steering), np.ones(len(cell.start.q), bool)
        self.ceiling = sum(t.weight * t.ceiling if t.weight > 0 else np.inf for t in self._steering)

    def suits(self, goal: GoalState) -> bool:
        """Whether a goal state can be scored: one with an approach needs motions to have tails."""
        return bool(self._tail_length or not goal.approach)

    def tails(self, goals: Sequence[GoalState]) -> Floats:
        """(B, L, dof) points of each goal's approach. One without stands still instead."""
        for goal in set(goals) - self._tails.keys():
            self._tails[goal] = _line_samples(goal.approach)[1:] if goal.approach else self.resting(goal.q)
        return np.array([self._tails[goal] for goal in goals])

    def resting(self, q: Floats) -> Floats:
        """The tails of motions that have no approach, and stand still at (..., dof) positions."""
        return q[..., None, :].repeat(self._tail_length, -2)

    def joints(self, paths: Floats, tails: Floats) -> Floats:
        """(B, T, dof) points of whole motions: the retreat, each path and its tail."""
        free: Floats = self._weights @ paths
        if not (len(self._lead) or tails.shape[1]):
            return free
        return np.concatenate([np.broadcast_to(self._lead, (len(paths), *self._lead.shape)), free, tails], 1)

    def scores(self, joints: Floats) -> Floats:
        """The true scores of (B, T, dof) motions."""
        return self._total([(term.weight, term.score) for term in self._terms], joints)

    def smooth(self, joints: Floats, with_ends: bool = False) -> Floats:
        """Their smooth scores, by the terms that steer the path or, `with_ends`, by all."""
        return self._total(
            [(t.weight, t.smooth) for t in (self._terms if with_ends else self._steering)], joints
        )

    def slopes(self, joints: Floats, coarse: bool = False) -> tuple[Floats, Floats]:
        """`smooth`, and its (B, count, dof) gradient by the control points.

        Finite differences that are `coarse` see across the steps of a score that jumps.
        """
        blind = [(term.weight, term.smooth) for term in self._steering if not term.slope]
        found, gradients = self._differences(blind, joints, _COARSE_STEP if coarse else _NUDGE)
        for term in self._steering:
            if term.slope:
                self._clock.enter("scoring")
                value, by_joints = call_on_copy(term.slope, Motions(self._cell, joints))
                found += term.weight * value
                gradients[:, PINNED:-PINNED] += term.weight * (
                    self._weights.T[PINNED:-PINNED] @ by_joints[:, self._free]
                )
        return found, gradients

    def decompose(self, paths: Floats, tails: Floats, bends: Floats) -> None:
        """Set `observed` by bending paths in one joint at a time. A flat score observes every joint."""
        dof = paths.shape[2]
        bent = paths[:, None] + bends[:, None] * np.eye(dof + 1, dof)[:, None]
        found = self.smooth(self.joints(bent.reshape(-1, *paths.shape[1:]), tails.repeat(dof + 1, 0)))
        effects = abs(found.reshape(-1, dof + 1)[:, :-1] - found[dof :: dof + 1, None]).max(0)
        self.observed = effects >= _UNOBSERVED * effects.max()

    def of_trajectory(self, trajectory: Trajectory, joints: Floats) -> tuple[float, Floats]:
        """Score a trajectory at the times when it passes the (T, dof) points of its path."""
        clock = np.linspace(0, trajectory.duration, 4 * len(joints))
        dense = trajectory.sample(clock)
        along, shares, steps = shares_along(dense), shares_along(joints), np.diff(dense, axis=0)
        # Each cuts corners in its own way, so equal shares of their lengths are only a first guess.
        lengths = np.linalg.norm(steps, axis=1) + 1e-12
        for _ in range(2):
            inner, k = shares[1:-1], np.searchsorted(along[1:-1], shares[1:-1])
            misses = joints[1:-1] - trajectory.sample(np.interp(inner, along, clock))
            inner += (misses * steps[k]).sum(1) / (lengths[k] * lengths.sum())
        times = np.maximum.accumulate(np.interp(shares, along, clock))
        times[[0, -1]] = 0, trajectory.duration
        return float(self.scores(trajectory.sample(times)[None])[0]), times

    def _differences(
        self, terms: Sequence[tuple[float, Score]], joints: Floats, step: float
    ) -> tuple[Floats, Floats]:
        count, dof = self._weights.shape[1], joints.shape[2]
        gradients = np.zeros((len(joints), count, dof))
        if not terms:
            return np.zeros(len(joints)), gradients
        rows, columns = np.nonzero(np.ones((count - 2 * PINNED, 1), bool) & self.observed)
        nudges = np.zeros((len(rows) + 1, *joints.shape[1:]))
        nudges[np.arange(len(rows)), self._free, columns] = step * self._weights.T[rows + PINNED]
        found = np.array([self._total(terms, motion + nudges) for motion in joints])
        gradients[:, rows + PINNED, columns] = (found[:, :-1] - found[:, -1:]) / step
        return found[:, -1].copy(), gradients

    def _total(self, terms: Sequence[tuple[float, Score]], joints: Floats) -> Floats:
        found = np.zeros(len(joints))
        for first in range(0, len(joints), _BATCH):
            for weight, score in terms:
                self._clock.enter("scoring")
                found[first : first + _BATCH] += weight * evaluate_score(
                    score, Motions(self._cell, joints[first : first + _BATCH])
                )
        return found


def _line_samples(move: Trajectory) -> Floats:
    return move.sample(np.linspace(0, move.duration, _LINE_SAMPLES + 1))


def shares_along(points: Floats) -> Floats:
    """How far along the line through (N, dof) points each lies, from 0 to 1."""
    lengths = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    shares: Floats = lengths / max(lengths[-1], 1e-12)
    return shares
