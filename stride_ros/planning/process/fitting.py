"""Fit a smooth curve to a path's poses, within a tolerance.

The curve is a Whittaker smoother: a fine polyline that is drawn to the poses, against a penalty on its third
differences, which leaves lines and wide arcs as they are. Wherever it misses a pose by too much, that pose's
weight is raised. Lengths here are in tolerances, and points are those of `pose_paths`.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.planning.clock import Clock
from stride_ros.planning.pose_paths import SPACING, densified, lengths
from stride_ros.simd.jit import inner, kernel

_AIMS = (0.76, 0.82), (0.88, 0.91)  # of the tolerance: to aim at, and to accept. Tracking has the rest.
_MOST = 0.94
_SMOOTHING = 12.0, 6.0, 3.0  # Wiggles shorter than about six times this are taken for noise.
_NOISE = 1.5  # Poses this close together may be in any order.
_CORNER_ARMS = 3.0, 10.0
_CORNER_HEIGHT, _REVERSAL_HEIGHT = 1.74, 9.8  # of the triangle of the longer arms, at turns of 20° and 157°
_SAGITTA = 0.02  # between the curve and the chords of its samples
_ROUNDS, _MAX_SPLITS = 25, 8


class Fit(NamedTuple):
    """A path to follow in place of the given one.

    Attributes:
        points: (N, 7) closely spaced points.
        places: (N,) where each lies among the given points, as a fractional index.
        error: How far the two paths are apart at most [m].
        rough: Whether some poses stray too far to be smoothed, and so leave corners.
    """

    points: Floats
    places: Floats
    error: float = 0.0
    rough: bool = False


def fit_smooth_path(points: Floats, tolerance: float, keep_corners: bool, clock: Clock) -> Fit:
    """A smooth path with the same ends, within a tolerance [m] of the lines between (N, 7) points.

    Args:
        keep_corners: Leave corners of over 20° sharp, for the arm to stop at, instead of rounding them.
            A reversal is always left sharp.
    """
    dense, places = densified(points, min(tolerance / 2, SPACING))
    if len(dense) < 3 or len(points) == 2:
        return Fit(*densified(points))
    dense /= tolerance
    along = _denoised_lengths(dense)
    cuts = _corners(dense, along, _CORNER_HEIGHT if keep_corners else _REVERSAL_HEIGHT)
    pieces, splits, waiting = [], 0, list(pairwise([0, *cuts, len(dense) - 1]))[::-1]
    while waiting:
        first, last = waiting.pop()
        part, inside = slice(first, last + 1), np.arange(np.floor(places[first]) + 1, places[last], dtype=int)
        fit = None
        if len(inside) and last - first > 1:
            fit, worst = _fit(
                dense[part], along[part] - along[first], places[part], SPACING / tolerance, clock
            )
            if fit.error > _MOST and (splits := splits + 1) <= _MAX_SPLITS:  # Go right through a stray pose.
                waiting += (first + worst, last), (first, first + worst)
                continue
        if not fit or fit.error > _MOST:  # It is one straight line, or too rough.
            given = np.concatenate([tolerance * dense[[first]], points[inside], tolerance * dense[[last]]])
            lines, at = densified(given)
            fit = Fit(
                lines / tolerance,
                np.interp(at, range(len(given)), np.r_[places[first], inside, places[last]]),
            )
        pieces.append(fit._replace(points=fit.points[bool(first) :], places=fit.places[bool(first) :]))
    fitted, located, errors, _ = zip(*pieces, strict=True)
    return Fit(
        tolerance * np.concatenate(fitted), np.concatenate(located), tolerance * max(errors), splits > 0
    )


@inner
def _apart(points: Floats, first: int, second: int) -> float:
    square = 0.0
    for j in range(points.shape[1]):
        square += (points[first, j] - points[second, j]) ** 2
    return float(square**0.5)


@kernel
def _denoised_lengths(points: Floats) -> Floats:
    """(N,) rising lengths along a path, to which noise and pauses add little, but reversals do."""
    along, anchor = np.zeros(len(points)), 0
    for i in range(1, len(points)):
        along[i] = along[i - 1] + _apart(points, i - 1, i)
        if _apart(points, anchor, i) >= _NOISE or i == len(points) - 1:
            span, raw = 0.0, along[i] - along[anchor] + 1e-300
            for k in range(anchor, i):
                span = max(span, _apart(points, anchor, k) + _apart(points, k, i))
            for k in range(anchor + 1, i + 1):
                along[k] = along[anchor] + (along[k] - along[anchor]) * span / raw
            anchor = i
    return along


def _corners(points: Floats, along: Floats, height: float) -> list[int]:
    """Where the path turns sharply: as much within a short reach as within a long one."""
    turns = []
    for reach in _CORNER_ARMS:
        back = points - points[np.maximum(along.searchsorted(along - reach, "right") - 1, 0)]
        forth = points[np.minimum(along.searchsorted(along + reach), len(along) - 1)] - points
        sizes = np.sqrt([np.einsum("ij,ij->i", arm, arm) for arm in (back, forth)]) + 1e-12
        cosines = np.einsum("ij,ij->i", back, forth) / sizes.prod(axis=0)
        turns.append(np.sqrt(np.maximum(1 - cosines, 0) / 2))  # the sine of half the angle
    arms = np.minimum(np.minimum(along, along[-1] - along), _CORNER_ARMS[1])
    found: Ints = np.flatnonzero((turns[1] * arms > height) & (turns[0] > 0.7 * turns[1]))
    groups = np.split(found, np.flatnonzero(np.diff(along[found]) > _NOISE) + 1) if len(found) else []
    corners = []
    for group in groups:  # The tip is the farthest from the points to either side, even at a reversal.
        sides = points[np.minimum(along.searchsorted(along[group[[0, -1]]] + (-3, 3)), len(along) - 1)]
        corners.append(int(group[np.linalg.norm(points[group, None] - sides, axis=2).sum(axis=1).argmax()]))
    return corners


def _fit(points: Floats, along: Floats, places: Floats, spacing: float, clock: Clock) -> tuple[Fit, int]:
    """The fit to a path without corners, and the index of the point that it misses most."""
    from scipy.interpolate import CubicSpline

    nodes, at, _ = _smoothed(points, along, clock)
    count = len(nodes)
    # Sample it evenly by length, closely enough for its tightest bend.
    length = lengths(nodes) + 1e-9 * np.arange(count)
    spacing = min(max((8 * _SAGITTA / (_curvatures(nodes).max() + 1e-9)) ** 0.5, 0.4), spacing)
    even = np.linspace(0, length[-1], int(length[-1] / spacing) + 2)
    fitted = CubicSpline(length, nodes)(even)
    at = np.interp(at, np.arange(count), length) / even[1]
    misses = _project(points, fitted, at)
    located = np.interp(np.arange(len(even)), np.maximum.accumulate(at), places)
    return Fit(fitted, located, float(misses.max())), 1 + int(misses[1:-1].argmax())


def _curvatures(nodes: Floats) -> Floats:
    steps = np.diff(nodes, axis=0)
    sizes = np.linalg.norm(steps, axis=1) + 1e-9
    turns = np.linalg.norm(np.diff(steps / sizes[:, None], axis=0), axis=1)
    curvatures: Floats = 2 * turns / (sizes[1:] + sizes[:-1])
    return curvatures


def _smoothed(points: Floats, along: Floats, clock: Clock) -> tuple[Floats, Floats, Floats]:
    """The fine polyline, each point's fractional index on it, and how far it misses each."""
    from scipy.linalg import solveh_banded

    count = max(int(along[-1]), 8) + 1
    at, step = along * ((count - 1) / along[-1]), along[-1] / (count - 1)
    penalty, third = np.zeros((4, count)), np.array([1, -3, 3, -1])
    for band in range(4):  # The lower bands of the third differences' normal matrix.
        penalty[band, : count - band] = np.convolve(np.ones(count - 3), third[band:] * third[: 4 - band])
    chord, weights = np.linspace(points[0], points[-1], count), np.gradient(at) + 1e-9

    def solved(smoothing: float) -> tuple[Floats, Floats]:
        clock.enter("refining")
        bands, pulls = _normal_equations(points, at, weights, chord)
        bands += penalty * min(smoothing / step, count) ** 6
        nodes = chord.copy()
        nodes[1:-1] += solveh_banded(bands[:, 1:-1], pulls[1:-1], lower=True, check_finite=False)
        return nodes, _project(points, nodes, at)

    # Smooth as much as leaves the shape alone: more would shrink tight arcs, or flatten a weave.
    for smoothing in _SMOOTHING:
        given = at.copy()
        nodes, misses = solved(smoothing)
        gentle = (smoothing * _curvatures(nodes) < 0.33).mean() > 0.7 and misses.mean() < 0.45
        if gentle or smoothing == _SMOOTHING[-1]:
            break
        at[:] = given
    first = at.copy(), weights.copy(), nodes, misses
    for aim, accepted in _AIMS:
        at[:], weights[:], nodes, misses = first
        for number in range(_ROUNDS):
            if misses.max() <= accepted:
                return nodes, at, misses
            weights[:] = np.minimum(weights * np.clip(misses / aim, 1, 1.5) ** (6 + 2 * number), 1e10)
            nodes, misses = solved(smoothing)
    return nodes, at, misses


