"""A cubic B-spline in time whose knot gaps are unknowns too, and how costs on it enter the normal equations.

With G gaps it has G + 3 control points, and the list of gaps is padded with two zeros at each end. Block k of
the unknowns is the relative change of padded gap k, followed by control point k. The segment over gap g then
depends only on blocks g to g + 3 and on the first unknown of block g + 4, so the equations stay banded.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from stride_ros.arrays import Floats
from stride_ros.planning.kinodynamic.banded import NormalEquations
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import Stack, lane, stack

NEIGHBOURS = 5
"""A segment's shape depends on this many gaps, of which its own is the middle one."""

_NUDGE = 1e-6


class Segments(NamedTuple):
    """The spline as one cubic for each gap, in the share of that gap that has passed.

    Attributes:
        weights: (G, 4, 4) each coefficient's weights on the segment's four control points.
        cubics: (G, 6, 4, dof) the coefficients, and then their derivatives by each of the five gaps.
    """

    weights: Floats
    cubics: Floats


@inline
def _cubic_weights(h: Stack, weights: Stack) -> None:
    """Fill the 4 x 4 weights for five gaps, by way of the segment's Bézier points."""
    before, middle, after = 1 / (h[0] + h[1] + h[2]), 1 / (h[1] + h[2] + h[3]), 1 / (h[2] + h[3] + h[4])
    early, late = h[2] / (h[1] + h[2]), h[2] / (h[2] + h[3])
    behind, ahead = (h[2] * before, 1 - h[2] * before, 0.0, 0.0), (0.0, 0.0, 1 - h[2] * after, h[2] * after)
    second, third = (0.0, 1 - h[1] * middle, h[1] * middle, 0.0), (0.0, h[3] * middle, 1 - h[3] * middle, 0.0)
    for i in range(4):
        first, last = second[i] + early * (behind[i] - second[i]), third[i] + late * (ahead[i] - third[i])
        weights[i], weights[4 + i] = first, 3 * (second[i] - first)
        weights[8 + i] = 3 * (first - 2 * second[i] + third[i])
        weights[12 + i] = last - first + 3 * (second[i] - third[i])


