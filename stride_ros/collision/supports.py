"""Support contacts: a held object may touch the surface that it is picked from or placed on.

A support is found at an end of a motion, as the shortest shift that frees a held part from a shape. Close to
that resting pose the shape is split in two. The part may stay in contact with the support surface, but sink
no further into it. The rest of the shape, such as the walls of a bin, keeps the usual clearance.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Ints, Records
from stride_ros.collision.exact import distance, shape_distance
from stride_ros.collision.gjk import hull_support
from stride_ros.collision.space import SUPPORT, CollisionSpace
from stride_ros.robot.hulls import directions
from stride_ros.robot.kinematics import base_frame, forward
from stride_ros.scene.sdf import enclosing_box, overlapping
from stride_ros.simd.frames import Frame, frame_lane, place, read_frame, relative, unrotate
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import WIDTH, first_bit, spread, stack
from stride_ros.simd.vectors import Vector, dot, read, vector

MAX_DEPTH = 0.003
"""How far a held object may be inside a surface that it stands on [m]. A cloud's radius comes on top."""
MAX_SIDE_DEPTH = 0.0005
"""The same for a surface that is too steep to stand on, such as a wall."""
MAX_SINKING = 0.00025
"""How much deeper than at rest the object may get while it leaves or arrives [m]."""

_STEEPEST = 0.3  # the least upward component of a normal on which an object can stand
_MAX_SLIDE, _MAX_RISE = 0.005, 0.02  # m along and off the surface, within which a support applies
_MAX_SUPPORTS = 1024
_DIRECTIONS = np.vstack([np.eye(3), -np.eye(3), directions(48)])


@inline
def _shifted(pose: Frame, shift: Vector) -> Frame:
    return pose[0], pose[1], pose[2], pose[3] + shift


@inline
def _length(value: Vector) -> float:
    return math.sqrt(dot(value, value))


@inner
def is_near_rest(support: Any, part: Any, pose: Frame, clearance: float) -> bool:
    """Whether the support applies: the part is within a short cone about the normal of its resting pose."""
    rest, normal, centre = read_frame(support.pose), read(support.normal, 0), read(part.centre, 0)
    shift = place(pose, centre) - place(rest, centre)
    rise, turn = dot(shift, normal), 0.0
    for axis in range(3):
        turn += dot(pose[axis] - rest[axis], pose[axis] - rest[axis])
    slide = _length(shift - normal * rise) + part.radius * math.sqrt(turn / 2)
    highest = support.lift + max(_MAX_RISE, 2 * clearance)
    return bool(rise <= highest and slide <= _MAX_SLIDE + 2 * max(rise, 0.0))


@inner
def support_at(space: CollisionSpace, part: int, shape: int, pose: Frame, clearance: float) -> int:
    """The row of `space.supports` that applies to a part at this pose in the shape's frame, or -1."""
    for row in range(len(space.supports)):
        support = space.supports[row]
        same_pair = support.part == part and support.shape == shape
        if same_pair and is_near_rest(support, space.arm.parts[part], pose, clearance):
            return row
    return -1


@inner
def is_supported(
    space: CollisionSpace,
    pair: tuple[int, int],
    early: Frame,
    late: Frame,
    gap: float,
    stray: float,
    clearance: float,
) -> bool:
    """Whether a support proves a part's motion between two poses, from whose hull it strays by `stray`."""
    part, shape, wanted = space.arm.parts[pair[0]], pair[1], gap + stray
    for row in range(len(space.supports)):
        support = space.supports[row]
        if support.part != pair[0] or support.shape != shape:
            continue
        if is_near_rest(support, part, early, clearance) and is_near_rest(support, part, late, clearance):
            lift = read(support.normal, 0) * support.lift
            lifted = _shifted(early, lift), _shifted(late, lift)
            if (
                shape_distance(space, shape, part, lifted[0], lifted[1], stray, stray, row, 1) >= stray
                and shape_distance(space, shape, part, early, late, wanted, wanted, row, 0) >= wanted
            ):
                return True
    return False


