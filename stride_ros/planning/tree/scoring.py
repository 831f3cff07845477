"""Show paths to the objective. Nothing else calls it, and the clock is read before every call."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.clock import Clock
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.objective import Objective, Score, called, rated
from stride_ros.trajectory.splines import PINNED, even_weights
from stride_ros.trajectory.trajectory import Trajectory

SAMPLES_PER_CONTROL_POINT = 4
LINE_SAMPLES = 8
_BATCH = 256  # motions a call, so that a slow objective cannot run far past the deadline
_NUDGE = 1e-3  # rad
_UNSEEN = 1e-3  # of the effect of the joint that matters most


class Scorer:
    """Scores (B, count, dof) paths, after the `lead` (L, dof) of a retreat and before their (B, L, dof) `tails`."""

    def __init__(self, objective: Objective, cell: Workcell, count: int, lead: Floats, clock: Clock) -> None:
        self._terms, self._cell, self._lead, self._clock = objective.terms, cell, lead, clock
        self._weights = even_weights(count, SAMPLES_PER_CONTROL_POINT * count)
        self._free = slice(len(lead), len(lead) + len(self._weights))
        self.ceiling = sum(t.weight * t.ceiling if t.weight > 0 else np.inf for t in self._terms if t.weight)
        self.observed = np.ones(len(cell.start.q), bool)
        """The joints that the objective depends on. The others are free to explore with."""

    def joints(self, paths: Floats, tails: Floats) -> Floats:
        free: Floats = self._weights @ paths
        if not (len(self._lead) or tails.shape[1]):
            return free
        return np.concatenate([np.broadcast_to(self._lead, (len(paths), *self._lead.shape)), free, tails], 1)

    def scores(self, joints: Floats) -> Floats:
        return self._total([(term.weight, term.score) for term in self._terms], joints)

    def smooth(self, joints: Floats) -> Floats:
        return self._total([(term.weight, term.smooth) for term in self._terms], joints)

    def slopes(self, joints: Floats) -> tuple[Floats, Floats]:
        """`smooth`, and its (B, count, dof) gradient by the control points."""
        blind = [(term.weight, term.smooth) for term in self._terms if not term.slope]
        found, gradients = self._differences(blind, joints)
        for term in self._terms:
            if term.slope:
                self._clock.enter("scoring")
                value, by_joints = called(term.slope, Motions(self._cell, joints))
                found += term.weight * value
                gradients[:, PINNED:-PINNED] += term.weight * (
                    self._weights.T[PINNED:-PINNED] @ by_joints[:, self._free]
                )
        return found, gradients

    def decompose(self, paths: Floats, tails: Floats, bends: Floats) -> None:
        """Find the observed joints by bending paths in one joint at a time. A flat score observes them all."""
        dof = paths.shape[2]
        bent = paths[:, None] + bends[:, None] * np.eye(dof + 1, dof)[:, None]
        found = self.smooth(self.joints(bent.reshape(-1, *paths.shape[1:]), tails.repeat(dof + 1, 0)))
        effects = abs(found.reshape(-1, dof + 1)[:, :-1] - found[dof :: dof + 1, None]).max(0)
        self.observed = effects >= _UNSEEN * effects.max()

    def of_trajectory(self, trajectory: Trajectory, joints: Floats) -> tuple[float, Floats]:
        """The score of a trajectory at the times when it is as far along as the (T, dof) points of its path."""
        clock = np.linspace(0, trajectory.duration, 4 * len(joints))
        times = np.interp(shares_along(joints), shares_along(trajectory.sample(clock)), clock)
        times[0] = 0
        return float(self.scores(trajectory.sample(times)[None])[0]), times

    def _differences(self, terms: Sequence[tuple[float, Score]], joints: Floats) -> tuple[Floats, Floats]:
        count, dof = self._weights.shape[1], joints.shape[2]
        gradients = np.zeros((len(joints), count, dof))
        if not terms:
            return np.zeros(len(joints)), gradients
        rows, columns = np.nonzero(np.ones((count - 2 * PINNED, 1), bool) & self.observed)
        nudges = np.zeros((len(rows) + 1, *joints.shape[1:]))
        nudges[np.arange(len(rows)), self._free, columns] = _NUDGE * self._weights.T[rows + PINNED]
        nudged = (joints[:, None] + nudges).reshape(-1, *joints.shape[1:])
        found = self._total(terms, nudged).reshape(len(joints), -1)
        gradients[:, rows + PINNED, columns] = (found[:, :-1] - found[:, -1:]) / _NUDGE
        return found[:, -1].copy(), gradients

    def _total(self, terms: Sequence[tuple[float, Score]], joints: Floats) -> Floats:
        found = np.zeros(len(joints))
        for first in range(0, len(joints), _BATCH):
            for weight, score in terms:
                self._clock.enter("scoring")
                found[first : first + _BATCH] += weight * rated(
                    score, Motions(self._cell, joints[first : first + _BATCH])
                )
        return found


def shares_along(points: Floats) -> Floats:
    """How far along the line through (N, dof) points each lies, from 0 to 1."""
    lengths = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    shares: Floats = lengths / max(lengths[-1], 1e-12)
    return shares
