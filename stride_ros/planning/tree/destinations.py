"""Choose where paths end, when the goals leave a choice: among alternatives, and within regions."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.space import Space
from stride_ros.collision.spheres import clearances
from stride_ros.planning.costs import BOUND_MARGIN
from stride_ros.planning.ends import End, Ends
from stride_ros.planning.pose_goals import PoseTarget
from stride_ros.planning.tree.scoring import Scorer
from stride_ros.trajectory.splines import PINNED, progress

_WIDE = 0.01  # m: a goal's tolerance is a region from here on
_PLACES = 64
_ROOM, _SLACK = 0.015, 0.004  # m
_SAME, _SHAKE = 0.002, 0.7  # rad
_POSTURES, _TRIES = 3, 4


def _goal_of(end: End) -> Floats:
    """Where the arm comes to rest: after the approach, if there is one."""
    goal: Floats = end.approach.positions[-1] if end.approach else end.q
    return goal


def led_to(path: Floats, ends: Floats) -> Floats:
    """A path, bent to finish at each of (..., dof) other ends."""
    bent: Floats = path + progress(len(path)) * (ends - path[-1])[..., None, :]
    bent[..., -PINNED:, :] = ends[..., None, :]
    return bent


class Destinations:
    """Unless it is `guided`, it takes any place that will do."""

    def __init__(
        self, space: Space, ends: Ends, scorer: Scorer, guided: bool, random: np.random.Generator
    ) -> None:
        self._space, self._ends, self._scorer, self._guided, self._random = (
            space,
            ends,
            scorer,
            guided,
            random,
        )
        self._joints = space.arm.joints.copy()
        self._joints["lower"] += BOUND_MARGIN
        self._joints["upper"] -= BOUND_MARGIN

    def spread(self, line: Floats, number: int) -> list[End]:
        """Ends for so many parents: those known, the most valuable first, each moved within its region."""
        if self._ends.has_poses:
            self._ends.solve_poses(_POSTURES)
        known = [end for end in self._ends.found if self._scorer.suits(end)]
        if len(known) > 1:
            known = [known[n] for n in self._ranking(line, np.array([_goal_of(end) for end in known]))]
        return [self.near(line, known[n % len(known)], 1.0) for n in range(number)]

    def near(self, path: Floats, end: End, reach: float) -> End:
        """The most valuable valid end among some in `end`'s region, within about `reach` of its size."""
        if not (region := self._ends.poses.get(end.index)):
            return end
        # Turning the tool takes time, and most scores gain little by it, so every other leaf does without.
        wide = region.extent.max() >= _WIDE
        if not (wide or (region.is_loose and self._random.random() < 0.5)):
            return end
        goal, draws = _goal_of(end), self._random.uniform(-1, 1, (_PLACES, 3)) * region.extent
        places = (
            draws if reach >= 1 else region.place(goal) + draws * reach * self._random.random((_PLACES, 1))
        )
        # Far places may take another posture, so half of their seeds are shaken.
        shakes = (reach >= 1) * (np.arange(_PLACES) % 2) if wide else reach * self._random.random(_PLACES)
        seeds = goal + _SHAKE * shakes[:, None] * self._random.normal(size=(_PLACES, len(goal)))
        found = np.vstack([goal, region.slide(self._joints, seeds, places)])
        rooms, order = clearances(self._space, found, _ROOM), self._ranking(path, found)
        least = min(rooms[0] - _SLACK, _ROOM)
        if rooms[order[0]] < least:  # The spheres may have misjudged the best places.
            gaps = hull_clearances(self._space, found[[0, *order[:_TRIES]]], _ROOM)
            rooms[order[:_TRIES][gaps[1:] >= gaps[0] - 1e-4]] = _ROOM
        ranked = found[order][rooms[order] >= least]
        if wide and reach >= 1 and rooms[order[0]] < least:
            ranked = np.vstack([self._roomiest(region, found[order[0]]), ranked])
        for q in ranked[:_TRIES]:
            if abs(q - goal).max() < _SAME:
                break
            if region.is_met(q) and (better := self._ends.admit(q, end.index)) and self._scorer.suits(better):
                return better
        return end

    def _roomiest(self, region: PoseTarget, cramped: Floats) -> Floats:
        """The best place may be beside an obstacle, where few postures fit. One of them, or none."""
        seeds = cramped + _SHAKE * self._random.normal(size=(_PLACES // 2, len(cramped)))
        found = region.slide(self._joints, seeds, np.tile(region.place(cramped), (len(seeds), 1)))
        rooms = clearances(self._space, found, _ROOM)
        roomiest: Floats = found[rooms >= rooms.max(initial=_SLACK)][:1]
        return roomiest

    def _ranking(self, path: Floats, goals: Floats) -> Ints:
        if not self._guided:
            return self._random.permutation(len(goals))
        joints = self._scorer.joints(led_to(path, goals), self._scorer.resting(goals))
        return (-self._scorer.smooth(joints, with_ends=True)).argsort(kind="stable")