@inner
def _shorter_lift(
    space: CollisionSpace, shape: int, part: Any, pose: Frame, trial: Vector, normal: Vector, lift: float
) -> tuple[Vector, float]:
    """The direction and length of the shift along `trial` that frees the part, unless it is over `lift`."""
    direction, low, high = trial * (1 / _length(trial)), 0.0, lift - 4e-6
    for step in range(13):
        middle = (low + high) / 2 if step else high
        moved = _shifted(pose, direction * middle)
        if distance(space, shape, part, moved, moved, MAX_SINKING, MAX_SINKING) >= MAX_SINKING:
            high = middle
        elif step:
            low = middle
        else:
            return normal, lift
    return direction, high


@inner
def _fit_support(space: CollisionSpace, part: Any, pose: Frame, directions: Floats, support: Any) -> bool:
    """Fill in the shortest lift off `support.shape`, and tell whether the part is shallow enough to rest."""
    shape = space.world.shapes[support.shape]
    up, margin = unrotate(read_frame(shape.frame), vector(0, 0, 1)), MAX_SINKING + shape.radius + 2e-5
    # Straight up and the shape's own axes come first, so they win ties. Then ever finer turns of the best.
    limit = MAX_DEPTH + margin
    normal, lift = _shorter_lift(space, support.shape, part, pose, up, up, limit)
    for n in range(len(directions)):
        normal, lift = _shorter_lift(space, support.shape, part, pose, read(directions, n), normal, lift)
    for n in range(36):
        turned = normal + read(directions, n % 6) * (0.3 * 0.6 ** (n // 6))
        normal, lift = _shorter_lift(space, support.shape, part, pose, turned, normal, lift)
    lowest = place(pose, hull_support(space.arm.vertices, part.first, part.last, -unrotate(pose, normal)))
    support.lift, support.level = lift, dot(lowest, normal) + lift
    support.normal[0], support.normal[1], support.normal[2] = normal.x, normal.y, normal.z
    for i in range(4):
        support.pose[i, 0], support.pose[i, 1], support.pose[i, 2] = pose[i].x, pose[i].y, pose[i].z
    return bool(lift < limit and (dot(normal, up) >= _STEEPEST or lift <= MAX_SIDE_DEPTH + margin))


def find_supports(space: CollisionSpace, parts: Ints, q: Floats) -> Records:
    """The `SUPPORT` rows of these parts of held objects, at (dof,) joint positions."""
    return _find_supports(space, parts, np.array(q, float), _DIRECTIONS).copy()


@kernel
def _find_supports(space: CollisionSpace, parts: Ints, q: Floats, directions: Floats) -> Records:
    lanes, frames, world = stack(spread(0.0), len(q)), stack(base_frame(), len(q) + 1), space.world
    for j in range(len(q)):
        lanes[j] = spread(q[j])
    forward(space.arm.joints, lanes, frames)
    supports, count = np.empty(_MAX_SUPPORTS, SUPPORT), 0
    for number in parts:
        part = space.arm.parts[number]
        low, high = enclosing_box(
            place(frames[part.frame], read(part.centre, 0)), spread(part.radius + 0.001)
        )
        for block in range(len(world.bounds)):
            near = overlapping(world, block, low, high) & space.checked_pairs[part.body, block]
            while near and count < _MAX_SUPPORTS:
                shape = block * WIDTH + first_bit(near)
                near &= near - 1
                pose = frame_lane(relative(read_frame(world.shapes[shape].frame), frames[part.frame]), 0)
                if distance(space, shape, part, pose, pose, MAX_SINKING, MAX_SINKING) < MAX_SINKING:
                    supports[count].part, supports[count].shape = number, shape
                    count += _fit_support(space, part, pose, directions, supports[count])
    return supports[:count]