@kernel
def _normal_equations(points: Floats, at: Floats, weights: Floats, nodes: Floats) -> tuple[Floats, Floats]:
    """The lower bands and right-hand sides that draw a polyline, at the fractional indices, to the points."""
    bands, pulls = np.zeros((4, len(nodes))), np.zeros(nodes.shape)
    for i in range(len(points)):
        k = min(int(at[i]), len(nodes) - 2)
        late, early = at[i] - k, k + 1 - at[i]
        bands[0, k] += weights[i] * early * early
        bands[0, k + 1] += weights[i] * late * late
        bands[1, k] += weights[i] * early * late
        for j in range(points.shape[1]):
            pull = weights[i] * (points[i, j] - early * nodes[k, j] - late * nodes[k + 1, j])
            pulls[k, j] += early * pull
            pulls[k + 1, j] += late * pull
    return bands, pulls


@inner
def _nearest(points: Floats, i: int, line: Floats, k: int) -> tuple[float, float]:
    """The distance from a point to a polyline's k-th segment, and the share of that segment where it is."""
    square, dot, size = 0.0, 0.0, 1e-30
    for j in range(points.shape[1]):
        apart, piece = points[i, j] - line[k, j], line[k + 1, j] - line[k, j]
        square, dot, size = square + apart * apart, dot + apart * piece, size + piece * piece
    share = min(max(dot / size, 0.0), 1.0)
    return max(square - share * (2 * dot - share * size), 0.0) ** 0.5, share


@kernel
def _project(points: Floats, nodes: Floats, at: Floats) -> Floats:
    """Move each point's fractional index on a polyline to the closest place nearby.

    Returns:
        For each point, how far the two paths are apart there: it from the polyline, or the nodes up to the
        next point's place from the line to that point.
    """
    misses = np.zeros(len(points))
    for i in range(1, len(points) - 1):
        misses[i], around = np.inf, int(at[i])
        for k in range(max(around - 1, 0), min(around + 2, len(nodes) - 1)):
            miss, share = _nearest(points, i, nodes, k)
            if miss < misses[i]:
                misses[i], at[i] = miss, k + share
    for i in range(len(points) - 1):
        for k in range(int(min(at[i], at[i + 1])) + 1, min(int(max(at[i], at[i + 1])) + 1, len(nodes))):
            miss = _nearest(nodes, k, points, i)[0]
            misses[i], misses[i + 1] = max(misses[i], miss), max(misses[i + 1], miss)
    return misses
