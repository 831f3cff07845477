"""RRT-Connect: the fallback when no other seed succeeds, and the source of the prior's training paths."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import clearances
from stride_ros.planning.path_constraints import project_onto_constraint
from stride_ros.planning.seeds.shortcut import joint_distance, shortcut
from stride_ros.planning.seeds.validity import Margin, invalid_states
from stride_ros.planning.states import sampling_box
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import (
    WIDTH,
    bits,
    first_bit,
    highest,
    lane,
    lane_numbers,
    load,
    smaller,
    spread,
    stack,
    where,
)

_STEP = 0.6  # rad covered by sixteen checks
_MARGINS = 0.008, 0.003, -0.002  # m: the spheres' clearance to keep, less and less while no path turns up
_HULL_MARGINS = 0.004, 0.002, 0.0005  # m beyond the clearance, likewise
_PATIENCE = 6  # iterations at each of those
_LOOSE_ORIENTATION = 0.3  # rad
_CAPACITY = 1 << 15


class RRTConnect:
    """Grows one tree from the start and one from the goals, about a millisecond's worth at a time.

    It checks the arm's spheres, or with a `hull_clearance` [m] its hulls, which is slower.
    """

    def __init__(
        self,
        space: CollisionSpace,
        start: Floats,
        goals: Sequence[Floats],
        random: np.random.Generator,
        hull_clearance: float | None = None,
    ) -> None:
        self._orientations, loose = space.orientations, space.orientations.copy()
        # Straight edges soon leave a tight orientation. Their ends keep it, and refinement sees to the rest.
        loose["tolerance"] = np.maximum(loose["tolerance"], _LOOSE_ORIENTATION)
        space = space._replace(orientations=loose)
        self._space, self._random, self._ends = space, random, np.array([start, *goals])
        self._on_hulls, self._iterations = hull_clearance is not None, 0
        if hull_clearance is None:
            self._margins = list(_MARGINS)
            self._at_ends = clearances(space, self._ends, 0.1) - np.float32(0.001)
        else:
            self._margins = [hull_clearance + margin for margin in _HULL_MARGINS]
            self._at_ends = hull_clearances(space, self._ends, self._margins[0]) * np.float32(0.9)
        self._low, self._high = sampling_box(space.arm.joints, self._ends)
        self._nodes = np.empty((2, len(start), _CAPACITY), np.float32)
        self._parents, self._counts = np.empty((2, _CAPACITY), np.int32), np.zeros(2, int)
        self._reset_trees()

    def _reset_trees(self) -> None:
        for tree, roots in enumerate((self._ends[:1], self._ends[1:])):
            self._nodes[tree, :, : len(roots)] = roots.T
            self._parents[tree, : len(roots)], self._counts[tree] = -1, len(roots)

    def grow(self, samples: int = 200) -> tuple[Floats, int] | None:
        """One iteration. If the trees meet, return shortcut waypoints and their goal's index, and restart."""
        targets = self._random.uniform(self._low, self._high, (samples, len(self._low)))
        for n in range(len(self._orientations)):
            project_onto_constraint(self._space.arm.joints, self._orientations[n:], targets)
        margin = Margin(
            self._margins[min(self._iterations // _PATIENCE, len(_MARGINS) - 1)],
            self._ends,
            self._at_ends,
            self._on_hulls,
        )
        self._iterations += 1
        path, goal = _grow(self._space, margin, self._nodes, self._parents, self._counts, targets)
        if goal >= 0 or self._counts.max() >= _CAPACITY - WIDTH:
            self._reset_trees()
        if goal < 0:
            return None
        self._iterations = 0
        path[0], path[-1] = self._ends[0], self._ends[1 + goal]
        return shortcut(self._space, margin, path, self._random.random((60, 3))), goal


@inner
def _free_share(
    space: CollisionSpace, margin: Margin, first: Floats, second: Floats, begin: float, end: float
) -> float:
    """The fraction of a stretch of an edge that is valid, by sixteen checks."""
    q, shares = stack(spread(0.0), len(first)), begin + (lane_numbers() + 1.0) * ((end - begin) / WIDTH)
    for j in range(len(first)):
        q[j] = first[j] + shares * (second[j] - first[j])
    blocked = invalid_states(space, margin, q)
    return float(first_bit(blocked) / WIDTH) if blocked else 1.0


@inner
def _extend(
    space: CollisionSpace,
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
    stride, done = _STEP / joint_distance(origin, target), 0.0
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
    space: CollisionSpace, margin: Margin, nodes: Floats, parents: Ints, counts: Ints, targets: Floats
) -> tuple[Floats, int]:
    """Extend and connect for each target. Return the path and its goal's index, or -1 if there is none."""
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
            path, ends, node = (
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
                        path[ends[side], j] = nodes[side, j, node]
            return path[ends[0] : ends[1] + 1], node
    return np.empty((0, dof)), -1
