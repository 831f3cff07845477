"""The normal equations of a step on a path's free control points, which are numbered joint by joint.

Each sample of the path depends on four points, so the matrix is a band. Its row r starts at the diagonal, and
ends in zeros. A step only has to point downhill, so single precision will do.
"""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import WIDTH, bits, first_bit, lane, load, spread, stack, store, total
from stride_ros.trajectory.splines import PINNED, Basis

SPAN = 4
"""How many control points a sample depends on."""

# The damping is on a step's slope, and on the step itself. It is stiffer for slow joints.
_DAMPING, _ANCHORING, _LEAST_STIFFNESS = 0.04, 10.0, 0.05
_CONTACT_SCALE = 1.2  # Contacts on opposite sides cancel in the gradient, but add up in the curvature.
_FAINTEST_CONTACT = 0.01


@inner
def add_joint_terms(joints: Records, basis: Basis, duration: float, curvatures: Floats, band: Floats) -> None:
    """Add the curvature by each joint's own slope and bend, and the damping, which favours smooth steps."""
    table, dof, count = basis.weights, len(joints), len(basis.weights)
    sums = stack(spread(0.0), dof)
    for i in range(PINNED, count - PINNED):
        for k in range(i, min(i + SPAN, count - PINNED)):
            smooth = spread(0.0)
            for j in range(dof):
                sums[j] = smooth
            for chunk in range(len(basis.bands)):
                if basis.bands[chunk, 0] <= i and k < basis.bands[chunk, 1]:
                    at = chunk * WIDTH
                    slope = load(table, i, 1, at) * load(table, k, 1, at)
                    bend = load(table, i, 2, at) * load(table, k, 2, at)
                    smooth += slope + _ANCHORING * load(table, i, 0, at) * load(table, k, 0, at)
                    for j in range(dof):
                        sums[j] += load(curvatures, 1, j, at) * slope + load(curvatures, 2, j, at) * bend
            for j in range(dof):
                damping = _DAMPING * (_LEAST_STIFFNESS + 1 / (joints[j].velocity * duration) ** 2)
                band[(i - PINNED) * dof + j, (k - i) * dof] += total(sums[j] + smooth * damping)


@inner
def add_contacts(joints: Records, basis: Basis, contacts: Floats, row: Floats, band: Floats) -> None:
    """Add the outer product of each sample's contact. `row` is scratch room, as long as a row of the band."""
    table, dof, count = basis.weights, len(joints), len(basis.weights)
    for at in range(0, table.shape[2], WIDTH):
        size = spread(0.0)
        for j in range(dof):
            size += load(contacts, j, at) * load(contacts, j, at)
        touching = bits(size > _FAINTEST_CONTACT)
        while touching:
            sample = at + first_bit(touching)
            touching &= touching - 1
            piece = int((sample + 0.5) / table.shape[2] * (count - SPAN + 1))
            first, last = max(piece, PINNED), min(piece + SPAN, count - PINNED)
            for place in range(0, len(row), WIDTH):
                store(spread(0.0), row, place)
            for j in range(dof):
                contact = 0.0 if joints[j].idle else contacts[j, sample] * _CONTACT_SCALE
                for i in range(last - first):
                    row[i * dof + j] = contact * table[first + i, 0, sample]
            width, top = (last - first) * dof, (first - PINNED) * dof
            for place in range(0, width, WIDTH):
                for r in range(width - place):
                    value = load(band, top + r, place) + load(row, r + place) * lane(load(row, r), 0)
                    store(value, band, top + r, place)


@inner
def solve_band(band: Floats, width: int, x: Floats) -> None:
    """Solve in place by LDLᵀ. `x` is the right-hand side, followed by a row's length of zeros."""
    inverses, factors = stack(np.float32(0), len(band)), stack(np.float32(0), width)
    for r in range(len(band)):
        reach, value, diagonal, values = min(r, width - 1), x[r], band[r, 0], load(band, r, 0)
        for t in range(reach, 0, -1):
            above = np.uint64(r - t)  # Unsigned, so that indexing checks no sign.
            factors[t] = factor = band[above, np.uint64(t)] * inverses[above]
            value, values = value - factor * x[above], values - load(band, above, t) * factor
        x[r] = value
        store(values, band, r, 0)
        for place in range(WIDTH, width, WIDTH):
            values = load(band, r, place)
            for t in range(min(reach, width - 1 - place), 0, -1):
                values -= load(band, r - t, t + place) * factors[t]
            store(values, band, r, place)
        inverses[r] = 1 / max(band[r, 0], np.float32(1e-5) * diagonal)  # A smaller pivot is rounding.
    for r in range(len(band) - 1, -1, -1):
        later = spread(0.0)
        for place in range(1, width, WIDTH):
            later += load(band, r, place) * load(x, r + place)
        x[r] = (x[r] - total(later)) * inverses[r]
