"""The frame predictor's training data: simulated camera views of a workcell, with clutter added."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Box, Plane, Shape, Sphere
from stride_ros.scene.surfaces import surface_points

_POINTS = 5000
_PIXELS = 48  # across the image in which near points hide far ones


def synthetic_views(surface: Floats, random: np.random.Generator) -> Iterator[Floats]:
    """Endless clouds from shuffled surface points. None is rotated, as the predictor is equivariant."""
    objects = [surface_points([_random_object(random)], 400, random) for _ in range(100)]
    floor = surface_points([Plane()], _POINTS // 2, random)
    while True:
        first = random.integers(max(1, len(surface) - _POINTS))
        parts = [surface[first : first + _POINTS]]
        for _ in range(random.integers(7)):
            parts.append(
                objects[random.integers(len(objects))] + random.uniform((-0.8, -0.8, 0), (0.8, 0.8, 0.9))
            )
        if random.random() < 0.4:
            parts.append(floor - (0, 0, random.choice([0, 0.02, random.uniform(0, 0.8)])))
        points = np.concatenate(parts)
        if random.random() < 0.85:
            points = _visible(points, surface[random.integers(len(surface))], random)
        yield points + random.uniform(0, 0.01) * random.standard_normal(points.shape)


def _random_object(random: np.random.Generator) -> Shape:
    if random.random() < 0.4:
        return Sphere(random.uniform(0.04, 0.17))
    return Box(
        random.uniform(0.04, 0.4, 3), Pose(quat_xyzw=(0, 0, np.sin(a := random.uniform(0, 3)), np.cos(a)))
    )


def _visible(points: Floats, target: Floats, random: np.random.Generator) -> Floats:
    """The points that a camera somewhere above the target sees of it and its surroundings."""
    backward = random.standard_normal(3)
    backward[2] = abs(backward[2])
    axes = np.linalg.svd(backward[None])[2]
    axes[0] *= -np.sign(axes[0] @ backward)
    depth, across, down = axes @ (points - target + random.uniform(0.7, 2.0) * axes[0]).T
    span = random.uniform(0.5, 1.0) * np.maximum(depth, 1e-6)
    seen = np.flatnonzero((depth > 0.2) & (abs(across) < span) & (abs(down) < span))
    column, row = (((side[seen] / span[seen] + 1) * (_PIXELS / 2)).astype(int) for side in (across, down))
    pixels, nearest = row * _PIXELS + column, np.full((_PIXELS + 1) ** 2, np.inf)
    np.minimum.at(nearest, pixels, depth[seen])
    return np.asarray(points[seen[depth[seen] < nearest[pixels] + 0.08]])
