"""The clearance of the arm's convex hulls at single configurations, for where its spheres are too coarse."""

from __future__ import annotations

from typing import Any

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.collision.exact import distance, rough_distance, seen_from
from stride_ros.collision.orientation import orientation_slack
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import clearances
from stride_ros.robot.kinematics import base_frame, forward, gather
from stride_ros.scene.sdf import enclosing_box, overlapping
from stride_ros.simd.frames import frame_lane, place
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    Stack,
    bits,
    first_bit,
    lane,
    spread,
    stack,
    store,
    where,
    with_lane,
)
from stride_ros.simd.vectors import read


@inner
def _lowered(space: CollisionSpace, frames: Stack, part: Any, other: int, least: Lanes) -> Lanes:
    """`least`, or the distance between a part and an `other` where that is less."""
    poses = seen_from(space, other, frames, part.frame)
    rough = rough_distance(space, other, place(poses, read(part.centre, 0))) - part.radius
    suspects = bits((rough < least) & (least > 0.0))
    while suspects:
        k = first_bit(suspects)
        suspects &= suspects - 1
        pose, known = frame_lane(poses, k), float(lane(least, k))
        least = with_lane(least, k, min(known, distance(space, other, part, pose, pose, 0.0, known)))
    return least


@inner
def least_hull_clearance(space: CollisionSpace, q: Stack, ceiling: float) -> Lanes:
    """The least distance between any checked pair at sixteen configurations, or `ceiling` if that is less.

    It is 0 or less for a collision, and for a configuration that breaks an orientation constraint.
    """
    arm, world, least = space.arm, space.world, spread(ceiling)
    frames, shapes = stack(base_frame(), len(arm.joints) + 1), len(world.shapes)
    forward(arm.joints, q, frames)
    for n in range(len(space.orientations)):
        least = where(
            orientation_slack(space.orientations[n], frames[space.orientations[n].frame])[0] < 0.0,
            -1.0,
            least,
        )
    for p in range(arm.bodies[-1].last_part):
        part = arm.parts[p]
        low, high = enclosing_box(
            place(frames[part.frame], read(part.centre, 0)), spread(part.radius + ceiling)
        )
        for block in range(len(world.bounds) if part.frame else 0):
            near = overlapping(world, block, low, high) & space.checked_pairs[part.body, block]
            while near:
                least = _lowered(space, frames, part, block * WIDTH + first_bit(near), least)
                near &= near - 1
    for pair in range(len(arm.pairs)):
        still, moving = arm.bodies[arm.pairs[pair, 0]], arm.bodies[arm.pairs[pair, 1]]
        for p in range(moving.first_part, moving.last_part if moving.frame != still.frame else 0):
            for s in range(still.first_part, still.last_part):
                least = _lowered(space, frames, arm.parts[p], shapes + s, least)
    for pair in range(len(arm.capsule_pairs)):
        least = _lowered(
            space, frames, arm.parts[arm.capsule_pairs[pair, 1]], shapes + arm.capsule_pairs[pair, 0], least
        )
    return least


@kernel
def hull_clearances(space: CollisionSpace, configurations: Floats, ceiling: float) -> Floats:
    """`least_hull_clearance` of (N, dof) configurations."""
    found = np.empty(len(configurations) + WIDTH, np.float32)
    q = stack(spread(0.0), configurations.shape[1])
    for first in range(0, len(configurations), WIDTH):
        gather(configurations, first, q)
        store(least_hull_clearance(space, q, ceiling), found, first)
    return found[: len(configurations)]


def have_clearance(space: CollisionSpace, configurations: Floats, clearance: float, margin: float) -> Bools:
    """Which (N, dof) configurations keep their spheres `margin` beyond the clearance [m].

    If none does, the spheres may be too coarse, and those whose hulls keep the clearance will do.
    """
    wanted = clearance + margin
    clear: Bools = clearances(space, configurations, 2 * wanted) > wanted
    return clear if clear.any() else hull_clearances(space, configurations, 2 * clearance) > clearance
