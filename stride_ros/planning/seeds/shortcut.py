"""Shorten a path of waypoints by random shortcuts."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import CollisionSpace
from stride_ros.planning.seeds.validity import Margin, invalid_states
from stride_ros.robot.kinematics import gather
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import (
    WIDTH,
    spread,
    stack,
)

_WAYPOINTS = 64


@inner
def joint_distance(first: Floats, second: Floats) -> float:
    """The Euclidean distance between two configurations."""
    square = 1e-18
    for j in range(len(first)):
        square += (second[j] - first[j]) ** 2
    return float(square**0.5)


@kernel
def evenly_spaced(path: Floats) -> Floats:
    """64 waypoints at equal steps along a polyline."""
    lengths, even, at = np.zeros(len(path)), np.empty((_WAYPOINTS, path.shape[1])), 1
    for i in range(1, len(path)):
        lengths[i] = lengths[i - 1] + joint_distance(path[i - 1], path[i])
    for k in range(_WAYPOINTS):
        wanted = lengths[-1] * k / (_WAYPOINTS - 1)
        while at < len(path) - 1 and lengths[at] < wanted:
            at += 1
        share = (wanted - lengths[at - 1]) / (lengths[at] - lengths[at - 1] + 1e-300)
        for j in range(path.shape[1]):
            between = path[at - 1, j] + share * (path[at, j] - path[at - 1, j])
            even[k, j] = between if k < _WAYPOINTS - 1 else path[-1, j]
    return even


@kernel
def shortcut(space: CollisionSpace, margin: Margin, path: Floats, randoms: Floats) -> Floats:
    """Straighten random stretches, in all joints or in one, wherever that stays free."""
    path, trial = evenly_spaced(path), np.empty((_WAYPOINTS, path.shape[1]))
    q = stack(spread(0.0), path.shape[1])
    for n in range(len(randoms)):
        first = max(0, int(min(randoms[n, 0], randoms[n, 1]) * (_WAYPOINTS + 16)) - 8)
        last = min(_WAYPOINTS - 1, int(max(randoms[n, 0], randoms[n, 1]) * (_WAYPOINTS + 16)) - 8)
        joint, free = int(randoms[n, 2] * 2 * path.shape[1]), True
        for k in range(first + 1, last):
            for j in range(path.shape[1]):
                straight = path[first, j] + (path[last, j] - path[first, j]) * (k - first) / (last - first)
                trial[k, j] = straight if j == joint or joint >= path.shape[1] else path[k, j]
        for k in range(first + 1, last, WIDTH):
            gather(trial[:last], k, q)
            free = free and not invalid_states(space, margin, q)
        if free and last > first + 1:
            for k in range(first + 1, last):
                for j in range(path.shape[1]):
                    path[k, j] = trial[k, j]
            path = evenly_spaced(path)
    return path
