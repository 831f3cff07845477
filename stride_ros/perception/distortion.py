"""The inverses of the lens models that ROS takes from OpenCV."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stride_ros.arrays import Floats

Points = NDArray[np.complex128]

MODELS = {"plumb_bob": 8, "rational_polynomial": 8, "equidistant": 4}
"""How many coefficients each may have."""

_STEPS, _NUDGE, _TOLERANCE = 8, 1e-6, 1e-4


def undistorted(x: Floats, y: Floats, model: str, coefficients: Sequence[float]) -> tuple[Floats, Floats]:
    """The directions that the lens bends to these, each at a depth of 1; NaN where there is none."""
    bend = _fisheye if model == "equidistant" else _brown
    padded, seen = [*coefficients, *[0.0] * 8][: MODELS[model]], np.asarray(x + 1j * y, np.complex128)
    guess = seen.copy()
    with np.errstate(all="ignore"):
        for _ in range(_STEPS):  # Newton's method, with points as complex numbers.
            here = bend(guess, padded)
            by_x, by_y = ((bend(guess + step, padded) - here) / _NUDGE for step in (_NUDGE, _NUDGE * 1j))
            miss, area = seen - here, (by_x.conj() * by_y).imag
            guess += ((miss.conj() * by_y).imag + 1j * (by_x.conj() * miss).imag) / area
        guess[~((abs(bend(guess, padded) - seen) < _TOLERANCE) & (area > 0))] = complex(np.nan, np.nan)
    return guess.real, guess.imag


def _brown(point: Points, coefficients: Sequence[float]) -> Points:
    k1, k2, p1, p2, k3, k4, k5, k6 = coefficients
    x, y = point.real, point.imag
    square = x * x + y * y
    radial = np.polyval((k3, k2, k1, 1), square) / np.polyval((k6, k5, k4, 1), square)
    across, down = 2 * p1 * x * y + p2 * (square + 2 * x * x), p1 * (square + 2 * y * y) + 2 * p2 * x * y
    return np.asarray(point * radial + across + 1j * down)


def _fisheye(point: Points, coefficients: Sequence[float]) -> Points:
    angle = np.arctan(radius := abs(point) + 1e-12)
    return np.asarray(point * angle * np.polyval((*coefficients[::-1], 1), angle * angle) / radius)
