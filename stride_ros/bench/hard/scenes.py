"""The families of hard scenes. Nothing is trained on these.

A family builds its shapes, with one spot in each narrow place. It returns what the arm holds, if anything.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import product

import numpy as np

from stride_ros.scene.shapes import Box, Cylinder, Shape
from stride_ros.training.builder import AHEAD, DOWN, Builder


def cubbies(b: Builder) -> None:
    """Three by two deep pigeonholes."""
    width, height, depth = b.between(0.27, 0.36), b.between(0.24, 0.34), b.between(0.4, 0.5)
    b.move((b.between(0.38, 0.52), b.between(-0.1, 0.1), b.between(0.1, 0.3)), (0, 0, b.between(-0.2, 0.2)))
    b.solid((depth, 0, height), (0.02, 3 * width, 2 * height))
    for row in range(3):
        b.solid((depth / 2, 0, row * height), (depth, 3 * width, 0.02))
    for column in range(4):
        b.solid((depth / 2, (column - 1.5) * width, height), (depth, 0.02, 2 * height))
    for row, column in product(range(2), range(3)):
        b.spot((b.between(0.15, 0.32), (column - 1) * width, (row + b.between(0.35, 0.6)) * height), AHEAD)


def windows(b: Builder) -> None:
    """A wall with two openings, and work to do behind each."""
    width, height, pier = b.between(0.27, 0.38), b.between(0.27, 0.4), b.between(0.05, 0.25)
    b.move((b.between(0.36, 0.5), b.between(-0.1, 0.1), b.between(0.35, 0.65)))
    b.solid((0, 0, 0), (0.03, pier, height))
    for side in -1, 1:
        b.solid((0, 0, side * (height / 2 + 0.4)), (0.03, 2.4, 0.8))
        b.solid((0, side * (pier / 2 + width + 0.4), 0), (0.03, 0.8, height))
        place = b.between(0.15, 0.35), side * (pier + width) / 2, b.between(-0.5, 0.2) * height
        b.spot(place, (1, 0, -b.between(0, 1)))


def bins(b: Builder) -> None:
    """Two deep bins under a shelf."""
    side, height, floor = b.between(0.28, 0.38), b.between(0.28, 0.42), b.between(-0.15, 0.05)
    b.move((b.between(0.42, 0.56), b.between(-0.1, 0.1), floor))
    b.solid((0.15, 0, height + b.between(0.35, 0.5)), (0.5, 1.4, 0.03))
    for y in (sign * (side / 2 + b.between(0.01, 0.15)) for sign in (-1, 1)):
        b.solid((0, y, 0), (side, side, 0.01))
        for wall in -side / 2, side / 2:
            b.solid((wall, y, height / 2), (0.01, side, height))
            b.solid((0, y + wall, height / 2), (side, 0.01, height))
        b.spot((b.between(-0.05, 0.05), y + b.between(-0.05, 0.05), b.between(0.04, 0.12)), DOWN)


def rod(b: Builder) -> Shape:
    """A rod of up to 0.8 m, carried between the levels of a rack and past its posts."""
    width, gap = b.between(0.9, 1.2), b.between(0.26, 0.36)
    b.move((b.between(0.42, 0.55), b.between(-0.1, 0.1), b.between(0, 0.15)))
    for y in -width / 2, width / 2:
        b.solid((0, y, 0.5), (0.04, 0.04, 1.6))
    for level in range(4):
        b.solid((0.2, 0, level * gap), (0.4, width, 0.02))
        b.spot((b.between(0.08, 0.22), b.between(-0.1, 0.1), (level + 0.5) * gap), AHEAD)
    return Box((b.between(0.5, 0.8), 0.03, 0.03))


def cage(b: Builder) -> None:
    """Bars and two rails on a half circle about the arm, which reaches out between them."""
    radius, low, high = b.between(0.42, 0.55), b.between(0.1, 0.25), b.between(0.65, 0.85)
    pitch = b.between(0.25, 0.33) / radius
    for bay in range(6):
        b.move((0, 0, 0), (0, 0, pitch / 2 if bay else -3 * pitch))
        b.solid((radius, 0, 0.6), (0.025, 0.025, 1.6), Cylinder)
        b.move((0, 0, 0), (0, 0, pitch / 2))
        for z in low, high:
            b.solid((radius * np.cos(pitch / 2), 0, z), (0.025, pitch * radius, 0.025))
        b.spot((radius + b.between(0.12, 0.28), 0, b.between(low + 0.1, high - 0.1)), AHEAD)


def ducts(b: Builder) -> None:
    """Two round, slanted ducts."""
    ahead = b.frame
    for side in -1, 1:
        radius, slant, b.frame = b.between(0.14, 0.18), b.between(-0.3, 1.0), ahead
        b.move((0, 0, 0), (0, 0, side * b.between(0.45, 1.0)))
        b.move((b.between(0.42, 0.55), 0, 0.55 - b.between(0, 0.3) * slant), (0, slant, 0))
        b.spot((b.between(0.15, 0.3), 0, 0), AHEAD)
        for _ in range(10):
            b.move((0, 0, 0), (np.pi / 5, 0, 0))
            b.solid((0.2, 0, radius), (0.4, 0.66 * radius, 0.008))


def tree(b: Builder) -> None:
    """Branches that reach towards the arm, with fruit among them."""
    b.move((b.between(0.75, 0.9), b.between(-0.1, 0.1), 0))
    b.solid((0, 0, 0.6), (0.1, 0.1, 1.4), Cylinder)
    trunk = b.frame
    for _ in range(14):
        b.frame, length = trunk, b.between(0.4, 0.65)
        b.move((0, 0, b.between(0, 0.9)), (0, -b.between(0.9, 1.7), b.between(-1.4, 1.4)))
        b.solid((0, 0, length / 2), (0.03, 0.03, length), Cylinder)
    b.frame = trunk
    for _ in range(8):
        b.spot((-b.between(0.1, 0.3), b.between(-0.35, 0.35), b.between(0.15, 0.8)), AHEAD)


Family = Callable[[Builder], Shape | None]

FAMILIAR: tuple[Family, ...] = cubbies, windows, bins
"""Training has shelves, windows and bins of its own."""
UNSEEN: tuple[Family, ...] = rod, cage, ducts, tree
"""Training has nothing of these kinds."""
