"""Evaluate the objective on paths. Nothing else calls it, and the clock is checked before every call."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.clock import Clock
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.objective import MAX_STOPS, Objective, Term
from stride_ros.planning.objectives.point_targets import misses
from stride_ros.planning.objectives.scores import Score, evaluate_score, guarded
from stride_ros.planning.objectives.tree.bends import random_bends, redirected
from stride_ros.planning.objectives.tree.candidates import passings
from stride_ros.planning.objectives.tree.point_descent import PointPull
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.simd.jit import kernel
from stride_ros.trajectory.splines import PINNED, even_weights
from stride_ros.trajectory.trajectory import Trajectory

SAMPLES_PER_CONTROL_POINT, _POINTS_A_STOP = 4, 4
_LINE_SAMPLES = 8
_BATCH = 64  # motions a call: they stay in the cache, and a slow objective cannot run far past the deadline
_NUDGE, _COARSE_STEP = 1e-3, 0.2  # rad
_UNOBSERVED = 1e-3  # of the effect of the joint that matters most


class Scorer:
    """Scores (B, count, dof) paths together with the retreat before them and their `tails` after them.

    Attributes:
        steers: Whether any term has a say in the path, rather than only in its goal.
        only_places: Whether nothing counts but where the tool ends.
        ceiling: The highest that `smooth` can be, or infinity if that is not known.
        perfect: Likewise for the true score.
        stops: How many places the objective may send the tool to.
        count: The control points that a path needs for those. Paths may have more.
        observed: The joints that the objective depends on. The others are free to explore with.
    """

    def __init__(
        self,
        objective: Objective,
        cell: Workcell,
        retreat: Trajectory | None,
        goals: Sequence[GoalState],
        clock: Clock,
    ) -> None:
        lead = _line_samples(retreat)[:-1] if retreat else np.empty((0, len(cell.start.q)))
        self._tail_length = _LINE_SAMPLES * any(goal.approach for goal in goals)
        self._tails, self._shifts = dict[GoalState, Floats](), dict[tuple[int, bool], Floats]()
        self._terms, self._cell, self._lead, self._clock = objective.terms, cell, lead, clock
        self._steering = [term for term in self._terms if term.stops and term.weight]
        self._blind = [(term.weight, term.smooth) for term in self._steering if not term.slope]
        self.stops = min(sum(term.stops for term in self._terms), MAX_STOPS)
        self.count = CONTROL_POINTS + _POINTS_A_STOP * max(self.stops - 1, 0)
        self._samples = SAMPLES_PER_CONTROL_POINT * self.count
        self._free = slice(len(lead), len(lead) + self._samples)
        self._active = ~cell.space.arm.joints["idle"]
        self.only_places = all(term.reward for term in self._terms)
        self.steers, self.observed = bool(self._steering), self._active
        self.ceiling, self.perfect = _ceiling(self._steering), _ceiling(self._terms)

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
        free: Floats = even_weights(paths.shape[1], self._samples) @ paths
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

    def of_ends(self, path: Floats, ends: Floats) -> Floats:
        """The smooth scores, by all the terms, of a path that is bent to each of (N, dof) other ends."""
        if self.only_places:
            return self.smooth(ends[:, None], with_ends=True)
        return self.smooth(self.joints(redirected(path, ends), self.resting(ends)), with_ends=True)

    def smooth_paths(self, paths: Floats, tails: Floats) -> Floats:
        """`smooth` of many paths, whose motions are never all in memory together."""
        batches = (slice(first, first + _BATCH) for first in range(0, len(paths), _BATCH))
        return np.concatenate([self.smooth(self.joints(paths[own], tails[own])) for own in batches])

    def rewards(self, q: Floats, shifts: Floats) -> Floats:
        """The terms' `reward` for (N, 3) shifts of the tool from where it is at `q`."""
        found = np.zeros(len(shifts))
        for term in self._terms:
            if term.reward:
                self._clock.enter("scoring")
                found += term.weight * guarded(term.reward, self._cell.link_pose("", q)[:3, 3] + shifts)
        return found

    def slopes(self, paths: Floats, tails: Floats, coarse: bool = False) -> tuple[Floats, Floats]:
        """`smooth`, and its (B, count, dof) gradient by the control points.

        Finite differences that are `coarse` see across the steps of a score that jumps.
        """
        joints, weights = self.joints(paths, tails), _free_weights(paths.shape[1], self._samples)
        found: Floats = np.zeros(len(paths))
        gradients, free = np.zeros(paths.shape), slice(PINNED, -PINNED)
        if self._blind:
            step = _COARSE_STEP if coarse else _NUDGE
            found, changes = self._differences(self._blind, joints, step * weights[free], coarse)
            gradients[:, free] = changes / step
        for term in self._steering:
            if term.slope:
                self._clock.enter("scoring")
                value, by_joints = guarded(term.slope, Motions(self._cell, joints.copy()))
                found += term.weight * value
                gradients += term.weight * (weights @ by_joints[:, self._free])
        return found, gradients * self._active if self._cell.tools else gradients

    def visits(self, motion: Floats) -> tuple[Floats, Floats]:
        """The known points that a (T, dof) motion is due at, in order, after its configurations by then."""
        one = Motions(self._cell, np.array([motion]))
        known = [term.targets(one) for term in self._steering if term.targets and term.weight > 0]
        pairs = (zip(misses(each, one.joints, False)[2][0], each.points, strict=True) for each in known)
        due = sorted(chain(*pairs), key=lambda pair: pair[0])
        return motion[[sample for sample, _ in due]], np.array([point for _, point in due]).reshape(-1, 3)

    def point_pull(self, paths: Floats, tails: Floats) -> PointPull | None:
        """What guides the paths, if that is only one term's known points."""
        if len(self._steering) != 1 or not (term := self._steering[0]).targets or term.weight < 0:
            return None
        motions, weights = self.joints(paths, tails), even_weights(paths.shape[1], self._samples)
        return PointPull(
            term.targets(Motions(self._cell, motions)), term.weight, motions, self._free.start, weights
        )

    def waypoints(self, path: Floats, tail: Floats) -> Floats:
        """The configurations along a path, in order and up to `stops` of them, that its score hinges on."""
        motion = self.joints(path[None], tail[None])
        nudged = motion.repeat(self._samples + 1, 0)
        nudged[1:, self._free] += _NUDGE * np.eye(self._samples)[..., None] * _askew(path.shape[1])
        found = self.smooth(nudged)
        effects = abs(found[1:] - found[0])
        peaks = 1 + np.flatnonzero((effects[1:-1] > effects[:-2]) & (effects[1:-1] >= effects[2:]))
        chosen: Floats = motion[0, self._free][np.sort(peaks[(-effects[peaks]).argsort()[: self.stops]])]
        return chosen

    def decompose(self, paths: Floats, tail: Floats, random: np.random.Generator) -> None:
        """Set `observed` by bending paths in one joint at a time. A flat score observes every joint."""
        dof = paths.shape[2]
        bent = (
            paths[:, None]
            + _COARSE_STEP * random_bends(random, *paths.shape)[:, None] * np.eye(dof + 1, dof)[:, None]
        )
        bent = bent.reshape(-1, *paths.shape[1:])
        found = self.smooth_paths(bent, tail[None].repeat(len(bent), 0))
        effects = abs(found.reshape(-1, dof + 1)[:, :-1] - found[dof :: dof + 1, None]).max(0)
        self.observed = self._active & (effects >= _UNOBSERVED * effects[self._active].max(initial=0))

    def of_trajectory(self, trajectory: Trajectory, joints: Floats) -> tuple[float, Floats, Floats]:
        """A trajectory's score, when it passes the (T, dof) points of its path, and where it is then."""
        times, points = passings(trajectory, joints)
        return float(self.scores(points[None])[0]), times, points

    def _differences(
        self, terms: Sequence[tuple[float, Score]], joints: Floats, bumps: Floats, coarse: bool
    ) -> tuple[Floats, Floats]:
        """The motions' scores, and the (B, bumps, dof) change that each bump of each joint makes to them.

        Most scores hinge on a short stretch, so one motion for each bump first shows which bumps matter.
        """
        number, _, dof = joints.shape
        if (key := (len(bumps), coarse)) not in self._shifts:
            self._shifts[key] = np.zeros((len(bumps) + 1, *joints.shape[1:]))
            self._shifts[key][1:, self._free] = bumps[..., None] * _askew(dof)
        probes = joints[:, None] + self._shifts[key]
        found = self._total(terms, probes.reshape(-1, *joints.shape[1:])).reshape(number, -1)
        matters = (found[:, 1:] != found[:, :1]) | coarse
        motions, rows, columns = np.array((matters[..., None] & self.observed).nonzero())
        changes = np.zeros((number, len(bumps), dof))
        for first in range(0, len(motions), _BATCH):
            own, row, column = (each[first : first + _BATCH] for each in (motions, rows, columns))
            nudged = _nudged(joints, own, row, column, bumps, self._free.start)
            changes[own, row, column] = self._total(terms, nudged) - found[own, 0]
        return found[:, 0].copy(), changes

    def _total(self, terms: Sequence[tuple[float, Score]], joints: Floats) -> Floats:
        found = np.zeros(len(joints))
        for first in range(0, len(joints), _BATCH):
            for weight, score in terms:
                self._clock.enter("scoring")
                found[first : first + _BATCH] += weight * evaluate_score(
                    score, Motions(self._cell, joints[first : first + _BATCH])
                )
        return found


