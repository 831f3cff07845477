"""From leaves to certified motions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.planning.attempts import Attempts
from stride_ros.planning.costs import Weights
from stride_ros.planning.ends import End
from stride_ros.planning.result import Source
from stride_ros.planning.tree.guidance import Guidance, random_bends
from stride_ros.planning.tree.leaves import Leaf, by_promise
from stride_ros.planning.tree.scoring import Scorer
from stride_ros.planning.tree.selection import Fruit, best_distinct, is_new, outline
from stride_ros.trajectory.trajectory import Trajectory

_PASSES, _PULLS = 3, (1.0, 3.0)  # Each pass of refinement sets the spring twice, harder the second time.
_MOST_FAILURES = 4  # for each motion that is wanted
_SPOILT = 0.02  # of what a leaf gained: if refinement loses more, another leaf may do better
_TREMBLE = 0.003  # rad: what a shift this small does to the score is a tie
_CLEAR_WIN = 20  # ties, by which a higher score outweighs any promise
_HAIR = 5  # ties
_FALLEN = 0.2  # of what a leaf gained: if timing loses more, the leaf lay on a cliff's edge
_INLAND, _PROBES = 0.015, 64  # rad: the size of the bends that find the way back from that edge


class Harvest:
    """Holds every motion that has been certified and scored."""

    def __init__(
        self, attempts: Attempts, scorer: Scorer, guidance: Guidance, random: np.random.Generator
    ) -> None:
        self._attempts, self._scorer, self._guidance, self._random = attempts, scorer, guidance, random
        self._fruits: list[Fruit] = []
        self._tried: dict[Leaf, Fruit | None] = {}
        self._tie = 0.0

    def keep(self, whole: Trajectory, source: Source, end: End, path: Floats) -> Fruit:
        scored = self._scorer.of_trajectory(whole, self._points(path, end))
        self._fruits.append(Fruit(whole, source, end, *scored))
        return self._fruits[-1]

    def pick_early(self, leaves: Sequence[Leaf]) -> None:
        """Certify the best clear leaf as it stands, in case the deadline comes before `gather`."""
        leaf = next(leaf for leaf in by_promise(leaves) if leaf.clear)
        if leaf is not leaves[0] and leaf.score > max(fruit.score for fruit in self._fruits):
            self._as_it_stands(leaf)

    def gather(self, leaves: Sequence[Leaf], count: int) -> None:
        """Refine and certify leaves, the most promising first, until `count` distinct ones are through."""
        taken, patience = list[Fruit](), _MOST_FAILURES * count
        early = self._fruits[1:]
        for leaf in by_promise(leaves):
            if len(taken) == count or patience <= -_MOST_FAILURES * count:
                break
            if (patience <= 0 and not leaf.clear) or not is_new(
                outline(self._points(leaf.path, leaf.end)), taken
            ):
                continue
            fruit = self._refined(leaf)
            if (
                fruit
                and leaf.clear
                and (self._loses(fruit, leaf, _FALLEN) or not is_new(fruit.outline, taken))
            ):
                fruit = self._as_it_stands(leaf)
            if (
                fruit
                and is_new(fruit.outline, taken)
                and (leaf.clear or not self._loses(fruit, leaf, _SPOILT))
            ):
                taken.append(fruit)
            else:
                patience -= 1
        # Beside a large penalty, the fine part of a score hardly counts toward a leaf's promise.
        top = max((leaf for leaf in leaves if leaf.clear), key=lambda leaf: leaf.score)
        if top.score > self._measure_tie() + _CLEAR_WIN * self._tie:
            self._as_it_stands(top)
            self._measure_tie()
        if taken:  # An early pick is unrefined, and may take half as long again to win by a hair.
            score, seconds = max((fruit.score, fruit.trajectory.duration) for fruit in taken)
            for fruit in set(early).difference(taken):
                if 0 < fruit.score - score < _HAIR * self._tie and fruit.trajectory.duration > seconds:
                    self._fruits.remove(fruit)

    def best(self, count: int) -> list[Fruit]:
        return best_distinct(self._fruits, self._tie, count)

    def _measure_tie(self) -> float:
        """At the highest score, which it returns. Of two opposite shifts, only one falls off a cliff."""
        best = max(self._fruits, key=lambda fruit: fruit.score)
        points = best.trajectory.sample(best.times)
        shifts = _TREMBLE * self._random.standard_normal((8, 1, points.shape[1]))
        changes = abs(self._scorer.scores(points + np.concatenate([shifts, -shifts])) - best.score)
        self._tie = float(np.median(changes.reshape(2, -1).min(0)))
        return best.score

    def _loses(self, fruit: Fruit, leaf: Leaf, share: float) -> bool:
        return fruit.score < leaf.score - share * abs(leaf.score - self._fruits[0].score)

    def _refined(self, leaf: Leaf) -> Fruit | None:
        path, tails = leaf.path.copy(), self._scorer.tails([leaf.end])

        def improve(path: Floats, weights: Weights, samples: int, steps: int) -> float:
            for pull in _PULLS:
                rooms = self._guidance.descend(path[None], tails, weights, steps // 2, samples, pull)[1]
            return float(rooms[0])

        return self._joined(self._attempts.refiner(leaf.end).finish(path, _PASSES, improve), leaf, path)

    def _as_it_stands(self, leaf: Leaf) -> Fruit | None:
        """Timing cuts corners by a millimetre or two, so a leaf that loses by that is moved inland."""
        if leaf not in self._tried:
            fruit = self._certified(leaf.path, leaf)
            if fruit and self._loses(fruit, leaf, _FALLEN):
                paths = leaf.path + _INLAND * random_bends(self._random, _PROBES, *leaf.path.shape)
                scores = self._scorer.scores(
                    self._scorer.joints(paths, self._scorer.tails([leaf.end] * _PROBES))
                )
                shift = (paths - leaf.path)[scores.argsort()[-_PROBES // 4 :]].mean(0)
                fruit = self._certified(self._guidance.bounded(leaf.path + shift), leaf) or fruit
            self._tried[leaf] = fruit
        return self._tried[leaf]

    def _certified(self, path: Floats, leaf: Leaf) -> Fruit | None:
        return self._joined(self._attempts.refiner(leaf.end).certified(path), leaf, path)

    def _joined(self, free: Trajectory | None, leaf: Leaf, path: Floats) -> Fruit | None:
        whole = free and self._attempts.with_lines(free, leaf.end)
        return self.keep(whole, leaf.source, leaf.end, path) if whole else None

    def _points(self, path: Floats, end: End) -> Floats:
        points: Floats = self._scorer.joints(path[None], self._scorer.tails([end]))[0]
        return points
