"""The denoiser's conditioning: features of the start, the goal and the obstacles.

They are taken in the first joint's frame half-way through the motion. Rotating the scene and both ends about
the base axis therefore changes nothing, and the prior needs no data for each heading.
"""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import Hinge, collision_cost
from stride_ros.robot.kinematics import base_frame, forward
from stride_ros.scene.sdf import enclosing_box, into_shape, overlapping, signed_distance
from stride_ros.simd.frames import Frame, frame_lane, place, relative, sin_cos
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import (
    WIDTH,
    Lanes,
    first_bit,
    lane,
    lane_numbers,
    load,
    smaller,
    spread,
    sqrt,
    stack,
    store,
)
from stride_ros.simd.vectors import Vector, cross, dot, vector

_FAR_BLOCKS, _NEAR_BLOCKS = 12, 4
_FAR_RANGE, _NEAR_RANGE, _LINE_RANGE = 0.25, 0.15, 0.08  # m
_WRIST_TO_HAND = 0.12  # m


def probe_points(reach: float) -> Floats:
    """(blocks, 3, 16) places at which to measure distance: about the shoulder, then about the hand."""

    def ball(count: int, inside: float, outside: float) -> Floats:
        u, v, w = (np.arange(1, count + 1) * np.array([[0.8191725134], [0.6710436067], [0.5497004779]])) % 1
        height, radius = 2 * u - 1, inside + (outside - inside) * w**0.7
        ring = np.sqrt(1 - height**2)
        points: Floats = radius * np.array(
            [ring * np.cos(2 * np.pi * v), ring * np.sin(2 * np.pi * v), height]
        )
        return points

    far = ball(WIDTH * _FAR_BLOCKS, 0.25 * reach, reach)
    far[2] = 0.75 * far[2] + 0.12 * reach
    points = np.hstack([far, ball(WIDTH * _NEAR_BLOCKS, 0.05, 0.3)])
    return np.ascontiguousarray(points.reshape(3, -1, WIDTH).swapaxes(0, 1), np.float32)


def condition_count(dof: int) -> int:
    return WIDTH * (_FAR_BLOCKS + 4 * _NEAR_BLOCKS + 2 * dof) + 14 * dof + 18


def condition_vector(space: CollisionSpace, probes: Floats, start: Floats, goal: Floats) -> Floats:
    """The joints and frames at both ends, distances at the probes, and what blocks the straight line."""
    conditions = np.empty(condition_count(len(start)), np.float32)
    _fill_conditions(space, probes, start, goal, conditions)
    return conditions


@inner
def _distances(
    space: CollisionSpace, frame: Frame, probes: Floats, ceiling: float, out: Floats, at: int
) -> int:
    """Write how near each probe is to an obstacle: 0 at the ceiling, 1 on the surface, more inside."""
    world = space.world
    for n in range(len(probes)):
        points, least = (
            place(frame, vector(load(probes, n, 0), load(probes, n, 1), load(probes, n, 2))),
            spread(ceiling),
        )
        low, high = enclosing_box(points, least)
        for block in range(len(world.bounds)):
            near = overlapping(world, block, low, high) & space.checked_pairs[-1, block]
            while near:
                shape = world.shapes[block * WIDTH + first_bit(near)]
                near &= near - 1
                least = smaller(signed_distance(shape, world.cells, into_shape(shape, points))[0], least)
        closeness = smaller(1.0 - least / ceiling, 1.2)
        store(closeness * closeness, out, at + n * WIDTH)
    return at + len(probes) * WIDTH


@inline
def _put(value: Vector, out: Floats, at: int) -> int:
    out[at], out[at + 1], out[at + 2] = value.x, value.y, value.z
    return at + 3


@inline
def _softsign(value: Lanes) -> Lanes:
    return value / sqrt(1.0 + value * value)


@kernel
def _fill_conditions(space: CollisionSpace, probes: Floats, start: Floats, goal: Floats, out: Floats) -> None:
    joints, dof, zero, at = space.arm.joints, len(start), spread(0.0), 0
    q, pushes, clearances = stack(zero, dof), stack(zero, dof), stack(zero, dof + 1)
    frames = stack(base_frame(), dof + 1)
    for j in range(dof):
        q[j] = spread((start[j] + goal[j]) / 2)
    forward(joints, q, frames)
    middle = frame_lane(frames[1], 0)
    for j in range(dof):
        q[j] = start[j] + lane_numbers() * ((goal[j] - start[j]) / (WIDTH - 1))
    forward(joints, q, frames)
    collision_cost(space, frames, Hinge(_LINE_RANGE, 1.0, 0.02, 1.0), pushes, clearances)
    for j in range(dof):
        store(1.0 - clearances[j + 1] / _LINE_RANGE, out, at)
        store(_softsign(pushes[j] * 10.0), out, at + WIDTH)
        out[at + 2 * WIDTH] = (goal[j] - start[j]) / joints[j].velocity
        out[at + 2 * WIDTH + 1] = abs(out[at + 2 * WIDTH])
        at += 2 * WIDTH + 2
    at = _distances(space, middle, probes[:_FAR_BLOCKS], _FAR_RANGE, out, at)
    for end in 0, WIDTH - 1:
        for j in range(dof):
            angle = q[j] - (0.0 if j else (start[0] + goal[0]) / 2)
            sin, cos = sin_cos(angle)
            at = _put(vector(lane(angle, end), lane(cos, end), lane(sin, end)), out, at)
            at = _put(relative(middle, frame_lane(frames[j + 1], end))[3], out, at)
        last = frame_lane(frames[dof], end)
        for axis in relative(middle, last)[:3]:
            at = _put(axis, out, at)
        # About the hand twice over: in its own axes, and in upright ones that face away from the base.
        hand = place(last, vector(0.0, 0.0, _WRIST_TO_HAND))
        side = cross(middle[2], hand - middle[3]) + middle[1] * 1e-6
        side *= dot(side, side) ** -0.5
        for axes in last[:3], (cross(side, middle[2]), side, middle[2]):
            at = _distances(
                space, (axes[0], axes[1], axes[2], hand), probes[_FAR_BLOCKS:], _NEAR_RANGE, out, at
            )