@inner
def fill_segments(gaps: Floats, control: Floats, segments: Segments) -> None:
    """Write the spline's cubics and their derivatives."""
    h, plain, nudged = stack(0.0, NEIGHBOURS), stack(0.0, 16), stack(0.0, 16)
    for g in range(len(segments.weights)):
        for m in range(NEIGHBOURS + 1):
            for k in range(NEIGHBOURS):
                h[k] = gaps[g + k] * (1 + _NUDGE * (k == m - 1))
            _cubic_weights(h, nudged)
            for i in range(16):
                if m:
                    nudged[i] = (nudged[i] - plain[i]) * (1 / _NUDGE)
                else:
                    plain[i] = segments.weights[g, i // 4, i % 4] = nudged[i]
            for j in range(control.shape[1]):
                anchor = control[g + 1, j]
                a, b, c = control[g, j] - anchor, control[g + 2, j] - anchor, control[g + 3, j] - anchor
                for k in range(4):
                    value = nudged[4 * k] * a + nudged[4 * k + 2] * b + nudged[4 * k + 3] * c
                    segments.cubics[g, m, k, j] = value + (anchor if m + k == 0 else 0.0)


@inline
def position(cubics: Floats, g: int, m: int, j: int, u: float) -> float:
    """Joint j's position at the share u of gap g; or for m > 0, its derivative by a gap."""
    return float(
        cubics[g, m, 0, j] + u * (cubics[g, m, 1, j] + u * (cubics[g, m, 2, j] + u * cubics[g, m, 3, j]))
    )


@inline
def slope(cubics: Floats, g: int, m: int, j: int, u: float, reach: float) -> float:
    """The derivative of `position` by u; or its control point for the shares within `reach` of u."""
    return float(
        cubics[g, m, 1, j] + 2 * u * cubics[g, m, 2, j] + 3 * (u * u - reach * reach) * cubics[g, m, 3, j]
    )


@inline
def _add_row(system: NormalEquations, row: int, scale: float, values: Stack, first: int, count: int) -> None:
    band = system.band[row]
    for k in range(count):
        band[k] += scale * values[first + k]


@inner
def _add_function(system: NormalEquations, g: int, row: Stack, push: float, curvature: float) -> None:
    """Add a cost of one function, given that function's derivatives by a segment's unknowns."""
    width = system.band.shape[1]
    for r in range(width):
        system.gradient[g * (width // 4) + r] += push * row[r]
        _add_row(system, g * (width // 4) + r, curvature * row[r], row, r, width - r)


@inner
def add_position_term(
    system: NormalEquations, segments: Segments, g: int, u: float, gradient: Floats, hessian: Floats
) -> None:
    """Add a cost of the joint positions at one instant, given its gradient and its Hessian by them."""
    dof, (weights, cubics) = len(gradient), segments
    block, width = dof + 1, system.band.shape[1]
    on, by_gap, product = stack(0.0, 4), stack(0.0, NEIGHBOURS * dof), stack(0.0, dof * width)
    for i in range(4):
        on[i] = weights[g, 0, i] + u * (weights[g, 1, i] + u * (weights[g, 2, i] + u * weights[g, 3, i]))
    for m in range(NEIGHBOURS):
        for j in range(dof):
            by_gap[m * dof + j] = position(cubics, g, m + 1, j, u)
    for j in range(dof):  # The Hessian, times the derivative of the positions by the unknowns.
        for m in range(NEIGHBOURS):
            value = 0.0
            for k in range(dof):
                value += hessian[j, k] * by_gap[m * dof + k]
            product[j * width + m * block] = value
        for i in range(4):
            for k in range(dof):
                product[j * width + i * block + 1 + k] = on[i] * hessian[j, k]
    for m in range(NEIGHBOURS):
        at, row = m * block, (g + m) * block
        for j in range(dof):
            system.gradient[row] += gradient[j] * by_gap[m * dof + j]
            _add_row(system, row, by_gap[m * dof + j], product, j * width + at, width - at)
            if m < 4:
                system.gradient[row + 1 + j] += gradient[j] * on[m]
                _add_row(system, row + 1 + j, on[m], product, j * width + at + 1 + j, width - at - 1 - j)


@inline
def add_joint_rows(system: NormalEquations, g: int, j: int, rows: Stack, curved: Stack, count: int) -> None:
    """Add the outer products of `count` pairs of rows about one joint to the Hessian.

    A row has nine entries, which alternate between a gap and a control point as the unknowns do.
    """
    block = system.band.shape[1] // 4
    for n in range(9):
        first = n // 2 * block + n % 2 * (1 + j)
        band = system.band[g * block + first]
        for k in range(n, 9):
            value = 0.0
            for row in range(count):
                value += curved[9 * row + n] * rows[9 * row + k]
            band[k // 2 * block + k % 2 * (1 + j) - first] += value


@inner
def add_speed_term(
    system: NormalEquations,
    segments: Segments,
    sample: Any,
    gap: float,
    slopes: tuple[Stack, Stack, int],
    factors: tuple[float, float, float],
) -> None:
    """Add a cost of one function of the positions and the velocities at a sample.

    Args:
        slopes: The function's derivatives by the positions and by the velocities, and the lane to read.
        factors: The cost's first two derivatives by it, and its curvature by each velocity besides.
    """
    (weights, cubics), (by_q, by_v, k), (push, curvature, bend) = segments, slopes, factors
    g, u, square, dof = sample.gap, sample.share, sample.share**2 - sample.reach**2, cubics.shape[3]
    block, width = dof + 1, system.band.shape[1]
    row, on, rates, curved = stack(0.0, width), stack(0.0, 4), stack(0.0, 9), stack(0.0, 9)
    for m in range(NEIGHBOURS):
        row[m * block] = 0.0
    for i in range(4):
        on[i] = weights[g, 0, i] + u * (weights[g, 1, i] + u * (weights[g, 2, i] + u * weights[g, 3, i]))
        rates[2 * i + 1] = (weights[g, 1, i] + 2 * u * weights[g, 2, i] + 3 * square * weights[g, 3, i]) / gap
    for j in range(dof):
        pull, drag = float(lane(by_q[j], k)), float(lane(by_v[j], k))
        for m in range(NEIGHBOURS):
            rates[2 * m] = slope(cubics, g, m + 1, j, u, sample.reach) / gap
        rates[4] -= slope(cubics, g, 0, j, u, sample.reach) / gap
        for m in range(NEIGHBOURS):
            row[m * block] += pull * position(cubics, g, m + 1, j, u) + drag * rates[2 * m]
        for i in range(4):
            row[i * block + 1 + j] = pull * on[i] + drag * rates[2 * i + 1]
        if bend:
            for n in range(9):
                curved[n] = bend * rates[n]
            add_joint_rows(system, g, j, rates, curved, 1)
    _add_function(system, g, row, push, curvature)


@inner
def add_knot_term(
    system: NormalEquations,
    segments: Segments,
    g: int,
    gap: float,
    slopes: Stack,
    push: float,
    curvature: float,
) -> None:
    """As `add_speed_term` where gap g begins, given the slopes by positions, velocities and accelerations."""
    (weights, cubics), width = segments, system.band.shape[1]
    dof, row = cubics.shape[3], stack(0.0, width)
    for r in range(width):
        row[r] = 0.0
    for order in range(3):
        for j in range(dof):
            scale = slopes[order * dof + j] * max(order, 1) / gap**order
            row[2 * (dof + 1)] -= scale * order * cubics[g, 0, order, j]
            for m in range(NEIGHBOURS):
                row[m * (dof + 1)] += scale * cubics[g, m + 1, order, j]
            for i in range(4):
                row[i * (dof + 1) + 1 + j] += scale * weights[g, order, i]
    _add_function(system, g, row, push, curvature)
