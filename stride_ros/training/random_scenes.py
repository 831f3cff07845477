"""Random scenes to train the general prior in: shelves, tables, bins, windows, compartments and clutter.

Each piece is drawn with x pointing away from the base, for an arm of 0.9 m reach, with its tool targets.
"""

from __future__ import annotations

from itertools import pairwise, product

import numpy as np

from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Cylinder, Shape, Sphere
from stride_ros.training.scene_builder import AHEAD, DOWN, SceneBuilder


def _shelf(b: SceneBuilder) -> None:
    depth, width, board = b.uniform(0.2, 0.8), b.uniform(0.35, 1.3), b.uniform(0.01, 0.05)
    b.move((b.uniform(0.3, 0.8), b.uniform(-0.2, 0.2), 0), (0, 0, b.uniform(-0.5, 0.5)))
    levels = [b.uniform(-0.3, 0.45)]
    for _ in range(b.random.integers(1, 4)):
        levels.append(levels[-1] + (b.uniform(0.2, 0.42) if b.chance(0.7) else b.uniform(0.4, 0.8)))
    middle, height = (levels[0] + levels[-1]) / 2, levels[-1] - levels[0]
    walls = [-width / 2, width / 2] * b.chance(0.75) + [
        b.uniform(-0.3, 0.3) * width for _ in range(b.chance(0.3))
    ]
    for y in walls:
        b.add_shape((depth / 2, y, middle), (depth, board, height))
    if b.chance(0.6):
        b.add_shape((depth, 0, middle), (board, width, height))
    for z, top in zip(levels, [*levels[1:], levels[-1] + 0.3], strict=True):
        b.add_shape((depth / 2, 0, z), (depth, width, board))
        for _ in range(b.random.integers(1, 3) * (top - z > 0.38 and b.chance(0.6))):
            # A rail across the front.
            b.add_shape((0, 0, b.uniform(z, top)), (board, width, b.uniform(0.02, 0.08)))
        for _ in range(1 + 2 * (top - z > 0.38)):
            room = (0.05, min(depth, 0.5)), (0.07 - width / 2, width / 2 - 0.07)
            b.add_clutter(
                *room, z + board / 2, top - z - board, int(b.random.integers(3)), 0.1 + 0.4 * (top - z > 0.45)
            )


def _table(b: SceneBuilder) -> None:
    depth, width = b.uniform(0.4, 1.2), b.uniform(0.6, 2)
    z, board = b.uniform(-0.15, 0.55), b.uniform(0.02, 0.06)
    b.move((b.uniform(0.22, 0.7), b.uniform(-0.3, 0.3), z), (0, 0, b.uniform(-0.6, 0.6)))
    b.add_shape((depth / 2, 0, -board / 2), (depth, width, board))
    for x, y in [(0.04, 1), (0.04, -1), (depth - 0.04, 1), (depth - 0.04, -1)] * b.chance(0.6):
        b.add_shape((x, y * (width / 2 - 0.04), -0.4), (0.05, 0.05, 0.78))
    across = (max(-width / 2, -0.6), min(width / 2, 0.6))
    b.add_clutter((0.03, min(depth, 0.5)), across, 0, 1, int(b.random.integers(2, 9)), 0.5)
    for _ in range(3 * (z > 0.05)):
        b.add_target((b.uniform(-0.05, 0.35), b.uniform(*across), -b.uniform(0.1, 0.4)), AHEAD)


def _bin(b: SceneBuilder) -> None:
    depth, width = b.uniform(0.25, 0.8), b.uniform(0.25, 0.8)
    height, wall = b.uniform(0.1, 0.6), b.uniform(0.005, 0.04)
    tilt = b.uniform(-0.7, 0) * b.chance(0.2)
    b.move((b.uniform(0.2, 0.45) + depth / 2, 0, b.uniform(-0.45, 0.3)), (0, tilt, b.uniform(-0.7, 0.7)))
    b.add_shape((0, 0, 0), (depth, width, wall))
    for side in -0.5, 0.5:
        b.add_shape((side * depth, 0, height / 2), (wall, width, height))
        b.add_shape((0, side * width, height / 2), (depth, wall, height))
    room = (0.07 - depth / 2, depth / 2 - 0.07), (0.07 - width / 2, width / 2 - 0.07)
    for _ in range(4):
        b.add_clutter(*room, 0, 0.3, b.chance(0.4), 0.9)
    if b.chance(0.4):
        b.move((depth / 2, 0, height), (0, b.uniform(-1.1, 0.3), 0))
        b.add_shape((0, 0, depth / 2), (wall, width, depth))  # An open lid.


def _window(b: SceneBuilder) -> None:
    width, height = b.uniform(0.25, 0.7), b.uniform(0.22, 0.6)
    frame, wall = b.uniform(0.03, 0.5), b.uniform(0.01, 0.1)
    b.move((b.uniform(0.3, 0.6), 0, b.uniform(0.2, 0.8)), (0, b.uniform(-0.3, 0.3), b.uniform(-0.4, 0.4)))
    for side in -0.5, 0.5:
        b.add_shape((0, side * (width + frame), 0), (wall, frame, height + 2 * frame))
        b.add_shape((0, 0, side * (height + frame)), (wall, width, frame))
    for _ in range(5):
        place = b.uniform(0.05, 0.4), b.uniform(-0.5, 0.5) * width, b.uniform(-0.8, 0.4) * height
        b.add_target(place, DOWN if b.chance(0.4) else AHEAD)


