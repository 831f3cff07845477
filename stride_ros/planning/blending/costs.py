"""The cost of a blended motion, in seconds: its duration, and the penalties for the joints' limits."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.spheres import Hinge
from stride_ros.planning.blending.segments import (
    NEIGHBOURS,
    Segments,
    add_joint_rows,
)
from stride_ros.planning.kinodynamic.banded import NormalEquations
from stride_ros.planning.kinodynamic.costs import Barrier, smooth_ramp
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import stack

SAMPLE = np.dtype(
    [
        ("gap", "i8"),
        ("share", "f8"),  # How far through that gap it lies.
        ("reach", "f8"),  # The speeds are bounded for this share to either side.
        ("guide", "i8"),  # -1 for none.
        ("leg", "i8"),
        ("span", "f8"),  # The time that it stands for [s].
        ("avoids", "f8"),  # 1 if obstacles push it away, and otherwise 0.
        ("careful", "i8"),  # Whether they do so by the penalty for tight places.
    ]
)

_SHORTEST_GAP, _GAP_STIFFNESS = 0.007, 0.2  # s
_BOUND_STIFFNESS = 3000.0  # s/rad²
_SMOOTHNESS = 0.002, 0.006, 0.02  # s for each second at the limit on velocity, acceleration or jerk
_SCALING = 0.2  # of a rate's second derivative by its gap, which Gauss-Newton would leave out


class BlendProblem(NamedTuple):
    """What to optimise, for a spline with G gaps.

    Attributes:
        gaps: (G + 4,) the padded gaps to begin with [s].
        ties: (G - 1,) how firmly each two neighbouring gaps keep their ratio [s].
        rates: (G, 3, dof) the limits on velocity, acceleration and jerk in each gap.
        torques: (G,) the fraction of the torque limits to use where each gap begins.
        bounds: (2, dof) the lowest and the highest positions.
        tables: (legs, dof) the joint table of each leg, for the flange's speed and the envelopes.
        caps: Likewise, for the speed of the link that the leg caps.
        points: The guides' points, one in each row.
        damping: For each unknown, how much it resists a step. Infinity fixes it.
        still, moving: The penalties for nearing the two kinds of obstacle.
        tight: That for still ones in tight places.
    """

    gaps: Floats
    ties: Floats
    rates: Floats
    torques: Floats
    bounds: Floats
    tables: Records
    caps: Records
    samples: Records
    guides: Records
    points: Floats
    damping: Floats
    still: Hinge
    moving: Hinge
    tight: Hinge


@inner
def layout_cost(problem: BlendProblem, gaps: Floats, control: Floats, system: NormalEquations) -> float:
    """The duration, and the cost of uneven or tiny gaps and of control points past the joints' bounds."""
    block, cost, before = control.shape[1] + 1, 0.0, 0.0
    for k in range(2, len(gaps) - 2):
        row, change = k * block, math.log(gaps[k] / problem.gaps[k])
        short = math.log(_SHORTEST_GAP / gaps[k]) if gaps[k] < _SHORTEST_GAP else 0.0
        cost += gaps[k] + 0.5 * _GAP_STIFFNESS * short * short
        system.gradient[row] += gaps[k] - _GAP_STIFFNESS * short
        system.band[row, 0] += _GAP_STIFFNESS * (short > 0)
        if k > 2:
            tie = problem.ties[k - 3]
            cost += 0.5 * tie * (change - before) ** 2
            system.gradient[row] += tie * (change - before)
            system.gradient[row - block] -= tie * (change - before)
            system.band[row, 0] += tie
            system.band[row - block, 0] += tie
            system.band[row - block, block] -= tie
        before = change
    for k in range(len(control)):
        for j in range(block - 1):
            past = control[k, j] - min(max(control[k, j], problem.bounds[0, j]), problem.bounds[1, j])
            if past:
                cost += 0.5 * _BOUND_STIFFNESS * past * past
                system.gradient[k * block + 1 + j] += _BOUND_STIFFNESS * past
                system.band[k * block + 1 + j, 0] += _BOUND_STIFFNESS
    return cost


@inner
def rate_cost(
    problem: BlendProblem, barrier: Barrier, gaps: Floats, segments: Segments, system: NormalEquations
) -> float:
    """The cost of the control points of the velocity, the acceleration and the jerk nearing their limits."""
    (weights, cubics), width, cost = segments, barrier.width, 0.0
    dof = cubics.shape[3]
    block, rows, curved = dof + 1, stack(0.0, 27), stack(0.0, 27)
    for g in range(len(weights)):
        per_gap, span, product = 1 / gaps[g + 2], problem.gaps[g + 2], 1.0
        scales, stiffness = (per_gap, 2 * per_gap**2, 6 * per_gap**3), barrier.stiffness * span
        for j in range(dof):
            for order in range(3):
                scale, at, both = scales[order] / problem.rates[g, order, j], 9 * order, order == 0
                share = scale * (cubics[g, 0, order + 1, j] + both * cubics[g, 0, 2, j])
                for m in range(NEIGHBOURS):
                    rows[at + 2 * m] = scale * (
                        cubics[g, m + 1, order + 1, j] + both * cubics[g, m + 1, 2, j]
                    )
                for i in range(4):
                    rows[at + 2 * i + 1] = scale * (weights[g, order + 1, i] + both * weights[g, 2, i])
                rows[at + 4] -= (order + 1) * share
                (up, up_slope), (down, down_slope) = (
                    smooth_ramp(share - 1, width),
                    smooth_ramp(-share - 1, width),
                )
                smoothness = _SMOOTHNESS[order] * span
                cost += 0.5 * stiffness * ((share - 1) * up - (share + 1) * down) + smoothness * share * share
                product *= up * down / width**4
                push = stiffness * (up - down) + 2 * smoothness * share
                curvature = stiffness * (up_slope + down_slope) + 2 * smoothness
                for n in range(9):
                    curved[at + n] = curvature * rows[at + n]
                    system.gradient[(g + n // 2) * block + n % 2 * (1 + j)] += push * rows[at + n]
                system.band[(g + 2) * block, 0] += _SCALING * (order + 1) ** 2 * abs(push * share)
            add_joint_rows(system, g, j, rows, curved, 3)
            if j % 4 == 3 or j == dof - 1:  # Before the product can overflow.
                cost, product = cost + stiffness * width * width * math.log(product), 1.0
    return cost
