"""Clamped cubic B-splines. A path is one over [0, 1], given by its (n, dof) control points."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import WIDTH, Stack, load, spread, stack

PINNED = 2
"""This many control points coincide with each end of a path, so that it leaves and arrives at rest."""


class Basis(NamedTuple):
    """The B-spline basis of a path, sampled at the midpoints of equal steps.

    Attributes:
        weights: (n, 3, samples) for position and its first two derivatives.
        bands: (samples / 16, 2) the range of control points that each sixteen samples depend on.
    """

    knots: Floats
    weights: Floats
    bands: Ints


@inner
def spline_point(knots: Floats, control: Floats, degree: int, time: float, point: Floats) -> None:
    """Evaluate a B-spline into `point`, by Cox and de Boor's recursion."""
    span, last = degree, len(control) - 1
    while span < last:
        middle = (span + last + 1) // 2
        span, last = (middle, last) if knots[middle] <= time else (span, middle - 1)
    weights = stack(0.0, degree + 1)
    weights[0] = 1.0
    for order in range(1, degree + 1):
        carried = 0.0
        for i in range(order):
            early, late = knots[span + i + 1 - order], knots[span + i + 1]
            share = weights[i] / (late - early)
            weights[i], carried = carried + share * (late - time), share * (time - early)
        weights[order] = carried
    for j in range(len(point)):
        # Summed about one control point, so that a joint that stands still does so exactly.
        anchor, offset = control[span, j], 0.0
        for i in range(degree):
            offset += weights[i] * (control[span - degree + i, j] - anchor)
        point[j] = anchor + offset


@kernel
def evaluate(knots: Floats, control: Floats, times: Floats) -> Floats:
    """Position and its first two derivatives, as (3, len(times), dof)."""
    values = np.empty((3, len(times), control.shape[1]))
    for order in range(3):
        degree = 3 - order
        for k in range(len(times)):
            spline_point(knots, control, degree, times[k], values[order, k])
        slopes = np.empty((len(control) - 1, control.shape[1]))
        for i in range(len(slopes)):
            for j in range(control.shape[1]):
                slopes[i, j] = (
                    degree * (control[i + 1, j] - control[i, j]) / (knots[i + degree + 1] - knots[i + 1])
                )
        knots, control = knots[1:-1], slopes
    return values


def clamped_knots(count: int) -> Floats:
    """The clamped uniform knots of a path with so many control points."""
    return np.concatenate([np.zeros(3), np.linspace(0, 1, count - 2), np.ones(3)])


path_knots = cache(clamped_knots)
"""The same, kept: for the few sizes of path that the planner optimises."""


@cache
def path_basis(count: int, samples: int) -> Basis:
    """The cached `Basis` for so many control points and samples."""
    knots = path_knots(count)
    weights = evaluate(knots, np.eye(count), (np.arange(samples) + 0.5) / samples).transpose(2, 0, 1)
    used = abs(weights).reshape(count, 3, -1, WIDTH).max(axis=(1, 3)) > 0
    bands = np.stack([used.argmax(axis=0), count - used[::-1].argmax(axis=0)], axis=1)
    return Basis(knots, np.ascontiguousarray(weights, np.float32), bands)


@cache
def progress(count: int) -> Floats:
    """(count, 1): how far along a straight path, from 0 to 1, each control point lies."""
    return np.pad(np.linspace(0, 1, count - 2 * PINNED + 2), PINNED - 1, mode="edge")[:, None]


def straight_path(start: Floats, goal: Floats, count: int) -> Floats:
    """The control points of the straight line between two configurations."""
    return _between(np.array((start, goal), float), progress(count))


@kernel
def _between(ends: Floats, shares: Floats) -> Floats:
    path = np.empty((len(shares), ends.shape[1]))
    for i in range(len(shares)):
        for j in range(ends.shape[1]):
            path[i, j] = (
                ends[1, j] if shares[i, 0] == 1 else ends[0, j] + shares[i, 0] * (ends[1, j] - ends[0, j])
            )
    return path


def fit_path(waypoints: Floats, count: int) -> Floats:
    """The path of `count` control points that best follows evenly spaced waypoints."""
    path = straight_path(waypoints[0], waypoints[-1], count)
    offsets = waypoints - np.linspace(waypoints[0], waypoints[-1], len(waypoints))
    path[PINNED:-PINNED] += _fitter(count, len(waypoints)) @ offsets
    return path


@cache
def _fitter(count: int, waypoints: int) -> Floats:
    knots, dense = path_knots(count), np.linspace(0, 1, 128 * count)
    places = np.interp(np.linspace(0, 1, waypoints), evaluate(knots, progress(count), dense)[0, :, 0], dense)
    return np.linalg.pinv(evaluate(knots, np.eye(count), places)[0][:, PINNED:-PINNED])


@cache
def even_weights(count: int, samples: int) -> Floats:
    """(samples, count): the weights of a path's control points at even steps from its start to its end."""
    weights: Floats = evaluate(path_knots(count), np.eye(count), np.linspace(0, 1, samples))[0]
    return weights


def refitted(paths: Floats, count: int) -> Floats:
    """The paths of `count` control points, between the same ends, that best follow (..., n, dof) others."""
    return paths.copy() if paths.shape[-2] == count else _refitter(paths.shape[-2], count) @ paths


@cache
def _refitter(given: int, count: int) -> Floats:
    old, new = (even_weights(n, 4 * max(given, count)) for n in (given, count))
    weights = np.zeros((count, given))
    weights[:PINNED, 0] = weights[-PINNED:, -1] = 1
    weights[PINNED:-PINNED] = np.linalg.pinv(new[:, PINNED:-PINNED]) @ (old - new @ weights)
    return weights


@inner
def sample_path(basis: Basis, path: Floats, chunk: int, q: Stack, slope: Stack, bend: Stack) -> None:
    """Position and its first two derivatives at sixteen of the basis's samples."""
    first, last, weights = basis.bands[chunk, 0], basis.bands[chunk, 1], basis.weights
    for j in range(path.shape[1]):
        anchor = path[first, j]
        value, rate, curve = spread(anchor), spread(0.0), spread(0.0)
        for i in range(first + 1, last):
            offset = spread(path[i, j] - anchor)
            value += offset * load(weights, i, 0, chunk * WIDTH)
            rate += offset * load(weights, i, 1, chunk * WIDTH)
            curve += offset * load(weights, i, 2, chunk * WIDTH)
        q[j], slope[j], bend[j] = value, rate, curve
