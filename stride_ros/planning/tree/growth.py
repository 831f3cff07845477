"""The search itself: parents, rounds of children, and selection by the true score."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import DeadlineExceeded
from stride_ros.planning.attempts import Attempts
from stride_ros.planning.clock import Clock
from stride_ros.planning.costs import Weights
from stride_ros.planning.ends import End, Ends
from stride_ros.planning.objectives.objective import MOST_STOPS, Objective
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.planning.result import Source
from stride_ros.planning.tree import branching
from stride_ros.planning.tree.destinations import Destinations, goal_of, led_to
from stride_ros.planning.tree.guidance import Guidance, random_bends
from stride_ros.planning.tree.leaves import Leaf, by_promise
from stride_ros.planning.tree.scoring import LINE_SAMPLES, Scorer
from stride_ros.planning.tree.selection import Fruit, best_distinct, is_new, outline
from stride_ros.planning.tree.settings import Tree
from stride_ros.trajectory.splines import refitted, straight_path
from stride_ros.trajectory.trajectory import Trajectory

_POINTS_A_STOP = 4
_TREMBLE = 0.003  # rad: what a bend this small does to the score is a tie
_MOST_FAILURES = 4


class Growth:
    """Improves on a plan that `attempts` has found, so there is a certified answer from the outset."""

    def __init__(
        self,
        cell: Workcell,
        ends: Ends,
        attempts: Attempts,
        objective: Objective,
        tree: Tree,
        clock: Clock,
        random: np.random.Generator,
    ) -> None:
        self._ends, self._attempts, self._tree, self._clock, self._random = (
            ends,
            attempts,
            tree,
            clock,
            random,
        )
        stops = min(sum(term.stops for term in objective.terms), MOST_STOPS)
        self._count = CONTROL_POINTS + _POINTS_A_STOP * max(stops - 1, 0)
        lead = (
            _line_samples(attempts.retreat)[:-1] if attempts.retreat else np.empty((0, len(attempts.start)))
        )
        self._tail_length = LINE_SAMPLES * any(end.approach for end in ends.found)
        self._tails: dict[End, Floats] = {}
        self._scorer = Scorer(objective, cell, self._count, lead, clock)
        self._guidance = Guidance(cell.space, self._scorer, tree.strength, random)
        self._destinations = Destinations(cell.space, ends, self._rate if tree.strength else None, random)
        self._leaves: list[Leaf] = []
        self._fruits: list[Fruit] = []
        self._picked: set[Leaf] = set()
        self._tie = 0.0

    def best(self, plain: Trajectory, source: Source, end: End, count: int) -> list[Fruit]:
        """Up to `count` distinct motions, the best first. At the deadline, the best so far."""
        path = self._attempts.refiner(end).path
        assert path is not None
        self._keep(plain, source, end, path := refitted(path, self._count))
        self._leaves.append(Leaf(path, end, self._fruits[0].score, plain.duration, True))
        self._picked.add(self._leaves[0])
        with suppress(DeadlineExceeded):
            self._sprout(path, end)
            for number in range(self._tree.rounds):
                self._pick_early()
                self._branch(number)
            self._harvest(count)
        return best_distinct(self._fruits, self._tie, count)

    def _sprout(self, plain: Floats, plain_end: End) -> None:
        start, number = self._attempts.start, self._tree.parents
        if self._ends.has_poses:
            self._ends.solve_poses(3)
        ends = [self._usable(end, plain_end) for end in self._destinations.spread(plain, number)]
        samplers, tails = [self._attempts.sampler(end) for end in ends], self._tails_of(ends)
        lines = np.array(
            [straight_path(start, e.q, self._count) if samplers[0] else led_to(plain, e.q) for e in ends]
        )
        bends = 0.5 * random_bends(self._random, 2 * number, *plain.shape).reshape(2, *lines.shape)
        self._scorer.decompose(self._guidance.bounded(lines + bends[0]), tails, bends[1])
        paths = branching.parents(samplers, lines, self._tree.repulsion, self._scorer.observed, self._random)
        self._guide(paths, ends, np.ones((number, self._count, 1)), 1.0)

    def _branch(self, round_number: int) -> None:
        number, ranked = self._tree.children, by_promise(self._leaves)
        # The better a leaf, the more children it has.
        parents = [ranked[min(int(n**2 / number), len(ranked) - 1)] for n in range(number)]
        reaches = 0.5 ** (self._random.random(number) * (2 + 2 * min(round_number, 2)))
        ends = [
            self._usable(self._destinations.near(leaf.path, leaf.end, reach), leaf.end)
            for leaf, reach in zip(parents, reaches, strict=True)
        ]
        paths = np.array([led_to(leaf.path, end.q) for leaf, end in zip(parents, ends, strict=True)])
        freedom = branching.branch_sites(number, self._count, self._random)
        paths = branching.children(
            [self._attempts.sampler(end) for end in ends], paths, freedom, self._random
        )
        self._guide(paths, ends, freedom, 1.0)

    def _guide(self, paths: Floats, ends: Sequence[End], freedom: Floats, reach: float) -> None:
        tails, refiners = self._tails_of(ends), [self._attempts.refiner(end) for end in ends]
        paths = self._guidance.leap(self._guidance.bounded(paths), tails, freedom, reach)
        self._clock.enter("refining")
        seconds, rooms = self._guidance.descend(paths, tails, refiners[0].weights(), self._tree.steps)
        scores = self._scorer.scores(self._scorer.joints(paths, tails))
        clear = [refiner.may_pass(room) for refiner, room in zip(refiners, rooms, strict=True)]
        self._leaves += map(Leaf, paths, ends, scores, seconds, clear)

    def _pick_early(self) -> None:
        """Certify the best leaf as it stands, in case the deadline comes before the harvest."""
        leaf = next(leaf for leaf in by_promise(self._leaves) if leaf.clear)
        if leaf not in self._picked and leaf.score > max(fruit.score for fruit in self._fruits):
            self._picked.add(leaf)
            self._keep_free(self._attempts.refiner(leaf.end).certified(leaf.path), leaf.end, leaf.path)

    def _harvest(self, count: int) -> None:
        """Refine and certify leaves, the most promising first, until `count` distinct ones have come through."""
        ranked, taken, failures = by_promise(self._leaves), list[Fruit](), 0
        for leaf in ranked:
            tails = self._tails_of([leaf.end])
            if len(taken) == count:
                break
            if failures >= _MOST_FAILURES * count and not leaf.clear:
                continue
            if taken and not is_new(outline(self._scorer.joints(leaf.path[None], tails)[0]), taken):
                continue
            fruit = self._ripened(leaf)
            if fruit and not is_new(fruit.outline, taken) and leaf.clear:
                fruit = self._keep_free(
                    self._attempts.refiner(leaf.end).certified(leaf.path), leaf.end, leaf.path
                )
            if fruit and is_new(fruit.outline, taken):
                taken.append(fruit)
            elif (failures := failures + 1) >= 2 * _MOST_FAILURES * count:
                break
        best = max(self._fruits, key=lambda fruit: fruit.score)
        trembles = _TREMBLE * random_bends(self._random, 16, len(best.times), len(self._attempts.start))
        shaken = self._scorer.scores(best.trajectory.sample(best.times) + trembles)
        self._tie = float(np.median(abs(shaken - best.score)))

    def _ripened(self, leaf: Leaf) -> Fruit | None:
        path, tails = leaf.path.copy(), self._tails_of([leaf.end])

        def improve(path: Floats, weights: Weights, samples: int, steps: int) -> float:
            return float(self._guidance.descend(path[None], tails, weights, steps, samples)[1][0])

        return self._keep_free(self._attempts.refiner(leaf.end).finish(path, 3, improve), leaf.end, path)

    def _keep_free(self, free: Trajectory | None, end: End, path: Floats) -> Fruit | None:
        whole = free and self._attempts.with_lines(free, end)
        return whole and self._keep(
            whole, "diffusion" if self._attempts.sampler(end) else "search", end, path
        )

    def _keep(self, whole: Trajectory, source: Source, end: End, path: Floats) -> Fruit:
        joints = self._scorer.joints(path[None], self._tails_of([end]))[0]
        self._fruits.append(Fruit(whole, source, end, *self._scorer.of_trajectory(whole, joints)))
        return self._fruits[-1]

    def _rate(self, path: Floats, goals: Floats) -> Floats:
        return self._scorer.smooth(
            self._scorer.joints(led_to(path, goals), goals[:, None].repeat(self._tail_length, 1))
        )

    def _usable(self, end: End, otherwise: End) -> End:
        """Every motion has as many points, so an end with an approach needs room for it."""
        return otherwise if end.approach and not self._tail_length else end

    def _tails_of(self, ends: Sequence[End]) -> Floats:
        for end in set(ends) - self._tails.keys():
            tail = (
                _line_samples(end.approach)[1:]
                if end.approach
                else np.tile(goal_of(end), (self._tail_length, 1))
            )
            self._tails[end] = tail
        return np.array([self._tails[end] for end in ends])


def _line_samples(move: Trajectory) -> Floats:
    return move.sample(np.linspace(0, move.duration, LINE_SAMPLES + 1))
