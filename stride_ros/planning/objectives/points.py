"""Take the tool through points: in any order, or in a given one."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.objective import MAX_STOPS, Objective, Term
from stride_ros.planning.objectives.point_targets import PointTargets, misses, point_targets

_LAST_WEIGHT = 0.25


class _PointObjective(Objective):
    """Guides the tool to each point during a stretch of the motion that is set aside for that point.

    A detour can take the tool there at quite another time, which counts once the tool is close.
    """

    def __init__(self, points: ArrayLike, ordered: bool) -> None:
        self.points, self._ordered = checked_points(points, MAX_STOPS), ordered
        self._weights = np.geomspace(1, _LAST_WEIGHT if ordered else 1, len(self.points))
        self.terms = (
            Term(self._score, self._smooth, self._slope, len(self.points), 0.0, targets=self._targets),
        )

    def _score(self, motions: Motions) -> Floats:
        apart = motions.tool_positions.transpose(2, 0, 1)[:, None] - self.points.T[..., None, None]
        distances = np.sqrt(np.square(apart, out=apart).sum(0))
        least = np.zeros_like(distances[0])
        for weight, row in zip(self._weights, distances, strict=True):
            so_far = least if self._ordered else least[:, -1:]
            least = np.minimum.accumulate(so_far + weight * row, axis=1)
        scores: Floats = -least[:, -1]
        return scores

    def _targets(self, motions: Motions) -> PointTargets:
        return point_targets(motions, self.points, self._weights, self._ordered)

    def _smooth(self, motions: Motions) -> Floats:
        return misses(self._targets(motions), np.ascontiguousarray(motions.joints, float), False)[0]

    def _slope(self, motions: Motions) -> tuple[Floats, Floats]:
        return misses(self._targets(motions), np.ascontiguousarray(motions.joints, float), True)[:2]


class PassThrough(_PointObjective):
    """Pass the tool through a point, or (N, 3) points in any order, in the base frame.

    The score is minus the sum of their distances from the motion [m].
    """

    def __init__(self, points: ArrayLike) -> None:
        super().__init__(points, ordered=False)


class VisitInOrder(_PointObjective):
    """Take the tool to (N, 3) points of the base frame in turn, in one motion. The first matters most.

    The score is minus the weighted sum of their distances from samples that follow each other [m]. The
    weights fall evenly on a log scale, from 1 to a quarter.
    """

    def __init__(self, points: ArrayLike) -> None:
        super().__init__(points, ordered=True)


def checked_points(points: ArrayLike, most: int) -> Floats:
    """A user's point, or up to `most` of them, as (N, 3) rows."""
    rows = np.atleast_2d(values.array(points, "points"))
    if rows.shape[1:] != (3,) or not 1 <= len(rows) <= most:
        raise InvalidInput(f"points must be 1 to {most} rows of x, y, z, not shape {rows.shape}")
    if abs(rows).max() > values.MAX_LENGTH:
        raise InvalidInput(f"points must lie within {values.MAX_LENGTH:g} m")
    return rows