def _compartments(b: SceneBuilder) -> None:
    """A grid of tight cells, from a flat lattice to deep slots. It faces the arm, or leans or lies back."""
    depth, board = b.uniform(0.02, 0.12) if b.chance(0.3) else b.uniform(0.15, 0.55), b.uniform(0.008, 0.04)
    pitch = b.random.choice([0.0, b.uniform(-0.4, 1.2), np.pi / 2], p=[0.5, 0.25, 0.25])
    ys, zs = (
        np.cumsum([0, *b.random.uniform(0.22, 0.45, b.random.integers(least, most))])
        for least, most in ((2, 5), (1, 3 if pitch > 0.5 else 4))
    )
    ys, zs, rim = ys - ys[-1] / 2, zs - zs[-1] / 2, b.uniform(0.1, 0.7) * (depth < 0.15 and b.chance(0.5))
    distance, height = b.uniform(0.35, 0.6), b.uniform(0.3, 0.7) - 0.25 * np.sin(pitch)
    b.move(
        (distance + 0.3 * zs[-1] * np.sin(pitch), b.uniform(-0.15, 0.15), height),
        (0, 0, b.uniform(-0.4, 0.4)),
    )
    if pitch > 0.5 and b.chance(0.5):
        b.add_shape((b.uniform(0.05, 0.4), 0, b.uniform(0.3, 0.7)), (0.5, 2 * ys[-1], board))
    b.move((0, 0, 0), (0, pitch, 0))
    for n, y in enumerate(ys):
        side = (n == len(ys) - 1) - (n == 0)
        thick = board + (rim if side else b.uniform(0, 0.12) * b.chance(0.2))
        b.add_shape((depth / 2, y + side * rim / 2, 0), (depth, thick, 2 * zs[-1]))
    for n, z in enumerate(zs):
        side = (n == len(zs) - 1) - (n == 0)
        b.add_shape((depth / 2, 0, z + side * rim / 2), (depth, 2 * (ys[-1] + rim), board + abs(side) * rim))
    closed = depth > 0.25 and b.chance(0.7)
    if closed:
        b.add_shape((depth, 0, 0), (board, 2 * ys[-1], 2 * zs[-1]))
    for across, up in product(pairwise(ys), pairwise(zs)):
        for _ in range(2):
            y, z = (low + (high - low) * b.uniform(0.3, 0.7) for low, high in (across, up))
            inside = b.uniform(0.08, min(depth - 0.04, 0.38) if closed else 0.38)
            b.add_target((inside, y, z), (1, 0, -b.uniform(0, 1) * b.chance(0.3)))


def _scatter(b: SceneBuilder) -> None:
    """Posts, plates, blocks and balls, anywhere and at any angle."""
    origin = Pose(b.frame.position)
    for _ in range(b.random.integers(2, 12)):
        b.frame, upright = origin, b.chance(0.5)
        b.move((0, 0, 0), (0, 0, b.uniform(-np.pi, np.pi)))
        b.move(
            (b.uniform(0.3, 0.9), 0, b.uniform(0, 1.0)),
            (b.random.uniform(-np.pi, np.pi, 3) * (not upright, not upright, 1)).tolist(),
        )
        thin, wide = b.uniform(0.01, 0.1), b.uniform(0.1, 0.4)
        kind, sides = [
            (Cylinder, (thin, thin, b.uniform(0.4, 1.6))),
            (Box, (thin / 2, wide * 1.5, b.uniform(0.2, 0.9))),
            (Box, b.random.uniform(0.05, 0.4, 3).tolist()),
            (Sphere, (wide, wide, wide)),
        ][b.random.integers(4)]
        b.add_shape((0, 0, 0), sides, kind)
        b.add_target((-sides[0] / 2 - b.uniform(0.02, 0.1), 0, 0), AHEAD)


_FURNITURE = *[_shelf] * 4, *[_table] * 3, *[_compartments] * 4, _bin, _window, _scatter


def random_clutter(random: np.random.Generator, reach: float) -> list[Shape]:
    """Up to five things that might be left in a workcell."""
    b = SceneBuilder(random, reach / 0.9)
    _scatter(b)
    return b.shapes[: random.integers(1, 6)]


def random_scene(b: SceneBuilder, first: float, spare: float = 0.0) -> Scene:
    """Furnish the space about the builder's frame, with the first piece at that heading [rad].

    `spare` is how much further the arm reaches than the pieces are drawn for, in the builder's lengths.
    """
    origin, heading = b.frame, first
    for _ in range(b.random.choice([1, 1, 1, 2, 2, 3])):
        b.frame, piece = origin, _FURNITURE[b.random.integers(len(_FURNITURE))]
        b.move((0, 0, 0), (0, 0, heading))
        b.move(
            ((b.uniform(0, 0.25) * b.chance(0.3) + b.uniform(0, 1.3) * spare) * (piece is not _scatter), 0, 0)
        )
        piece(b)
        heading += b.uniform(1.3, 3.5) * b.random.choice([-1, 1])
    b.frame = origin
    if b.chance(0.3):
        b.add_shape((0, 0, -0.07), (3, 3, 0.1))
    if b.chance(0.1):
        b.add_shape((0, 0, b.uniform(1.0, 1.3)), (3, 3, 0.1))
    if b.chance(0.15):
        b.move((0, 0, 0), (0, 0, first + b.uniform(1.5, 4.8)))
        b.add_shape((b.uniform(0.4, 0.8), 0, 0.5), (0.1, 3, 2))
    return Scene([Obstacle("furniture", b.shapes)] if b.shapes else [])
