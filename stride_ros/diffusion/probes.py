"""The places at which a prior measures the distance to the obstacles, and that measurement."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import CollisionSpace
from stride_ros.scene.sdf import enclosing_box, into_shape, overlapping, signed_distance
from stride_ros.simd.frames import Frame, place
from stride_ros.simd.jit import inline, inner
from stride_ros.simd.lanes import WIDTH, first_bit, load, smaller, spread, store
from stride_ros.simd.vectors import Vector, vector

FAR, NEAR, MIDDLE = 12, 16, 18
"""Where each kind of block ends: about the shoulder, near the hand, and further from it.

The last block holds directions.
"""


def probe_points(reach: float, rise: float) -> Floats:
    """(blocks, 3, 16) places, for an arm of this reach whose shoulder lies `rise` along its axis [m]."""

    def ball(blocks: int, inside: float, outside: float) -> Floats:
        steps = np.array([[0.8191725134], [0.6710436067], [0.5497004779]])
        u, v, w = (np.arange(1, WIDTH * blocks + 1) * steps) % 1
        height, radius = 2 * u - 1, inside + (outside - inside) * w**0.7
        ring = np.sqrt(1 - height**2)
        points: Floats = radius * np.array(
            [ring * np.cos(2 * np.pi * v), ring * np.sin(2 * np.pi * v), height]
        )
        return points

    far = ball(FAR, 0.25 * reach, reach)
    far[2] = 0.75 * far[2] + 0.12 * reach + rise
    points = np.hstack([far, ball(NEAR - FAR, 0.05, 0.3), ball(MIDDLE - NEAR, 0.3, 0.55), ball(1, 1, 1)])
    return np.ascontiguousarray(points.reshape(3, -1, WIDTH).swapaxes(0, 1), np.float32)


@inline
def probe_block(probes: Floats, n: int) -> Vector:
    return vector(load(probes, n, 0), load(probes, n, 1), load(probes, n, 2))


@inner
def write_distances(
    space: CollisionSpace, body: int, frame: Frame, probes: Floats, ceiling: float, out: Floats, at: int
) -> int:
    """Write how near each probe is to what a body must avoid: 0 at the ceiling, 1 on it, more inside."""
    world = space.world
    for n in range(len(probes)):
        points, least = place(frame, probe_block(probes, n)), spread(ceiling)
        low, high = enclosing_box(points, least)
        for block in range(len(world.bounds)):
            near = overlapping(world, block, low, high) & space.checked_pairs[body, block]
            while near:
                shape = world.shapes[block * WIDTH + first_bit(near)]
                near &= near - 1
                least = smaller(signed_distance(shape, world.cells, into_shape(shape, points))[0], least)
        closeness = smaller((spread(ceiling) - least) / ceiling, 1.2)
        store(closeness * closeness, out, at + n * WIDTH)
    return at + len(probes) * WIDTH
