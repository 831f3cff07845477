"""Selection: refine and certify the most promising leaves, which makes them candidates."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import median

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import DeadlineExceeded
from stride_ros.planning.costs.term import CostWeights
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.objectives.tree.bends import random_bends
from stride_ros.planning.objectives.tree.candidates import Candidate, best_distinct, is_new, outline
from stride_ros.planning.objectives.tree.guidance import PULLS, Guidance
from stride_ros.planning.objectives.tree.leaves import Leaf, ranked
from stride_ros.planning.objectives.tree.scoring import Scorer
from stride_ros.planning.pipeline import Solution
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.result import Source
from stride_ros.trajectory.certify import is_certified
from stride_ros.trajectory.timing import STRIDE
from stride_ros.trajectory.trajectory import Trajectory

_MAX_FAILURES = 4  # for each motion that is wanted
_TIE_SHIFT = 0.003  # rad: what a shift this small does to the score is a tie
_CLEAR_WIN = 7  # ties, by which a higher score is worth any time
_FINE_STRIDE = STRIDE / 4
_PROBE_SIZE, _PROBES = 0.015, 64  # rad: the bends that probe which way leads away from a step in the score


class Selection:
    """Holds every candidate. The first is the plan that the search began from."""

    def __init__(self, problem: PlanningProblem, scorer: Scorer, guidance: Guidance) -> None:
        self._problem, self._scorer, self._guidance, self._random = problem, scorer, guidance, problem.random
        self._candidates: list[Candidate] = []
        self._tried: dict[Leaf, Candidate | None] = {}
        self._tie = 0.0
        self._measured: Candidate | None = None

    def keep(self, whole: Trajectory, source: Source, goal: GoalState, path: Floats) -> Candidate:
        """Score a certified trajectory, and add it to the candidates."""
        scored = self._scorer.of_trajectory(whole, self._points(path, goal))
        self._candidates.append(Candidate(whole, source, goal, *scored))
        return self._candidates[-1]

    def offer(self, free: Trajectory, source: Source, goal: GoalState, path: Floats) -> None:
        """Keep a free motion along a path, if it is certified as a whole."""
        whole = self._problem.with_end_moves(free, goal)
        if whole and is_certified(self._problem.requested_cell, whole, self._problem.clearance):
            self.keep(whole, source, goal, path)

    @property
    def highest(self) -> Candidate:
        return max(self._candidates, key=lambda candidate: candidate.score)

    @property
    def margin(self) -> float:
        """By how much a score must exceed another to be clearly higher."""
        return _CLEAR_WIN * self._tie

    @property
    def is_met(self) -> bool:
        """Whether some candidate meets the objective."""
        return self._scorer.perfect < np.inf and not self.is_beaten_by(self._scorer.perfect)

    def is_beaten_by(self, score: float) -> bool:
        """Whether a score is clearly higher than that of every candidate."""
        return score > self._measure_tie() + self.margin

    def improve(self, leaves: Sequence[Leaf]) -> None:
        """Certify the most promising collision-free leaf, if it is the first or a clear gain."""
        leaf = next(leaf for leaf in ranked(leaves) if leaf.clear)
        if not self._tried or self.is_beaten_by(leaf.score):
            self.refined(leaf)

    def gather(self, leaves: Sequence[Leaf], count: int) -> None:
        """Refine and certify leaves, the most promising first, until `count` distinct ones have passed."""
        taken, patience = list[Candidate](), _MAX_FAILURES * count
        for leaf in ranked(leaves):
            # The final choice is among all candidates, and a quick one may lie close to two that were taken.
            enough = min(len(taken), len(best_distinct(self._candidates[1:], self._tie, count))) == count
            if enough or patience <= -_MAX_FAILURES * count or (count == 1 and self._tried and self.is_met):
                break
            if patience <= 0 and not leaf.clear:  # After many failures, only safer bets are tried.
                continue
            if taken and not is_new(outline(self._points(leaf.path, leaf.goal)), taken):
                continue
            candidate = self.refined(leaf)
            if candidate and leaf.clear and not is_new(candidate.outline, taken):
                candidate = self._unrefined(leaf)
            is_kept = candidate and (leaf.clear or candidate.score >= leaf.score - self.margin)
            if candidate and is_kept and is_new(candidate.outline, taken):
                taken.append(candidate)
            else:
                patience -= 1
        self.improve(leaves)
        # Beside a large penalty, small differences in score hardly count in the ranking.
        top = max((leaf for leaf in leaves if leaf.clear), key=lambda leaf: leaf.score)
        if self.is_beaten_by(top.score):
            self._unrefined(top)
            self._measure_tie()

    def best(self, count: int) -> list[Candidate]:
        """Up to `count` distinct candidates, the best first."""
        chosen = best_distinct(self._candidates, self._tie, count)
        if not any(self._solution(candidate).has_end_moves for candidate in chosen):
            return chosen
        return best_distinct([self._flowing(candidate) for candidate in chosen], self._tie, count)

    def _solution(self, candidate: Candidate) -> Solution:
        return Solution(self._problem, candidate.trajectory, candidate.source, candidate.goal)

    def _flowing(self, candidate: Candidate) -> Candidate:
        """The candidate on the same path without stops at its end moves, unless that costs it its score."""
        from stride_ros.planning.blending.end_moves import flowing, legs_of

        cell, solution = self._problem.requested_cell, self._solution(candidate)
        with suppress(DeadlineExceeded):
            motion = flowing(cell, solution, legs_of(cell, solution, tight=True))
            score, times, points = self._scorer.of_trajectory(motion, candidate.points)
            if score >= candidate.score - self.margin:
                return replace(candidate, trajectory=motion, score=score, times=times, points=points)
        return candidate

    def _measure_tie(self) -> float:
        """Return the highest score, and set `_tie` to how much tiny shifts of its motion change it.

        Of two opposite shifts the smaller change counts, so that a discontinuity in the score does not.
        """
        best = self.highest
        if best is self._measured:
            return best.score
        shifts = _TIE_SHIFT * self._random.standard_normal((16, 1, best.points.shape[1]))
        changes = abs(self._scorer.scores(best.points + np.concatenate([shifts, -shifts])) - best.score)
        self._tie, self._measured = median(changes.reshape(2, -1).min(0).tolist()), best
        return best.score

    def refined(self, leaf: Leaf) -> Candidate | None:
        """Optimise a leaf to the end and certify it, once."""
        if leaf in self._tried:
            return self._tried[leaf]
        path, tails = leaf.path.copy(), self._scorer.tails([leaf.goal])

        def improve(path: Floats, weights: CostWeights, samples: int, steps: int) -> float:
            for pull in PULLS:
                sphere_gaps = self._guidance.descend(path[None], tails, weights, steps // 2, samples, pull)[1]
            return float(sphere_gaps[0])

        candidate = self._candidate(
            self._problem.refiner(leaf.goal).refine(path, improve=improve), leaf, path
        )
        if leaf.clear and (not candidate or self.is_beaten_by(leaf.score)):
            candidate = self._unrefined(leaf) or candidate
        self._tried[leaf] = candidate
        return candidate

    def _unrefined(self, leaf: Leaf) -> Candidate | None:
        """Certify a leaf without optimising it further.

        If it lies so near a step in the score that timing takes it over, it is shifted toward the nearby
        paths that score best, and certified again.
        """
        refiner = self._problem.refiner(leaf.goal)
        candidate = self._candidate(refiner.certified(leaf.path), leaf, leaf.path)
        if not (candidate and self.is_beaten_by(leaf.score)):
            return candidate
        paths = leaf.path + _PROBE_SIZE * random_bends(self._random, _PROBES, *leaf.path.shape)
        scores = self._scorer.scores(self._scorer.joints(paths, self._scorer.tails([leaf.goal] * _PROBES)))
        path = self._guidance.bounded(
            leaf.path + (paths - leaf.path)[scores.argsort()[-_PROBES // 4 :]].mean(0)
        )
        return self._candidate(refiner.certified(path), leaf, path) or candidate

    def _candidate(self, free: Trajectory | None, leaf: Leaf, path: Floats) -> Candidate | None:
        """Keep a path's trajectory. If timing cut a corner that the score needs, time it finely too."""
        if not (whole := free and self._problem.with_end_moves(free, leaf.goal)):
            return None
        candidate = self.keep(whole, leaf.source, leaf.goal, path)
        uncut = self._scorer.scores(self._points(path, leaf.goal)[None])[0]
        if uncut > self._measure_tie() + self.margin / 2:
            free = self._problem.refiner(leaf.goal).certified(path, _FINE_STRIDE)
            if whole := free and self._problem.with_end_moves(free, leaf.goal):
                return self.keep(whole, leaf.source, leaf.goal, path)
        return candidate

    def _points(self, path: Floats, goal: GoalState) -> Floats:
        points: Floats = self._scorer.joints(path[None], self._scorer.tails([goal]))[0]
        return points
