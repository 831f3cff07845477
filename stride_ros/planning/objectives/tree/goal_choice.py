"""Choose the goal states of the tree's leaves: among alternative goals, and within goal regions."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import clearances
from stride_ros.planning.costs.term import BOUND_MARGIN
from stride_ros.planning.goal_states import GoalState, GoalStates
from stride_ros.planning.objectives.tree.scoring import Scorer
from stride_ros.planning.pose_sampler import PoseSampler

_WIDE = 0.01  # m: a goal's tolerance is a region from here on
_DRAWS, _PLACES = 1024, 64  # places in a region: to rank by a reward, and to reach by IK
_RANKS = np.arange(_PLACES) + np.geomspace(1, _DRAWS - _PLACES, _PLACES).astype(int) - 1
_WANTED_CLEARANCE, _SLACK = 0.015, 0.004  # m
_SAME, _SEED_NOISE = 0.002, 0.7  # rad
CLOSE = 0.15
"""The share of a region within which to look for a better place close by."""
_TRIES = 4


class GoalChooser:
    """Picks goal states by the objective if it is `guided`, and otherwise at random."""

    def __init__(
        self,
        space: CollisionSpace,
        goals: GoalStates,
        scorer: Scorer,
        guided: bool,
        random: np.random.Generator,
    ) -> None:
        self._space, self._goals, self._scorer = space, goals, scorer
        self._guided, self._random = guided, random
        self._joints = space.arm.joints.copy()
        self._joints["lower"] += BOUND_MARGIN
        self._joints["upper"] -= BOUND_MARGIN

    def spread(self, line: Floats, number: int) -> list[GoalState]:
        """Goal states for so many parents: the known ones, best first, each moved within its region."""
        self._goals.sample_poses(_TRIES)
        known = [goal for goal in self._goals.found if self._scorer.suits(goal)]
        if len(known) > 1:
            known = [known[n] for n in self._ranking(line, np.array([goal.final for goal in known]))]
        return [self.near(line, known[n % len(known)], 1.0) for n in range(number)]

    def best(self, path: Floats, goal: GoalState) -> GoalState:
        """The best goal state that samples of `goal`'s region find: all over it, and then close by."""
        return self.near(path, self.near(path, goal, 1.0), CLOSE)

    def near(self, path: Floats, goal: GoalState, reach: float) -> GoalState:
        """The best valid goal state among samples of `goal`'s region, within the fraction `reach` of it."""
        if not (region := self._goals.poses.get(goal.index)):
            return goal
        # Turning the tool takes time, and most scores gain little by it, so every other leaf does without.
        wide = region.extent.max() >= _WIDE
        if not (wide or (region.is_loose and self._random.random() < 0.5)):
            return goal
        final, places = goal.final, self._places(region, goal.final, reach)
        # Far places may take another posture, so half of their seeds get noise.
        shakes = (reach >= 1) * (np.arange(_PLACES) % 2) if wide else reach * self._random.random(_PLACES)
        seeds = final + _SEED_NOISE * shakes[:, None] * self._random.normal(size=(_PLACES, len(final)))
        found = np.vstack([final, region.slide(self._joints, seeds, places)])
        sphere_gaps, order = clearances(self._space, found, _WANTED_CLEARANCE), self._ranking(path, found)
        least = min(sphere_gaps[0] - _SLACK, _WANTED_CLEARANCE)
        if sphere_gaps[order[0]] < least:  # The spheres may have misjudged the best places.
            gaps = hull_clearances(self._space, found[[0, *order[:_TRIES]]], _WANTED_CLEARANCE)
            sphere_gaps[order[:_TRIES][gaps[1:] >= gaps[0] - 1e-4]] = _WANTED_CLEARANCE
        ranked = found[order][sphere_gaps[order] >= least]
        if wide and reach >= 1 and sphere_gaps[order[0]] < least:
            ranked = np.vstack([self._clearest(region, found[order[0]]), ranked])
        for q in ranked[:_TRIES]:
            if abs(q - final).max() < _SAME:
                break
            if region.is_met(q) and (better := self._goals.add(q, goal.index)) and self._scorer.suits(better):
                return better
        return goal

    def _places(self, region: PoseSampler, final: Floats, reach: float) -> Floats:
        """Places in a region: most where a reward is highest, and some anywhere, as those may be taken."""
        here, places = region.place(final), self._random.uniform(-1, 1, (_DRAWS, 3)) * region.extent
        if reach < 1:
            places = np.clip(
                here + places * reach * self._random.random((_DRAWS, 1)), -region.extent, region.extent
            )
        rewards = self._scorer.rewards(final, (places - here) @ region.axes.T) * self._guided
        chosen: Floats = places[(-rewards).argsort()[_RANKS]]
        return chosen

    def _clearest(self, region: PoseSampler, cramped: Floats) -> Floats:
        """The IK solution with the most clearance for the same position, as one row or none."""
        seeds = cramped + _SEED_NOISE * self._random.normal(size=(2 * _PLACES, len(cramped)))
        found = region.slide(self._joints, seeds, np.tile(region.place(cramped), (len(seeds), 1)))
        sphere_gaps = clearances(self._space, found, _WANTED_CLEARANCE)
        clearest: Floats = found[sphere_gaps >= sphere_gaps.max(initial=_SLACK)][:1]
        return clearest

    def _ranking(self, path: Floats, ends: Floats) -> Ints:
        if not self._guided:
            return self._random.permutation(len(ends))
        return (-self._scorer.of_ends(path, ends)).argsort(kind="stable")
