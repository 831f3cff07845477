"""Grow leaves: denoise paths, guide them and score them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.diffusion.sampler import Sampler
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.objectives.tree import branching
from stride_ros.planning.objectives.tree.bends import redirected
from stride_ros.planning.objectives.tree.goal_choice import CLOSE, GoalChooser
from stride_ros.planning.objectives.tree.guidance import Guidance
from stride_ros.planning.objectives.tree.leaves import Leaf
from stride_ros.planning.objectives.tree.scoring import Scorer
from stride_ros.planning.objectives.tree.settings import Tree
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.result import Source
from stride_ros.trajectory.splines import refitted, straight_path

_BATCH = 32  # leaves to guide together, which bounds the memory


class Growth:
    """Makes the leaves of one search, with its `scorer`, its `guidance` and its `goal_chooser`."""

    def __init__(self, problem: PlanningProblem, scorer: Scorer, tree: Tree) -> None:
        space, random = problem.cell.space, problem.random
        self._problem, self._tree, self.scorer = problem, tree, scorer
        self.guidance = Guidance(space, scorer, tree.strength, problem.clock, random)
        self.goal_chooser = GoalChooser(space, problem.goals, scorer, bool(tree.strength), random)

    def parents(self, plain: Floats) -> list[Leaf]:
        """Samples of the prior that repel each other. Without a prior, they are bends of the plain path."""
        problem, goals = self._problem, self.goal_chooser.spread(plain, self._tree.parents)
        seed = straight_path(plain[0], plain[-1], len(plain)) if problem.prior else plain
        samplers = [problem.sampler(problem.refiner(goal)) for goal in goals]
        paths, sites = redirected(seed, np.array([goal.q for goal in goals])), [branching.ROOT] * len(goals)
        return self._denoised(samplers, paths, goals, np.array(sites), self._tree.repulsion)

    def children(self, ranking: Sequence[Leaf]) -> list[Leaf]:
        """Branches of leaves. The better a leaf, the more it has, and the nearer to its goal they end."""
        problem, number, count = self._problem, self._tree.children, len(ranking[0].path)
        sites, paths, goals, samplers = branching.branch_sites(number, count, problem.random), [], [], []
        for n, reach in enumerate(np.geomspace(CLOSE, 1, number)):
            leaf = ranking[min(n**2 // number, len(ranking) - 1)]
            goals.append(goal := self.goal_chooser.near(leaf.path, leaf.goal, reach))
            paths.append(redirected(refitted(leaf.path, count), goal.q))
            refiner = problem.new_refiner(branching.branch_state(paths[-1], sites[n]), goal.q)
            samplers.append(problem.sampler(refiner, cached=False))
        return self._denoised(samplers, np.array(paths), goals, sites, 0.0)

    def guided(self, paths: Floats, goals: Sequence[GoalState], sources: Sequence[Source]) -> list[Leaf]:
        """Guide paths in place, and score them."""
        tails, refiners = self.scorer.tails(goals), [self._problem.refiner(goal) for goal in goals]
        seconds, sphere_gaps = self.guidance.descend(paths, tails, refiners[0].weights(), self._tree.steps)
        scores = self.scorer.scores(self.scorer.joints(paths, tails))
        clear = [
            each.may_pass(path, gap) for each, path, gap in zip(refiners, paths, sphere_gaps, strict=True)
        ]
        return list(map(Leaf, paths, goals, scores, seconds, clear, sources))

    def _denoised(
        self,
        samplers: Sequence[Sampler | None],
        paths: Floats,
        goals: Sequence[GoalState],
        sites: Ints,
        push: float,
    ) -> list[Leaf]:
        """The push acts on the joints that the objective does not observe, or on all if those are fewer."""
        problem, tree, observed, count = self._problem, self._tree, self.scorer.observed, paths.shape[1]
        freedom, tails, guidance = branching.freedom(sites, count), self.scorer.tails(goals), self.guidance
        pushes = push * np.sqrt(count) * freedom * (~observed if 2 * observed.sum() <= len(observed) else 1)
        seeds, batches = paths, [slice(first, first + _BATCH) for first in range(0, len(paths), _BATCH)]

        def adjust(paths: Floats, level: float, is_last: bool) -> Floats:
            if push:
                paths += level * pushes * branching.repulsion(paths - seeds)
            for own in batches:
                if tree.between and not (is_last or problem.clock.is_late):
                    paths[own] = guidance.bend(paths[own], tails[own], freedom[own])
                    guidance.descend(
                        paths[own], tails[own], problem.refiner(goals[0]).weights(), tree.between
                    )
            return paths

        paths, leaves = branching.denoised(samplers, paths, sites, tree.denoising, adjust, problem.random), []
        source: Source = "diffusion" if problem.prior else "search"
        for own in batches:
            bent = guidance.bend(paths[own], tails[own], freedom[own])
            leaves += self.guided(bent, goals[own], [source] * len(bent))
            if problem.clock.is_late:
                break
        return leaves