@cache
def _free_weights(count: int, samples: int) -> Floats:
    """(count, samples): how far each control point moves each sample. The pinned ones have zeros."""
    return np.pad(even_weights(count, samples).T[PINNED:-PINNED].copy(), ((PINNED, PINNED), (0, 0)))


def _ceiling(terms: Sequence[Term]) -> float:
    return sum(t.weight * t.ceiling if t.weight > 0 else np.inf for t in terms if t.weight)


@cache
def _askew(dof: int) -> Floats:
    """A direction in which all joints move, and no few of them cancel."""
    return np.cos(np.arange(dof))


@kernel
def _nudged(joints: Floats, motions: Ints, rows: Ints, columns: Ints, bumps: Floats, first: int) -> Floats:
    """Copies of some motions, each with a row of `bumps` added to one joint from the sample `first` on."""
    flat, dof = joints.reshape(len(joints), -1), joints.shape[2]
    nudged = np.empty((len(motions), flat.shape[1]))
    for n in range(len(motions)):
        source, target = flat[motions[n]], nudged[n]
        for i in range(len(target)):
            target[i] = source[i]
        for t in range(bumps.shape[1]):
            target[(first + t) * dof + columns[n]] += bumps[rows[n], t]
    return nudged.reshape(len(motions), -1, dof)


def _line_samples(move: Trajectory) -> Floats:
    return move.sample(np.linspace(0, move.duration, _LINE_SAMPLES + 1))
