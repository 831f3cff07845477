"""The smooth score that guides the tool to points, each during a stretch of the motion of its own."""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.objectives.motions import Motions, joint_loads, link_frames, link_mount
from stride_ros.simd.jit import kernel

_ROUNDING = 0.003  # m: smooths the distance where it reaches zero
_SHORTEST_LEG = 0.1  # m: slowing down for a point takes as long as going this far
_LEEWAY = 0.3  # of a leg's time, by which a point may be met early or late
_CLOSE, _ELSEWHEN = 0.02, 100.0  # m; and the weight of the distance beyond that, outside a point's stretch


class PointTargets(NamedTuple):
    """The tool's `link_mount`, and the (N, 3) points that it is due at, with their weights and `_spans`."""

    joints: Records
    carrier: int
    link: Floats
    points: Floats
    weights: Floats
    spans: Ints
    ordered: bool


def point_targets(motions: Motions, points: Floats, weights: Floats, ordered: bool) -> PointTargets:
    """For motions like the first of these."""
    cell, samples = motions.cell, motions.joints.shape[1]
    ends = _tool_ends(cell, np.asarray(motions.joints[0, :: samples - 1], float).tobytes())
    spans = _spans(ends, points.tobytes(), ordered, samples)
    return PointTargets(*link_mount(cell, ""), points, weights, spans, ordered)


@lru_cache(maxsize=8)
def _tool_ends(cell: Workcell, ends: bytes) -> bytes:
    """Where the tool is at two configurations, to a centimetre."""
    places: Floats = Motions(cell, np.frombuffer(ends).reshape(1, 2, -1).copy()).tool_positions
    return places.round(2).tobytes()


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
def misses(targets: PointTargets, motions: Floats, with_slope: bool) -> tuple[Floats, Floats, Ints, Floats]:
    """Minus the root of the weighted squared distances of (B, T, dof) motions' tools, and its gradient.

    Third come the (B, points) samples that dynamic programming assigns, never the ends, which cannot move;
    and last the weight that each of those squares has.
    """
    joints, carrier, link, points, weights, spans, ordered = targets
    (number, samples, dof), count = motions.shape, len(points)
    tool = link_frames(joints, carrier, link, motions.reshape(-1, dof), 3)
    found, gradient = np.empty(number), np.zeros((number * with_slope, samples, dof))
    there, forces = np.empty((number * count, dof)), np.empty((number * count, 3))
    totals, chosen = np.empty(samples), np.empty((len(points), samples), np.int64)
    slopes, visits = np.empty((len(points), samples)), np.empty((number, len(points)), np.int64)
    firmness = np.empty((number, count))
    for n in range(number):
        for t in range(samples):
            totals[t] = _ROUNDING**2
        for k in range(len(points)):
            least, nearest, before = np.inf, 1, totals[samples - 2]
            for t in range(1, samples - 1):
                square = 0.0
                for i in range(3):
                    square += (tool[i, n * samples + t] - points[k, i]) ** 2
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
            visits[n, k], firmness[n, k] = t, slopes[k, t]
            for i in range(3):
                forces[n * count + k, i] = slopes[k, t] * (tool[i, n * samples + t] - points[k, i]) / found[n]
            for j in range(dof):
                there[n * count + k, j] = motions[n, t, j]
    if with_slope:
        loads = joint_loads(joints, carrier, link, there, forces)
        for row in range(len(there)):
            for j in range(dof):
                gradient[row // count, visits[row // count, row % count], j] += loads[j, row]
    return found, gradient, visits, firmness
