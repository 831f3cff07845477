"""Selection: refine and certify the most promising leaves, which makes them candidates."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import DeadlineExceeded
from stride_ros.planning.costs.term import CostWeights
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.objectives.tree.candidates import Candidate, best_distinct, is_new, outline
from stride_ros.planning.objectives.tree.guidance import Guidance, random_bends
from stride_ros.planning.objectives.tree.leaves import Leaf, ranked
from stride_ros.planning.objectives.tree.scoring import Scorer
from stride_ros.planning.pipeline import Solution
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.result import Source
from stride_ros.trajectory.trajectory import Trajectory

_PASSES, _PULLS = 3, (1.0, 3.0)  # Each pass of refinement sets the spring twice, harder the second time.
_MAX_FAILURES = 4  # for each motion that is wanted
_REFINEMENT_LOSS = 0.02  # of what a leaf gained: if refinement loses more, another leaf may do better
_TIE_SHIFT = 0.003  # rad: what a shift this small does to the score is a tie
_CLEAR_WIN = 20  # ties, by which a higher score outweighs any ranking
_NARROW_WIN = 5  # ties
_TIMING_LOSS = 0.2  # of what a leaf gained: if timing loses more, the leaf lay beside a step in the score
_PROBE_SIZE, _PROBES = 0.015, 64  # rad: the size of the bends that probe which way leads away from it


class Selection:
    """Holds every candidate. The first is the plan that the search began from."""

    def __init__(
        self, problem: PlanningProblem, scorer: Scorer, guidance: Guidance, random: np.random.Generator
    ) -> None:
        self._problem, self._scorer, self._guidance, self._random = problem, scorer, guidance, random
        self._candidates: list[Candidate] = []
        self._tried: dict[Leaf, Candidate | None] = {}
        self._tie = 0.0

    def keep(self, whole: Trajectory, source: Source, goal: GoalState, path: Floats) -> Candidate:
        """Score a certified trajectory, and add it to the candidates."""
        scored = self._scorer.of_trajectory(whole, self._points(path, goal))
        self._candidates.append(Candidate(whole, source, goal, *scored))
        return self._candidates[-1]

    def certify_early(self, leaves: Sequence[Leaf]) -> None:
        """Certify the best collision-free leaf unrefined, in case the deadline comes before `gather`."""
        leaf = next(leaf for leaf in ranked(leaves) if leaf.clear)
        if leaf is not leaves[0] and leaf.score > max(candidate.score for candidate in self._candidates):
            self._unrefined(leaf)

    def gather(self, leaves: Sequence[Leaf], count: int) -> None:
        """Refine and certify leaves, the most promising first, until `count` distinct ones have passed."""
        taken, patience = list[Candidate](), _MAX_FAILURES * count
        early = self._candidates[1:]
        for leaf in ranked(leaves):
            if len(taken) == count or patience <= -_MAX_FAILURES * count:
                break
            if (patience <= 0 and not leaf.clear) or not is_new(
                outline(self._points(leaf.path, leaf.goal)), taken
            ):
                continue
            candidate = self._refined(leaf)
            if (
                candidate
                and leaf.clear
                and (self._loses(candidate, leaf, _TIMING_LOSS) or not is_new(candidate.outline, taken))
            ):
                candidate = self._unrefined(leaf)
            if (
                candidate
                and is_new(candidate.outline, taken)
                and (leaf.clear or not self._loses(candidate, leaf, _REFINEMENT_LOSS))
            ):
                taken.append(candidate)
            else:
                patience -= 1
        # Beside a large penalty, small differences in score hardly count in the ranking.
        top = max((leaf for leaf in leaves if leaf.clear), key=lambda leaf: leaf.score)
        if top.score > self._measure_tie() + _CLEAR_WIN * self._tie:
            self._unrefined(top)
            self._measure_tie()
        if taken:  # Drop early, unrefined candidates that score only just higher but take longer.
            score, seconds = max((candidate.score, candidate.trajectory.duration) for candidate in taken)
            for candidate in set(early).difference(taken):
                if (
                    0 < candidate.score - score < _NARROW_WIN * self._tie
                    and candidate.trajectory.duration > seconds
                ):
                    self._candidates.remove(candidate)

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
            score, times = self._scorer.of_trajectory(motion, candidate.trajectory.sample(candidate.times))
            if score >= candidate.score - _CLEAR_WIN * self._tie:
                return replace(candidate, trajectory=motion, score=score, times=times)
        return candidate

    def _measure_tie(self) -> float:
        """Return the highest score, and set `_tie` to how much tiny shifts of its motion change it.

        Of two opposite shifts the smaller change counts, so that a discontinuity in the score does not.
        """
        best = max(self._candidates, key=lambda candidate: candidate.score)
        points = best.trajectory.sample(best.times)
        shifts = _TIE_SHIFT * self._random.standard_normal((8, 1, points.shape[1]))
        changes = abs(self._scorer.scores(points + np.concatenate([shifts, -shifts])) - best.score)
        self._tie = float(np.median(changes.reshape(2, -1).min(0)))
        return best.score

    def _loses(self, candidate: Candidate, leaf: Leaf, share: float) -> bool:
        """Whether a candidate has lost over this fraction of its leaf's gain on the first plan."""
        return candidate.score < leaf.score - share * abs(leaf.score - self._candidates[0].score)

    def _refined(self, leaf: Leaf) -> Candidate | None:
        path, tails = leaf.path.copy(), self._scorer.tails([leaf.goal])

        def improve(path: Floats, weights: CostWeights, samples: int, steps: int) -> float:
            for pull in _PULLS:
                sphere_gaps = self._guidance.descend(path[None], tails, weights, steps // 2, samples, pull)[1]
            return float(sphere_gaps[0])

        return self._joined(self._problem.refiner(leaf.goal).refine(path, _PASSES, improve), leaf, path)

    def _unrefined(self, leaf: Leaf) -> Candidate | None:
        """Certify a leaf without optimising it further.

        Timing cuts corners by a millimetre or two. If that takes the motion over a step in the score, the
        path is shifted toward the nearby paths that score best, and certified again.
        """
        if leaf not in self._tried:
            candidate = self._certified(leaf.path, leaf)
            if candidate and self._loses(candidate, leaf, _TIMING_LOSS):
                paths = leaf.path + _PROBE_SIZE * random_bends(self._random, _PROBES, *leaf.path.shape)
                scores = self._scorer.scores(
                    self._scorer.joints(paths, self._scorer.tails([leaf.goal] * _PROBES))
                )
                shift = (paths - leaf.path)[scores.argsort()[-_PROBES // 4 :]].mean(0)
                candidate = self._certified(self._guidance.bounded(leaf.path + shift), leaf) or candidate
            self._tried[leaf] = candidate
        return self._tried[leaf]

    def _certified(self, path: Floats, leaf: Leaf) -> Candidate | None:
        return self._joined(self._problem.refiner(leaf.goal).certified(path), leaf, path)

    def _joined(self, free: Trajectory | None, leaf: Leaf, path: Floats) -> Candidate | None:
        whole = free and self._problem.with_end_moves(free, leaf.goal)
        return self.keep(whole, leaf.source, leaf.goal, path) if whole else None

    def _points(self, path: Floats, goal: GoalState) -> Floats:
        points: Floats = self._scorer.joints(path[None], self._scorer.tails([goal]))[0]
        return points
