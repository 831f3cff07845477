"""The normal equations of a spline's least-squares problem: a band, bordered by one dense row.

The unknowns are the control points, joint by joint, and last the logarithm of the time scale.
"""

from __future__ import annotations

from typing import NamedTuple

from stride_ros.arrays import Floats
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import skip, stack

_PANEL = 4


class NormalEquations(NamedTuple):
    """H x = g, for N control point coordinates and the time scale.

    Attributes:
        band: (N, width): row r holds H[r, r:r + width].
        border: (N + 1,) the last row of H.
        gradient: (N + 1,) g. Solving leaves x here.
    """

    band: Floats
    border: Floats
    gradient: Floats


@inner
def clear(system: NormalEquations) -> None:
    for r in range(len(system.border)):
        system.border[r] = system.gradient[r] = 0.0
    for r in range(len(system.band)):
        for k in range(system.band.shape[1]):
            system.band[r, k] = 0.0


@inner
def add_joint_term(
    system: NormalEquations, first: int, weights: Floats, by_scale: float, slope: float, curvature: float
) -> None:
    """Add a cost of one joint's weighted sum over four control points, the first of them unknown `first`."""
    dof = system.band.shape[1] // 4
    for i in range(4):
        r, weighted = first + i * dof, curvature * weights[i]
        system.gradient[r] += slope * weights[i]
        system.border[r] += weighted * by_scale
        for k in range(i, 4):
            system.band[r, (k - i) * dof] += weighted * weights[k]
    system.gradient[-1] += slope * by_scale
    system.border[-1] += curvature * by_scale * by_scale


@inner
def add_square(system: NormalEquations, first: int, gradient: Floats, cost: float) -> None:
    """Add a cost that is half a square, given its gradient by the unknowns from `first` and the scale."""
    width, by_scale = system.band.shape[1], gradient[-1]
    for i in range(width):
        weighted, row, rest = gradient[i] / (2 * cost), system.band[first + i], gradient[i:]
        system.gradient[first + i] += gradient[i]
        system.border[first + i] += weighted * by_scale
        for k in range(width - i):
            row[k] += weighted * rest[k]
    system.gradient[-1] += by_scale
    system.border[-1] += by_scale * by_scale / (2 * cost)


@inner
def solve(system: NormalEquations, begin: int, end: int, scalable: bool) -> float:
    """Solve for the unknowns in [begin, end), and the scale if it is free. Return g·x."""
    band, border, x = system
    width, decrement = band.shape[1], 0.0
    # An LDLᵀ factorisation that eliminates as it goes. The rows below take a panel of pivots in one pass.
    span, inverses = width + _PANEL, stack(0.0, _PANEL)
    panel = stack(0.0, _PANEL * span)
    for first in range(begin, end, _PANEL):
        count = min(_PANEL, end - first)
        for n in range(_PANEL * span):
            panel[n] = 0.0
        for p in range(_PANEL):
            inverses[p] = 0.0
        for t in range(min(span - 1, end - first)):
            r, row = first + t, band[first + t]
            a, b = panel[t] * inverses[0], panel[span + t] * inverses[1]
            c, d = panel[2 * span + t] * inverses[2], panel[3 * span + t] * inverses[3]
            pivots = skip(panel, t)
            for i in range(min(width, span - t)):
                row[i] -= (
                    a * pivots[i] + b * pivots[span + i] + c * pivots[2 * span + i] + d * pivots[3 * span + i]
                )
            for p in range(min(t, count)):
                factor = panel[p * span + t] * inverses[p]
                x[r], border[r] = x[r] - factor * x[first + p], border[r] - factor * border[first + p]
            if t < count:
                inverses[t] = inverse = 1 / row[0]
                for i in range(width):
                    pivots[t * span + i] = row[i]
                x[-1], border[-1] = x[-1] - border[r] * inverse * x[r], border[-1] - border[r] ** 2 * inverse
                decrement += x[r] * x[r] * inverse
    scale = x[-1] / border[-1] if scalable else 0.0
    decrement, x[-1] = decrement + scale * x[-1], scale
    for r in range(len(band) - 1, -1, -1):
        value = x[r] - border[r] * scale
        for k in range(1, min(width, end - r)):
            value -= band[r, k] * x[r + k]
        x[r] = value / band[r, 0] if begin <= r < end else 0.0
    return float(decrement)
