"""The state validity check of RRT-Connect and of shortcutting."""

from __future__ import annotations

from typing import NamedTuple

from stride_ros.arrays import Floats
from stride_ros.collision.hulls import least_hull_clearance
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import least_clearance
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import (
    Lanes,
    Stack,
    bits,
    larger,
    smaller,
    spread,
)

_RECOVERY = 0.03  # m / rad: how soon the margin is regained on leaving an end that has less


class Margin(NamedTuple):
    """The clearance that a configuration needs [m].

    Attributes:
        full: Away from the ends.
        ends: (N, dof) the start and the goals.
        at_ends: What is needed at each of those. It may be negative, since spheres only approximate the arm.
        on_hulls: Whether clearances are measured on the hulls rather than the spheres.
    """

    full: float
    ends: Floats
    at_ends: Floats
    on_hulls: bool = False


@inner
def needed_clearance(margin: Margin, q: Stack) -> Lanes:
    """The margin at sixteen configurations."""
    needed = spread(margin.full)
    for end in range(len(margin.ends)):
        away = spread(0.0)
        for j in range(margin.ends.shape[1]):
            away = larger(abs(q[j] - margin.ends[end, j]), away)
        needed = smaller(margin.at_ends[end] + _RECOVERY * larger(away - 0.1, 0.0), needed)
    return needed


@inner
def invalid_states(space: CollisionSpace, margin: Margin, q: Stack) -> int:
    """Which of sixteen configurations lack their margin, as bits."""
    ceiling = max(margin.full, 0.0) + 1e-4
    found = least_hull_clearance(space, q, ceiling) if margin.on_hulls else least_clearance(space, q, ceiling)
    blocked: int = bits(found < needed_clearance(margin, q))
    return blocked
