"""RRT-Connect: the fallback when no other seed succeeds, and the source of the prior's training paths."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import clearances
from stride_ros.planning.path_constraints import project_onto_constraint
from stride_ros.planning.seeds.shortcut import joint_distance, shortcut
from stride_ros.planning.seeds.validity import Margin, invalid_states
from stride_ros.planning.seeds.walks import add_walks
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
_MARGINS = 0.004, 0.001, -0.002  # m: the spheres' clearance to keep, less and less while no path turns up
_HULL_MARGINS = 0.004, 0.002, 0.0005  # m beyond the clearance, likewise
_PATIENCE = 6  # iterations at each of those
_LOOSE_ORIENTATION = 0.3  # rad
_SLOW, _DETOUR = 0.3, 2.0  # A joint with less mobility at first strays this many times it [rad or m].
_SHORTCUTS = 80
_LOPSIDED = 4  # Beside a tree with this many times its nodes, the smaller gets every target.
_CAPACITY = 1 << 15


@kernel
def joint_mobility(joints: Records) -> Floats:
    """How readily each joint should move, from 0 to 1: one that is slower than most, such as a lift, less."""
    median, mobility = np.inf, np.empty(len(joints))
    for j in range(len(joints)):
        as_slow = 0
        for k in range(len(joints)):
            as_slow += joints[k].velocity <= joints[j].velocity
        if 2 * as_slow >= len(joints):
            median = min(median, joints[j].velocity)
    for j in range(len(joints)):
        mobility[j] = 0.0 if joints[j].idle else min(joints[j].velocity / median, 1.0)
    return mobility


class RRTConnect:
    """Grows one tree from the start and one from the goals, about half a millisecond's worth at a time.

    It checks the arm's spheres, and also grows by `walks`. With a `hull_clearance` [m] it checks the hulls,
    which is slower.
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
        self._span = self._ends.min(axis=0), self._ends.max(axis=0)
        self._low, self._high = sampling_box(space.arm.joints, self._ends)
        self._mobility = joint_mobility(space.arm.joints)
        self._nodes = np.empty((2, len(start), _CAPACITY), np.float32)
        self._parents, self._counts = np.empty((2, _CAPACITY), np.int32), np.zeros(2, int)
        self._reset_trees()

    def _reset_trees(self) -> None:
        for tree, roots in enumerate((self._ends[:1], self._ends[1:])):
            self._nodes[tree, :, : len(roots)] = roots.T
            self._parents[tree, : len(roots)], self._counts[tree] = -1, len(roots)

    def grow(self, samples: int = 40) -> tuple[Floats, int] | None:
        """One iteration. If the trees meet, return shortcut waypoints and their goal's index, and restart."""
        # A slow joint's detour takes long, so at first it stays near its ends.
        reach = np.where(
            self._mobility < _SLOW, _DETOUR * self._mobility * (1 + self._iterations / _PATIENCE), np.inf
        )
        low, high = self._span
        low, high = np.maximum(self._low, low - reach), np.minimum(self._high, high + reach)
        targets = low + (high - low) * self._random.random((samples, len(low)))
        for n in range(len(self._orientations)):
            project_onto_constraint(self._space.arm.joints, self._orientations[n:], targets)
        margin = Margin(
            self._margins[min(self._iterations // _PATIENCE, len(_MARGINS) - 1)],
            self._ends,
            self._at_ends,
            self._on_hulls,
        )
        self._iterations += 1
        walks = self._random.random((0 if self._on_hulls else WIDTH, 4 * len(self._low) + 3))
        trees = self._nodes, self._parents, self._counts
        path, goal = _grow(self._space, margin, trees, targets, self._mobility, walks)
        if goal >= 0 or self._counts.max() >= _CAPACITY - WIDTH:
            self._reset_trees()
        if goal < 0:
            return None
        self._iterations = 0
        path[0], path[-1] = self._ends[0], self._ends[1 + goal]
        return shortcut(self._space, margin, path, self._random.random((_SHORTCUTS, 3))), goal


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


@inner
def _route(nodes: Floats, parents: Ints, meeting: Ints, path: Floats) -> tuple[int, int, int]:
    """Write the way through a node of each tree into `path`. Return its first and last row, and its goal."""
    first, last, root = meeting[0] + 1, meeting[0], 0
    for tree in range(2):
        node = meeting[tree]
        while node >= 0:
            first, last = first - 1 + tree, last + tree
            for j in range(path.shape[1]):
                path[last if tree else first, j] = nodes[tree, j, node]
            root, node = node, parents[tree, node]
    return first, last, root


@kernel
def _grow(
    space: CollisionSpace,
    margin: Margin,
    trees: tuple[Floats, Ints, Ints],
    targets: Floats,
    mobility: Floats,
    walks: Floats,
) -> tuple[Floats, int]:
    """Return the path and its goal's index, or -1 if there is none.

    The smaller tree takes the `walks`, and then the two extend toward the targets in turn. The other tree
    tries to connect to where each of those ends.
    """
    (nodes, parents, counts), dof = trees, targets.shape[1]
    origin, newest, tips, meeting = np.empty(dof), np.empty(dof), np.empty(WIDTH, np.int64), counts.copy()
    tree = int(counts[1] <= counts[0])
    before = counts[tree]
    if len(walks):
        counts[tree] = add_walks(space, margin, mobility, (nodes[tree], parents[tree], before), walks, tips)
    for n in range(-len(walks), len(targets)):
        if n >= 0:
            in_turn = len(walks) and counts.max() < _LOPSIDED * counts.min() + len(targets)
            tree = n // 2 % 2 if in_turn else int(counts[1] < counts[0])
            before, steps = counts[tree], (3 if len(walks) else 1) + n % 2
            counts[tree], _ = _extend(
                space, margin, nodes[tree], parents[tree], before, targets[n], steps, origin
            )
        node, other = counts[tree] - 1 if n >= 0 else tips[n], 1 - tree
        if node < before:
            continue
        for j in range(dof):
            newest[j] = nodes[tree, j, node]
        counts[other], met = _extend(
            space, margin, nodes[other], parents[other], counts[other], newest, 32, origin
        )
        if met:
            meeting[tree], meeting[other] = node, counts[other] - 1
            path = np.empty((counts[0] + counts[1], dof))
            first, last, goal = _route(nodes, parents, meeting, path)
            return path[first : last + 1], goal
    return np.empty((0, dof)), -1
