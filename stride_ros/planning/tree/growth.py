"""The search itself: parents, rounds of children, and selection by the true score."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import DeadlineExceeded
from stride_ros.planning.attempts import Attempts
from stride_ros.planning.clock import Clock
from stride_ros.planning.ends import End, Ends
from stride_ros.planning.objectives.objective import MOST_STOPS, Objective
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.planning.result import Source
from stride_ros.planning.tree import branching
from stride_ros.planning.tree.destinations import Destinations, led_to
from stride_ros.planning.tree.guidance import Guidance, random_bends
from stride_ros.planning.tree.harvest import Harvest
from stride_ros.planning.tree.leaves import Leaf, by_promise
from stride_ros.planning.tree.scoring import Scorer
from stride_ros.planning.tree.selection import Fruit
from stride_ros.planning.tree.settings import Tree
from stride_ros.trajectory.splines import progress, refitted, straight_path
from stride_ros.trajectory.trajectory import Trajectory

_POINTS_A_STOP = 4
_TANGLE = 100.0  # s for each metre by which a leaf sinks into an obstacle
_BATCH = 32  # leaves to guide together, which bounds the memory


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
        self._space, self._attempts, self._tree, self._random = cell.space, attempts, tree, random
        stops = min(sum(term.stops for term in objective.terms), MOST_STOPS)
        self._count = CONTROL_POINTS + _POINTS_A_STOP * max(stops - 1, 0)
        self._scorer = Scorer(objective, cell, self._count, attempts.retreat, ends.found, clock)
        self._guidance = Guidance(cell.space, self._scorer, tree.strength, clock, random)
        self._destinations = Destinations(cell.space, ends, self._scorer, bool(tree.strength), random)
        self._harvest = Harvest(attempts, self._scorer, self._guidance, random)
        self._clock, self._leaves = clock, list[Leaf]()

    def best(self, plain: Trajectory, source: Source, end: End, count: int) -> list[Fruit]:
        """Up to `count` distinct motions, the best first. At the deadline, the best scored so far, if any."""
        found = self._attempts.refiner(end).path
        assert found is not None
        path = refitted(found, self._count)
        slack = branching.slack(
            clearances(self._space, branching.at(path, progress(self._count)[:, 0]), 0.05)
        )
        with suppress(DeadlineExceeded):
            score = self._harvest.keep(plain, source, end, path).score
            # Once the optimiser has bent a straight line, it is no longer the direct motion.
            refined: Source = "search" if source == "direct" else source
            self._leaves.append(Leaf(path, end, score, plain.duration / self._guidance.pace, True, refined))
            self._sprout(path, slack)
            for number in range(self._tree.rounds):
                if not number or self._clock.is_late:
                    self._harvest.pick_early(self._leaves)
                if self._clock.is_late:
                    break
                self._branch(number, slack)
            self._harvest.gather(self._leaves, count)
        return self._harvest.best(count)

    def _sprout(self, plain: Floats, slack: Floats) -> None:
        ends = self._destinations.spread(plain, self._tree.parents)
        lines = np.array([led_to(plain, end.q) for end in ends])
        bends = 0.5 * random_bends(self._random, 2 * len(ends), *plain.shape).reshape(2, *lines.shape)
        self._scorer.decompose(self._guidance.bounded(lines + bends[0]), self._scorer.tails(ends), bends[1])
        if self._attempts.prior:
            lines = np.array([straight_path(plain[0], end.q, self._count) for end in ends])
        samplers, freedom = [self._attempts.sampler(end) for end in ends], _mostly(slack, len(ends))
        push = self._tree.repulsion * freedom
        self._guide(
            branching.parents(samplers, lines, push, self._scorer.observed, self._random), ends, freedom
        )

    def _branch(self, round_number: int, slack: Floats) -> None:
        number, ranked = self._tree.children, by_promise(self._leaves)
        sites = branching.branch_sites(number, self._count, self._random)
        # The better a leaf, the more children it has, and the nearer to its own end they look for theirs.
        reaches, paths, ends = np.geomspace(0.25 / 2 ** min(round_number, 2), 1.5, number), [], []
        for n in range(number):
            leaf = ranked[min(n**2 // number, len(ranked) - 1)]
            ends.append(end := self._destinations.near(leaf.path, leaf.end, reaches[n]))
            sampler_from = partial(self._attempts.sampler_from, end)
            paths.append(branching.child(sampler_from, led_to(leaf.path, end.q), sites[n], self._random))
        self._guide(np.array(paths), ends, branching.freedom(sites, self._count) * _mostly(slack, number))

    def _guide(self, paths: Floats, ends: Sequence[End], freedom: Floats) -> None:
        for first in range(0, len(paths), _BATCH):
            if not (first and self._clock.is_late):
                batch = slice(first, first + _BATCH)
                self._grow(paths[batch], ends[batch], freedom[batch])

    def _grow(self, paths: Floats, ends: Sequence[End], freedom: Floats) -> None:
        tails, refiners = self._scorer.tails(ends), [self._attempts.refiner(end) for end in ends]
        paths = self._guidance.leap(self._guidance.bounded(paths), tails, freedom)
        seconds, rooms = self._guidance.descend(
            paths, tails, refiners[0].weights(), self._tree.steps, until_late=True
        )
        scores = self._scorer.scores(self._scorer.joints(paths, tails))
        clear = [
            refiner.may_pass(path, room) for refiner, path, room in zip(refiners, paths, rooms, strict=True)
        ]
        source: Source = "diffusion" if self._attempts.prior else "search"
        seconds += _TANGLE * np.maximum(-rooms, 0)
        self._leaves += map(Leaf, paths, ends, scores, seconds, clear, [source] * len(paths))


def _mostly(slack: Floats, number: int) -> Floats:
    """Bending a path where it threads a gap tends to tangle it, so only one leaf in three is bent there."""
    return np.where(np.arange(number)[:, None, None] % 3 == 2, 1.0, slack)
