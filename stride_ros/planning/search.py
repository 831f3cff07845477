"""RRT-Connect on the arm's spheres: the safety net behind the prior, and its teacher."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.space import Space
from stride_ros.collision.spheres import clearances, least_clearance
from stride_ros.robot.kinematics import gather
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import WIDTH, bits, first_bit, highest, lane, lane_numbers, load, smaller, spread, stack, where
from stride_ros.trajectory.splines import PINNED, evaluate, path_knots, progress, straight_path

_STEP = 0.6  # rad covered by sixteen checks
_MARGIN = 0.008  # m
_CAPACITY = 1 << 15
_WAYPOINTS = 64


class Search:
    """One tree from the start and one from the goals. Each call of `grow` takes about a millisecond."""

    def __init__(self, space: Space, start: Floats, goals: Sequence[Floats], random: np.random.Generator) -> None:
        self._space, self._random, self._ends = space, random, np.array([start, *goals])
        # Spheres only approximate the arm, so a valid end may seem to be in contact.
        self._margin = float(clearances(space, self._ends, _MARGIN).min()) - 0.001
        self._low, self._high = sampling_box(space.arm.joints, self._ends)
        self._nodes = np.empty((2, len(start), _CAPACITY), np.float32)
        self._parents, self._counts = np.empty((2, _CAPACITY), np.int32), np.zeros(2, int)
        self._plant()

    def _plant(self) -> None:
        for tree, roots in enumerate((self._ends[:1], self._ends[1:])):
            self._nodes[tree, :, : len(roots)] = roots.T
            self._parents[tree, : len(roots)], self._counts[tree] = -1, len(roots)

    def grow(self, samples: int = 200) -> tuple[Floats, int] | None:
        """Return evenly spaced waypoints and the goal that they reach, if the trees meet. They then start anew."""
        targets = self._random.uniform(self._low, self._high, (samples, len(self._low)))
        route, goal = _grow(self._space, self._margin, self._nodes, self._parents, self._counts, targets)
        if goal >= 0 or self._counts.max() >= _CAPACITY - WIDTH:
            self._plant()
        if goal < 0:
            return None
        route[0], route[-1] = self._ends[0], self._ends[1 + goal]
        return _shorten(self._space, self._margin, route, self._random.random((60, 3))), goal


def sampling_box(joints: Records, ends: Floats) -> tuple[Floats, Floats]:
    """The joint bounds, cut to half a turn beyond the (N, dof) ends."""
    room = np.where(joints["prismatic"], np.inf, np.pi)
    return np.maximum(joints["lower"], ends.min(axis=0) - room), np.minimum(joints["upper"], ends.max(axis=0) + room)


def fit_path(waypoints: Floats, count: int) -> Floats:
    """The path of `count` control points that best follows the waypoints of `Search.grow`."""
    path = straight_path(waypoints[0], waypoints[-1], count)
    path[PINNED:-PINNED] += _fitter(count) @ (waypoints - np.linspace(waypoints[0], waypoints[-1], _WAYPOINTS))
    return path


@cache
def _fitter(count: int) -> Floats:
    dense = np.linspace(0, 1, 1024)
    places = np.interp(np.linspace(0, 1, _WAYPOINTS), evaluate(path_knots(count), progress(count), dense)[0, :, 0], dense)
    return np.linalg.pinv(evaluate(path_knots(count), np.eye(count), places)[0][:, PINNED:-PINNED])


@inner
def _length(first: Floats, second: Floats) -> float:
    square = 1e-18
    for j in range(len(first)):
        square += (second[j] - first[j]) ** 2
    return float(square**0.5)


@inner
def _free_share(space: Space, margin: float, first: Floats, second: Floats, begin: float, end: float) -> float:
    """How much of a stretch of the line is free, by sixteen checks."""
    q, shares = stack(spread(0.0), len(first)), begin + (lane_numbers() + 1.0) * ((end - begin) / WIDTH)
    for j in range(len(first)):
        q[j] = first[j] + shares * (second[j] - first[j])
    blocked = bits(least_clearance(space, q, margin + 1e-4) < margin)
    return float(first_bit(blocked) / WIDTH) if blocked else 1.0


@inner
def _extend(
    space: Space, margin: float, nodes: Floats, parents: Ints, count: int, target: Floats, steps: int, origin: Floats
) -> tuple[int, bool]:
    """Step from the nearest node towards the target. Return the new count, and whether it got there."""
    best, places = spread(np.inf), spread(0.0)
    for first in range(0, count, WIDTH):
        square, numbers = spread(0.0), first + lane_numbers()
        for j in range(len(target)):
            apart = load(nodes, j, first) - target[j]
            square += apart * apart
        square = where(numbers < count, square, np.inf)
        places, best = where(square < best, numbers, places), smaller(square, best)
    parent = int(lane(places, first_bit(bits(-best >= highest(-best)))))
    for j in range(len(target)):
        origin[j] = nodes[j, parent]
    stride, done = _STEP / _length(origin, target), 0.0
    for _ in range(min(steps, _CAPACITY - count)):
        end = min(1.0, done + stride)
        free = _free_share(space, margin, origin, target, done, end)
        if free < 0.1:
            break
        done = end if free == 1 else done + 0.7 * free * (end - done)
        for j in range(len(target)):
            nodes[j, count] = origin[j] + done * (target[j] - origin[j])
        parents[count], parent, count = parent, count, count + 1
        if free < 1 or done == 1:
            break
    return count, done == 1


@kernel
def _grow(space: Space, margin: float, nodes: Floats, parents: Ints, counts: Ints, targets: Floats) -> tuple[Floats, int]:
    dof = targets.shape[1]
    origin, newest = np.empty(dof), np.empty(dof)
    for n in range(len(targets)):
        tree, before = int(counts[1] < counts[0]), min(counts[0], counts[1])
        counts[tree], _ = _extend(space, margin, nodes[tree], parents[tree], before, targets[n], 1 + n % 2, origin)
        if counts[tree] == before:
            continue
        for j in range(dof):
            newest[j] = nodes[tree, j, counts[tree] - 1]
        other = 1 - tree
        counts[other], met = _extend(space, margin, nodes[other], parents[other], counts[other], newest, 32, origin)
        if met:
            route, ends, node = np.empty((counts[0] + counts[1], dof)), np.array([counts[0], counts[0] - 1]), 0
            for side in range(2):
                parent = counts[side] - 1
                while parent >= 0:
                    ends[side] += 2 * side - 1
                    node, parent = parent, parents[side, parent]
                    for j in range(dof):
                        route[ends[side], j] = nodes[side, j, node]
            return route[ends[0] : ends[1] + 1], node
    return np.empty((0, dof)), -1


@kernel
def respaced(route: Floats) -> Floats:
    lengths, even, at = np.zeros(len(route)), np.empty((_WAYPOINTS, route.shape[1])), 1
    for i in range(1, len(route)):
        lengths[i] = lengths[i - 1] + _length(route[i - 1], route[i])
    for k in range(_WAYPOINTS):
        wanted = lengths[-1] * k / (_WAYPOINTS - 1)
        while at < len(route) - 1 and lengths[at] < wanted:
            at += 1
        share = (wanted - lengths[at - 1]) / (lengths[at] - lengths[at - 1] + 1e-300)
        for j in range(route.shape[1]):
            between = route[at - 1, j] + share * (route[at, j] - route[at - 1, j])
            even[k, j] = between if k < _WAYPOINTS - 1 else route[-1, j]
    return even


@kernel
def _shorten(space: Space, margin: float, route: Floats, draws: Floats) -> Floats:
    """Straighten random stretches, in all joints or in one, wherever that stays free."""
    route, trial = respaced(route), np.empty((_WAYPOINTS, route.shape[1]))
    q = stack(spread(0.0), route.shape[1])
    for n in range(len(draws)):
        first = max(0, int(min(draws[n, 0], draws[n, 1]) * (_WAYPOINTS + 16)) - 8)
        last = min(_WAYPOINTS - 1, int(max(draws[n, 0], draws[n, 1]) * (_WAYPOINTS + 16)) - 8)
        joint, free = int(draws[n, 2] * 2 * route.shape[1]), True
        for k in range(first + 1, last):
            for j in range(route.shape[1]):
                straight = route[first, j] + (route[last, j] - route[first, j]) * (k - first) / (last - first)
                trial[k, j] = straight if j == joint or joint >= route.shape[1] else route[k, j]
        for k in range(first + 1, last, WIDTH):
            gather(trial[:last], k, q)
            free = free and not bits(least_clearance(space, q, margin + 1e-4) < margin)
        if free and last > first + 1:
            for k in range(first + 1, last):
                for j in range(route.shape[1]):
                    route[k, j] = trial[k, j]
            route = respaced(route)
    return route
