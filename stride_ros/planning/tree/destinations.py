"""Choose where paths end, when the goals leave a choice: among alternatives, and within regions."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import Space
from stride_ros.collision.spheres import clearances
from stride_ros.planning.costs import BOUND_MARGIN
from stride_ros.planning.ends import End, Ends
from stride_ros.trajectory.splines import progress

_WIDE = 0.01  # m: a goal's tolerance is a region from here on
_PLACES = 64
_ROOM, _SLACK = 0.015, 0.004  # m
_SAME = 0.002  # rad
_TRIES = 4


def goal_of(end: End) -> Floats:
    """Where the arm comes to rest: after the approach, if there is one."""
    goal: Floats = end.approach.positions[-1] if end.approach else end.q
    return goal


def led_to(path: Floats, ends: Floats) -> Floats:
    """A path, bent to finish at each of (..., dof) other ends."""
    bent: Floats = path + progress(len(path)) * (ends - path[-1])[..., None, :]
    bent[..., -2:, :] = ends[..., None, :]
    return bent


class Destinations:
    """`rate` maps a path and (N, dof) places to rest at to their values; without it, any place will do."""

    def __init__(
        self,
        space: Space,
        ends: Ends,
        rate: Callable[[Floats, Floats], Floats] | None,
        random: np.random.Generator,
    ) -> None:
        self._space, self._ends, self._rate, self._random = space, ends, rate, random
        self._regions = {index: pose for index, pose in ends.poses.items() if pose.extent.max() >= _WIDE}
        self._joints = space.arm.joints.copy()
        self._joints["lower"] += BOUND_MARGIN
        self._joints["upper"] -= BOUND_MARGIN

    def spread(self, line: Floats, number: int) -> list[End]:
        """Ends for so many parents: the most valuable of those known in turn, each moved within its region."""
        known = list(self._ends.found)
        if self._rate and len(known) > 1:
            values = self._rate(line, np.array([goal_of(end) for end in known]))
            known = [known[n] for n in (-values).argsort(kind="stable")]
        return [self.near(line, known[n % len(known)], 1.0) for n in range(number)]

    def near(self, path: Floats, end: End, reach: float) -> End:
        """The most valuable valid end among some in `end`'s region, within about `reach` of its size."""
        if not (region := self._regions.get(end.index)):
            return end
        goal, draws = goal_of(end), self._random.uniform(-1, 1, (_PLACES, 3)) * region.extent
        places = (
            draws if reach >= 1 else region.place(goal) + draws * reach * self._random.random((_PLACES, 1))
        )
        found = np.vstack([goal, region.slide(self._joints, np.tile(goal, (_PLACES, 1)), places)])
        rooms = clearances(self._space, found, _ROOM)
        found = found[rooms >= min(rooms[0] - _SLACK, _ROOM)]
        values = self._rate(path, found) if self._rate else self._random.random(len(found))
        for q in found[(-values).argsort(kind="stable")[:_TRIES]]:
            if abs(q - goal).max() < _SAME:
                break
            if region.is_met(q) and (better := self._ends.admit(q, end.index)):
                return better
        return end
