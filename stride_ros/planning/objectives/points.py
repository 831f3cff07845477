"""Take the tool through points: in any order, or in a given one."""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.planning.objectives.motions import Motions
from stride_ros.planning.objectives.objective import MAX_STOPS, Objective, Term
from stride_ros.simd.jit import kernel

_ROUNDING = 0.003  # m: smooths the distance where it reaches zero
_LAST_WEIGHT = 0.25
_SHORTEST_LEG = 0.1  # m: slowing down for a point takes as long as going this far
_LEEWAY = 0.3  # of a leg's time, by which a point may be met early or late
_CLOSE, _ELSEWHEN = 0.02, 100.0  # m; and the weight of the distance beyond that, outside a point's stretch


class _PointObjective(Objective):
    """Guides the tool to each point during a stretch of the motion that is set aside for that point.

    A detour can take the tool there at quite another time, which counts once the tool is close.
    """

    def __init__(self, points: ArrayLike, ordered: bool) -> None:
        self.points, self._ordered = checked_points(points, MAX_STOPS), ordered
        self._weights = np.geomspace(1, _LAST_WEIGHT if ordered else 1, len(self.points))
        self.terms = (
            Term(self._score, self._smooth, self._slope, len(self.points), 0.0, visits=self._visits),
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

    def _guide(self, tool: Floats) -> tuple[Floats, Floats, Ints]:
        ends = tool[0, :: tool.shape[1] - 1].round(2)
        spans = _spans(ends.tobytes(), self.points.tobytes(), self._ordered, tool.shape[1])
        columns = np.ascontiguousarray(tool.transpose(2, 0, 1))
        return _misses(columns, self.points, self._weights, spans, self._ordered)

    def _visits(self, tool: Floats) -> tuple[Ints, Floats]:
        return self._guide(tool[None])[2][0], self.points

    def _smooth(self, motions: Motions) -> Floats:
        return self._guide(motions.tool_positions)[0]

    def _slope(self, motions: Motions) -> tuple[Floats, Floats]:
        found, by_tool, _ = self._guide(motions.tool_positions)
        return found, motions.by_joints(by_tool)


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


@lru_cache(maxsize=64)
def _spans(ends: bytes, points: bytes, ordered: bool, samples: int) -> Ints:
    """(points, 2): the first and last sample set aside for each. A leg takes about the root of its length."""
    places = np.frombuffer(ends[:24] + points + ends[24:]).reshape(-1, 3)
    apart = np.linalg.norm(places[:, None] - places, axis=2)
    order = np.arange(len(places)) if ordered else _short_order(apart)
    legs = np.sqrt(apart[order[:-1], order[1:]] + _SHORTEST_LEG)
    legs *= (samples - 1) / legs.sum()
    spans = legs.cumsum()[:-1, None] + _LEEWAY * np.column_stack([-legs[:-1], legs[1:]])
    whole: Ints = np.rint(spans[order[1:-1].argsort()]).astype(np.int64)
    return whole


def _short_order(apart: Floats) -> Ints:
    """A short route through places, from the first to the last, by 2-opt on their distances."""
    order, shorter = np.arange(len(apart)), True
    while shorter:
        shorter = False
        for i, j in combinations(range(1, len(apart) - 1), 2):
            a, b, c, d = order[[i - 1, i, j, j + 1]]
            if apart[a, c] + apart[b, d] < apart[a, b] + apart[c, d] - 1e-9:
                order[i : j + 1], shorter = order[i : j + 1][::-1].copy(), True
    return order


@kernel
def _misses(
    tool: Floats, points: Floats, weights: Floats, spans: Ints, ordered: bool
) -> tuple[Floats, Floats, Ints]:
    """Minus the root of the weighted squared distances of (3, B, T) positions, and its (B, T, 3) gradient.

    Third come the (B, points) samples that dynamic programming assigns, never the ends, which cannot move.
    """
    _, number, samples = tool.shape
    found, gradient = np.empty(number), np.zeros((number, samples, 3))
    totals, chosen = np.empty(samples), np.empty((len(points), samples), np.int64)
    slopes, visits = np.empty((len(points), samples)), np.empty((number, len(points)), np.int64)
    for n in range(number):
        for t in range(samples):
            totals[t] = _ROUNDING**2
        for k in range(len(points)):
            least, nearest, before = np.inf, 1, totals[samples - 2]
            for t in range(1, samples - 1):
                square = 0.0
                for i in range(3):
                    square += (tool[i, n, t] - points[k, i]) ** 2
                slopes[k, t] = weights[k]
                if square > _CLOSE**2 and not spans[k, 0] <= t <= spans[k, 1]:
                    slopes[k, t] *= 1 + _ELSEWHEN
                    square += _ELSEWHEN * (square - _CLOSE**2)
                total = (totals[t] if ordered else before) + weights[k] * square
                if total < least:
                    least, nearest = total, t
                totals[t], chosen[k, t] = least, nearest
        found[n], t = -(totals[samples - 2] ** 0.5), samples - 2
        for k in range(len(points) - 1, -1, -1):
            t = chosen[k, t if ordered else samples - 2]
            visits[n, k] = t
            for i in range(3):
                gradient[n, t, i] += slopes[k, t] * (tool[i, n, t] - points[k, i]) / found[n]
    return found, gradient, visits
