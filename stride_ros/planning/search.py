"""RRT-Connect on the arm's spheres: the safety net behind the prior, and its teacher."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.hulls import hull_clearances, least_hull_clearance
from stride_ros.collision.space import Space
from stride_ros.collision.spheres import clearances, least_clearance
from stride_ros.planning.keeping import straighten
from stride_ros.robot.kinematics import gather
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import (
    WIDTH,
    Stack,
    bits,
    first_bit,
    highest,
    lane,
    lane_numbers,
    larger,
    load,
    smaller,
    spread,
    stack,
    where,
)

_STEP = 0.6  # rad covered by sixteen checks
_MARGINS = 0.008, 0.003, -0.002  # m: the spheres' clearance to keep, less and less while no route turns up
_HULL_MARGINS = 0.004, 0.002, 0.0005  # m beyond the clearance, likewise
_PATIENCE = 6  # growths at each of those
_RECOVERY = 0.03  # m / rad: how soon the margin is regained on leaving an end that has less
_LOOSE_ATTITUDE = 0.3  # rad
_CAPACITY = 1 << 15
_WAYPOINTS = 64


class Margin(NamedTuple):
    """The clearance that a configuration's spheres need: `full`, but less near (N, dof) ends that have less.

    Spheres only approximate the arm, so a valid end may even seem to be in contact. With `on_hulls`, all
    clearances are those of the hulls instead.
    """

    full: float
    ends: Floats
    at_ends: Floats
    on_hulls: bool = False


class Search:
    """One tree from the start and one from the goals. Each call of `grow` takes about a millisecond.

    Given a `hull_clearance` to keep [m], it checks the hulls in place of the spheres, which is slower.
    """

    def __init__(
        self,
        space: Space,
        start: Floats,
        goals: Sequence[Floats],
        random: np.random.Generator,
        hull_clearance: float | None = None,
    ) -> None:
        self._attitudes, loose = space.attitudes, space.attitudes.copy()
        # Straight edges soon leave a tight attitude. Their ends keep it, and refinement sees to the rest.
        loose["tolerance"] = np.maximum(loose["tolerance"], _LOOSE_ATTITUDE)
        space = space._replace(attitudes=loose)
        self._space, self._random, self._ends = space, random, np.array([start, *goals])
        self._on_hulls, self._growths = hull_clearance is not None, 0
        if hull_clearance is None:
            self._margins = list(_MARGINS)
            self._at_ends = clearances(space, self._ends, 0.1) - np.float32(0.001)
        else:
            self._margins = [hull_clearance + margin for margin in _HULL_MARGINS]
            self._at_ends = hull_clearances(space, self._ends, self._margins[0]) * np.float32(0.9)
        self._low, self._high = sampling_box(space.arm.joints, self._ends)
        self._nodes = np.empty((2, len(start), _CAPACITY), np.float32)
        self._parents, self._counts = np.empty((2, _CAPACITY), np.int32), np.zeros(2, int)
        self._plant()

    def _plant(self) -> None:
        for tree, roots in enumerate((self._ends[:1], self._ends[1:])):
            self._nodes[tree, :, : len(roots)] = roots.T
            self._parents[tree, : len(roots)], self._counts[tree] = -1, len(roots)

    def grow(self, samples: int = 200) -> tuple[Floats, int] | None:
        """If the trees meet, return evenly spaced waypoints and the goal that they reach, and start anew."""
        targets = self._random.uniform(self._low, self._high, (samples, len(self._low)))
        if len(self._attitudes):
            straighten(self._space.arm.joints, self._attitudes, targets)
        margin = Margin(
            self._margins[min(self._growths // _PATIENCE, len(_MARGINS) - 1)],
            self._ends,
            self._at_ends,
            self._on_hulls,
        )
        self._growths += 1
        route, goal = _grow(self._space, margin, self._nodes, self._parents, self._counts, targets)
        if goal >= 0 or self._counts.max() >= _CAPACITY - WIDTH:
            self._plant()
        if goal < 0:
            return None
        self._growths = 0
        route[0], route[-1] = self._ends[0], self._ends[1 + goal]
        return shortened(self._space, margin, route, self._random.random((60, 3))), goal


def sampling_box(joints: Records, ends: Floats) -> tuple[Floats, Floats]:
    """The joint bounds, cut to half a turn beyond the (N, dof) ends."""
    room = np.where(joints["prismatic"], np.inf, np.pi)
    return np.maximum(joints["lower"], ends.min(axis=0) - room), np.minimum(
        joints["upper"], ends.max(axis=0) + room
    )


@inner
def _length(first: Floats, second: Floats) -> float:
    square = 1e-18
    for j in range(len(first)):
        square += (second[j] - first[j]) ** 2
    return float(square**0.5)


@inner
def _blocked(space: Space, margin: Margin, q: Stack) -> int:
    """Which of sixteen configurations lack their margin, as bits."""
    needed = spread(margin.full)
    for end in range(len(margin.ends)):
        away = spread(0.0)
        for j in range(margin.ends.shape[1]):
            away = larger(abs(q[j] - margin.ends[end, j]), away)
        needed = smaller(margin.at_ends[end] + _RECOVERY * larger(away - 0.1, 0.0), needed)
    ceiling = max(margin.full, 0.0) + 1e-4
    found = least_hull_clearance(space, q, ceiling) if margin.on_hulls else least_clearance(space, q, ceiling)
    blocked: int = bits(found < needed)
    return blocked


@inner
def _free_share(
    space: Space, margin: Margin, first: Floats, second: Floats, begin: float, end: float
) -> float:
    """How much of a stretch of the line is free, by sixteen checks."""
    q, shares = stack(spread(0.0), len(first)), begin + (lane_numbers() + 1.0) * ((end - begin) / WIDTH)
    for j in range(len(first)):
        q[j] = first[j] + shares * (second[j] - first[j])
    blocked = _blocked(space, margin, q)
    return float(first_bit(blocked) / WIDTH) if blocked else 1.0


@inner
def _extend(
    space: Space,
    margin: Margin,
    nodes: Floats,
    parents: Ints,
    count: int,
    target: Floats,
    steps: int,
    origin: Floats,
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
def _grow(
    space: Space, margin: Margin, nodes: Floats, parents: Ints, counts: Ints, targets: Floats
) -> tuple[Floats, int]:
    dof = targets.shape[1]
    origin, newest = np.empty(dof), np.empty(dof)
    for n in range(len(targets)):
        tree, before = int(counts[1] < counts[0]), min(counts[0], counts[1])
        counts[tree], _ = _extend(
            space, margin, nodes[tree], parents[tree], before, targets[n], 1 + n % 2, origin
        )
        if counts[tree] == before:
            continue
        for j in range(dof):
            newest[j] = nodes[tree, j, counts[tree] - 1]
        other = 1 - tree
        counts[other], met = _extend(
            space, margin, nodes[other], parents[other], counts[other], newest, 32, origin
        )
        if met:
            route, ends, node = (
                np.empty((counts[0] + counts[1], dof)),
                np.array([counts[0], counts[0] - 1]),
                0,
            )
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
def shortened(space: Space, margin: Margin, route: Floats, draws: Floats) -> Floats:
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
            free = free and not _blocked(space, margin, q)
        if free and last > first + 1:
            for k in range(first + 1, last):
                for j in range(route.shape[1]):
                    route[k, j] = trial[k, j]
            route = respaced(route)
    return route
