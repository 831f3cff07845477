"""The tree search: sample parent paths, grow children from the best, and select by the true score."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.errors import DeadlineExceeded
from stride_ros.planning.goal_states import GoalState
from stride_ros.planning.objectives.objective import Objective
from stride_ros.planning.objectives.tree.bends import redirected
from stride_ros.planning.objectives.tree.candidates import Candidate
from stride_ros.planning.objectives.tree.detours import Solver, detours, is_at
from stride_ros.planning.objectives.tree.growth import Growth
from stride_ros.planning.objectives.tree.leaves import Leaf, ranked
from stride_ros.planning.objectives.tree.scoring import SAMPLES_PER_CONTROL_POINT, Scorer
from stride_ros.planning.objectives.tree.selection import Selection
from stride_ros.planning.objectives.tree.settings import Tree
from stride_ros.planning.pipeline import Solution
from stride_ros.planning.refining import CONTROL_POINTS
from stride_ros.planning.result import Source
from stride_ros.trajectory.splines import fit_path, refitted

_SCOUTS = 4  # paths that look for a higher score in each round


class TreeSearch:
    """Improves on a first solution, so that there is a certified answer from the outset.

    Args:
        solver: Plans the legs of detours.

    Attributes:
        leaves: The first solution's path, and every one that has been grown since.
    """

    def __init__(self, first: Solution, objective: Objective, tree: Tree, solver: Solver) -> None:
        problem, self._first, self._tree, self._solver = first.problem, first, tree, solver
        self._scorer = Scorer(objective, problem.cell, problem.retreat, problem.goals.found, problem.clock)
        self._problem, self.growth = problem, Growth(problem, self._scorer, tree)
        self.selection = Selection(problem, self._scorer, self.growth.guidance)
        self.leaves: list[Leaf] = []

    def best(self, count: int) -> list[Candidate]:
        """Up to `count` distinct motions, the best first. At the deadline, the best scored so far, if any."""
        with suppress(DeadlineExceeded):
            self.grow(count)
            self.selection.gather(self.leaves, count)
        return self.selection.best(count)

    def grow(self, count: int) -> None:
        """Fill `leaves`. If only one motion is wanted, stop as soon as one meets the objective."""
        self.growth.guidance.keeps_apart = count > 1
        tree, plain = self._tree, self._plant()
        self.leaves += self.growth.parents(plain)
        for _ in range(tree.rounds):
            self.selection.improve(self.leaves)
            if self._problem.clock.is_late or (count == 1 and self.selection.is_met):
                break
            if tree.detours and tree.strength and not self.selection.is_met:
                self._look_past_obstacles()
            if tree.children:
                self.leaves += self.growth.children(ranked(self.leaves))
            elif count > 1 or not (tree.detours and tree.strength):
                self.leaves += self.growth.parents(plain)

    def _plant(self) -> Floats:
        """Make the first solution the first leaf, learn what the objective is like, and return that path."""
        (problem, plain, source, goal), scorer, guidance = self._first, self._scorer, self.growth.guidance
        found, tails = problem.refiner(goal).path, scorer.tails([goal])
        if found is None:  # It follows a recording.
            begin, end = (move.duration if move else 0.0 for move in (problem.retreat, goal.approach))
            inner = plain.sample(np.linspace(begin, plain.duration - end, 64)[1:-1])
            found = fit_path(np.vstack([problem.start, inner, goal.q]), scorer.count)
        path = refitted(found, scorer.count)
        score = self.selection.keep(plain, source, goal, path).score
        # Once the optimiser has bent a straight line, it is no longer the direct motion.
        refined: Source = "search" if source == "direct" else source
        self.leaves.append(Leaf(path, goal, score, plain.duration / guidance.pace, True, refined))
        scorer.decompose(guidance.scattered(path, 2 * _SCOUTS), tails[0], problem.random)
        if scorer.ceiling == np.inf:  # Guidance has to know how high to aim.
            paths = guidance.bend(path[None].copy(), tails)
            guidance.idealise(paths, tails, problem.refiner(goal).weights(), self._tree.steps)
        return path

    def _look_past_obstacles(self) -> None:
        """Plan through the objective's own points if one is missed, and else through those of a scout."""
        problem, leaf = self._problem, ranked(self.leaves)[0]
        goal = self.growth.goal_chooser.best(leaf.path, leaf.goal)
        waypoints, places = self._scorer.visits(self.selection.highest.points)
        if not is_at(problem, waypoints, places):
            self._grow_detours(waypoints, places, goal)
        elif scouted := self._scout(leaf, goal):
            ideal, promise = scouted
            if self._scorer.steers and problem.refiner(goal).may_pass(ideal, -np.inf):
                self.leaves += self.growth.guided(ideal[None].copy(), [goal], [leaf.source])
                self.selection.refined(self.leaves[-1])
            if self.selection.is_beaten_by(promise):
                waypoints = self._scorer.waypoints(ideal, self._scorer.tails([goal])[0])
                places = np.array([problem.cell.link_pose("", q)[:3, 3] for q in waypoints])
                self._grow_detours(waypoints, places, goal)

    def _scout(self, leaf: Leaf, goal: GoalState) -> tuple[Floats, float] | None:
        """A leaf's path and score if nothing could collide; None unless some large bend clearly gains."""
        scorer, guidance = self._scorer, self.growth.guidance
        tails = scorer.tails([goal] * (_SCOUTS if scorer.steers else 1))
        paths = guidance.scattered(redirected(refitted(leaf.path, scorer.count), goal.q), len(tails))
        paths = guidance.bend(paths, tails)
        scores = scorer.scores(scorer.joints(paths, tails))
        if not self.selection.is_beaten_by(scores.max()):
            return None
        paths, tails = paths[[scores.argmax()]], tails[:1]
        guidance.idealise(paths, tails, self._problem.refiner(goal).weights(), self._tree.steps)
        return paths[0], float(scorer.scores(scorer.joints(paths, tails))[0])

    def _grow_detours(self, waypoints: Floats, places: Floats, goal: GoalState) -> None:
        found = list(detours(self._problem, self._solver, waypoints, places, goal.q, self._tree.detours))
        if not found:
            return
        count = self._scorer.count + CONTROL_POINTS * bool(len(waypoints))
        shares = np.linspace(0, 1, SAMPLES_PER_CONTROL_POINT * count)
        routes = np.array([fit_path(motion.sample(shares * motion.duration), count) for motion, _ in found])
        grown = self.growth.guided(routes.copy(), [goal] * len(found), [source for _, source in found])
        self.leaves += grown
        best = next(grown.index(leaf) for leaf in ranked(self.leaves) if leaf in grown)
        self.selection.refined(grown[best])
        # Where smoothing falls short, the arm can still stop on its way.
        promise = self._scorer.scores(self._scorer.joints(routes[[best]], self._scorer.tails([goal])))[0]
        if self.selection.is_beaten_by(promise):
            self.selection.offer(*found[best], goal, routes[best])
