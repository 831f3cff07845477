"""The detailed conditions: the shape of a hand with its load, and which ways out of an end are open."""

from __future__ import annotations

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import Hinge, collision_cost
from stride_ros.robot.kinematics import base_frame, forward, zero_vector
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    Stack,
    lane_numbers,
    larger,
    smaller,
    spread,
    stack,
    store,
    where,
)
from stride_ros.simd.vectors import Vector, dot, read

_RANGE = 0.03  # m
_NUDGE = 0.35  # rad, or as much of a sliding joint's unit


@inner
def write_extents(space: CollisionSpace, frame: int, directions: Vector, out: Floats, at: int) -> int:
    """Write how far the bodies on a frame extend in sixteen directions of it."""
    extent, spheres = spread(0.0), space.arm.spheres
    for body in space.arm.bodies:
        if body.frame == frame:
            for s in range(body.first, body.last):
                extent = larger(dot(directions, read(spheres, s)) + spheres[s, 3], extent)
    store(extent * 4.0, out, at)
    return at + WIDTH


@inner
def _blocked(space: CollisionSpace, chain: Ints, frames: Stack, own_margin: float) -> Lanes:
    """From 0 where a limb's links are clear, through 0.5 where one touches, to 1.5 deep inside."""
    dof, least = len(space.arm.joints), spread(_RANGE)
    pushes, clearances = stack(least, dof), stack(least, dof + 1)
    collision_cost(space, frames, Hinge(_RANGE, 0.0, own_margin, 0.0), pushes, clearances)
    for j in chain:
        least = smaller(clearances[j + 1], least)
    return smaller((spread(_RANGE) - least) / (2 * _RANGE), 1.5)


@inner
def write_nudges(space: CollisionSpace, chain: Ints, units: Floats, end: Floats, out: Floats, at: int) -> int:
    """Write how blocked a limb is with each of its last eight joints moved a little, either way."""
    joints = space.arm.joints
    q, frames = stack(spread(0.0), len(joints)), stack(base_frame(), len(joints) + 1)
    for j in range(len(joints)):
        q[j] = spread(end[j])
    for n in range(min(len(chain), WIDTH // 2)):
        j, offset = chain[len(chain) - 1 - n], lane_numbers() - (2 * n + 0.5)
        q[j] += where(abs(offset) < 1.0, offset * (2 * _NUDGE * units[j]), 0.0)
    forward(joints, q, frames)
    store(_blocked(space, chain, frames, 0.0), out, at)
    return at + WIDTH


@inner
def write_shifts(
    space: CollisionSpace, chain: Ints, end: Floats, shifts: Vector, out: Floats, at: int
) -> int:
    """Write how blocked a limb is with its hand shifted, and its outer links dragged along."""
    joints = space.arm.joints
    q, frames = stack(spread(0.0), len(joints)), stack(base_frame(), len(joints) + 1)
    for j in range(len(joints)):
        q[j] = spread(end[j])
    forward(joints, q, frames)
    for n in range(len(chain)):
        x, y, z, origin = frames[chain[len(chain) - 1 - n] + 1]
        moved = shifts * min(1.0, 2.0 - 0.5 * n) if n < 4 else zero_vector()
        frames[chain[len(chain) - 1 - n] + 1] = x, y, z, origin + moved
    store(_blocked(space, chain, frames, -_RANGE), out, at)
    return at + WIDTH
