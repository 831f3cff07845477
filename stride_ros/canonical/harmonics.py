"""The equivariant part: circular harmonics of a cloud, and the score that a template gives each angle.

Turning the points by a multiplies the harmonic of order m by exp(i m a), and so shifts the score by exactly
a, whatever the template holds.
"""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from stride_ros.arrays import Floats
from stride_ros.scene.surfaces import REACH
from stride_ros.simd.jit import kernel

Complexes: TypeAlias = NDArray[np.complex64]

ORDERS = 32
"""Orders 1 to this are kept. Order 0, which is all that a whole floor has, says nothing of the angle."""

_RING = 0.04  # m between the centres of the basis functions, in radius and in height
SHAPE = (round(REACH / _RING) + 2, round(2 * REACH / _RING) + 2, ORDERS)

_ORDERS = np.arange(1, ORDERS + 1)
ANGLES = np.arange(16 * ORDERS) * (2 * math.pi / (16 * ORDERS))
WAVES = np.exp(-1j * np.outer(_ORDERS, ANGLES))


@kernel
def harmonics(points: Floats) -> Complexes:
    """Sum exp(i m azimuth) over the points, for each order and each bilinear bin of radius and height."""
    sums, powers = np.zeros(SHAPE, np.complex64), np.empty(ORDERS, np.complex64)
    for n in range(len(points)):
        radius = math.sqrt(points[n, 0] ** 2 + points[n, 1] ** 2)
        turn, power = complex(points[n, 0], points[n, 1]) / (radius + 1e-12), complex(len(points) ** -0.5)
        for m in range(ORDERS):
            power *= turn
            powers[m] = power
        u, v = radius / _RING, (points[n, 2] + REACH) / _RING
        for i in range(int(u), int(u) + 2):
            for j in range(int(v), int(v) + 2):
                weight = np.float32((1 - abs(u - i)) * (1 - abs(v - j)))
                for m in range(ORDERS):
                    sums[i, j, m] += weight * powers[m]
    return sums


def best_angles(template: Complexes, points: Floats, count: int) -> Floats:
    """The angles of the score's highest peaks, the highest first."""
    spectrum = (harmonics(points) * template).sum(axis=(0, 1)).astype(complex)
    scores = (spectrum @ WAVES).real
    peaks = np.flatnonzero((scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1)))
    angles = ANGLES[peaks[np.argsort(-scores[peaks])[: count + 1]]]
    for _ in range(4):  # Newton's method takes them off the grid, which does not turn with the points.
        terms = spectrum * np.exp(-1j * np.outer(angles, _ORDERS))
        step = (terms.imag @ _ORDERS) / np.maximum(terms.real @ _ORDERS**2, 1e-30)
        angles = angles + np.clip(step, -ANGLES[1], ANGLES[1])
    return np.asarray(angles[np.argsort(-terms.real.sum(axis=1))[:count]])
