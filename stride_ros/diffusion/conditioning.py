"""The denoiser's conditioning: features of the start, the goal and the obstacles, for one limb.

They are taken in the frame of its shoulder half-way through the motion. Rotating the scene and both ends
about that axis therefore changes little or nothing, and the prior needs no data for each heading.
"""

from __future__ import annotations

from functools import lru_cache
from math import tau
from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.collision.space import CollisionSpace
from stride_ros.collision.spheres import Hinge, clearances, collision_cost
from stride_ros.diffusion.probes import FAR, MIDDLE, NEAR, probe_block, probe_points, write_distances
from stride_ros.diffusion.room import write_extents, write_nudges, write_shifts
from stride_ros.diffusion.viewpoints import Limb, Viewpoints
from stride_ros.robot.kinematics import base_frame, forward
from stride_ros.simd.frames import frame_lane, place, relative, rotate, sin_cos
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, lane, lane_numbers, spread, sqrt, stack, store
from stride_ros.simd.vectors import Vector, cross, dot, vector

_FAR_RANGE, _MIDDLE_RANGE, _NEAR_RANGE, _LINE_RANGE = 0.25, 0.2, 0.15, 0.08  # m
_SHIFTS = 0.07, 0.2  # m
_DETAILS = WIDTH * (1 + 2 * (1 + len(_SHIFTS) + MIDDLE - NEAR)) + 12
_MANY_TURNS = 7.0  # rad: a joint with more travel looks the same a whole turn on


def condition_count(viewpoints: Viewpoints) -> int:
    plain = WIDTH * (FAR + 4 * (NEAR - FAR) + 2 * viewpoints.width) + 14 * viewpoints.width + 18
    return plain + _DETAILS * viewpoints.detailed


def limb_conditions(
    viewpoints: Viewpoints, number: int, space: CollisionSpace, start: Floats, goal: Floats
) -> Floats:
    """A limb's joints and frames at both ends, distances at the probes, and what blocks the straight line."""
    count, *packed = _packed(viewpoints)[number]
    conditions = np.empty(count, np.float32)
    _fill_conditions(space, start, goal, conditions, *packed)
    return conditions


def is_reversed(
    viewpoints: Viewpoints, limb: Limb, space: CollisionSpace, ends: Floats, end_clearances: Floats
) -> bool:
    """Whether to swap the (2, dof) ends: the prior only learns paths into a limb's tighter one."""
    if len(viewpoints.limbs) > 1:
        own = limb_space(space, limb)
        end_clearances = clearances(own._replace(arm=own.arm.without_self_collision()), ends, 0.1)
    return bool(end_clearances[0] < end_clearances[1])


def limb_space(space: CollisionSpace, limb: Limb) -> CollisionSpace:
    """The space in which only this limb's links and loads have to avoid the obstacles."""
    own = (space.arm.bodies["frame"][:, None] - 1 == limb.joints).any(axis=1)
    return space._replace(checked_pairs=space.checked_pairs * own[:, None])


@lru_cache(maxsize=8)
def _packed(viewpoints: Viewpoints) -> list[tuple[Any, ...]]:
    """For each limb, the number of conditions and the kernel's last arguments."""
    limbs, flags = viewpoints.limbs, (viewpoints.centred, viewpoints.detailed)
    return [
        (
            condition_count(viewpoints),
            np.array(limb.joints),
            np.array([limb.shoulder, other.shoulder, other.joints[-1] + 1, *flags]),
            np.array(limb.hand),
            viewpoints.scale,
            probe_points(viewpoints.reach, limb.rise),
        )
        for limb, other in zip(limbs, limbs[1:] + limbs[:1], strict=True)
    ]


@inline
def _put(value: Vector, out: Floats, at: int) -> int:
    out[at], out[at + 1], out[at + 2] = value.x, value.y, value.z
    return at + 3


@inline
def _softsign(value: Lanes) -> Lanes:
    return value / sqrt(1.0 + value * value)


@kernel
def _fill_conditions(
    space: CollisionSpace,
    start: Floats,
    goal: Floats,
    out: Floats,
    chain: Ints,
    settings: Ints,
    centre: Floats,
    units: Floats,
    probes: Floats,
) -> None:
    joints, dof, zero, at = space.arm.joints, len(start), spread(0.0), 0
    shoulder, other_shoulder, other_hand, centred, detailed = settings
    wrist, body, more = chain[-1] + 1, len(space.arm.bodies) - 1, len(out) - _DETAILS
    for number in range(len(space.arm.bodies)):
        if space.arm.bodies[number].frame == wrist:
            body = number
    q, pushes, gaps = stack(zero, dof), stack(zero, dof), stack(zero, dof + 1)
    frames = stack(base_frame(), dof + 1)
    for j in range(dof):
        q[j] = spread((start[j] + goal[j]) / 2)
    forward(joints, q, frames)
    middle = frame_lane(frames[shoulder], 0)
    for j in range(dof):
        q[j] = start[j] + lane_numbers() * ((goal[j] - start[j]) / (WIDTH - 1))
    forward(joints, q, frames)
    collision_cost(space, frames, Hinge(_LINE_RANGE, 1.0, 0.02, 1.0), pushes, gaps)
    for j in chain:
        store((spread(_LINE_RANGE) - gaps[j + 1]) / _LINE_RANGE, out, at)
        store(_softsign(pushes[j] * (10.0 * units[j])), out, at + WIDTH)
        out[at + 2 * WIDTH] = (goal[j] - start[j]) / joints[j].velocity
        out[at + 2 * WIDTH + 1] = abs(out[at + 2 * WIDTH])
        at += 2 * WIDTH + 2
    at = write_distances(space, body, middle, probes[:FAR], _FAR_RANGE, out, at)
    if detailed:
        more = write_extents(space, wrist, probe_block(probes, MIDDLE), out, more)
    for end in 0, WIDTH - 1:
        for j in chain:
            halfway, origin = (start[j] + goal[j]) / 2, 0.0
            if centred and not j:
                origin = halfway
            elif detailed and not joints[j].prismatic and joints[j].upper - joints[j].lower > _MANY_TURNS:
                origin = tau * np.rint(halfway / tau)
            angle = (q[j] - origin) / units[j]
            sin, cos = sin_cos(angle)
            at = _put(vector(lane(angle, end), lane(cos, end), lane(sin, end)), out, at)
            at = _put(relative(middle, frame_lane(frames[j + 1], end))[3], out, at)
        last = frame_lane(frames[wrist], end)
        for axis in relative(middle, last)[:3]:
            at = _put(axis, out, at)
        # About the hand twice over: in its own axes, and in upright ones that face away from the shoulder.
        hand = place(last, vector(centre[0], centre[1], centre[2]))
        side = cross(middle[2], hand - middle[3]) + middle[1] * 1e-6
        side *= dot(side, side) ** -0.5
        upright = cross(side, middle[2]), side, middle[2], hand
        for axes in (last[0], last[1], last[2], hand), upright:
            at = write_distances(space, body, axes, probes[FAR:NEAR], _NEAR_RANGE, out, at)
        if detailed:
            here = goal if end else start
            more = write_distances(space, body, upright, probes[NEAR:MIDDLE], _MIDDLE_RANGE, out, more)
            more = write_nudges(space, chain, units, here, out, more)
            for shift in _SHIFTS:
                shifts = rotate(upright, probe_block(probes, MIDDLE)) * shift
                more = write_shifts(space, chain, here, shifts, out, more)
            for frame in other_shoulder, other_hand:
                more = _put(relative(middle, frame_lane(frames[frame], end))[3], out, more)
