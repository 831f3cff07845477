"""The families of hard scenes. Nothing is trained on these.

A family builds its shapes, with one target in each narrow place. It returns what the arm holds, if anything.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import product

import numpy as np

from stride_ros.scene.shapes import Box, Cylinder, Shape
from stride_ros.training.scene_builder import AHEAD, DOWN, SceneBuilder


def cubbies(b: SceneBuilder) -> None:
    """Three by two deep pigeonholes."""
    width, height, depth = b.uniform(0.27, 0.36), b.uniform(0.24, 0.34), b.uniform(0.4, 0.5)
    b.move((b.uniform(0.38, 0.52), b.uniform(-0.1, 0.1), b.uniform(0.1, 0.3)), (0, 0, b.uniform(-0.2, 0.2)))
    b.add_shape((depth, 0, height), (0.02, 3 * width, 2 * height))
    for row in range(3):
        b.add_shape((depth / 2, 0, row * height), (depth, 3 * width, 0.02))
    for column in range(4):
        b.add_shape((depth / 2, (column - 1.5) * width, height), (depth, 0.02, 2 * height))
    for row, column in product(range(2), range(3)):
        b.add_target(
            (b.uniform(0.15, 0.32), (column - 1) * width, (row + b.uniform(0.35, 0.6)) * height), AHEAD
        )


def windows(b: SceneBuilder) -> None:
    """A wall with two openings, and work to do behind each."""
    width, height, pier = b.uniform(0.27, 0.38), b.uniform(0.27, 0.4), b.uniform(0.05, 0.25)
    b.move((b.uniform(0.36, 0.5), b.uniform(-0.1, 0.1), b.uniform(0.35, 0.65)))
    b.add_shape((0, 0, 0), (0.03, pier, height))
    for side in -1, 1:
        b.add_shape((0, 0, side * (height / 2 + 0.4)), (0.03, 2.4, 0.8))
        b.add_shape((0, side * (pier / 2 + width + 0.4), 0), (0.03, 0.8, height))
        place = b.uniform(0.15, 0.35), side * (pier + width) / 2, b.uniform(-0.5, 0.2) * height
        b.add_target(place, (1, 0, -b.uniform(0, 1)))


def bins(b: SceneBuilder) -> None:
    """Two deep bins under a shelf."""
    side, height, floor = b.uniform(0.28, 0.38), b.uniform(0.28, 0.42), b.uniform(-0.15, 0.05)
    b.move((b.uniform(0.42, 0.56), b.uniform(-0.1, 0.1), floor))
    b.add_shape((0.15, 0, height + b.uniform(0.35, 0.5)), (0.5, 1.4, 0.03))
    for y in (sign * (side / 2 + b.uniform(0.01, 0.15)) for sign in (-1, 1)):
        b.add_shape((0, y, 0), (side, side, 0.01))
        for wall in -side / 2, side / 2:
            b.add_shape((wall, y, height / 2), (0.01, side, height))
            b.add_shape((0, y + wall, height / 2), (side, 0.01, height))
        b.add_target((b.uniform(-0.05, 0.05), y + b.uniform(-0.05, 0.05), b.uniform(0.04, 0.12)), DOWN)


def rod(b: SceneBuilder) -> Shape:
    """A rod of up to 0.8 m, carried between the levels of a rack and past its posts."""
    width, gap = b.uniform(0.9, 1.2), b.uniform(0.26, 0.36)
    b.move((b.uniform(0.42, 0.55), b.uniform(-0.1, 0.1), b.uniform(0, 0.15)))
    for y in -width / 2, width / 2:
        b.add_shape((0, y, 0.5), (0.04, 0.04, 1.6))
    for level in range(4):
        b.add_shape((0.2, 0, level * gap), (0.4, width, 0.02))
        b.add_target((b.uniform(0.08, 0.22), b.uniform(-0.1, 0.1), (level + 0.5) * gap), AHEAD)
    return Box((b.uniform(0.5, 0.8), 0.03, 0.03))


def cage(b: SceneBuilder) -> None:
    """Bars and two rails on a half circle about the arm, which reaches out between them."""
    radius, low, high = b.uniform(0.42, 0.55), b.uniform(0.1, 0.25), b.uniform(0.65, 0.85)
    pitch = b.uniform(0.25, 0.33) / radius
    for bay in range(6):
        b.move((0, 0, 0), (0, 0, pitch / 2 if bay else -3 * pitch))
        b.add_shape((radius, 0, 0.6), (0.025, 0.025, 1.6), Cylinder)
        b.move((0, 0, 0), (0, 0, pitch / 2))
        for z in low, high:
            b.add_shape((radius * np.cos(pitch / 2), 0, z), (0.025, pitch * radius, 0.025))
        b.add_target((radius + b.uniform(0.12, 0.28), 0, b.uniform(low + 0.1, high - 0.1)), AHEAD)


def ducts(b: SceneBuilder) -> None:
    """Two round, slanted ducts."""
    ahead = b.frame
    for side in -1, 1:
        radius, slant, b.frame = b.uniform(0.14, 0.18), b.uniform(-0.3, 1.0), ahead
        b.move((0, 0, 0), (0, 0, side * b.uniform(0.45, 1.0)))
        b.move((b.uniform(0.42, 0.55), 0, 0.55 - b.uniform(0, 0.3) * slant), (0, slant, 0))
        b.add_target((b.uniform(0.15, 0.3), 0, 0), AHEAD)
        for _ in range(10):
            b.move((0, 0, 0), (np.pi / 5, 0, 0))
            b.add_shape((0.2, 0, radius), (0.4, 0.66 * radius, 0.008))


def tree(b: SceneBuilder) -> None:
    """Branches that reach towards the arm, with fruit among them."""
    b.move((b.uniform(0.75, 0.9), b.uniform(-0.1, 0.1), 0))
    b.add_shape((0, 0, 0.6), (0.1, 0.1, 1.4), Cylinder)
    trunk = b.frame
    for _ in range(14):
        b.frame, length = trunk, b.uniform(0.4, 0.65)
        b.move((0, 0, b.uniform(0, 0.9)), (0, -b.uniform(0.9, 1.7), b.uniform(-1.4, 1.4)))
        b.add_shape((0, 0, length / 2), (0.03, 0.03, length), Cylinder)
    b.frame = trunk
    for _ in range(8):
        b.add_target((-b.uniform(0.1, 0.3), b.uniform(-0.35, 0.35), b.uniform(0.15, 0.8)), AHEAD)


Family = Callable[[SceneBuilder], Shape | None]

FAMILIAR: tuple[Family, ...] = cubbies, windows, bins, rod
"""Training has compartments, windows, bins and long loads of its own."""
UNSEEN: tuple[Family, ...] = cage, ducts, tree
"""Training has no curved wall of bars, round duct or branches."""
