"""Take the tool through points: in any order, or in a given one."""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.files import values
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.objective import MOST_STOPS, Objective, Term

_ROUNDING = 0.003  # m: the guide's cone has a tip this wide
_SHORTEST_LEG = 0.1  # m: slowing down for a point takes as long as going this far
_LEEWAY = 0.3  # of a leg's time, by which a point may be met early or late


class _Tour(Objective):
    """Guides the tool to each point within a span of the motion that is that point's alone."""

    def __init__(self, points: ArrayLike) -> None:
        self.points = np.atleast_2d(values.array(points, "points"))
        if self.points.shape[1:] != (3,) or not 1 <= len(self.points) <= MOST_STOPS:
            raise InvalidInput(
                f"points must be 1 to {MOST_STOPS} rows of x, y, z, not shape {self.points.shape}"
            )
        if abs(self.points).max() > values.MAX_LENGTH:
            raise InvalidInput(f"points must lie within {values.MAX_LENGTH:g} m")
        self._weights = np.ones(len(self.points))
        self.terms = (Term(self._score, self._smooth, self._slope, len(self.points), ceiling=0.0),)

    def _score(self, motions: Motions) -> Floats:
        raise NotImplementedError

    def _order(self, first: Floats, last: Floats) -> Ints:
        return np.arange(len(self.points))

    def _squares(self, tool: Floats) -> Floats:
        """(B, points, T) squared distances."""
        columns = tool.transpose(0, 2, 1)
        squares: Floats = (
            (columns**2).sum(1)[:, None] + (self.points**2).sum(1)[:, None] - 2 * self.points @ columns
        )
        return np.maximum(squares, 0)

    def _misses(self, tool: Floats) -> tuple[Floats, Ints, Floats]:
        """(B,) guiding values; and for each point, the sample that is nearest in its span, and its offset."""
        ends = tool[0, [0, -1]]
        order = self._order(*ends)
        places = np.vstack([ends[0], self.points[order], ends[1]])
        outside = _outside(places.round(2).tobytes(), tool.shape[1])[order.argsort()]
        nearest = (self._squares(tool) + outside).argmin(2)
        offsets = tool[np.arange(len(tool))[:, None], nearest] - self.points
        return -np.sqrt((offsets**2).sum(2) @ self._weights + _ROUNDING**2), nearest, offsets

    def _smooth(self, motions: Motions) -> Floats:
        return self._misses(motions.tool_positions)[0]

    def _slope(self, motions: Motions) -> tuple[Floats, Floats]:
        found, nearest, offsets = self._misses(motions.tool_positions)
        by_tool = np.zeros((*motions.joints.shape[:2], 3))
        by_tool[np.arange(len(found))[:, None], nearest] = (
            offsets * self._weights[:, None] / found[:, None, None]
        )
        return found, motions.by_joints(by_tool)


@lru_cache(maxsize=64)
def _outside(places: bytes, samples: int) -> Floats:
    """(points, samples): infinite outside each point's span. A leg takes about the root of its length."""
    legs = np.sqrt(
        np.linalg.norm(np.diff(np.frombuffer(places).reshape(-1, 3), axis=0), axis=1) + _SHORTEST_LEG
    )
    legs *= (samples - 1) / legs.sum()
    due, steps = legs.cumsum()[:-1, None], np.arange(samples)
    early, late = np.maximum(_LEEWAY * legs[:-1, None], 0.5), np.maximum(_LEEWAY * legs[1:, None], 0.5)
    return np.where((steps >= due - early) & (steps <= due + late), 0, np.inf)


class PassThrough(_Tour):
    """Pass the tool through a point, or (N, 3) points in any order, in the base frame.

    The score is minus the sum of their distances from the motion [m].
    """

    def _score(self, motions: Motions) -> Floats:
        scores: Floats = -np.sqrt(self._squares(motions.tool_positions).min(2)).sum(1)
        return scores

    def _order(self, first: Floats, last: Floats) -> Ints:
        if len(self.points) == 1:
            return super()._order(first, last)
        return _short_order(np.vstack([first.round(2), self.points, last.round(2)]).tobytes())


@lru_cache(maxsize=64)
def _short_order(places: bytes) -> Ints:
    """An order of all places but the two ends, which no reversal of a stretch shortens."""
    rows = np.frombuffer(places).reshape(-1, 3)
    apart, order, shorter = np.linalg.norm(rows[:, None] - rows, axis=2), np.arange(len(rows)), True
    while shorter:
        shorter = False
        for i, j in combinations(range(1, len(rows) - 1), 2):
            a, b, c, d = order[[i - 1, i, j, j + 1]]
            if apart[a, c] + apart[b, d] < apart[a, b] + apart[c, d] - 1e-9:
                order[i : j + 1], shorter = order[i : j + 1][::-1].copy(), True
    return order[1:-1] - 1


class VisitInOrder(_Tour):
    """Take the tool to (N, 3) points of the base frame in turn, in one motion. The first matters most.

    The score is minus the weighted sum of their distances from samples that follow each other [m]. The
    weights fall evenly on a log scale, from 1 to a quarter.
    """

    def __init__(self, points: ArrayLike) -> None:
        super().__init__(points)
        self._weights = np.geomspace(1, 0.25, len(self.points))

    def _score(self, motions: Motions) -> Floats:
        distances = np.sqrt(self._squares(motions.tool_positions)) * self._weights[:, None]
        least = np.zeros_like(distances[:, 0])
        for number in range(len(self.points)):
            least = np.minimum.accumulate(least + distances[:, number], axis=1)
        scores: Floats = -least[:, -1]
        return scores
