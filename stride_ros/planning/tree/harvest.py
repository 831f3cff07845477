"""From leaves to certified motions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.planning.attempts import Attempts
from stride_ros.planning.costs import Weights
from stride_ros.planning.ends import End
from stride_ros.planning.result import Source
from stride_ros.planning.tree.guidance import Guidance
from stride_ros.planning.tree.leaves import Leaf, by_promise
from stride_ros.planning.tree.scoring import Scorer
from stride_ros.planning.tree.selection import Fruit, best_distinct, is_new, outline
from stride_ros.trajectory.trajectory import Trajectory

_PASSES, _PULLS = 3, (1.0, 3.0)  # Each pass of refinement sets the spring twice, harder the second time.
_MOST_FAILURES = 4  # for each motion that is wanted
_SPOILT = 0.02  # of what a leaf gained: if refinement loses more, another leaf may do better
_TREMBLE = 0.003  # rad: what a shift this small does to the score is a tie


class Harvest:
    """Holds every motion that has been certified and scored."""

    def __init__(self, attempts: Attempts, scorer: Scorer, guidance: Guidance) -> None:
        self._attempts, self._scorer, self._guidance = attempts, scorer, guidance
        self._fruits: list[Fruit] = []
        self._tried: set[Leaf] = set()
        self._tie = 0.0

    def keep(self, whole: Trajectory, source: Source, end: End, path: Floats) -> Fruit:
        scored = self._scorer.of_trajectory(whole, self._points(path, end))
        self._fruits.append(Fruit(whole, source, end, *scored))
        return self._fruits[-1]

    def pick_early(self, leaves: Sequence[Leaf]) -> None:
        """Certify the best clear leaf as it stands, in case the deadline comes before `gather`."""
        leaf = next(leaf for leaf in by_promise(leaves) if leaf.clear)
        if leaf not in self._tried and leaf.score > max(fruit.score for fruit in self._fruits):
            self._tried.add(leaf)
            self._as_it_stands(leaf)

    def gather(self, leaves: Sequence[Leaf], count: int, random: np.random.Generator) -> None:
        """Refine and certify leaves, the most promising first, until `count` distinct ones are through."""
        taken, patience = list[Fruit](), _MOST_FAILURES * count
        for leaf in by_promise(leaves):
            if len(taken) == count or patience <= -_MOST_FAILURES * count:
                break
            if (patience <= 0 and not leaf.clear) or not is_new(
                outline(self._points(leaf.path, leaf.end)), taken
            ):
                continue
            fruit = self._refined(leaf)
            if fruit and leaf.clear and not is_new(fruit.outline, taken):
                fruit = self._as_it_stands(leaf)
            least = leaf.score - _SPOILT * abs(leaf.score - leaves[0].score)
            if fruit and is_new(fruit.outline, taken) and (fruit.score >= least or leaf.clear):
                taken.append(fruit)
            else:
                patience -= 1
        best = max(self._fruits, key=lambda fruit: fruit.score)
        points = best.trajectory.sample(best.times)
        shaken = self._scorer.scores(points + _TREMBLE * random.standard_normal((16, 1, points.shape[1])))
        self._tie = float(np.median(abs(shaken - best.score)))

    def best(self, count: int) -> list[Fruit]:
        return best_distinct(self._fruits, self._tie, count)

    def _refined(self, leaf: Leaf) -> Fruit | None:
        path, tails = leaf.path.copy(), self._scorer.tails([leaf.end])

        def improve(path: Floats, weights: Weights, samples: int, steps: int) -> float:
            for pull in _PULLS:
                rooms = self._guidance.descend(path[None], tails, weights, steps // 2, samples, pull)[1]
            return float(rooms[0])

        return self._joined(self._attempts.refiner(leaf.end).finish(path, _PASSES, improve), leaf.end, path)

    def _as_it_stands(self, leaf: Leaf) -> Fruit | None:
        return self._joined(self._attempts.refiner(leaf.end).certified(leaf.path), leaf.end, leaf.path)

    def _joined(self, free: Trajectory | None, end: End, path: Floats) -> Fruit | None:
        whole = free and self._attempts.with_lines(free, end)
        source: Source = "diffusion" if self._attempts.prior else "search"
        return self.keep(whole, source, end, path) if whole else None

    def _points(self, path: Floats, end: End) -> Floats:
        points: Floats = self._scorer.joints(path[None], self._scorer.tails([end]))[0]
        return points
