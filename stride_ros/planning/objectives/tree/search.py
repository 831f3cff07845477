"""The tree search: sample parent paths, branch children from the best, and select by the true score."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.diffusion.sampler import Sampler
from stride_ros.errors import DeadlineExceeded
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.objectives.objective import MAX_STOPS, Objective
from stride_ros.planning.objectives.tree import branching
from stride_ros.planning.objectives.tree.candidates import Candidate
from stride_ros.planning.objectives.tree.goal_choice import GoalChooser, redirected
from stride_ros.planning.objectives.tree.guidance import Guidance, random_bends
from stride_ros.planning.objectives.tree.leaves import Leaf, ranked
from stride_ros.planning.objectives.tree.scoring import Scorer
from stride_ros.planning.objectives.tree.selection import Selection
from stride_ros.planning.objectives.tree.settings import Tree
from stride_ros.planning.pipeline import Solution
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.planning.result import Source
from stride_ros.trajectory.splines import progress, refitted, straight_path

_POINTS_A_STOP = 4
_PENETRATION_COST = 100.0  # s for each metre by which a leaf sinks into an obstacle
_BATCH = 32  # leaves to guide together, which bounds the memory


class TreeSearch:
    """Improves on a first solution, so that there is a certified answer from the outset."""

    def __init__(self, first: Solution, objective: Objective, tree: Tree) -> None:
        problem, self._first = first.problem, first
        cell, goals, clock, random = problem.cell, problem.goals, problem.clock, problem.random
        self._space, self._problem, self._tree, self._random = cell.space, problem, tree, random
        stops = min(sum(term.stops for term in objective.terms), MAX_STOPS)
        self._count = CONTROL_POINTS + _POINTS_A_STOP * max(stops - 1, 0)
        self._scorer = Scorer(objective, cell, self._count, problem.retreat, goals.found, clock)
        self._guidance = Guidance(cell.space, self._scorer, tree.strength, clock, random)
        self._goal_chooser = GoalChooser(cell.space, goals, self._scorer, bool(tree.strength), random)
        self._selection = Selection(problem, self._scorer, self._guidance, random)
        self._clock, self._leaves = clock, list[Leaf]()

    def best(self, count: int) -> list[Candidate]:
        """Up to `count` distinct motions, the best first. At the deadline, the best scored so far, if any."""
        _, plain, source, goal = self._first
        found = self._problem.refiner(goal).path
        assert found is not None
        path = refitted(found, self._count)
        bendable = branching.bendable(
            clearances(self._space, branching.at(path, progress(self._count)[:, 0]), 0.05)
        )
        with suppress(DeadlineExceeded):
            score = self._selection.keep(plain, source, goal, path).score
            # Once the optimiser has bent a straight line, it is no longer the direct motion.
            refined: Source = "search" if source == "direct" else source
            self._leaves.append(Leaf(path, goal, score, plain.duration / self._guidance.pace, True, refined))
            self._grow_parents(path, bendable)
            for number in range(self._tree.rounds):
                if not number or self._clock.is_late:
                    self._selection.certify_early(self._leaves)
                if self._clock.is_late:
                    break
                self._grow_children(number, bendable)
            self._selection.gather(self._leaves, count)
        return self._selection.best(count)

    def _grow_parents(self, plain: Floats, bendable: Floats) -> None:
        goals = self._goal_chooser.spread(plain, self._tree.parents)
        lines = np.array([redirected(plain, goal.q) for goal in goals])
        bends = 0.5 * random_bends(self._random, 2 * len(goals), *plain.shape).reshape(2, *lines.shape)
        self._scorer.decompose(self._guidance.bounded(lines + bends[0]), self._scorer.tails(goals), bends[1])
        if self._problem.prior:
            lines = np.array([straight_path(plain[0], goal.q, self._count) for goal in goals])
        samplers, freedom = (
            [self._problem.sampler(self._problem.refiner(goal)) for goal in goals],
            _bend_weights(bendable, len(goals)),
        )
        push = self._tree.repulsion * freedom
        self._guide(
            branching.parents(samplers, lines, push, self._scorer.observed, self._random), goals, freedom
        )

    def _grow_children(self, round_number: int, bendable: Floats) -> None:
        number, leaves = self._tree.children, ranked(self._leaves)
        sites = branching.branch_sites(number, self._count, self._random)
        # The better a leaf, the more children it has, and the nearer to its own goal they look for theirs.
        reaches, paths, goals = np.geomspace(0.25 / 2 ** min(round_number, 2), 1.5, number), [], []
        for n in range(number):
            leaf = leaves[min(n**2 // number, len(leaves) - 1)]
            goals.append(goal := self._goal_chooser.near(leaf.path, leaf.goal, reaches[n]))
            sampler_from = partial(self._sampler_from, goal)
            paths.append(branching.child(sampler_from, redirected(leaf.path, goal.q), sites[n], self._random))
        self._guide(
            np.array(paths), goals, branching.freedom(sites, self._count) * _bend_weights(bendable, number)
        )

    def _sampler_from(self, goal: GoalState, start: Floats) -> Sampler | None:
        return self._problem.sampler(self._problem.new_refiner(start, goal.q), cached=False)

    def _guide(self, paths: Floats, goals: Sequence[GoalState], freedom: Floats) -> None:
        for first in range(0, len(paths), _BATCH):
            if not (first and self._clock.is_late):
                batch = slice(first, first + _BATCH)
                self._grow(paths[batch], goals[batch], freedom[batch])

    def _grow(self, paths: Floats, goals: Sequence[GoalState], freedom: Floats) -> None:
        tails, refiners = self._scorer.tails(goals), [self._problem.refiner(goal) for goal in goals]
        paths = self._guidance.bend(self._guidance.bounded(paths), tails, freedom)
        seconds, sphere_gaps = self._guidance.descend(
            paths, tails, refiners[0].weights(), self._tree.steps, until_late=True
        )
        scores = self._scorer.scores(self._scorer.joints(paths, tails))
        clear = [
            refiner.may_pass(path, gap)
            for refiner, path, gap in zip(refiners, paths, sphere_gaps, strict=True)
        ]
        source: Source = "diffusion" if self._problem.prior else "search"
        seconds += _PENETRATION_COST * np.maximum(-sphere_gaps, 0)
        self._leaves += map(Leaf, paths, goals, scores, seconds, clear, [source] * len(paths))


def _bend_weights(bendable: Floats, number: int) -> Floats:
    """(number, count, 1) weights for bends. Only one leaf in three is bent where it passes a narrow gap."""
    return np.where(np.arange(number)[:, None, None] % 3 == 2, 1.0, bendable)
